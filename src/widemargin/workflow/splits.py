"""Seeded, stratified choices of rows that cope with rare classes and tiny files."""

import warnings
from typing import TypeAlias

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold

from widemargin.base.arrays import Array
from widemargin.data.dataset import Dataset

Split: TypeAlias = tuple[Array, Array]
"""The positions of the rows to train on, and of those to test on."""

_HELD_OUT_PARTS = 5
# A fifth of fewer rows is a single row, whose score says nothing.
_FEWEST_TO_HOLD_OUT = 10


def hold_out(data: Dataset, rng: np.random.Generator) -> Split | None:
    """Set a fifth of the rows aside, or None if there are too few."""
    if len(data) < _FEWEST_TO_HOLD_OUT:
        return None
    return next(iter(folds(data, _HELD_OUT_PARTS, rng)), None)


def folds(data: Dataset, count: int, rng: np.random.Generator) -> list[Split]:
    """Up to `count` splits, each of which trains on every class and keeps each group whole."""
    # Two rows to a fold at the least, as R² is undefined on one.
    count = min(count, len(data) // 2)
    if count < 2:
        return []
    fold_of = (
        _deal_rows(data, count, rng) if data.groups is None else _deal_groups(data, count, rng)
    )
    if data.classes is not None:
        _keep_lonely_classes_in_training(data, fold_of)
    splits = [(np.flatnonzero(fold_of != f), np.flatnonzero(fold_of == f)) for f in range(count)]
    return [(train, test) for train, test in splits if len(test) > 1 and len(train) > 1]


def sample(data: Dataset, size: int, rng: np.random.Generator) -> Split:
    """`size` rows in the proportions of the whole, with every class among them, and the rest."""
    order = _by_answer(data, rng)
    if data.classes is None:
        chosen = order[np.linspace(0, len(data) - 1, min(size, len(data))).astype(int)]
    else:
        # Rank each row by how far through its class it is. A class's first row ranks 0.
        sizes = np.bincount(data.answers)
        answers = data.answers[order]
        within = np.arange(len(data)) - (np.cumsum(sizes) - sizes)[answers]
        chosen = order[np.argsort(within / sizes[answers], kind="stable")[:size]]
    return np.sort(chosen), np.setdiff1d(order, chosen)


def _by_answer(data: Dataset, rng: np.random.Generator) -> Array:
    """Row positions sorted by answer, and shuffled among equals."""
    shuffled = rng.permutation(len(data))
    return shuffled[np.argsort(data.answers[shuffled], kind="stable")]


def _deal_rows(data: Dataset, count: int, rng: np.random.Generator) -> Array:
    # Dealt like cards, so that every fold gets its share of every class.
    order = rng.permutation(len(data)) if data.classes is None else _by_answer(data, rng)
    fold_of = np.empty(len(data), dtype=np.int64)
    fold_of[order] = np.arange(len(data)) % count
    return fold_of


def _deal_groups(data: Dataset, count: int, rng: np.random.Generator) -> Array:
    assert data.groups is not None
    count = min(count, len(np.unique(data.groups)))
    fold_of = np.full(len(data), -1)
    if count < 2:
        return fold_of
    stratify = data.classes is not None and np.bincount(data.answers).max() >= count
    splitter = (StratifiedGroupKFold if stratify else GroupKFold)(
        count, shuffle=True, random_state=int(rng.integers(2**32))
    )
    with warnings.catch_warnings(action="ignore"):  # It warns of rare classes, which are fine here.
        for fold, (_, test) in enumerate(splitter.split(fold_of, data.answers, data.groups)):
            fold_of[test] = fold
    return fold_of


def _keep_lonely_classes_in_training(data: Dataset, fold_of: Array) -> None:
    """Take a class that lies in one fold out of it, as testing on it would leave none to learn."""
    for answer in np.unique(data.answers):
        members = np.flatnonzero(data.answers == answer)
        in_folds = np.unique(fold_of[members])
        if len(in_folds) == 1:
            moved = members[:1]
            fold_of[moved if data.groups is None else data.groups == data.groups[moved]] = -1
