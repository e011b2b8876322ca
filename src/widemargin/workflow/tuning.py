"""Choosing an SVM's parameters, on a sample where the rows are many."""

import time
from dataclasses import dataclass
from typing import Any

import numpy as np

from widemargin.base import progress
from widemargin.base.arrays import Array, Matrix
from widemargin.data.dataset import Dataset
from widemargin.estimators.classifiers import SVC
from widemargin.estimators.regressors import SVR
from widemargin.estimators.searches import GridSearchCV
from widemargin.estimators.tuned import SVCCV, SVRCV
from widemargin.workflow import splits
from widemargin.workflow.choices import KERNELS
from widemargin.workflow.metrics import Metric

_FOLDS = 5
# The whole search takes seconds on this many rows, and its cost grows faster than their square.
# Regression gets fewer: nearly every row is a support vector, which makes each fit far dearer.
SAMPLE_ROWS = {"classification": 5_000, "regression": 2_000}
# Just above the sample's size, searching every row is cheaper than a sample and a check.
_WORTH_SAMPLING = 1.2
# The check costs about as much as the search: few cells and folds, on four times the rows.
CHECK_ROWS = {"classification": 20_000, "regression": 8_000}
_CHECK_CELLS = 5
_CHECK_FOLDS = 3
# A check cannot stop before its first cell is done, so it starts only if the time left is this
# share of what the search took.
_CHECK_COST = 0.5


@dataclass(frozen=True)
class Recipe:
    """What the user fixed about the model and its search."""

    model: str
    metric: Metric
    pinned: dict[str, float]
    """The values of C and gamma that are given, and so not searched."""
    class_weight: str | None
    time_limit: float | None

    def estimator(self, data: Dataset, **parameters: Any) -> Any:
        """An unfitted SVM for the task."""
        return (SVR if data.classes is None else SVC)(**self._fixed(data), **parameters)

    def search(self, data: Dataset, folds: list[splits.Split], seconds: float | None) -> Any:
        """An unfitted coarse-to-fine search over the parameters that are not pinned."""
        grids: dict[str, Any] = {f"{name}s": [value] for name, value in self.pinned.items()}
        return (SVRCV if data.classes is None else SVCCV)(
            **self._fixed(data) | grids,
            cv=folds,
            scoring=self.metric.scorer,
            refit=False,
            time_limit=seconds,
        )

    def _fixed(self, data: Dataset) -> dict[str, Any]:
        weights = {} if data.classes is None else {"class_weight": self.class_weight}
        return KERNELS[self.model] | weights


@dataclass(frozen=True)
class Tuning:
    """The chosen parameters, their cross-validated score, and how many rows the search saw."""

    parameters: dict[str, float]
    score: float | None
    rows: int


def tune(data: Dataset, features: Matrix, recipe: Recipe, rng: np.random.Generator) -> Tuning:
    """Search on a sample, then let more rows choose among the best few cells."""
    started, limit, size = time.monotonic(), recipe.time_limit, SAMPLE_ROWS[data.task]
    large = len(data) > _WORTH_SAMPLING * size
    chosen = splits.sample(data, size, rng)[0] if large else np.arange(len(data))
    folds = _folds(data.take(chosen), _FOLDS, recipe.metric, rng)
    if not folds:
        progress.current().note("Too few rows to cross-validate, so the parameters are not tuned.")
        return Tuning({"C": 1.0} | recipe.pinned, None, 0)
    if large:
        progress.current().note(
            f"Tuning on a stratified sample of {len(chosen):,} of the {len(data):,} training rows."
        )

    search = recipe.search(data, folds, limit)
    search.fit(features[chosen], data.answers[chosen])
    tuning = _outcome(search, recipe.metric, len(chosen))
    spent = time.monotonic() - started
    seconds_left, cells = limit - spent if limit else None, _best_cells(search)
    wanted = large and len(cells) > 1
    skipped = wanted and seconds_left is not None and seconds_left < _CHECK_COST * spent
    if wanted and not skipped:
        tuning = _check(data, features, recipe, cells, seconds_left, rng) or tuning
    if skipped or (limit and time.monotonic() - started >= limit):
        progress.current().note("The time limit ended the search; keeping the best so far.")
    return tuning


def _check(
    data: Dataset,
    features: Matrix,
    recipe: Recipe,
    cells: list[dict[str, float]],
    seconds: float | None,
    rng: np.random.Generator,
) -> Tuning | None:
    """The best of `cells` on more rows; None if the time ran out before the favourite's turn."""
    chosen, _ = splits.sample(data, CHECK_ROWS[data.task], rng)
    folds = _folds(data.take(chosen), _CHECK_FOLDS, recipe.metric, rng)
    if not folds:
        return None
    progress.current().note(f"Checking the best {len(cells)} cells on {len(chosen):,} rows.")
    search = GridSearchCV(
        recipe.estimator(data),
        [{name: [value] for name, value in cell.items()} for cell in cells],
        scoring=recipe.metric.scorer,
        cv=folds,
        refit=False,
        time_limit=seconds,
    ).fit(features[chosen], data.answers[chosen])
    favourite_scored = np.isfinite(search.cv_results_["mean_test_score"][0])
    return _outcome(search, recipe.metric, len(chosen)) if favourite_scored else None


def _folds(
    data: Dataset, count: int, metric: Metric, rng: np.random.Generator
) -> list[splits.Split]:
    folds = splits.folds(data, count, rng)
    # A ranking cannot be scored on one class, which is all that a fold may get of a rare one.
    return [fold for fold in folds if not metric.ranks or np.ptp(data.answers[fold[1]])]


def _best_cells(search: Any) -> list[dict[str, float]]:
    """The winner, then the runners-up."""
    scores: Array = np.asarray(search.cv_results_["mean_test_score"])
    cells = [search.best_params_]
    for position in np.argsort(-scores, kind="stable")[: np.isfinite(scores).sum()]:
        cell = search.cv_results_["params"][position]
        if cell not in cells and len(cells) < _CHECK_CELLS:
            cells.append(cell)
    return cells


def _outcome(search: Any, metric: Metric, rows: int) -> Tuning:
    parameters = {name: float(value) for name, value in search.best_params_.items()}
    return Tuning(parameters, metric.from_search(float(search.best_score_)), rows)
