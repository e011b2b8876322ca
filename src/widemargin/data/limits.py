"""How large an input may be. docs/formats.md states these, and a test keeps it true."""

# A file is held in memory several times over while it is parsed.
MAX_UNPACKED_BYTES = 2 * 1024**3
# Each column of a table costs a fixed time; wider data belongs in the sparse LIBSVM format.
MAX_COLUMNS = 20_000
# Each category becomes a dense column, and the rarest ones teach a kernel nothing.
MAX_CATEGORIES = 200
# One against one trains k(k - 1)/2 machines: half a million at this many classes.
MAX_CLASSES = 1_000
# The usual ceiling of feature hashing. Scaling holds a few numbers for each index.
MAX_FEATURE_INDEX = 2**24
