"""From the values of machines to answers. Arrays have machines, then rows, as their last axes."""

from typing import Literal

import numpy as np

from widemargin.base.arrays import Array

Scheme = Literal["ovo", "ovr", "regression", "novelty"]

_LEAST_CHANCE = 1e-7  # As in LIBSVM; it keeps the coupling's equations solvable.


class Tally:
    """Gathers machines' values, a few machines at a time, into predictions and decision values.

    For many classes it keeps only each class's votes and, if `with_scores`, its summed values.
    """

    def __init__(self, scheme: Scheme, classes: int, with_scores: bool) -> None:
        self.scheme, self.classes, self.with_scores = scheme, classes, with_scores
        self.voting = scheme == "ovo" and classes > 2
        self._parts: list[Array] = []
        self._next_class = 0

    def add(self, values: Array) -> "Tally":
        """Take the next machines. With votes, they are all pairs (i, j) of one or more i."""
        if not self.voting:
            self._parts.append(values)
            return self
        if not self._next_class:
            shape = (*values.shape[:-2], self.classes, values.shape[-1])
            self._votes = np.zeros(shape, np.min_scalar_type(self.classes))
            self._sums = np.zeros(shape if self.with_scores else 0)
        wins, start = (values > 0).view(np.uint8), 0
        while start < values.shape[-2]:
            i = self._next_class
            pairs = (..., slice(start, start + self.classes - 1 - i), slice(None))
            self._votes[..., i, :] += wins[pairs].sum(axis=-2, dtype=self._votes.dtype)
            self._votes[..., i + 1 :, :] += wins[pairs] ^ 1
            if self.with_scores:
                self._sums[..., i, :] += values[pairs].sum(axis=-2)
                self._sums[..., i + 1 :, :] -= values[pairs]
            start, self._next_class = start + self.classes - 1 - i, i + 1
        return self

    def scores(self) -> Array:
        """Decision values with scikit-learn's signs: (…, rows), or (…, rows, classes)."""
        if self.voting:
            # Squeezed into ±1/3, the sums settle ties and can overturn no vote.
            return (self._votes + self._sums / (3 * (np.abs(self._sums) + 1))).swapaxes(-1, -2)
        values = np.concatenate(self._parts, axis=-2)
        if self.scheme == "ovr":
            return values.swapaxes(-1, -2)
        return -values[..., 0, :] if self.scheme == "ovo" else values[..., 0, :]

    def predictions(self, break_ties: bool) -> Array:
        """Class positions, regression values, or +1 and -1 for usual and novel."""
        if self.voting and not break_ties:
            return self._votes.argmax(axis=-2)
        scores = self.scores()
        if self.voting or self.scheme == "ovr":
            return scores.argmax(axis=-1)
        if self.scheme == "novelty":
            return np.where(scores > 0, 1, -1)
        return (scores >= 0).astype(np.int64) if self.scheme == "ovo" else scores


def probabilities(scheme: Scheme, classes: int, values: Array, sigmoids: Array) -> Array:
    """Shape (rows, classes). Pairs are coupled by the second method of Wu, Lin and Weng (2004)."""
    chances = (1 - np.tanh((sigmoids[:, 0] * values.T + sigmoids[:, 1]) / 2)) / 2
    chances = chances.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE)
    if scheme == "ovr":
        return chances / chances.sum(axis=1, keepdims=True)
    if classes == 2:
        return np.hstack([chances, 1 - chances])
    # Minimise Σ (r[j, i] p[i] − r[i, j] p[j])² subject to Σp = 1, where r[i, j] is i's chance.
    r = np.zeros((len(chances), classes, classes))
    i, j = np.triu_indices(classes, 1)
    r[:, i, j], r[:, j, i] = chances, 1 - chances
    matrix = 1 - r * r.swapaxes(1, 2)  # Adding 1 to every entry stands in for the constraint.
    matrix[:, range(classes), range(classes)] += np.square(r).sum(axis=1)
    shares = np.linalg.solve(matrix, np.ones((len(r), classes, 1)))[..., 0].clip(0)
    return shares / shares.sum(axis=1, keepdims=True)
