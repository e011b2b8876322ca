"""From a path, or standard input, to text."""

import bz2
import gzip
import io
import json
import lzma
import sys
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import Any

from widemargin.base import progress
from widemargin.base.errors import InputError
from widemargin.base.files import PathLike, naming_failures
from widemargin.data import limits

_UNPACKERS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    b"\xfd7zXZ\x00": lzma.open,
    **{b"BZh%d" % level: bz2.open for level in range(1, 10)},
}
_OTHER_FORMATS = {
    b"PK\x03\x04": "a workbook, a model or another zip archive",
    b"\xd0\xcf\x11\xe0": "a workbook",
    b"PAR1\x15": "a Parquet file",
    b"\x93NUMPY": "a NumPy file",
    b"MATLAB 5.0": "a MATLAB file",
    **{bytes([0x80, protocol]): "a pickle" for protocol in range(2, 6)},
}
# Text may hold a stray NUL, but one character in fifty means binary data.
_BINARY_SHARE = 0.02
# Read in pieces, so that a small file which unpacks without end is stopped at the limit.
_PIECE_BYTES = 1 << 24


def source_name(path: PathLike) -> str:
    """What messages call this input."""
    return "standard input" if path == "-" else str(path)


def read_bytes(path: PathLike) -> bytes:
    """The contents of a file, or of standard input for "-", unpacked if they are compressed."""
    name = source_name(path)
    with naming_failures(name, "read"):
        if path == "-":
            raw = _read_bounded(sys.stdin.buffer, name)
        else:
            with Path(path).open("rb") as file:
                raw = _read_bounded(file, name)
    for signature, unpack in _UNPACKERS.items():
        if raw.startswith(signature):
            try:
                return _read_bounded(unpack(io.BytesIO(raw)), name)
            except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
                raise InputError(f"{name} cannot be unpacked: {error}") from error
    return raw


def decode(raw: bytes, name: str) -> str:
    """The text in `raw`, with "\\n" for every kind of line end."""
    advice = "save the data as UTF-8 text, in CSV or LIBSVM format"
    for signature, kind in _OTHER_FORMATS.items():
        if raw.startswith(signature):
            raise InputError(f"{name} is {kind}; {advice}")
    # Detectors that judge by language take tables of numbers and symbols for the wrong encoding.
    for encoding in (json.detect_encoding(raw), "cp1252"):
        try:
            text = raw.decode(encoding)
        except UnicodeDecodeError:
            continue
        if text.count("\0") > _BINARY_SHARE * len(text):
            break
        if encoding == "cp1252":
            progress.current().note(f"{name}: not UTF-8, so read as Windows-1252.")
        return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    raise InputError(f"{name} is not text in a known encoding; {advice}")


def _read_bounded(stream: Any, name: str) -> bytes:
    pieces, size = [], 0
    while piece := stream.read(_PIECE_BYTES):
        pieces.append(piece)
        size += len(piece)
        if size > limits.MAX_UNPACKED_BYTES:
            raise InputError(
                f"{name} holds more than the limit of {limits.MAX_UNPACKED_BYTES:,} bytes; "
                "use a part of it"
            )
    return b"".join(pieces)
