"""SVMs that tune themselves."""

import time
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import (
    BaseEstimator,
    ClassifierMixin,
    RegressorMixin,
    _fit_context,
    is_classifier,
)
from sklearn.model_selection import check_cv
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from widemargin.base.arrays import Array
from widemargin.estimators.base import BaseSVM, as_targets, as_weights, keep_arguments, validated
from widemargin.estimators.classifiers import SVC, gives_probabilities
from widemargin.estimators.regressors import SVR
from widemargin.estimators.searches import TIME_LIMIT, GridSearchCV
from widemargin.search.refinement import Point, refine, winner
from widemargin.svm.setting import Targets

_ROUNDING = 1e-12  # Mean scores this close differ only in the order of their sums, and rank alike.
_GRID = [None, "array-like"]
_CONSTRAINTS = TIME_LIMIT | {
    "kernel": [StrOptions({"rbf", "linear", "poly", "sigmoid"})],
    "Cs": _GRID,
    "gammas": _GRID,
    "cv": ["cv_object"],
    "scoring": [None, str, callable],
    "refit": ["boolean"],
}


def _powers(first: int, last: int, unit: float = 1.0) -> list[float]:
    return [unit * 2.0**exponent for exponent in range(first, last + 1, 2)]


class _Tuned(BaseEstimator):
    _svm: ClassVar[type[BaseSVM]]

    def _default_axes(self, y: Array) -> dict[str, list[float]]:
        raise NotImplementedError

    def _fixed(self, y: Array) -> dict[str, Any]:
        """Parameters of the SVM that follow from the targets."""
        return {}

    @_fit_context(prefer_skip_nested_validation=False)
    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search, and then fit the best parameters on all rows. `groups` go to the splitter."""
        started = time.monotonic()
        X, y = validated(self, X, reset=True), as_targets(self._svm._kind, X, y)
        targets = Targets.of(y, is_classifier(self), as_weights(sample_weight, y))
        weights = {} if sample_weight is None else {"sample_weight": targets.sample_weight}
        splits = list(check_cv(self.cv, y, classifier=is_classifier(self)).split(X, y, groups))
        common = self._svm().get_params().keys() & self.get_params(deep=False).keys()
        svm = self._svm(**{name: getattr(self, name) for name in common}, **self._fixed(y))

        search = GridSearchCV(svm, {}, scoring=self.scoring, cv=splits, refit=False)
        self._tune(search, self._axes(y), started, partial(search.fit, X, y, **weights))
        self.scorer_, self.n_splits_ = search.scorer_, len(splits)
        if targets.classes is not None:
            self.classes_ = targets.classes
        if self.refit:
            self.best_estimator_ = svm.set_params(**self.best_params_).fit(X, y, **weights)
        elif hasattr(self, "best_estimator_"):
            del self.best_estimator_
        return self

    def _tune(
        self, search: GridSearchCV, axes: dict[str, list[float]], started: float, run: Callable
    ) -> None:
        """Give `search` the points of each stage and `run` it; then record the winner of all."""
        stages: list[dict[str, Any]] = []

        def evaluate(points: list[Point]) -> list[float]:
            if self.time_limit is not None:
                search.time_limit = max(started + self.time_limit - time.monotonic(), 0.0)
                if stages and not search.time_limit:
                    return []
            search.param_grid = [
                {name: [value] for name, value in zip(axes, point, strict=True)} for point in points
            ]
            stages.append(run().cv_results_)
            return stages[-1]["mean_test_score"].tolist()

        scores = refine(list(axes.values()), [name != "epsilon" for name in axes], evaluate)
        best = winner(scores)
        self.cv_results_ = _joined(stages)
        self.best_index_, self.best_score_ = list(scores).index(best), scores[best]
        self.best_params_ = self.cv_results_["params"][self.best_index_]

    def predict(self, X: Any) -> Array:
        """The answers of `best_estimator_`."""
        return self._ask("predict", X)

    def _axes(self, y: Array) -> dict[str, list[float]]:
        axes = self._default_axes(y)
        for name in axes:
            if (given := getattr(self, f"{name}s")) is not None:
                values = np.asarray(given, float).ravel()
                allowed = values >= 0 if name == "epsilon" else values > 0
                if not len(values) or not (allowed & np.isfinite(values)).all():
                    raise ValueError(f"{name}s must hold finite, positive numbers, not {given!r}")
                axes[name] = values.tolist()
        if self.kernel == "linear":
            del axes["gamma"]
        return axes

    def _ask(self, method: str, X: Any) -> Array:
        check_is_fitted(self, "best_estimator_", msg="This %(name)s needs a fit with refit=True.")
        return getattr(self.best_estimator_, method)(validated(self, X, reset=False))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def _joined(stages: list[dict[str, Any]]) -> dict[str, Any]:
    """One `cv_results_` from those of all stages."""
    results: dict[str, Any] = {
        name: np.concatenate([np.asarray(stage[name]) for stage in stages]) for name in stages[0]
    }
    results["params"] = results["params"].tolist()
    scores = np.nan_to_num(results["mean_test_score"], nan=-np.inf)
    better = np.searchsorted(np.sort(-scores), -scores - _ROUNDING)
    results["rank_test_score"] = (1 + better).astype(np.int32)
    return results


class SVCCV(ClassifierMixin, _Tuned):
    """An `SVC` that finds its own C and gamma.

    It tries a coarse grid, extends it while the winner lies on an edge and improves, tries 11 by
    11 cells between the winner's neighbours, and refits. Of equal scores the smoother model wins.
    The default grid suits standardised columns.

    Parameters
    ----------
    kernel : {"rbf", "linear", "poly", "sigmoid"}, default="rbf"
    Cs, gammas : list of float or None, default=None
        The coarse grid; a single value is not searched. By default C runs from 2⁻⁵ to 2¹⁵ and
        gamma from 2⁻¹⁵ to 2³, in steps of a factor 4.
    degree, coef0, class_weight, probability, n_jobs, random_state
        As in `SVC`.
    cv, scoring
        As in `GridSearchCV`, with one metric.
    refit : bool, default=True
        Whether to fit `best_estimator_`, which predictions need.
    time_limit : float or None, default=None
        The seconds after which the search keeps the best so far. The refit is not counted.

    Attributes
    ----------
    best_params_, best_score_, best_index_, best_estimator_, cv_results_
        As in `GridSearchCV`, over the cells of all stages.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from widemargin import SVCCV
    >>> SVCCV().fit(*load_iris(return_X_y=True)).best_score_ > 0.98
    True
    """

    _svm = SVC
    _parameter_constraints = _CONSTRAINTS

    def __init__(
        self,
        *,
        kernel: str = "rbf",
        Cs: Any = None,
        gammas: Any = None,
        degree: int = 3,
        coef0: float = 0.0,
        class_weight: Any = None,
        probability: bool = False,
        cv: Any = 5,
        scoring: Any = None,
        refit: bool = True,
        time_limit: float | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        keep_arguments(self, locals())

    def _default_axes(self, y: Array) -> dict[str, list[float]]:
        return {"C": _powers(-5, 15), "gamma": _powers(-15, 3)}

    def decision_function(self, X: Any) -> Array:
        """The decision values of `best_estimator_`."""
        return self._ask("decision_function", X)

    @available_if(gives_probabilities)
    def predict_proba(self, X: Any) -> Array:
        """The probability of each of `classes_`."""
        return self._ask("predict_proba", X)


class SVRCV(RegressorMixin, _Tuned):
    """An `SVR` that finds its own C, gamma and epsilon, in the stages of `SVCCV`.

    Parameters
    ----------
    Cs, gammas, epsilons : list of float or None, default=None
        The coarse grid. With s the standard deviation of y, C runs by default from 2⁻³s to 2⁷s
        and gamma from 2⁻¹¹ to 2¹, in steps of a factor 4, and epsilon is s/64, s/16 or s/4.
        Epsilon is chosen among its values, and not refined.
    kernel, degree, coef0, cv, scoring, refit, time_limit, n_jobs
        As in `SVCCV`, whose attributes it has too.

    Examples
    --------
    >>> import numpy as np
    >>> from widemargin import SVRCV
    >>> x = np.random.default_rng(0).normal(size=(80, 1))
    >>> SVRCV().fit(x, np.sin(2 * x[:, 0])).predict([[0.25]]).round(1)
    array([0.5])
    """

    _svm = SVR
    _parameter_constraints = _CONSTRAINTS | {"epsilons": _GRID}

    def __init__(
        self,
        *,
        kernel: str = "rbf",
        Cs: Any = None,
        gammas: Any = None,
        epsilons: Any = None,
        degree: int = 3,
        coef0: float = 0.0,
        cv: Any = 5,
        scoring: Any = None,
        refit: bool = True,
        time_limit: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        keep_arguments(self, locals())

    def _default_axes(self, y: Array) -> dict[str, list[float]]:
        unit = float(y.std()) or 1.0
        return {
            "C": _powers(-3, 7, unit),
            "gamma": _powers(-11, 1),
            "epsilon": _powers(-6, -2, unit),
        }

    def _fixed(self, y: Array) -> dict[str, Any]:
        # The tolerance is in the units of y, so a y of small spread needs a smaller one.
        return {"tol": 1e-3 * (float(y.std()) or 1.0)}
