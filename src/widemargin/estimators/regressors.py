"""Support vector regressors."""

from typing import Any

from sklearn import svm
from sklearn.base import RegressorMixin

from widemargin.base.arrays import Array
from widemargin.estimators.base import BaseSVM, constraints_like, keep_arguments


class _Regressor(RegressorMixin, BaseSVM):
    def predict(self, X: Any) -> Array:
        """Each row's value."""
        X = self._features(X)
        return self.model_.predict(X, self.n_jobs)


class SVR(_Regressor):
    """ε-support vector regression, as `sklearn.svm.SVR`; `cache_size` and `n_jobs` are as in `SVC`.

    Examples
    --------
    >>> from widemargin import SVR
    >>> line = SVR(kernel="linear", C=100, epsilon=0).fit([[0], [1], [2]], [1, 3, 5])
    >>> line.predict([[3]]).round(2)
    array([7.])
    """

    _kind = "epsilon_svr"
    _parameter_constraints = constraints_like(svm.SVR)

    def __init__(
        self,
        *,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float | None = None,
        verbose: bool = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
    ) -> None:
        keep_arguments(self, locals())


class NuSVR(_Regressor):
    """ν-support vector regression, as `sklearn.svm.NuSVR`, where `nu` takes the place of epsilon.

    `cache_size` and `n_jobs` are as in `SVC`.

    Examples
    --------
    >>> from widemargin import NuSVR
    >>> NuSVR(kernel="linear", C=100).fit([[0], [1], [2]], [1, 3, 5]).predict([[3]]).round(2)
    array([7.])
    """

    _kind = "nu_svr"
    _parameter_constraints = constraints_like(svm.NuSVR)

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: str | float = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float | None = None,
        verbose: bool = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
    ) -> None:
        keep_arguments(self, locals())
