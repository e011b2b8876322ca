"""Reading rows of a stored kernel matrix.

A stored matrix is a float32 array of shape (planes, rows, padded columns) with zeros in the
padding. Its value is the sum of its planes: a second one, where present, holds what float32
rounded off the first.

A narrow Gaussian kernel is negligible almost everywhere, and reading it from memory is most of the
solver's time. So a matrix may come with `live`, which has for each row a bit for each stretch of
PADDING columns. Stretches whose bit is not set are never read. An empty `live` sets them all.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from widemargin.base.arrays import PADDING, Array
from widemargin.base.compile import compiled, inner
from widemargin.base.simd import filled, load, prefetch, store, widen

_LANES = 16
_AHEAD = 3
_SHORTEST_RUN = 4  # On average.
# Rows read side by side, and columns fetched in advance: enough to keep the memory bus busy.
_STREAMS, _COLUMNS_AHEAD = 4, 512


@inner
def add_rows(
    matrix: Array, live: Array, rows: Array, weights: Array, count: int, out: Array
) -> None:
    """out += Σ weights[k] · matrix[rows[k]] for k < count, in float64."""
    width = matrix.shape[2]
    for k in range(count if len(live) else 0):
        values, weight, following = matrix[0, rows[k]], weights[k], rows[min(k + 1, count - 1)]
        for word in range(live.shape[1]):
            found, coming = live[rows[k], word], live[following, word]
            while coming:
                _fetch(matrix, 0, following, (64 * word + trailing_zeros(coming)) * PADDING)
                coming &= coming - 1
            while found:
                column = (64 * word + trailing_zeros(found)) * PADDING
                found &= found - 1
                part = widen(load(values, column, PADDING)) * weight
                store(out, column, load(out, column, PADDING) + part)
    for plane in range(0 if len(live) else matrix.shape[0]):
        for first in range(0, count, _STREAMS):
            last = min(first + _STREAMS, count)
            for column in range(0, width, PADDING):
                sums, ahead = load(out, column, PADDING), column + min(_COLUMNS_AHEAD, width)
                later, ahead = (_STREAMS, ahead - width) if ahead >= width else (0, ahead)
                for k in range(first, last):
                    _fetch(matrix, plane, rows[min(k + later, count - 1)], ahead)
                    sums += widen(load(matrix, (plane, rows[k], column), PADDING)) * weights[k]
                store(out, column, sums)


@inner
def _fetch(matrix: Array, plane: int, row: int, column: int) -> None:
    """Start fetching a stretch."""
    prefetch(matrix, (plane, row, column))
    prefetch(matrix, (plane, row, column + _LANES))


@inner
def find_stretches(columns: Array, words: int, wanted: Array) -> int:
    """Mark in `wanted` the stretches of each _LANES columns, as in `live`. Returns its length."""
    length = (len(columns) + _LANES - 1) // _LANES * words
    for k in range(length):
        wanted[k] = 0
    for k in range(len(columns) if words else 0):
        stretch = columns[k] // PADDING
        wanted[k // _LANES * words + stretch // 64] |= 1 << stretch % 64
    return length


@inner
def gather_live(values: Array, live: Array, columns: Array, wanted: Array, out: Array) -> None:
    """Copy some columns of one row, or zeros where none of the `wanted` stretches is live."""
    zero = filled(load(out, 0, _LANES), 0.0)
    for first in range(0, len(out), _LANES):
        store(out, first, zero)
        found = 0
        for word in range(len(live) if first < len(columns) else 0):
            found |= live[word] & wanted[np.uint64(first // _LANES * len(live) + word)]
        if found:
            for k in range(np.uint64(first), np.uint64(min(first + _LANES, len(columns)))):
                out[k] = values[np.uint64(columns[k])]


@compiled
def find_runs(columns: Array, ends: Array) -> int:
    """List where each run of consecutive columns ends. Returns how many there are, or 0 if they
    are too short to be worth copying as runs."""
    count = 0
    for k in range(1, len(columns)):
        ends[count] = k
        count += columns[k] != columns[k - 1] + 1
    ends[count] = len(columns)
    return count + 1 if (count + 1) * _SHORTEST_RUN <= len(columns) else 0


@inner
def gather_row(matrix: Array, row: int, columns: Array, ends: Array, out: Array, to: int) -> None:
    """Copy some columns of a row, whose runs end at `ends` if known, to a row of another matrix."""
    width = out.shape[2]
    for plane in range(matrix.shape[0]):
        source, copy, done = matrix[plane, row], out[plane, to], 0
        for end in ends:
            # A vector may run over into the next run's place, but not out of the row.
            for k in range(done, min(end, width - _LANES + 1), _LANES):
                store(copy, k, load(source, columns[k], _LANES))
            done = end
        for k in range(min(done, width - _LANES), len(columns)):
            copy[np.uint64(k)] = source[np.uint64(columns[np.uint64(k)])]
        for k in range(len(columns), width):
            copy[np.uint64(k)] = 0.0


@compiled
def gather_rows(matrix: Array, rows: Array, columns: Array, ends: Array, out: Array) -> None:
    """`gather_row` for many rows, each of which is fetched while earlier ones are copied."""
    for to in range(len(rows)):
        ahead, done = rows[min(to + _AHEAD, len(rows) - 1)], 0
        for end in ends:
            for column in range(columns[done], columns[end - 1] + _LANES, _LANES):
                prefetch(matrix, (0, ahead, column))
            done = end
        gather_row(matrix, rows[to], columns, ends, out, to)


@inner
def square_shape(planes: int, size: int) -> tuple[int, tuple[int, int, int]]:
    """The length and the shape of a stored matrix of `size` rows and columns."""
    width = (size + PADDING - 1) // PADDING * PADDING
    return planes * size * width, (planes, size, width)


@inner
def entry(matrix: Array, row: int, column: int) -> float:
    """One value of a stored matrix, in float64."""
    value = np.float64(matrix[0, row, column])
    if matrix.shape[0] > 1:
        value += matrix[1, row, column]
    return value
