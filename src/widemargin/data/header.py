"""Whether a table's first row names its columns."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import polars as pl

from widemargin.data.cells import fold, read_numbers, read_words
from widemargin.data.dates import read_dates

# One or two numbers rise from left to right by chance.
_FEWEST_NUMBERED_NAMES = 3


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
    # Years, wavelengths and the default names of pandas are numbers, but in order.
    in_order = len(numbers) >= _FEWEST_NUMBERED_NAMES and all(a < b for a, b in pairwise(numbers))
    if (is_word & numeric).any():
        return in_order or (is_word & numeric).sum() >= len(numbers)

    below = {position: read_words(columns[position][1:]) for position in np.flatnonzero(is_word)}
    recurs = [top_words[position] in words for position, words in below.items()]
    if len(numbers) == 0:
        # With a model at hand, words that are not its column names are data.
        return expected_names is None and 2 * sum(recurs) < len(recurs)
    if not in_order or any(recurs):
        return False
    above_categories = any(2 * words.n_unique() <= len(words) for words in below.values())
    return above_categories or np.array_equal(numbers, np.arange(len(numbers)))


def _holds_quantities(cells: pl.Series) -> bool:
    """Whether most of the cells that hold anything are numbers or dates."""
    numbers = read_numbers(cells)
    words = numbers.unreadable
    if words.any():
        words = words & read_dates(cells)[0].unreadable
    held = np.isfinite(numbers.values).sum() + numbers.unreadable.sum()
    return bool(2 * words.sum() < held)
