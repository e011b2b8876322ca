"""What the text in a cell means: a gap, a number or a word."""

import unicodedata
from typing import NamedTuple

import numpy as np
import polars as pl

from widemargin.base.arrays import Array

_SPREADSHEET_ERRORS = ["#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"]
GAPS = frozenset(["", "?", "na", "n/a", "nan", "null", "<na>", *_SPREADSHEET_ERRORS])
DASHES = ["-", "--", "–", "—"]
# Among words these are categories or labels in their own right.
_GAPS_AMONG_NUMBERS = sorted(GAPS | {*DASHES, "none"})

_THOUSANDS_MARKS = {".": "[, '’]", ",": "[. '’]"}
_NUMBER_PATTERNS = {
    mark: rf"^[-+]?(\d*|[1-9]\d{{0,2}}({thousands}\d{{3}})+)([{mark}]\d*)?(e[-+]?\d+)?$"
    for mark, thousands in _THOUSANDS_MARKS.items()
}


class Reading(NamedTuple):
    """A column of cells read as numbers."""

    values: Array
    """NaN where the cell is a gap or unreadable."""
    unreadable: Array
    ambiguous: Array
    """Cells with two meanings, where nothing says which is meant."""


def fold(text: str) -> str:
    """The form in which `Yes`, `yes ` and `YES` are one word."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("\0", "").split())


def read_words(cells: pl.Series) -> pl.Series:
    """Each cell folded, with "" for a gap."""
    text = cells.cast(pl.String).fill_null("")
    folded = {spelling: fold(spelling) for spelling in text.unique()}
    words = ["" if word in GAPS else word for word in folded.values()]
    return text.replace(list(folded), words) if words else text


def read_numbers(cells: pl.Series, decimal_mark: str | None = None) -> Reading:
    """Read cells with whichever decimal mark suits more of them; `decimal_mark` settles a tie."""
    nowhere = np.zeros(len(cells), dtype=bool)
    plain = cells.cast(pl.Float64, strict=False)
    if cells.dtype != pl.String or (decimal_mark != "," and plain.count() == cells.count()):
        values = plain.to_numpy()
        infinite = np.isinf(values)
        return Reading(np.where(infinite, np.nan, values), infinite, nowhere)

    text = tidy(cells)
    readings = {mark: _read_with_mark(text, mark) for mark in _NUMBER_PATTERNS}
    readable = {mark: np.isfinite(values).sum() for mark, values in readings.items()}
    values = readings[max(readings, key=lambda mark: (readable[mark], mark == decimal_mark))]
    ambiguous = nowhere
    if decimal_mark is None and readable["."] == readable[","]:
        ambiguous = np.isfinite(values) & text.str.contains(",", literal=True).to_numpy()
    return Reading(values, np.isnan(values) & ~is_gap(text), ambiguous)


def shown_decimal_mark(cells: pl.Series) -> str | None:
    """The decimal mark, if some cells make sense with it alone and none with the other alone."""
    text = tidy(cells.unique())
    point, comma = (np.isfinite(_read_with_mark(text, mark)) for mark in ".,")
    shows_point, shows_comma = (point & ~comma).any(), (comma & ~point).any()
    if shows_point == shows_comma:
        return None
    return "." if shows_point else ","


def tidy(cells: pl.Series) -> pl.Series:
    """Lower-case text in which full-width digits, odd spaces and minus signs are plain."""
    text = cells.cast(pl.String).fill_null("").str.normalize("NFKC")
    return text.str.to_lowercase().str.replace("−", "-", literal=True)


def is_gap(tidy_text: pl.Series) -> Array:
    """Which cells of a column of numbers or dates say that there is no value."""
    return tidy_text.is_in(_GAPS_AMONG_NUMBERS).to_numpy()


def _read_with_mark(text: pl.Series, mark: str) -> Array:
    bare = text.str.replace(r"^([-+]?)[$€£¥] ?| ?[$€£¥%]$", "${1}")
    digits = bare.str.replace_all(_THOUSANDS_MARKS[mark], "").str.replace(",", ".", literal=True)
    values = digits.cast(pl.Float64, strict=False).to_numpy()
    values = np.where(text.str.ends_with("%").to_numpy(), values / 100, values)
    well_formed = bare.str.contains(_NUMBER_PATTERNS[mark]).to_numpy()
    return np.where(well_formed & np.isfinite(values), values, np.nan)
