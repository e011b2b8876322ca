"""From rows to a matrix of features, the same way in training and ever after."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
import polars as pl

from widemargin.base import progress
from widemargin.base.arrays import Array, Matrix, is_sparse
from widemargin.base.errors import InputError
from widemargin.data import limits
from widemargin.data.cells import read_words
from widemargin.data.columns import FEATURE_KINDS, Column, read_quantities
from widemargin.data.memory import as_table
from widemargin.data.rows import Numbers, Rows, Table, match_name, refuse_cells
from widemargin.data.wording import counted, listing

# From this share of non-zero cells, a sparse matrix saves little memory and costs time.
_DENSE_SHARE = 0.5


@dataclass(frozen=True)
class TableEncoder:
    """Every column of the training table, in order, and whether a header named them."""

    columns: tuple[Column, ...]
    named: bool

    @property
    def inputs(self) -> list[Column]:
        return [column for column in self.columns if column.kind in FEATURE_KINDS]

    @property
    def n_inputs(self) -> int:
        return len(self.inputs)

    @property
    def width(self) -> int:
        return sum(column.width for column in self.columns)

    @property
    def expected_names(self) -> list[str]:
        return [column.name for column in self.inputs] if self.named else []

    @property
    def indicators(self) -> Array:
        """Which features are the 0 or 1 of a category."""
        widths = [column.width for column in self.columns]
        return np.repeat([column.kind == "category" for column in self.columns], widths)

    def fitted(self, rows: Rows) -> "TableEncoder":
        """With the fills and the categories of these rows."""
        table = self._as_table(rows)
        columns = (_fitted(column, table) for column in self.columns)
        return replace(self, columns=tuple(columns))

    def encode(self, rows: Rows) -> Matrix:
        table = self._as_table(rows)
        located = self._locate(table)
        if missing := [column.name for column in self.inputs if column.name not in located]:
            raise InputError(
                f"{table.source} has no column {listing(missing)}, which the model needs"
            )
        features = np.zeros((len(table), self.width))
        gaps, strangers, start = {}, {}, 0
        for column in self.inputs:
            cells, block = located[column.name], features[:, start : start + column.width]
            if column.kind == "category":
                strangers[column.name] = _mark_categories(block, cells, column)
            else:
                gaps[column.name] = _copy_quantities(block, cells, column, table)
            start += column.width
        _note_cells(table, gaps, "filled {cells} with the training median, in {columns}")
        _note_cells(table, strangers, "ignored {cells} of rare or unseen categories, in {columns}")
        return features

    def label_cells(self, rows: Rows) -> pl.Series | None:
        """The target column, if these rows have it."""
        if isinstance(rows, Numbers) and rows.labels is not None:
            return rows.labels
        located = self._locate(self._as_table(rows))
        return next((located.get(c.name) for c in self.columns if c.kind == "target"), None)

    def _as_table(self, rows: Rows) -> Table:
        if isinstance(rows, Table):
            return rows
        if rows.indexed:
            raise InputError(
                f"{rows.source} is in LIBSVM format, but the model was trained on a table; "
                "give it a table with the same columns"
            )
        return as_table(rows.matrix.toarray() if is_sparse(rows.matrix) else rows.matrix)

    def _locate(self, table: Table) -> dict[str, pl.Series]:
        """The table's cells under the model's names: by name if both have any, else by position."""
        if self.named and table.named:
            names = table.frame.columns
            # A column that bears one of the model's names exactly is no stand-in for another.
            spare = sorted(set(names) - {column.name for column in self.columns})
            found = {
                column.name: column.name
                if column.name in table.frame
                else match_name(column.name, spare)
                for column in self.columns
            }
            return {name: table.frame[theirs] for name, theirs in found.items() if theirs}
        unlabelled = [column for column in self.columns if column.kind != "target"]
        for frame in (table.frame, table.without_trailing_blanks().frame):
            for layout in (self.columns, unlabelled, self.inputs):
                if len(layout) == frame.width:
                    return {c.name: cells for c, cells in zip(layout, frame, strict=True)}
        named = f": {listing(column.name for column in unlabelled)}" if self.named else ""
        raise InputError(
            f"{table.source} has {counted(table.frame.width, 'column')}, but the model takes "
            f"{len(unlabelled):,}, with or without the target{named}"
        )


@dataclass(frozen=True)
class MatrixEncoder:
    """Plain numbers in `width` columns, the first of which is LIBSVM's index `first_index`."""

    width: int
    first_index: int = 1

    @classmethod
    def spanning(cls, rows: Numbers) -> "MatrixEncoder":
        """The encoder that keeps every column of these rows."""
        if not rows.indexed:
            return cls(rows.matrix.shape[1])
        first_index = int(rows.matrix.indices.min(initial=1))
        return cls(rows.matrix.shape[1] - first_index, first_index)

    @property
    def n_inputs(self) -> int:
        return self.width

    @property
    def expected_names(self) -> list[str]:
        return []

    @property
    def indicators(self) -> Array:
        return np.zeros(self.width, dtype=bool)

    def fitted(self, rows: Rows) -> "MatrixEncoder":
        """Itself: plain numbers leave nothing to learn."""
        return self

    def encode(self, rows: Rows) -> Matrix:
        if isinstance(rows, Table):
            return self._as_table_encoder().encode(rows)
        matrix = rows.matrix
        if rows.indexed:
            matrix = matrix[:, self.first_index : self.first_index + self.width]
            matrix.resize(len(rows), self.width)
        elif matrix.shape[1] != self.width:
            raise InputError(
                f"{rows.source} has {counted(matrix.shape[1], 'column')}, "
                f"but the model takes {self.width:,}"
            )
        return matrix

    def length_outside(self, rows: Rows) -> Array:
        """Each row's Euclidean length in the indices that the training file did not reach."""
        if not (isinstance(rows, Numbers) and rows.indexed):
            return np.zeros(len(rows))
        cells = rows.matrix.tocoo()
        outside = (cells.col < self.first_index) | (cells.col >= self.first_index + self.width)
        return np.sqrt(np.bincount(cells.row[outside], cells.data[outside] ** 2, len(rows)))

    def label_cells(self, rows: Rows) -> pl.Series | None:
        """The labels, if these rows have any. A table holds them in one more column, the last."""
        if isinstance(rows, Table):
            return self._as_table_encoder().label_cells(rows)
        return rows.labels

    def _as_table_encoder(self) -> TableEncoder:
        if self.width > limits.MAX_COLUMNS:
            raise InputError(f"the model takes {self.width:,} columns; give them in LIBSVM format")
        return number_columns([str(j + 1) for j in range(self.width)], named=False)


