"""Data frames and arrays, in the same shapes as rows from a file."""

from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from widemargin.base.arrays import Array, Matrix, is_sparse
from widemargin.base.errors import InputError
from widemargin.data.rows import Numbers, Rows, Table, distinct_names

_SOURCE = "the data"


def from_memory(data: Any) -> Rows:
    """Rows from a pandas or Polars frame, an array, a list of lists or a sparse matrix."""
    if isinstance(data, pl.DataFrame):
        return _table([as_cells(column) for column in data], data.columns)
    if hasattr(data, "iloc") and data.ndim == 2:
        named = any(isinstance(name, str) for name in data.columns)
        names = [str(name) for name in data.columns] if named else None
        return _table([as_cells(column) for _, column in data.items()], names)
    if is_sparse(data) and data.ndim == 2:
        return _numbers(_finite_csr(data))

    try:
        array = np.asarray(data)
    except ValueError as error:
        raise InputError(f"the rows of {_SOURCE} differ in length") from error
    if array.ndim != 2 or array.dtype.kind == "c":
        raise InputError(
            f"{_SOURCE} must be a path, a data frame or a real array of shape (rows, columns), "
            f"not {type(data).__name__} of shape {array.shape}"
        )
    if array.dtype.kind in "biuf" and np.isfinite(array).all():
        return _numbers(np.ascontiguousarray(array, dtype=np.float64))
    return as_table(array)


def as_table(array: Array) -> Table:
    """A table without names, whose columns are the array's."""
    return _table([as_cells(column) for column in array.T], None)


def as_cells(column: Any) -> pl.Series:
    """One column of a table: numbers and booleans keep their type, and the rest is text."""
    if not isinstance(column, pl.Series):
        if hasattr(column, "isna") and not _is_plain_number(column.dtype):
            column = column.to_numpy(dtype=object, na_value=None)
        values = np.asarray(column)
        if values.ndim != 1:
            raise InputError(f"expected one column of values, not shape {values.shape}")
        column = pl.Series(values) if values.dtype.kind in "biufU" else _from_objects(values)
    if column.dtype.is_numeric() or column.dtype == pl.Boolean:
        return column
    if column.dtype.is_nested() or column.dtype in (pl.Object, pl.Binary, pl.Duration):
        raise InputError(f"column {column.name!r} is of type {column.dtype}; give numbers or text")
    return column.cast(pl.String).str.strip_chars().replace("", None)


def label_cells(rows: Rows, labels: Any) -> pl.Series:
    """Labels that were given apart from their rows."""
    cells = as_cells(labels).alias("label")
    if len(cells) != len(rows):
        raise InputError(f"{rows.source} has {len(rows):,} rows, but y has {len(cells):,} labels")
    return cells


def with_labels(rows: Rows, labels: Any) -> Rows:
    """The rows with their labels, which a table takes as a last column."""
    cells = label_cells(rows, labels)
    if isinstance(rows, Numbers):
        return replace(rows, labels=cells)
    name = distinct_names([*rows.frame.columns, "label" if rows.named else None])[-1]
    return replace(rows, frame=rows.frame.with_columns(cells.alias(name)))


def _is_plain_number(dtype: Any) -> bool:
    return isinstance(dtype, np.dtype) and dtype.kind in "biuf"


def _from_objects(values: Array) -> pl.Series:
    # NaN and NaT are the values that differ from themselves.
    items = [None if item is None or item != item else item for item in values]
    present = np.array([item for item in items if item is not None and np.isscalar(item)])
    if present.dtype.kind in "biuf" and len(present) == len(items) - items.count(None):
        plain = iter(present.tolist())
        return pl.Series([None if item is None else next(plain) for item in items])
    return pl.Series([None if item is None else str(item) for item in items], dtype=pl.String)


def _finite_csr(data: Any) -> Matrix:
    from scipy import sparse  # Loaded already by whoever made the matrix.

    matrix = sparse.csr_matrix(data, dtype=np.float64, copy=True)
    matrix.sum_duplicates()
    if not np.isfinite(matrix.data).all():
        raise InputError(f"{_SOURCE} is sparse and holds NaN or infinity; fill those cells first")
    return matrix


def _numbers(matrix: Matrix) -> Numbers:
    return Numbers(source=_SOURCE, lines=_positions(matrix.shape), line_word="row", matrix=matrix)


def _table(columns: list[pl.Series], names: list[str] | None) -> Table:
    distinct = distinct_names(names or [None] * len(columns))
    frame = pl.DataFrame([cells.alias(name) for cells, name in zip(columns, distinct, strict=True)])
    lines = _positions(frame.shape)
    return Table(source=_SOURCE, lines=lines, line_word="row", frame=frame, named=bool(names))


def _positions(shape: tuple[int, int]) -> Array:
    if 0 in shape:
        raise InputError(f"{_SOURCE} has no {'columns' if shape[0] else 'rows'}")
    return np.arange(shape[0]) + 1
