"""A zip of one JSON manifest and named `.npy` arrays, read without trusting it."""

import io
import json
import math
import struct
import tokenize
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from widemargin.base.arrays import Array
from widemargin.base.files import PathLike, naming_failures, write_atomically

_MANIFEST = "manifest.json"
# Members are stored uncompressed. This much slack lets a repacked model open, but not a bomb.
_MAX_EXPANSION = 20
_ALWAYS_ALLOWED_BYTES = 1 << 24
# How zipfile, json and NumPy's header parser report bytes that are not what they expect.
_PARSE_ERRORS = (
    zipfile.BadZipFile,
    zlib.error,
    struct.error,
    tokenize.TokenError,
    EOFError,
    OSError,
    OverflowError,
    RuntimeError,
    SyntaxError,
    TypeError,
    ValueError,
)


class DamagedError(Exception):
    """The file is not what the format allows. The message says how."""


def write_archive(path: PathLike, manifest: dict[str, Any], arrays: Mapping[str, Array]) -> None:
    """Write the file whole or not at all. The same contents give the same bytes."""
    with write_atomically(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_MANIFEST), json.dumps(manifest, indent=1))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as member:
                npy.write_array(member, np.ascontiguousarray(array), (1, 0), allow_pickle=False)


def read_archive(path: PathLike) -> tuple[Any, dict[str, Array]]:
    """The manifest, and the arrays by name."""
    with naming_failures(path, "read"), Path(path).open("rb") as file:
        if file.read(2) != b"PK":
            raise DamagedError("it is not a zip archive")
        size = file.seek(0, io.SEEK_END)
        try:
            with zipfile.ZipFile(file) as archive:
                _check_members(archive, size)
                names = [name for name in archive.namelist() if name.endswith(".npy")]
                arrays = {name[:-4]: _parse_array(_unpack(archive, name)) for name in names}
                return json.loads(_unpack(archive, _MANIFEST)), arrays
        except _PARSE_ERRORS as error:
            raise DamagedError(f"it is cut short or corrupt ({error})") from error


def _check_members(archive: zipfile.ZipFile, size: int) -> None:
    if _MANIFEST not in archive.namelist():
        raise DamagedError(f"it has no {_MANIFEST}")
    members = archive.infolist()
    unpacked = sum(member.file_size for member in members)
    if unpacked > _MAX_EXPANSION * size + _ALWAYS_ALLOWED_BYTES:
        raise DamagedError(f"its {size:,} bytes would unpack to {unpacked:,}")
    # Only for these does zipfile bound what one read can unpack.
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise DamagedError("it uses a compression other than deflate")


def _unpack(archive: zipfile.ZipFile, name: str) -> bytes:
    with archive.open(name) as member:
        return member.read(archive.getinfo(name).file_size + 1)


def _parse_array(raw: bytes) -> Array:
    """Unlike `numpy.load`, this allocates nothing on the word of the array's header."""
    stream = io.BytesIO(raw)
    if npy.read_magic(stream) != (1, 0):
        raise DamagedError("an array is not in version 1.0 of the .npy format")
    shape, fortran_order, dtype = npy.read_array_header_1_0(stream)
    if dtype.hasobject:
        raise DamagedError("it holds a pickle, which is never loaded")
    if math.prod(shape) * dtype.itemsize != len(raw) - stream.tell():
        raise DamagedError("an array's size does not match its shape")
    array = np.frombuffer(raw, dtype, offset=stream.tell())
    array = array.reshape(shape, order="F" if fortran_order else "C")
    return array.astype(dtype.newbyteorder("="), order="C")
