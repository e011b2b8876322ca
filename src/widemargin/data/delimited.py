"""Delimited text as people save it: finding the table among titles, headers and totals."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from widemargin.base import progress
from widemargin.base.errors import InputError
from widemargin.data import limits
from widemargin.data.cells import fold, read_numbers, shown_decimal_mark
from widemargin.data.header import is_header
from widemargin.data.records import (
    SAMPLE_LINES,
    Records,
    find_separator,
    split_records,
    usual_width,
)
from widemargin.data.rows import Table, distinct_names
from widemargin.data.wording import counted

_TOTALS = frozenset(["total", "totals", "grand total", "sum", "average", "mean"])
# Enough cells for any file that has decimals to show one.
_DECIMAL_SAMPLE_CELLS = 100_000


def read_delimited(text: str, source: str, expected_names: Sequence[str] | None = None) -> Table:
    """Read a table. `expected_names`, a model's column names, help to tell a header from data."""
    separator = find_separator(text)
    records = split_records(text, separator, source)
    if not len(records.lines):
        raise InputError(f"{source} has no rows")
    width = usual_width(records.widths[:SAMPLE_LINES].tolist())
    if width > limits.MAX_COLUMNS:
        raise InputError(
            f"{source} has {width:,} columns, and the limit is {limits.MAX_COLUMNS:,}; "
            "give wide data in LIBSVM format"
        )

    top, named = _find_top(records, width, expected_names)
    end = len(records.lines) - _ends_with_totals(records, top + named)
    _check_widths(records, slice(top, end), width, source)
    body = slice(top + named, end)
    if body.start == body.stop:
        raise InputError(f"{source} has a header but no rows")
    _note_lines_left_out(records, top, end, source)

    header = records.row(top) if named else []
    if named and not read_numbers(pl.Series(header, dtype=pl.String)).unreadable.any():
        line = records.lines[top]
        progress.current().note(f"{source}: took the numbers on line {line} for column names.")
    names = distinct_names((header + [None] * width)[:width])
    frame = pl.DataFrame([records.column(j, body).alias(name) for j, name in enumerate(names)])
    decimal_mark = shown_decimal_mark(
        records.cells.slice(records.starts[body.start], _DECIMAL_SAMPLE_CELLS)
    )
    return Table(
        source=source,
        lines=records.lines[body],
        frame=frame,
        named=named,
        decimal_mark=decimal_mark or ("." if separator == "," else None),
    )


def _find_top(records: Records, width: int, names: Sequence[str] | None) -> tuple[int, bool]:
    """The table's first record, below any title, and whether it is a header."""
    filled = records.filled()[:SAMPLE_LINES]
    fits = (records.widths >= width - 1) & (records.filled(skip=width) == 0)
    full = fits[:SAMPLE_LINES] & (2 * filled > usual_width(filled.tolist()))
    # A title may be one cell short of a narrow table, and so may a header without a final mark.
    exact = full & (records.widths[:SAMPLE_LINES] >= width)
    first_full = int(np.argmax(full))
    for top in dict.fromkeys([int(np.argmax(exact)), first_full]):
        sample = slice(top, top + SAMPLE_LINES)
        if is_header([records.column(j, sample) for j in range(width)], names):
            return top, True
    # Without a header to mark the start, only what cannot be data is passed over.
    return next((r for r in range(first_full) if not _is_remark(records.row(r))), first_full), False


def _is_remark(row: list[str | None]) -> bool:
    if row[0] is None:
        return False
    lone_words = not any(row[1:]) and read_numbers(pl.Series(row[:1])).unreadable[0]
    return bool(lone_words) or row[0].startswith("# ") or row[0] == "#"


def _ends_with_totals(records: Records, first: int) -> bool:
    last = len(records.lines) - 1
    position, cell = next((j, cell) for j, cell in enumerate(records.row(last)) if cell)
    if last <= first or fold(cell).rstrip(":") not in _TOTALS:
        return False
    # "average" is also an ordinary category, so the row must stand out from those above.
    above = records.column(position, slice(first, last))
    stands_out = fold(cell) not in ("average", "mean") or not read_numbers(above).unreadable.any()
    return stands_out and cell not in above


def _check_widths(records: Records, table: slice, width: int, source: str) -> None:
    """Refuse a record whose cells cannot be lined up. Empty cells at the far end do no harm."""
    widths = records.widths[table]
    needed = width if records.filled(skip=width - 1)[table].any() else width - 1
    ragged = (widths < needed) | (records.filled(skip=width)[table] > 0)
    if ragged.any():
        record = int(np.argmax(ragged))
        raise InputError(
            f"{source}, line {records.lines[table][record]}: {counted(widths[record], 'cell')}, "
            f"where the other rows have {width}; mend or remove that line"
        )


def _note_lines_left_out(records: Records, top: int, end: int, source: str) -> None:
    if top:
        progress.current().note(f"{source}: skipped the text above line {records.lines[top]}.")
    if end < len(records.lines):
        progress.current().note(f"{source}: skipped the totals on line {records.lines[end]}.")
