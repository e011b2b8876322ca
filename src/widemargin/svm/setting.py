"""Everything that a user chooses about an SVM, and what follows from it on given rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from widemargin.base.arrays import Array, Matrix, is_sparse
from widemargin.base.errors import InputError
from widemargin.kernels.kernel import Kernel
from widemargin.kernels.points import Points
from widemargin.solver.problem import Batch, Limits
from widemargin.svm.formulations import Formulation

_VALUES_AT_ONCE = 2**20


@dataclass(frozen=True)
class Targets:
    """What the rows are to be fitted to."""

    y: Array
    """Positions in `classes`, or a regression's targets."""
    classes: Array | None
    sample_weight: Array

    @classmethod
    def of(cls, y: Array, classifies: bool, sample_weight: Array) -> "Targets":
        if (sample_weight < 0).any():
            raise InputError("sample_weight must not be negative")
        if not sample_weight.any():
            raise InputError("every sample weight is zero; at least one must be non-zero")
        if not classifies:
            return cls(np.asarray(y, np.float64), None, sample_weight)
        classes, positions = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise InputError("The number of classes has to be greater than one; got 1 class")
        return cls(positions, classes, sample_weight)

    @property
    def class_count(self) -> int:
        return 1 if self.classes is None else len(self.classes)


@dataclass(frozen=True)
class Setting:
    formulation: Formulation
    kernel: str | Callable[[Any, Any], Any]
    gamma: str | float
    degree: int
    coef0: float
    C: float
    limits: Limits
    class_weight: Any = None
    probability: bool = False
    random_state: Any = None
    break_ties: bool = False

    @property
    def given_kernel(self) -> bool:
        return callable(self.kernel) or self.kernel == "precomputed"

    def kernel_for(self, features: int, variance: Callable[[], float]) -> Kernel:
        """The kernel, with gamma worked out for rows of this width and variance."""
        name, gamma = "precomputed" if self.given_kernel else str(self.kernel), self.gamma
        if isinstance(gamma, str):
            spread = variance() if gamma == "scale" and name not in ("linear", "precomputed") else 1
            gamma = 1 / (features * spread) if spread else 1.0
        return Kernel.of(name, gamma, self.degree, self.coef0)

    @property
    def centres(self) -> bool:
        """Whether moving all rows alike leaves the problem as it is."""
        return self.kernel == "rbf" or (
            self.kernel == "linear" and self.formulation.kind != "one_class"
        )

    def points(self, X: Matrix) -> Points:
        return Points.of(X, self.centres)

    def class_weights(self, targets: Targets) -> Array:
        if targets.classes is None or self.class_weight is None:
            return np.ones(targets.class_count)
        labels = targets.classes[targets.y]
        try:
            weights = compute_class_weight(self.class_weight, classes=targets.classes, y=labels)
        except ValueError as error:
            raise InputError(str(error)) from error
        if not (np.isfinite(weights).all() and (weights >= 0).all()):
            raise InputError("class_weight must be finite and not negative")
        return weights

    def reduce(self, targets: Targets) -> Batch:
        """The problems at C = 1. As in LIBSVM, class weights act through C, and ν-SVC has none."""
        weights = targets.sample_weight
        if self.formulation.kind == "c_svc":
            weights = weights * self.class_weights(targets)[targets.y]
        if not weights.any():
            raise InputError("class_weight leaves every row with a weight of zero")
        return self.formulation.reduce(targets.y, targets.class_count, weights)


def variance(X: Matrix) -> float:
    """Of all the values together, without a copy of them."""
    values, count = X.data if is_sparse(X) else X.ravel(), X.shape[0] * X.shape[1]
    if not len(values) or (len(values) == count and values.min() == values.max()):
        return 0.0  # Exactly, though the mean may be rounded.
    mean = values.sum() / count
    parts = np.array_split(values, len(values) // _VALUES_AT_ONCE + 1)
    with np.errstate(over="ignore"):
        squares = sum(np.square(part - mean).sum() for part in parts)
        return float((squares + (count - len(values)) * mean**2) / count)