Encoder: TypeAlias = TableEncoder | MatrixEncoder


def number_columns(names: Sequence[str], *, named: bool) -> TableEncoder:
    """The encoder for numbers without gaps, which a target of unknown name may follow."""
    columns = [Column(name, "number") for name in names]
    return TableEncoder((*columns, Column("", "target")), named)


def densify_if_full(matrix: Matrix) -> Matrix:
    """A dense array for data that is sparse only in its format."""
    if is_sparse(matrix) and matrix.nnz >= _DENSE_SHARE * matrix.shape[0] * matrix.shape[1]:
        return matrix.toarray()
    return matrix


def _fitted(column: Column, table: Table) -> Column:
    if column.kind == "category":
        counts = read_words(table.frame[column.name]).alias("word").value_counts()
        commonest = counts.sort(["count", "word"], descending=[True, False])["word"]
        return replace(column, categories=tuple(commonest.head(limits.MAX_CATEGORIES).sort()))
    if column.kind in FEATURE_KINDS:
        values = read_quantities(table, table.frame[column.name], column)
        present = values[np.isfinite(values)]
        return replace(column, fill=float(np.median(present)) if len(present) else 0.0)
    return column


def _mark_categories(block: Array, cells: pl.Series, column: Column) -> int:
    """Set each row's category to 1, and count the rows whose category has no feature."""
    positions = read_words(cells).replace_strict(column.categories, range(column.width), default=-1)
    known = np.flatnonzero(positions.to_numpy() >= 0)
    block[known, positions.to_numpy()[known]] = 1.0
    return len(cells) - len(known)


def _copy_quantities(block: Array, cells: pl.Series, column: Column, table: Table) -> int:
    """Copy the values with their gaps filled, and count the gaps."""
    values = read_quantities(table, cells, column)
    gaps = np.isnan(values)
    if column.fill is None:
        refuse_cells(table, cells, gaps, "is a gap, and this model has no value to fill it with")
    block[:, 0] = np.where(gaps, column.fill or 0.0, values)
    return int(gaps.sum())


def _note_cells(table: Table, counts: dict[str, int], template: str) -> None:
    if names := [name for name, count in counts.items() if count]:
        text = template.format(cells=counted(sum(counts.values()), "cell"), columns=listing(names))
        progress.current().note(f"{table.source}: {text}.")
