"""A fitted SVM: machines f(x) = Σᵢ coefᵢ K(vᵢ, x) + intercept over shared support vectors v."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from widemargin.base.arrays import Array, Matrix, is_sparse
from widemargin.kernels.kernel import Kernel
from widemargin.kernels.precision import FAINT
from widemargin.models.decisions import Scheme, Tally, probabilities
from widemargin.models.machines import Machines

_VALUES_AT_ONCE = 2**22
_LEAST_ROWS = 128


@dataclass(frozen=True, eq=False)
class SVMModel:
    """The arrays of a fitted SVM, for k classes and s support vectors.

    Attributes
    ----------
    kernel : Kernel
    scheme : {"ovo", "ovr", "regression", "novelty"}
        "ovo" has a machine for each pair of classes i < j, in the order (0, 1), (0, 2) …, which
        is positive for i. Two classes always use it. "ovr" has a machine for each class. The
        others have one machine.
    vectors : float64 array or CSR of shape (s, n_features)
        The support vectors, grouped by class. It has no columns where the kernel is precomputed.
    support : int64 array of shape (s,)
        Their positions among the training rows, which index the columns of a precomputed kernel.
    class_sizes : int64 array of shape (k,), or (1,) without classes
        How many support vectors each class has.
    coef : float64 array of shape (k - 1, s) for "ovo", else (machines, s)
        "ovo" follows LIBSVM: a vector's column holds its coefficients against the other classes.
    intercept : float64 array of shape (machines,)
    sigmoids : float64 array of shape (machines, 2), or None
        (A, B) such that 1 / (1 + exp(A f + B)) is the probability of a machine's positive side.
    break_ties : bool
        Whether decision values settle tied votes; otherwise the first class wins.
    """

    kernel: Kernel
    scheme: Scheme
    vectors: Matrix
    support: Array
    class_sizes: Array
    coef: Array
    intercept: Array
    sigmoids: Array | None = None
    break_ties: bool = False

    def decision_function(self, X: Matrix, n_jobs: int | None = None) -> Array:
        """Shape (rows,), or (rows, k) for more than two classes, with scikit-learn's signs."""
        return self._answer(X, n_jobs, lambda values: self._tally(True).add(values).scores())

    def predict(self, X: Matrix, n_jobs: int | None = None) -> Array:
        """Class positions from 0 to k - 1, regression values, or +1 and -1 for novelty."""
        ties = self.break_ties
        return self._answer(
            X, n_jobs, lambda values: self._tally(ties).add(values).predictions(ties)
        )

    def predict_proba(self, X: Matrix, n_jobs: int | None = None) -> Array:
        """Shape (rows, k). Needs `sigmoids`."""
        assert self.sigmoids is not None
        couple = partial(probabilities, self.scheme, len(self.class_sizes), sigmoids=self.sigmoids)
        return self._answer(X, n_jobs, couple)

    def machine_values(self, X: Matrix, n_jobs: int | None = None) -> Array:
        """Shape (rows, machines)."""
        return self._answer(X, n_jobs, np.transpose)

    @cached_property
    def machines(self) -> Machines:
        classes = len(self.class_sizes)
        bounds, targets = np.array([0, len(self.support)]), np.arange(len(self.coef))[None]
        if self.scheme == "ovo" and classes > 2:
            pairs = np.zeros((classes, classes), np.int64)
            pairs[np.triu_indices(classes, 1)] = np.arange(len(self.intercept))
            targets = (pairs + pairs.T)[~np.eye(classes, dtype=bool)].reshape(classes, -1)
            bounds = np.cumsum([0, *self.class_sizes])
        faint = self.kernel.name == "rbf" and bool((np.abs(self.intercept) < FAINT).any())
        return Machines(self.kernel, self.vectors, self.coef, bounds, targets, faint)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "machines"}

    def _tally(self, with_scores: bool) -> Tally:
        return Tally(self.scheme, len(self.class_sizes), with_scores)

    def _answer(self, X: Matrix, n_jobs: int | None, answer: Callable[[Array], Array]) -> Array:
        """Apply `answer` to the machines' values, for as many rows at a time as memory allows."""
        rows = X.shape[0]
        width = X.size // max(rows, 1) + 2 * len(self.intercept)
        step = max(_VALUES_AT_ONCE // width, _LEAST_ROWS)
        parts = [X] if rows <= step else (X[start : start + step] for start in range(0, rows, step))
        return np.concatenate([answer(self._values(part, n_jobs)) for part in parts])

    def _values(self, X: Matrix, n_jobs: int | None) -> Array:
        if self.kernel.name == "precomputed":
            columns = X[:, self.support]
            sums = self.machines.combine((columns.toarray() if is_sparse(X) else columns).T)
        else:
            sums = self.machines.evaluate(X, n_jobs)
        sums += self.intercept[:, None]
        return sums
