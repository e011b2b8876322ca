"""One search, beside scikit-learn's on all cores."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

import joblib
import numpy as np
from scipy.stats import qmc
from sklearn import model_selection, svm
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid, StratifiedKFold, cross_validate
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

import widemargin
from benchmarks import agreement, datasets, exact, rivals
from benchmarks.datasets import Data, Split
from benchmarks.report import Ratio, Row, duration
from benchmarks.timing import isolated, kept, timed


def powers(first: float, last: float, step: float = 2) -> list[float]:
    """Powers of two, from the exponent `first` to `last`."""
    return (2.0 ** np.arange(first, last + step / 2, step)).tolist()


STANDARD_GRID = {"C": powers(-5, 15), "gamma": powers(-15, 3)}


@cache
def warm_up() -> None:
    """Load or compile our loops, for two classes and for many."""
    for classes in (2, 3):
        data = datasets.generated(200, n_classes=classes)
        widemargin.GridSearchCV(widemargin.SVC(), STANDARD_GRID, cv=2).fit(*data)


class Sampling(NamedTuple):
    """How many cells estimate a slow rival's time, and the seconds at which each is cut off."""

    cells: int
    limit: float


@dataclass(frozen=True)
class Search:
    title: str
    load: Callable[[], Data]
    grid: dict[str, Any] = field(default_factory=STANDARD_GRID.copy)
    params: dict[str, Any] = field(default_factory=dict)
    formulation: str = "SVC"
    cv: Any = field(default_factory=lambda: StratifiedKFold(5))
    scoring: str | None = None
    scale_in_folds: bool = False
    random_candidates: int = 0
    outer_cv: Any = None
    sampling: Sampling | None = None

    def ours(self, **threads: int) -> Any:
        return self._build(widemargin, widemargin, threads, threads)

    def theirs(self) -> Any:
        return self._build(svm, model_selection, {"cache_size": rivals.CACHE_MB}, {"n_jobs": -1})

    def _build(self, models: Any, searches: Any, for_model: dict, for_search: dict) -> Any:
        model, grid = getattr(models, self.formulation)(**self.params, **for_model), self.grid
        if self.scale_in_folds:
            model = Pipeline([("scale", StandardScaler()), ("svm", model)])
            grid = {f"svm__{name}": values for name, values in grid.items()}
        settings = {"cv": self.cv, "scoring": self.scoring, **for_search}
        if self.random_candidates:
            settings |= {"n_iter": self.random_candidates, "random_state": 0}
            return searches.RandomizedSearchCV(model, grid, **settings)
        return searches.GridSearchCV(model, grid, **settings)

    def against_scikit_learn(self, reuse: bool) -> Row:
        data = self.load()
        warm_up()
        seconds, fitted = timed(lambda: _fit(self.ours(), data, self.outer_cv))
        if self.sampling:
            return self._against_estimate(seconds, fitted[0], data, self.sampling, reuse)

        their_seconds, their_scores = kept(reuse, whole, self.theirs(), data, self.outer_cv)
        parts = [data]
        if self.outer_cv:
            parts = [data.take(train) for train, _ in self.outer_cv.split(*data)]
        counts = [
            agreement.cells(search, part, dict(enumerate(scores)), search.n_splits_)
            for search, part, scores in zip(fitted, parts, their_scores, strict=True)
        ]
        search, part = fitted[0], parts[0]
        libsvm = self.theirs().estimator.set_params(**search.best_params_).fit(*part)
        return {
            **self._times(seconds, their_seconds),
            "Best score": f"{search.best_score_:.4f} / {their_scores[0].max():.4f}",
            "Cells that differ": agreement.describe(np.sum(counts, axis=0)),
            **agreement.best_model(search.best_estimator_, libsvm, part),
        }

    def _against_estimate(
        self, seconds: float, search: Any, data: Data, sampling: Sampling, reuse: bool
    ) -> Row:
        their_seconds, scores = kept(reuse, estimate, self.theirs(), data, sampling)
        cut_off = f"{sampling.cells - len(scores)} of {sampling.cells} cells cut off"
        violation = exact.optimality(search.best_estimator_, data).violations.max()
        remark = f" (estimate; {cut_off} at {sampling.limit:g} s)"
        return {
            **self._times(seconds, their_seconds, remark),
            "Best score": f"{search.best_score_:.4f}",
            "Cells that differ": agreement.describe(agreement.cells(search, data, scores, 1)),
            "KKT violation": f"{violation:.1e}",
        }

    def _times(self, seconds: float, their_seconds: float, remark: str = "") -> Row:
        return {
            "Search": self.title,
            "widemargin": duration(seconds),
            "scikit-learn": duration(their_seconds) + remark,
            "Ratio": Ratio(their_seconds / seconds),
        }

    def on_two_threads(self, reuse: bool) -> Row:
        data = self.load()
        warm_up()
        one, alone = timed(lambda: self.ours(n_jobs=1).fit(*data))
        two, shared = timed(lambda: self.ours(n_jobs=2).fit(*data))
        differing = alone.cv_results_["mean_test_score"] != shared.cv_results_["mean_test_score"]
        return {
            "Search": self.title,
            "Two threads": duration(two),
            "One thread": duration(one),
            "Ratio": Ratio(one / two),
            "Best score": f"{shared.best_score_:.4f} / {alone.best_score_:.4f}",
            "Cells that differ at all": f"{differing.sum()} of {differing.size}",
        }


def _fit(search: Any, data: Data, outer_cv: Any) -> list[Any]:
    """The fitted search, or one for each outer fold."""
    if outer_cv is None:
        return [clone(search).fit(*data)]
    results = cross_validate(search, *data, cv=outer_cv, return_estimator=True, error_score="raise")
    return results["estimator"]


def whole(search: Any, data: Data, outer_cv: Any) -> tuple[float, list[np.ndarray]]:
    """scikit-learn's seconds, and the mean scores of its cells."""
    # Its workers leave when idle, so they are started again before every search.
    small_grid = {"C": powers(0, 1, 1 / (4 * joblib.cpu_count()))}
    model_selection.GridSearchCV(svm.SVC(), small_grid, n_jobs=-1).fit(*datasets.generated(300))
    seconds, fitted = timed(lambda: _fit(search, data, outer_cv))
    return seconds, [search.cv_results_["mean_test_score"] for search in fitted]


def estimate(search: Any, data: Data, sampling: Sampling) -> tuple[float, dict[int, float]]:
    """scikit-learn's seconds from cells of the first fold, and the scores of those that ended."""
    candidates = ParameterGrid(search.param_grid)
    shape = [len(values) for _, values in sorted(search.param_grid.items())]
    # A Latin hypercube spreads a few cells over the whole range of each parameter.
    spread = qmc.LatinHypercube(len(shape), rng=0).integers(shape, n=sampling.cells)
    cells = np.ravel_multi_index(tuple(spread.T), shape).tolist()
    fold = Split(*map(data.take, next(search.cv.split(*data))))

    def run(cell: int) -> list[tuple[float, float]]:
        model = clone(search.estimator).set_params(**candidates[cell])
        return isolated(rivals.one_cell, model, fold, sampling.limit)

    cores = joblib.cpu_count()
    with ThreadPoolExecutor(cores) as pool:
        results = list(pool.map(run, cells))
    mean_seconds = np.mean([ended[0][0] if ended else sampling.limit for ended in results])
    scores = {cell: ended[0][1] for cell, ended in zip(cells, results, strict=True) if ended}
    return float(mean_seconds) * len(candidates) * search.cv.get_n_splits() / cores, scores
