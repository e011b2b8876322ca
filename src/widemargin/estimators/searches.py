"""scikit-learn's searches, with the work on kernel SVMs shared between cells."""

import time
import warnings
from itertools import product
from numbers import Real
from typing import Any, Self

import numpy as np
from sklearn import model_selection
from sklearn.base import _fit_context, clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics._scorer import _MultimetricScorer
from sklearn.model_selection import ParameterGrid, ParameterSampler, check_cv
from sklearn.model_selection._search import BaseSearchCV
from sklearn.model_selection._validation import (
    _fit_and_score,
    _insert_error_scores,
    _warn_or_raise_about_fit_failures,
)
from sklearn.pipeline import Pipeline
from sklearn.utils._param_validation import Interval
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import _check_method_params, indexable

from widemargin.base import progress
from widemargin.data.wording import counted
from widemargin.estimators.base import keep_arguments
from widemargin.estimators.recognition import is_kernel_svm, recognise
from widemargin.estimators.sharing import Job, share
from widemargin.search.cells import Cell

TIME_LIMIT = {"time_limit": [None, Interval(Real, 0, None, closed="both")]}


class _SharingSearch(BaseSearchCV):
    """`fit` as scikit-learn has it, but for where the cells' results come from."""

    def _candidates(self) -> list[dict[str, Any]]:
        raise NotImplementedError

    @_fit_context(prefer_skip_nested_validation=False)
    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Score every candidate on every fold, then refit the best on all rows.

        `params` may hold `groups` for the splitter, and `sample_weight` or other arguments for
        the estimator's `fit`.
        """
        started = time.monotonic()
        if not self._may_share():
            self._say("No work is shared: searching as scikit-learn does.")
            return super().fit(X, y, **params)

        scorer, refit_metric = self._get_scorers()
        X, y = indexable(X, y)
        routed = self._get_routed_params_for_fit(_check_method_params(X, params=params))
        cv = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        splits, candidates = list(cv.split(X, y, **routed.splitter.split)), self._candidates()
        if not splits or not candidates:
            raise ValueError("No fits were performed: there are no splits, or no candidates.")
        self.n_splits_ = len(splits)
        job = Job(
            *(X, y, splits, routed.estimator.fit, scorer, routed.scorer.score, self.error_score),
            with_train_scores=self.return_train_score,
            n_jobs=self.n_jobs,
            deadline=None if self.time_limit is None else started + self.time_limit,
        )
        cells = self._evaluate(job, candidates)
        with warnings.catch_warnings():
            if job.out_of_time():
                warnings.filterwarnings("ignore", "One or more of the .* scores are non-finite")
            self.cv_results_ = self._format_results(candidates, len(splits), cells)

        self.scorer_ = scorer._scorers if isinstance(scorer, _MultimetricScorer) else scorer
        self.multimetric_ = isinstance(cells[0]["test_scores"], dict)
        if callable(self.scoring) and self.multimetric_:
            self._check_refit_for_multimetric(cells[0]["test_scores"])
            refit_metric = self.refit
        if self.refit or not self.multimetric_:
            self._choose(refit_metric)
        if self.refit:
            self._refit(job)
        return self

    def _may_share(self) -> bool:
        if getattr(self, "_skl_callbacks", None):  # They expect to hear of every single fit.
            return False
        # A pipeline's last step may itself be searched over, so any pipeline is looked into.
        return type(self.estimator) is Pipeline or is_kernel_svm(self.estimator)

    def _evaluate(self, job: Job, candidates: list[dict[str, Any]]) -> list[Cell]:
        """Every candidate's result on every fold."""
        folds, count = len(job.splits), len(candidates)
        total = folds * count
        self._say(f"Fitting {folds} folds for each of {count} candidates, totalling {total} fits")
        progress.current().begin(f"Trying {counted(count, 'cell')} on {folds} folds", total)
        shared = share(job, recognise(self.estimator, candidates))
        results = shared.results if shared else {}
        self._say(f"Work was shared between {len(results)} of the {total} fits.")
        if shared and shared.shortfalls:
            warnings.warn(shared.shortfalls[0], ConvergenceWarning, stacklevel=4)

        places = list(product(range(count), range(folds)))
        rest = [place for place in places if place not in results]
        if rest and results and job.out_of_time():
            results |= dict.fromkeys(rest, _unfinished(next(iter(results.values()))))
        elif rest:
            results |= zip(rest, self._fit_one_by_one(job, candidates, rest), strict=True)
        cells = [results[place] for place in places]
        _warn_or_raise_about_fit_failures(cells, self.error_score)
        if callable(self.scoring):
            _insert_error_scores(cells, self.error_score)
        return cells

    def _fit_one_by_one(
        self, job: Job, candidates: list[dict[str, Any]], places: list[tuple[int, int]]
    ) -> list[Cell]:
        return Parallel(n_jobs=self.n_jobs, pre_dispatch=self.pre_dispatch)(
            delayed(_fit_and_score)(
                *(clone(self.estimator), job.X, job.y),
                train=job.splits[fold][0],
                test=job.splits[fold][1],
                parameters=candidates[number],
                scorer=job.scorer,
                fit_params=job.fit_params,
                score_params=job.score_params,
                return_train_score=self.return_train_score,
                return_n_test_samples=True,
                return_times=True,
                error_score=self.error_score,
                verbose=self.verbose,
                split_progress=(fold, len(job.splits)),
                candidate_progress=(number, len(candidates)),
            )
            for number, fold in places
        )

    def _choose(self, metric: str) -> None:
        self.best_index_ = self._select_best_index(self.refit, metric, self.cv_results_)
        self.best_params_ = self.cv_results_["params"][self.best_index_]
        if not callable(self.refit):
            self.best_score_ = self.cv_results_[f"mean_test_{metric}"][self.best_index_]

    def _refit(self, job: Job) -> None:
        best = clone(self.estimator).set_params(**clone(self.best_params_, safe=False))
        started = time.perf_counter()
        self.best_estimator_ = best.fit(job.X, job.y, **job.fit_params)
        self.refit_time_ = time.perf_counter() - started
        if hasattr(best, "feature_names_in_"):
            self.feature_names_in_ = best.feature_names_in_

    def _say(self, text: str) -> None:
        if self.verbose:
            print(text)


