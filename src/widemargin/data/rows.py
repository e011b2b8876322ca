"""The two shapes in which every reader hands over its rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np
import polars as pl

from widemargin.base.arrays import Array, Matrix
from widemargin.base.errors import InputError
from widemargin.data.cells import fold
from widemargin.data.wording import listing, quoted


@dataclass(frozen=True, eq=False, kw_only=True)
class Origin:
    """Where rows came from, for messages."""

    source: str
    lines: Array
    """Each row's line in the file, or its position from 1 in a frame or an array."""
    line_word: str = "line"

    def __len__(self) -> int:
        return len(self.lines)

    def place(self, row: int) -> str:
        return f"{self.source}, {self.line_word} {self.lines[row]}"


@dataclass(frozen=True, eq=False, kw_only=True)
class Table(Origin):
    """Columns of cells, as stripped text or as a data frame typed them. Empty cells are null."""

    frame: pl.DataFrame
    named: bool
    """Whether the names come from a header; otherwise they are "1", "2" …"""
    decimal_mark: str | None = None
    """What the file as a whole shows of how it writes numbers."""

    def take(self, positions: Array) -> Self:
        return replace(self, frame=self.frame[positions], lines=self.lines[positions])

    def without_trailing_blanks(self) -> Self:
        """Without the empty columns that a separator at the end of each line leaves."""
        names = self.frame.columns
        while names and names[-1] == str(len(names)) and self.frame[names[-1]].count() == 0:
            names.pop()
        return replace(self, frame=self.frame[names])

    def find(self, column: str | int, purpose: str) -> str:
        """The name of the column that a user gave by name or by position from 1."""
        names = self.frame.columns
        if isinstance(column, str) and (name := match_name(column, names)):
            return name
        if str(column).isdecimal() and 1 <= int(column) <= len(names):
            return names[int(column) - 1]
        choices = f"one of {listing(names)} or " if self.named else ""
        raise InputError(
            f"{self.source} has no column {quoted(column)} for {purpose}; "
            f"give {choices}a position from 1 to {len(names)}"
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class Numbers(Origin):
    """Rows that are finite numbers already: an array, or a LIBSVM file."""

    matrix: Matrix
    labels: pl.Series | None = None
    indexed: bool = False
    """Whether column j is LIBSVM's index j, so that the width says nothing."""

    def take(self, positions: Array) -> Self:
        labels = None if self.labels is None else self.labels[positions]
        lines = self.lines[positions]
        return replace(self, matrix=self.matrix[positions], labels=labels, lines=lines)


Rows: TypeAlias = Table | Numbers


def match_name(wanted: str, names: Sequence[str]) -> str | None:
    """The name that is `wanted` exactly, or else the only one that is but for case and spaces."""
    if wanted in names:
        return wanted
    alike = [name for name in names if fold(name) == fold(wanted)]
    return alike[0] if len(alike) == 1 else None


def distinct_names(header: Sequence[str | None]) -> list[str]:
    """A name for each column: its position where it has none, and numbered where one repeats."""
    names: dict[str, None] = {}
    for position, given in enumerate(header, start=1):
        name = given or str(position)
        while name in names:
            name = f"{name} ({position})"
        names[name] = None
    return list(names)


def refuse_cells(rows: Origin, cells: pl.Series, wrong: Array, problem: str) -> None:
    """Raise an error that shows the first of `cells` which is `wrong`, if any is."""
    if wrong.any():
        row = int(np.argmax(wrong))
        shown = quoted("" if cells[row] is None else cells[row])
        raise InputError(f"{rows.place(row)}, column {quoted(cells.name)}: {shown} {problem}")
