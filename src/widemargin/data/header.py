"""Whether a table's first row names its columns."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from widemargin.base.arrays import Array
from widemargin.data.cells import fold, read_numbers, read_words
from widemargin.data.dates import read_dates

# Fewer numbers than this may rise from left to right by chance, unless by equal steps.
_SURELY_ORDERED = 8


def is_header(columns: list[pl.Series], expected_names: Sequence[str] | None) -> bool:
    """Judge the first cell of each column against the cells below it.

    `expected_names` are a model's column names, and None when there is no model yet.
    """
    top = pl.Series([column[0] for column in columns], dtype=pl.String)
    top_words = read_words(top).to_list()
    if expected_names:
        found = set(top_words) & set(map(fold, expected_names))
        if 2 * len(found) > len(expected_names):
            return True

    top_numbers = read_numbers(top)
    is_word = top_numbers.unreadable & read_dates(top)[0].unreadable
    if len(columns[0]) == 1:
        return expected_names is None and bool(is_word.all())

    numeric = np.array([_holds_quantities(column[1:]) for column in columns])
    numbers = top_numbers.values[np.isfinite(top_numbers.values)]
    in_order = _could_be_names(numbers)
    if (is_word & numeric).any():
        return in_order or (is_word & numeric).sum() >= len(numbers)

    below = {position: read_words(columns[position][1:]) for position in np.flatnonzero(is_word)}
    recurs = [top_words[position] in words for position, words in below.items()]
    if len(numbers) == 0:
        # With a model at hand, words that are not its column names are data.
        return expected_names is None and 2 * sum(recurs) < len(recurs)
    if not in_order or any(recurs):
        return False
    if len(numbers) > 2 and np.array_equal(numbers, range(len(numbers))):
        return True
    return expected_names is None and any(2 * w.n_unique() <= len(w) for w in below.values())


def _could_be_names(numbers: Array) -> bool:
    """Years, wavelengths and the default names of pandas are numbers, but in order."""
    steps = np.diff(numbers)
    if len(steps) == 0 or (steps <= 0).any():
        return False
    if len(steps) == 1:
        return numbers.tolist() == [0, 1]
    return len(numbers) >= _SURELY_ORDERED or bool((steps == steps[0]).all())


def _holds_quantities(cells: pl.Series) -> bool:
    """Whether most of the cells that hold anything are numbers or dates."""
    numbers = read_numbers(cells)
    words = numbers.unreadable
    if words.any():
        words = words & read_dates(cells)[0].unreadable
    held = np.isfinite(numbers.values).sum() + numbers.unreadable.sum()
    return bool(2 * words.sum() < held)
