"""The problem that every SVM reduces to, and the record of its solution.

    minimise    ½ βᵀKβ − targetᵀβ
    subject to  lower ≤ β ≤ upper,  and Σβ as at the start, within each of one or two groups.

This is LIBSVM's dual with each label's sign folded into its variable, β = yα. Each variable
stands for a row of the kernel matrix K, and two may stand for the same row.

The residual g = target − Kβ is the downhill direction. A solution is optimal when each group has
a bias b with g ≤ b wherever β can rise and g ≥ b wherever β can fall. The gap, which `tol`
bounds, is the largest g that can rise less the smallest g that can fall.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from widemargin.base.arrays import Array

# Why the solver stopped.
OPTIMAL, OUT_OF_STEPS, STALLED, INTERRUPTED = range(4)

REPORT = np.dtype(
    [
        ("bias", np.float64, (2,)),
        ("objective", np.float64),
        ("violation", np.float64),
        ("steps", np.int64),
        ("status", np.int64),
    ]
)


class Problem(NamedTuple):
    """One problem. Variables before `split` form the first group, and any others the second."""

    rows: Array
    target: Array
    lower: Array
    upper: Array
    start: Array
    split: int


class Batch(NamedTuple):
    """Problems on one kernel matrix, end to end: problem p has variables offsets[p : p + 2]."""

    rows: Array
    target: Array
    lower: Array
    upper: Array
    start: Array
    splits: Array
    offsets: Array

    @classmethod
    def of(cls, problems: Sequence[Problem]) -> "Batch":
        rows, target, lower, upper, start, splits = zip(*problems, strict=True)
        return cls(
            np.concatenate(rows, dtype=np.int64),
            np.concatenate(target),
            np.concatenate(lower),
            np.concatenate(upper),
            np.concatenate(start),
            np.array(splits, np.int64),
            np.cumsum([0, *map(len, rows)], dtype=np.int64),
        )

    @property
    def size(self) -> int:
        return len(self.splits)

    def span(self, p: int) -> slice:
        return slice(self.offsets[p], self.offsets[p + 1])

    def problem(self, p: int) -> Problem:
        rows, target, lower, upper, start = (part[self.span(p)] for part in self[:5])
        return Problem(rows, target, lower, upper, start, int(self.splits[p]))

    def part(self, first: int, last: int) -> "Batch":
        """The problems from `first` to before `last`."""
        offsets = self.offsets[first : last + 1]
        rows, target, lower, upper, start = (part[offsets[0] : offsets[-1]] for part in self[:5])
        splits = self.splits[first:last]
        return Batch(rows, target, lower, upper, start, splits, offsets - offsets[0])

    @property
    def owners(self) -> Array:
        """Each variable's problem."""
        return np.repeat(np.arange(self.size), np.diff(self.offsets))


class Limits(NamedTuple):
    """When to stop: at a gap of `tol`, or after `max_steps` steps on one problem."""

    tol: float
    max_steps: int = 2**62


class Solutions(NamedTuple):
    """A batch solved along a path, on which the bounds and sums are multiplied by each scale."""

    coef: Array
    """β, of shape (scales, variables)."""
    residual: Array
    """Of the same shape."""
    reports: Array
    """REPORT records, of shape (scales, problems)."""
    probed: Array
    """Kβ at the rows that the caller asked about, of shape (scales, problems, those rows)."""

    @classmethod
    def blank(cls, batch: Batch, scales: int, probes: int) -> "Solutions":
        return cls(
            np.empty((scales, len(batch.rows))),
            np.empty((scales, len(batch.rows))),
            np.zeros((scales, batch.size), REPORT),
            np.empty((scales, batch.size, probes)),
        )

    @classmethod
    def join(cls, parts: Sequence["Solutions"]) -> "Solutions":
        """The solutions of a batch from those of its parts."""
        if len(parts) == 1:
            return parts[0]
        return cls(*(np.concatenate(arrays, axis=1) for arrays in zip(*parts, strict=True)))