def _unfinished(like: Cell) -> Cell:
    """A cell that time ran out for, with NaN for each score."""
    cell = like | {"fit_time": 0.0, "score_time": 0.0}
    for name in {"test_scores", "train_scores"} & set(cell):
        scores = like[name]
        cell[name] = dict.fromkeys(scores, np.nan) if isinstance(scores, dict) else np.nan
    return cell


class GridSearchCV(_SharingSearch, model_selection.GridSearchCV):
    """Every combination in a grid, as `sklearn.model_selection.GridSearchCV`.

    Work is shared between cells where the estimator is one of widemargin's, a kernel SVM of
    `sklearn.svm`, or a `Pipeline` that ends in either. Any other is searched as scikit-learn
    does it; `verbose=1` says which happened. Only what differs is listed here.

    Parameters
    ----------
    n_jobs : int or None, default=None
        The threads for shared work. None takes the estimator's, which is all cores by default.
    time_limit : float or None, default=None
        The seconds after which shared work stops, once at least one candidate is finished. The
        others score NaN. The refit is not counted.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from widemargin import SVC, GridSearchCV
    >>> search = GridSearchCV(SVC(), {"C": [0.01, 1], "gamma": [0.1, 100]})
    >>> search.fit(*load_iris(return_X_y=True)).best_params_
    {'C': 1, 'gamma': 0.1}
    """

    _parameter_constraints = model_selection.GridSearchCV._parameter_constraints | TIME_LIMIT

    def __init__(
        self,
        estimator: Any,
        param_grid: Any,
        *,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: Any = np.nan,
        return_train_score: bool = False,
        time_limit: float | None = None,
    ) -> None:
        keep_arguments(self, locals())

    def _candidates(self) -> list[dict[str, Any]]:
        return list(ParameterGrid(self.param_grid))


class RandomizedSearchCV(_SharingSearch, model_selection.RandomizedSearchCV):
    """Candidates drawn at random, as `sklearn.model_selection.RandomizedSearchCV` draws them.

    Work is shared as in `GridSearchCV`, which also describes `n_jobs` and `time_limit`.

    Examples
    --------
    >>> from scipy.stats import loguniform
    >>> from sklearn.datasets import load_iris
    >>> from widemargin import SVC, RandomizedSearchCV
    >>> search = RandomizedSearchCV(SVC(), {"C": loguniform(0.1, 100)}, random_state=0)
    >>> bool(search.fit(*load_iris(return_X_y=True)).best_score_ > 0.97)
    True
    """

    _parameter_constraints = model_selection.RandomizedSearchCV._parameter_constraints | TIME_LIMIT

    def __init__(
        self,
        estimator: Any,
        param_distributions: Any,
        *,
        n_iter: int = 10,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: Any = None,
        error_score: Any = np.nan,
        return_train_score: bool = False,
        time_limit: float | None = None,
    ) -> None:
        keep_arguments(self, locals())

    def _candidates(self) -> list[dict[str, Any]]:
        drawn = ParameterSampler(
            self.param_distributions, self.n_iter, random_state=self.random_state
        )
        return list(drawn)
