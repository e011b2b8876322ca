"""Rows made ready for learning: their answers, their groups, and what their columns are."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from widemargin.base import progress
from widemargin.base.arrays import Array
from widemargin.base.errors import InputError
from widemargin.data import labels
from widemargin.data.cells import read_numbers, read_words
from widemargin.data.columns import Column, decide_column, is_quantity, kind_of_words
from widemargin.data.encoding import Encoder, MatrixEncoder, TableEncoder
from widemargin.data.rows import Numbers, Rows, Table, refuse_cells
from widemargin.data.wording import listing, quoted

# A column with this share of one value is seldom the target, unless the user says so.
_CONSTANT_SHARE = 0.99
# Nor is one that is mostly one value and otherwise scattered, like an image's corner pixel.
_BACKGROUND_SHARE = 0.9
_SCATTERED_VALUES = 10
# A column with no more values than this is worth suggesting as the target.
_LIKELY_CLASSES = 30
_REASONS = {"identifier": "identifiers", "text": "free text", "empty": "empty"}


@dataclass(frozen=True)
class Roles:
    """The columns that the user singled out, each by name or by position from 1."""

    target: str | int | None = None
    groups: str | int | None = None
    ignore: Sequence[str | int] = ()


@dataclass(frozen=True, eq=False)
class Dataset:
    """Labelled rows. `answers` are positions among `classes`, or numbers if that is None."""

    rows: Rows
    answers: Array
    classes: Array | None
    groups: Array | None
    encoder: Encoder
    """Knows what each column is, but has learned no fills or categories yet."""
    target: str

    def __len__(self) -> int:
        return len(self.answers)

    @property
    def task(self) -> str:
        return "regression" if self.classes is None else "classification"

    def take(self, positions: Array) -> "Dataset":
        groups = None if self.groups is None else self.groups[positions]
        rows, answers = self.rows.take(positions), self.answers[positions]
        return replace(self, rows=rows, answers=answers, groups=groups)


def prepare(rows: Rows, roles: Roles, task: str = "auto", *, exact_labels: bool = False) -> Dataset:
    """Find the target, the task and the kind of every other column."""
    encoder: Encoder
    groups = None
    if isinstance(rows, Table):
        rows = rows.without_trailing_blanks()
        target = _find_target(rows, roles)
        encoder, cells = _decide_columns(rows, target, roles), rows.frame[target]
        if roles.groups is not None:
            groups = _number_groups(rows, rows.frame[rows.find(roles.groups, "--groups")])
    else:
        encoder, cells = MatrixEncoder.spanning(rows), _own_labels(rows, roles)
    if not encoder.n_inputs:
        raise InputError(
            f"{rows.source} has no column of numbers, dates or categories to learn from"
        )

    kept = labels.labelled(rows, cells)
    if len(kept) < len(rows):
        rows, cells, groups = rows.take(kept), cells[kept], None if groups is None else groups[kept]
    if task == "auto":
        task = labels.choose_task(rows, cells)
    if task == "regression":
        classes, answers = None, labels.read_targets(rows, cells)
    else:
        classes = labels.find_classes(rows, cells, merge_spellings=not exact_labels)
        answers, _ = labels.class_positions(rows, cells, classes)
    if np.ptp(answers) == 0:
        raise InputError(
            f"{rows.source}: every label is {quoted(cells[0])}, so there is only one class or "
            "value; training needs at least two"
        )
    return Dataset(rows, answers, classes, groups, encoder, cells.name)


def _own_labels(rows: Numbers, roles: Roles) -> pl.Series:
    if roles.target is not None or roles.groups is not None or roles.ignore:
        raise InputError(
            f"{rows.source} is not a table, so --target, --groups and --ignore do not apply"
        )
    if rows.labels is None:
        raise InputError(f"{rows.source} has no labels; pass them as y")
    return rows.labels


def _find_target(table: Table, roles: Roles) -> str:
    if roles.target is not None:
        return table.find(roles.target, "--target")
    set_aside = _set_aside(table, roles)
    *others, last = [n for n in table.frame.columns if n not in set_aside] or table.frame.columns
    if others and (flaw := _flaw_as_target(table.frame[last])):
        likely = [
            name
            for name in others
            if table.frame[name].n_unique() <= _LIKELY_CLASSES
            and not _flaw_as_target(table.frame[name])
        ]
        raise InputError(
            f"{table.source}: the last column, {quoted(last)}, {flaw}; name the target with "
            f"--target{f' (likely: {listing(likely)})' if likely else ''}"
        )
    return last


def _flaw_as_target(cells: pl.Series) -> str | None:
    words = read_words(cells)
    counts = words.filter(words != "").unique_counts().to_numpy()
    if len(counts) <= 1:
        return "holds only one class or value" if len(counts) else "is empty"
    share = _BACKGROUND_SHARE if len(counts) > _SCATTERED_VALUES else _CONSTANT_SHARE
    if counts.max() >= share * counts.sum():
        return "is nearly constant"
    if not is_quantity(read_numbers(cells), cells) and kind_of_words(cells) != "category":
        return "is free text"
    return None


def _set_aside(table: Table, roles: Roles) -> set[str]:
    names = {table.find(column, "--ignore") for column in roles.ignore}
    return names if roles.groups is None else names | {table.find(roles.groups, "--groups")}


def _decide_columns(table: Table, target: str, roles: Roles) -> TableEncoder:
    given = {name: Column(name, "ignored") for name in _set_aside(table, roles)}
    if target in given:
        raise InputError(f"column {quoted(target)} cannot be both the target and set aside")
    given[target] = Column(target, "target")
    columns = tuple(given.get(name) or decide_column(table, name) for name in table.frame.columns)

    unused = defaultdict(list)
    for column in columns:
        if column.kind in _REASONS:
            unused[_REASONS[column.kind]].append(column.name)
    if unused:
        reasons = "; ".join(f"{listing(names)} ({reason})" for reason, names in unused.items())
        progress.current().note(f"{table.source}: left out {reasons}.")
    return TableEncoder(columns, table.named)


def _number_groups(table: Table, cells: pl.Series) -> Array:
    words = read_words(cells)
    refuse_cells(table, cells, (words == "").to_numpy(), "names no group; every row needs one")
    return words.rank("dense").to_numpy().astype(np.int64)
