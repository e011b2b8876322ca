"""The one place that decides what each column of a table is."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl

from widemargin.base.arrays import Array
from widemargin.data.cells import Reading, read_numbers, read_words
from widemargin.data.dates import read_dates
from widemargin.data.rows import Origin, Table, refuse_cells

Kind = Literal["number", "date", "category", "identifier", "text", "empty", "ignored", "target"]
FEATURE_KINDS = ("number", "date", "category")

# With this share of numbers, or with so few strays, the other cells are mistakes, not categories.
_NUMERIC_SHARE = 0.9
_FEW_STRAYS = 2
# More different numbers than this are measurements, even beside a frequent word like "missing".
_MOST_CODES = 10
# Fewer values than this can all differ, or count upwards, by chance.
_FEWEST_IDENTIFIERS = 10
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?(id|uuid|guid)|id[\W_].*|index|row|no\.?|nr\.?|#|unnamed: 0)|.*[a-z]I[Dd]"
)


@dataclass(frozen=True)
class Column:
    """What a column is, and what training learned of it.

    Attributes
    ----------
    name : str
    kind : Kind
    style : str or None
        The decimal mark, or the order of a date's parts, for cells that could be read two ways.
    fill : float or None
        What stands in for a missing number or date. With None, a gap is an error.
    categories : tuple of str
        The folded words that have a feature each; "" is the gap.
    """

    name: str
    kind: Kind
    style: str | None = None
    fill: float | None = None
    categories: tuple[str, ...] = ()

    @property
    def width(self) -> int:
        """How many features it becomes."""
        return len(self.categories) if self.kind == "category" else int(self.kind in FEATURE_KINDS)


def decide_column(table: Table, name: str) -> Column:
    """Say what a column is, from its cells and its name."""
    cells = table.frame[name]
    if cells.dtype == pl.Boolean:
        return Column(name, "category")
    numbers = read_numbers(cells, table.decimal_mark)
    if np.isnan(numbers.values).all() and not numbers.unreadable.any():
        return Column(name, "empty")
    if is_quantity(numbers, cells):
        if _numbers_identify_rows(table, name, numbers):
            return Column(name, "identifier")
        checked(table, cells, numbers, "number")
        return Column(name, "number", table.decimal_mark)
    dates, order = read_dates(cells)
    if is_quantity(dates, cells):
        checked(table, cells, dates, "date")
        return Column(name, "date", order)
    return Column(name, kind_of_words(cells))


def is_quantity(reading: Reading, cells: pl.Series) -> bool:
    """Whether the cells are meant as numbers (or dates), even if a few cannot be read."""
    values = reading.values[np.isfinite(reading.values)]
    strays = int(reading.unreadable.sum())
    if len(values) >= _NUMERIC_SHARE * (len(values) + strays) or strays <= _FEW_STRAYS:
        return len(values) > strays
    stray_words = cells.filter(reading.unreadable).n_unique()
    return stray_words <= _FEW_STRAYS and len(np.unique(values)) > _MOST_CODES


def kind_of_words(cells: pl.Series) -> Kind:
    """Words are categories if they repeat."""
    words = read_words(cells)
    words = words.filter(words != "")
    different = words.n_unique()
    if different < _FEWEST_IDENTIFIERS or 2 * different <= len(words):
        return "category"
    return "identifier" if different == len(words) else "text"


def read_quantities(table: Table, cells: pl.Series, column: Column) -> Array:
    """The values of a column of numbers or dates, with NaN for gaps."""
    if column.kind == "date":
        return checked(table, cells, read_dates(cells, column.style)[0], "date")
    return checked(table, cells, read_numbers(cells, table.decimal_mark or column.style), "number")


def checked(rows: Origin, cells: pl.Series, reading: Reading, kind: str) -> Array:
    """The values that were read, unless a cell is unreadable or could mean two things."""
    refuse_cells(rows, cells, reading.unreadable, f"is not a {kind}; correct it or leave it empty")
    doubt = (
        "could have the day or the month first; write dates as 2024-12-31"
        if kind == "date"
        else "could have a decimal comma or a thousands comma; write numbers as 1234.5"
    )
    refuse_cells(rows, cells, reading.ambiguous, doubt)
    return reading.values


def _numbers_identify_rows(table: Table, name: str, numbers: Reading) -> bool:
    values = numbers.values[np.isfinite(numbers.values)]
    if (values % 1).any():
        return False
    if table.named and _IDENTIFIER_NAME.fullmatch(name):
        return 2 * len(np.unique(values)) > len(values)
    # A first column that counts the rows, unless it is all that there is beside the target.
    leads = name == table.frame.columns[0] and table.frame.width > 2
    counts = values[0] in (0, 1) and (np.diff(values) == 1).all()
    return bool(leads and counts and len(values) >= _FEWEST_IDENTIFIERS)
