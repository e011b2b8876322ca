"""The one door for data, whatever its form."""

import os
from collections.abc import Sequence
from typing import Any

from widemargin.base.errors import InputError
from widemargin.data.delimited import read_delimited
from widemargin.data.examples import find_example, read_example
from widemargin.data.libsvm import is_libsvm, read_libsvm
from widemargin.data.memory import from_memory
from widemargin.data.rows import Numbers, Rows, Table
from widemargin.data.source import decode, read_bytes, source_name


def read(data: Any, expected_names: Sequence[str] | None = None) -> Rows:
    """Read a path, "-", `example:NAME`, a data frame or an array.

    A file's contents decide its format, never its name. `expected_names` are the column names
    of the model that the rows are for, and None when there is no model yet.
    """
    if isinstance(data, Table | Numbers):
        return data
    if example := find_example(data):
        return read_example(example, data)
    if not isinstance(data, str | os.PathLike):
        return from_memory(data)

    source = source_name(data)
    text = decode(read_bytes(data), source)
    if not text or text.isspace():
        raise InputError(f"{source} has no rows")
    if is_libsvm(text):
        return read_libsvm(text, source)
    return read_delimited(text, source, expected_names)
