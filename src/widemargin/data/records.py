"""Splitting delimited text into records of cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np
import polars as pl

from widemargin.base.arrays import Array
from widemargin.base.errors import InputError

# The first wins a tie, so those that come with decimal commas stand before the comma.
_SEPARATORS = "\t;,|"
# Enough lines to outnumber any title, and few enough to read at once.
SAMPLE_LINES = 200


@dataclass(frozen=True, eq=False)
class Records:
    """The records that hold anything. Their stripped cells lie end to end, null where empty."""

    cells: pl.Series
    starts: Array
    widths: Array
    lines: Array

    def row(self, record: int) -> list[str | None]:
        return self.cells.slice(self.starts[record], self.widths[record]).to_list()

    def column(self, position: int, records: slice) -> pl.Series:
        """One cell of each record, null where the record is too short."""
        starts, short = self.starts[records], self.widths[records] <= position
        cells = self.cells.gather(np.where(short, starts, starts + position))
        return cells.scatter(np.flatnonzero(short), None) if short.any() else cells

    def filled(self, skip: int = 0) -> Array:
        """How many cells of each record hold something, not counting its first `skip`."""
        first = self.starts + np.minimum(skip, self.widths)
        return self._filled_before[self.starts + self.widths] - self._filled_before[first]

    @cached_property
    def _filled_before(self) -> Array:
        return np.concatenate([[0], np.cumsum(self.cells.is_not_null().to_numpy())])


def first_lines(text: str) -> list[str]:
    """The first lines that are not blank."""
    return list(islice(filter(str.strip, _lines(text)), SAMPLE_LINES))


def usual_width(widths: list[int]) -> int:
    """The most common width, and the greatest where several are."""
    counts = Counter(widths)
    return max(counts, key=lambda width: (counts[width], width))


def find_separator(text: str) -> str:
    """The mark that cuts most lines into equally many cells; a space stands for any run of them."""
    lines = first_lines(text)
    shares = {mark: _share_cut_evenly(lines, mark) for mark in _SEPARATORS}
    best = max(shares, key=shares.__getitem__)
    # Spaces are so common inside cells that they count only where no other mark does well.
    doubtful = shares[best] < 0.5 or (best == "," and _commas_are_decimal(lines))
    return " " if doubtful and _share_cut_evenly(lines, " ") >= 0.5 else best


def split_records(text: str, separator: str, source: str) -> Records:
    """Cut `text` into records, leaving out those that hold nothing."""
    try:
        quoted = _split_quoted(text, separator, source) if '"' in text else None
    except InputError:
        if separator != "\t":
            raise
        quoted = None  # Many programs write tab-separated cells as they are, quotes and all.
    cells, widths, lines = quoted or _split_plain(text, separator)
    cells = cells.str.strip_chars().replace("", None)
    every = Records(cells, np.cumsum(widths) - widths, widths, lines)
    kept = every.filled() > 0
    return Records(cells, every.starts[kept], widths[kept], lines[kept])


def _lines(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = text.find("\n", start) + 1 or len(text)
        yield text[start:end]
        start = end


def _commas_are_decimal(lines: list[str]) -> bool:
    words = (word for line in lines for word in line.split() if "," in word)
    return all(re.fullmatch(r"[-+]?\d+,\d+", word) for word in words)


def _share_cut_evenly(lines: list[str], separator: str) -> float:
    if separator == " ":
        lines = [" ".join(line.split()) for line in lines]
    try:
        widths = [len(row) for row in csv.reader(lines, delimiter=separator, skipinitialspace=True)]
    except csv.Error:  # With the wrong mark, a long line is one cell that is over the size limit.
        return 0.0
    cut = [width for width in widths if width > 1]
    return cut.count(usual_width(cut)) / len(widths) if cut else 0.0


def _split_plain(text: str, separator: str) -> tuple[pl.Series, Array, Array]:
    lines = pl.Series([text]).str.split("\n").explode()
    if separator == " ":
        lines = lines.str.strip_chars().str.replace_all(r"[ \t]{2,}|\t", " ")
    rows = lines.str.split(separator)
    return rows.explode(), rows.list.len().to_numpy().astype(np.int64), np.arange(len(rows)) + 1


def _split_quoted(text: str, separator: str, source: str) -> tuple[pl.Series, Array, Array]:
    """Python's reader knows each record's line and refuses stray quotes; Polars's does neither."""
    lines = _lines(text)
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    cells: list[str] = []
    widths, line_numbers = [], [1]
    try:
        for row in reader:
            cells += row
            widths.append(len(row))
            line_numbers.append(reader.line_num + 1)
    except csv.Error as error:
        raise InputError(
            f"{source}, line {line_numbers[-1]}: a quoted cell does not end properly ({error}); "
            'write a quote inside a cell as ""'
        ) from error
    return pl.Series(cells, dtype=pl.String), np.array(widths), np.array(line_numbers[:-1])
