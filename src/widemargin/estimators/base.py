"""What the five SVM estimators share: validation, the call down, and the fitted attributes."""

import warnings
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn import svm
from sklearn.base import BaseEstimator, _fit_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import Interval
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    _check_sample_weight,
    _num_samples,
    check_array,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from widemargin.base.arrays import Array, Matrix, is_sparse
from widemargin.base.memory import budget_bytes
from widemargin.base.threads import thread_count
from widemargin.models.svm import SVMModel
from widemargin.solver.problem import OPTIMAL, Limits
from widemargin.svm.formulations import Formulation, Kind
from widemargin.svm.setting import Setting, Targets
from widemargin.svm.training import Fit, call_kernel, shortfall, train

_AS_FEATURES: dict[str, Any] = {"accept_sparse": "csr", "dtype": np.float64, "order": "C"}
N_JOBS = [
    None,
    Interval(Integral, None, -1, closed="right"),
    Interval(Integral, 1, None, closed="left"),
]
_HARD_MARGIN = 1e30  # Stands for an infinite C.


def constraints_like(namesake: type[svm.SVC], **more: list) -> dict[str, list]:
    """The values that each parameter may take: scikit-learn's, and those that are added here."""
    cache_size = [None, Interval(Real, 0, None, closed="neither")]
    return namesake._parameter_constraints | {"cache_size": cache_size, "n_jobs": N_JOBS} | more


def keep_arguments(estimator: BaseEstimator, arguments: dict[str, Any]) -> None:
    """Store a constructor's arguments as they came, as scikit-learn asks."""
    vars(estimator).update((name, value) for name, value in arguments.items() if name != "self")


def setting_of(kind: Kind, params: Mapping[str, Any]) -> Setting:
    """The setting for an estimator's parameters."""
    formulation = Formulation(
        kind, params.get("nu", 0.0), params.get("epsilon", 0.0), params.get("multiclass", "ovo")
    )
    tol, max_iter = float(params["tol"]), int(params["max_iter"])
    return Setting(
        formulation,
        params["kernel"],
        params["gamma"],
        params["degree"],
        params["coef0"],
        min(float(params.get("C", 1.0)), _HARD_MARGIN),
        Limits(tol) if max_iter < 0 else Limits(tol, max_iter),
        params.get("class_weight"),
        bool(params.get("probability")),
        params.get("random_state"),
        bool(params.get("break_ties")),
    )


def as_targets(kind: Kind, X: Any, y: Any) -> Array:
    """Check y against X, and return it as a vector."""
    if kind == "one_class":
        return np.zeros(_num_samples(X))
    if y is None:
        raise ValueError("This estimator requires y to be passed, but the target y is None")
    classifies = Formulation(kind).classifies
    if classifies and _are_few_whole_numbers(y) and len(y) == _num_samples(X):
        return y  # The full check would take as long as a small fit.
    y = check_array(y, ensure_2d=False, dtype=None if classifies else np.float64, input_name="y")
    y = column_or_1d(y, warn=True)
    check_consistent_length(X, y)
    if classifies:
        check_classification_targets(y)
    return y


def _are_few_whole_numbers(y: Any) -> bool:
    if not (type(y) is np.ndarray and y.ndim == 1 and len(y) and y.dtype.kind in "iuf"):
        return False
    low, high = float(y.min()), float(y.max())
    return abs(low) < 2**31 and high - low + 1 <= len(y) / 2 and bool((y == y.round()).all())


def as_weights(sample_weight: Any, y: Array) -> Array:
    """A weight for each of the targets; ones for None."""
    return _check_sample_weight(sample_weight, y, dtype=np.float64)


