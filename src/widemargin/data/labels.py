"""What the target column says: which task, which classes, and each row's answer."""

from collections import defaultdict

import numpy as np
import polars as pl

from widemargin.base import progress
from widemargin.base.arrays import Array
from widemargin.base.errors import InputError
from widemargin.data import limits
from widemargin.data.cells import DASHES, fold, read_numbers, read_words
from widemargin.data.columns import checked, is_quantity
from widemargin.data.rows import Rows, Table, refuse_cells
from widemargin.data.wording import counted, listing, quoted

# Up to this many different whole numbers are class codes, if they repeat.
_FEW_CLASSES = 20
# More are codes only if they count up from 0 or 1 and none is under this share of the mean size.
# Counts and ages have thin tails, which classes lack.
_RAREST_CLASS_SHARE = 0.1
# Beyond this, different whole numbers can be the same float.
_EXACT_FLOATS = 2.0**53


def labelled(rows: Rows, cells: pl.Series) -> Array:
    """The positions of the rows that have a label, with a note of how many have none."""
    if cells.dtype.is_float():
        present = cells.is_not_nan().fill_null(False).to_numpy()
    else:
        present = (read_words(cells) != "").to_numpy() & ~_dashes_among_numbers(rows, cells)
    if not present.any():
        raise InputError(f"{rows.source} has no labels in column {quoted(cells.name)}")
    if left_out := int((~present).sum()):
        progress.current().note(
            f"{rows.source}: left out {counted(left_out, 'row')} with no label."
        )
    return np.flatnonzero(present)


def choose_task(rows: Rows, cells: pl.Series) -> str:
    """Regression for numbers that measure something, and classification for words and codes."""
    numbers = read_numbers(cells, _decimal_mark(rows))
    if cells.n_unique() <= 2 or not is_quantity(numbers, cells):
        return "classification"
    problem = "is not a number like the other labels; correct it, or give --task classification"
    refuse_cells(rows, cells, numbers.unreadable, problem)
    values, counts = np.unique(numbers.values[np.isfinite(numbers.values)], return_counts=True)
    if len(values) <= 2 or (cells.dtype == pl.String and cells.str.contains(r"^0\d+$").any()):
        return "classification"
    if (values % 1).any() or counts.mean() < 2:
        return "regression"
    counts_up = values[0] in (0, 1) and (np.diff(values) == 1).all()
    even = counts.min() >= max(2, _RAREST_CLASS_SHARE * counts.mean())
    return "classification" if len(values) <= _FEW_CLASSES or (counts_up and even) else "regression"


def read_targets(rows: Rows, cells: pl.Series) -> Array:
    """The numbers that a regression is to predict."""
    values = checked(rows, cells, read_numbers(cells, _decimal_mark(rows)), "number")
    refuse_cells(rows, cells, np.isnan(values), "is not a number; correct it or leave it empty")
    return values


def find_classes(rows: Rows, cells: pl.Series, *, merge_spellings: bool) -> Array:
    """The classes in order, each in its commonest spelling and in the type of the cells."""
    counts = cells.alias("label").value_counts().sort(["count", "label"], descending=[True, False])
    distinct = counts["label"]
    meanings = _meanings(rows, distinct)
    keys = meanings if merge_spellings else distinct.to_list()
    spellings = defaultdict(list)
    for position, key in enumerate(keys):
        spellings[key].append(position)
    if len(spellings) > limits.MAX_CLASSES:
        raise InputError(
            f"{rows.source}, column {quoted(cells.name)}: {len(spellings):,} classes, and the "
            f"limit is {limits.MAX_CLASSES:,}; choose another --target, or --task regression"
        )
    if merged := [distinct[j] for same in spellings.values() if len(same) > 1 for j in same[1:]]:
        progress.current().note(
            f"{rows.source}: merged {listing(merged)} with the commoner spelling of the same label."
        )
    commonest = sorted((same[0] for same in spellings.values()), key=lambda j: meanings[j])
    classes = distinct.gather(commonest).to_numpy()
    return classes.astype(str) if cells.dtype == pl.String else classes


def class_positions(rows: Rows, cells: pl.Series, classes: Array) -> tuple[Array, list[str]]:
    """Each row's place among `classes`, and the names of those and of any new ones after them."""
    names = [str(label) for label in classes]
    by_name = {name: position for position, name in enumerate(names)}
    by_meaning = dict(zip(_meanings(None, pl.Series(names)), range(len(names)), strict=True))
    distinct = cells.unique().sort()
    if len(distinct) > 2 * limits.MAX_CLASSES:
        raise InputError(
            f"{rows.source}, column {quoted(cells.name)}: {len(distinct):,} different labels "
            "cannot be the model's classes"
        )
    positions = []
    for label, meaning in zip(distinct.to_numpy(), _meanings(rows, distinct), strict=True):
        if str(label) not in by_name and meaning not in by_meaning:
            by_meaning[meaning] = len(names)
            names.append(str(label))
        positions.append(by_name[str(label)] if str(label) in by_name else by_meaning[meaning])
    return np.array(positions)[distinct.search_sorted(cells).to_numpy()], names


def _dashes_among_numbers(rows: Rows, cells: pl.Series) -> Array:
    """Beside "+" or a code or two, a dash is a label. Beside more numbers, it is a gap."""
    dashes = cells.cast(pl.String).is_in(DASHES).fill_null(False).to_numpy()
    if not dashes.any():
        return dashes
    numbers = read_numbers(cells, _decimal_mark(rows))
    different = np.unique(numbers.values[np.isfinite(numbers.values)])
    return dashes & (len(different) > 2 and not numbers.unreadable.any())


def _meanings(rows: Rows | None, labels: pl.Series) -> list[tuple[float, str]]:
    """Sortable keys under which `+1` is `1.0` and `YES` is `yes`."""
    text = labels.cast(pl.String)
    values = read_numbers(text, _decimal_mark(rows)).values
    return [
        (value, "") if abs(value) < _EXACT_FLOATS else (np.inf, fold(spelling))
        for value, spelling in zip(values.tolist(), text, strict=True)
    ]


def _decimal_mark(rows: Rows | None) -> str | None:
    return rows.decimal_mark if isinstance(rows, Table) else None
