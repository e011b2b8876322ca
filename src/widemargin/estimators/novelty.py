"""Novelty detection."""

from typing import Any, Self

from sklearn import svm
from sklearn.base import OutlierMixin

from widemargin.base.arrays import Array
from widemargin.estimators.base import BaseSVM, constraints_like, keep_arguments


class OneClassSVM(OutlierMixin, BaseSVM):
    """The region that holds all but a share `nu` of the rows, as `sklearn.svm.OneClassSVM`.

    `cache_size` and `n_jobs` are as in `SVC`.

    Examples
    --------
    >>> from widemargin import OneClassSVM
    >>> OneClassSVM(gamma=0.1).fit([[0], [1], [2], [3]]).predict([[1.5], [9]])
    array([ 1, -1])
    """

    _kind = "one_class"
    _parameter_constraints = constraints_like(svm.OneClassSVM)

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        nu: float = 0.5,
        shrinking: bool = True,
        cache_size: float | None = None,
        verbose: bool = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
    ) -> None:
        keep_arguments(self, locals())

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Fit to the rows `X`. `y` is ignored."""
        return super().fit(X, None, sample_weight)

    def predict(self, X: Any) -> Array:
        """+1 for a usual row, and -1 for a novel one."""
        X = self._features(X)
        return self.model_.predict(X, self.n_jobs)

    def decision_function(self, X: Any) -> Array:
        """Positive inside the region, and negative outside."""
        X = self._features(X)
        return self.model_.decision_function(X, self.n_jobs)

    def score_samples(self, X: Any) -> Array:
        """The decision values before `offset_` is taken off."""
        return self.decision_function(X) + self.offset_

    @property
    def offset_(self) -> Array:
        return -self.intercept_