class BaseSVM(BaseEstimator):
    """An exact kernel SVM."""

    _kind: ClassVar[Kind]
    model_: SVMModel

    @_fit_context(prefer_skip_nested_validation=True)
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to rows `X` (their kernel matrix if that is precomputed) and targets `y`.

        A row's `sample_weight` multiplies its C: 0 leaves the row out, and 2 counts it twice.
        """
        setting = setting_of(self._kind, vars(self))
        if not callable(self.kernel):
            if self.kernel == "precomputed" and is_sparse(X):
                raise TypeError("Sparse precomputed kernels are not supported.")
            X = validated(self, X, reset=True)
        y = as_targets(self._kind, X, y)
        targets = Targets.of(y, setting.formulation.classifies, as_weights(sample_weight, y))
        budget = budget_bytes(self.cache_size, len(y))
        fit = train(setting, X, targets, budget, thread_count(self.n_jobs))
        if problem := shortfall(fit.reports, self.tol):
            warnings.warn(problem, ConvergenceWarning, stacklevel=3)
        if self.verbose:
            for report in fit.reports:
                print(f"steps = {report['steps']}, objective = {report['objective']:.6f}")
        return self._adopt(fit, X, targets, setting)

    def _adopt(self, fit: Fit, X: Any, targets: Targets, setting: Setting) -> Self:
        """Set the fitted attributes."""
        model = self.model_ = fit.model
        self._training_rows = X if callable(self.kernel) else None
        self._gamma = model.kernel.gamma
        self.shape_fit_ = getattr(X, "shape", (len(targets.y),))
        self.support_ = model.support.astype(np.int32)
        self.support_vectors_ = np.empty((0, 0)) if setting.given_kernel else model.vectors
        self.n_support_ = model.class_sizes.astype(np.int32)
        coef = self._sign * model.coef
        self.dual_coef_ = sparse.csr_matrix(coef) if is_sparse(model.vectors) else coef
        self.intercept_ = self._sign * model.intercept
        self.fit_status_ = int((fit.reports["status"] != OPTIMAL).any())
        steps = fit.reports["steps"].copy()
        self.n_iter_ = int(steps[0]) if targets.classes is None else steps
        if targets.classes is not None:
            self.classes_, self.class_weight_ = targets.classes, setting.class_weights(targets)
        return self

    @property
    def _sign(self) -> int:
        """scikit-learn shows a machine of two classes as positive for the second."""
        return -1 if self.model_.scheme == "ovo" and len(self.model_.intercept) == 1 else 1

    @property
    def coef_(self) -> Matrix:
        """Each machine's weight on each feature, for the linear kernel."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        check_is_fitted(self)
        weights = self._sign * self.model_.machines.linear_weights
        weights.flags.writeable = False  # Writing to it would change no prediction.
        return sparse.csr_matrix(weights) if is_sparse(self.model_.vectors) else weights

    def _features(self, X: Any) -> Matrix:
        """Rows to answer for, checked, in the form that the model takes."""
        check_is_fitted(self, "model_")
        if self._training_rows is not None:
            return call_kernel(self.kernel, X, self._training_rows)
        if self._is_one_plain_row(X):
            return X  # The full check would take longer than the answer.
        return validated(self, X, reset=False)

    def _is_one_plain_row(self, X: Any) -> bool:
        return (
            type(X) is np.ndarray
            and (X.dtype, X.shape) == (np.float64, (1, self.n_features_in_))
            and not hasattr(self, "feature_names_in_")
            and bool(np.isfinite(X).all())
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags


def as_features(X: Any) -> Matrix:
    """Rows as `fit` would take them."""
    return _without_duplicates(check_array(X, **_AS_FEATURES))


def validated(estimator: BaseEstimator, X: Any, *, reset: bool) -> Matrix:
    """`as_features`, with the columns recorded on the estimator or else held to its record."""
    return _without_duplicates(validate_data(estimator, X, reset=reset, **_AS_FEATURES))


def _without_duplicates(X: Matrix) -> Matrix:
    """A sparse matrix in canonical form, on a copy where it is not, as the caller's is not ours."""
    if is_sparse(X) and not X.has_canonical_format:
        X = X.copy()
        X.sum_duplicates()
    return X
