"""Each kind of SVM as problems for the solver, written for C = 1; the solver scales them.

Every machine ends as f(x) = Σ βᵥ K(row of v, x) + intercept.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Literal

import numpy as np

from widemargin.base.arrays import Array
from widemargin.base.errors import InputError
from widemargin.models.decisions import Scheme
from widemargin.solver.problem import Batch, Problem

Kind = Literal["c_svc", "nu_svc", "epsilon_svr", "nu_svr", "one_class"]


@dataclass(frozen=True)
class Formulation:
    kind: Kind
    nu: float = 0.0
    epsilon: float = 0.0
    multiclass: Literal["ovo", "ovr"] = "ovo"

    @property
    def classifies(self) -> bool:
        return self.kind in ("c_svc", "nu_svc")

    def scheme(self, classes: int) -> Scheme:
        if self.classifies:
            return self.multiclass if classes > 2 else "ovo"
        return "novelty" if self.kind == "one_class" else "regression"

    def reduce(self, y: Array, classes: int, weights: Array) -> Batch:
        """One problem for each machine. `y` holds class positions, or a regression's targets."""
        rows = np.flatnonzero(weights)
        if self.kind == "one_class":
            return Batch.of([self._one_class(rows, weights[rows])])
        if not self.classifies:
            return Batch.of([self._regression(rows, y[rows], weights[rows])])
        members = [rows[y[rows] == label] for label in range(classes)]
        sides = list(combinations(members, 2))
        if self.scheme(classes) == "ovr":
            sides = [(members[label], rows[y[rows] != label]) for label in range(classes)]
        return self._two_sided(sides, weights)

    def outputs(self, reports: Array) -> tuple[Array, Array]:
        """For each solved problem, the factor on its β, and its intercept."""
        first, second = reports["bias"][..., 0], reports["bias"][..., 1]
        factor = np.ones(reports.shape)
        if self.kind == "nu_svc":
            # The biases differ by the width of the margin, which is put at ±1.
            margin = np.abs(second - first) / 2
            np.divide(1, margin, out=factor, where=margin > 0)
        return factor, factor * (first + second) / 2

    def _two_sided(self, sides: list[tuple[Array, Array]], weights: Array) -> Batch:
        """Σβ = 0, with 0 ≤ β ≤ weight on the positive side and the reverse on the other."""
        groups = [group for pair in sides for group in pair]
        sizes, rows = np.array([len(group) for group in groups]), np.concatenate(groups)
        signs = np.repeat(np.tile([1.0, -1.0], len(sides)), sizes)
        bounds, counts = signs * weights[rows], sizes[::2] + sizes[1::2]
        lower, upper, offsets = (
            np.minimum(bounds, 0),
            np.maximum(bounds, 0),
            np.cumsum([0, *counts]),
        )
        batch = Batch(rows, signs, lower, upper, np.zeros(len(rows)), counts, offsets)
        if self.kind == "nu_svc":
            for p, (positive, negative) in enumerate(sides):
                if len(positive) and len(negative):  # Otherwise the answer is constant anyway.
                    batch.start[batch.span(p)] = self._nu_start(
                        weights[positive], weights[negative]
                    )
                    batch.target[batch.span(p)], batch.splits[p] = 0, len(positive)
        return batch

    def _nu_start(self, positive: Array, negative: Array) -> Array:
        """Each side's β sums to ν / 2 of all the weight."""
        total, lighter = positive.sum() + negative.sum(), min(positive.sum(), negative.sum())
        share = self.nu * total / 2
        if share > lighter:
            raise InputError(
                f"specified nu is infeasible: classes this uneven allow at most "
                f"{2 * lighter / total:.4g}, not {self.nu:g}"
            )
        return np.concatenate([pour(share, positive), -pour(share, negative)])

    def _regression(self, rows: Array, y: Array, weights: Array) -> Problem:
        """Two variables for each row: one pulls f up, and the other down."""
        zeros, count = np.zeros(len(rows)), len(rows)
        start = pour(self.nu * weights.sum() / 2, weights)
        return Problem(
            np.tile(rows, 2),
            np.concatenate([y - self.epsilon, y + self.epsilon]),
            np.concatenate([zeros, -weights]),
            np.concatenate([weights, zeros]),
            np.concatenate([start, -start]),
            count if self.kind == "nu_svr" else 2 * count,
        )

    def _one_class(self, rows: Array, weights: Array) -> Problem:
        zeros = np.zeros(len(rows))
        start = pour(self.nu * weights.sum(), weights)
        return Problem(rows, zeros, zeros, weights, start, len(rows))


def pour(amount: float, capacities: Array) -> Array:
    """Share out an amount, filling the first places first."""
    return np.clip(amount - (np.cumsum(capacities) - capacities), 0, capacities)
