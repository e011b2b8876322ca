"""Working out a search's cells on shared kernel matrices, from scikit-learn's objects."""

import time
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import sklearn
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing
from sklearn.utils.metaestimators import _safe_split
from sklearn.utils.validation import _check_method_params, validate_data

from widemargin.base import threads
from widemargin.base.arrays import Array, is_sparse
from widemargin.base.memory import budget_bytes
from widemargin.estimators.base import as_features, as_targets, as_weights
from widemargin.estimators.recognition import Template
from widemargin.search.cells import Cells
from widemargin.search.judge import Judge, Score
from widemargin.search.schedule import Schedule
from widemargin.search.views import Fold, View
from widemargin.svm.formulations import Formulation
from widemargin.svm.setting import Targets
from widemargin.svm.training import Fit


@dataclass
class Job:
    """A search's data and options."""

    X: Any
    y: Any
    splits: list[tuple[Array, Array]]
    fit_params: dict[str, Any]
    scorer: Any
    score_params: dict[str, Any]
    error_score: Any
    with_train_scores: bool
    n_jobs: int | None
    deadline: float | None

    def out_of_time(self) -> bool:
        return self.deadline is not None and time.monotonic() > self.deadline


def share(job: Job, templates: list[Template]) -> Cells | None:
    """The cells that could be worked out. Any that fails is left out, for a plain fit to report."""
    kinds = [template.ours._kind for template in templates]
    if len({(Formulation(kind).classifies, kind == "one_class") for kind in kinds}) != 1:
        return None
    prefix, step_params = templates[0].prefix, dict(job.fit_params)
    try:
        y = as_targets(kinds[0], job.X, job.y)
        weights = as_weights(step_params.pop(f"{prefix}sample_weight", None), y)
    except (TypeError, ValueError):
        return None
    if any(name.startswith(prefix) or "__" not in name for name in step_params):
        return None
    return _Sharing(job, templates, y, weights, step_params).run()


class _Sharing:
    def __init__(
        self, job: Job, templates: list[Template], y: Array, weights: Array, step_params: dict
    ) -> None:
        self.job, self.templates, self.y = job, templates, y
        self.weights, self.step_params = weights, step_params
        self.owners = {number: each for each in templates for number in each.parameters}
        self.config = sklearn.get_config()
        everything = np.arange(len(y))  # A splitter may give masks, lists or negative positions.
        self.splits = [(everything[train], everything[test]) for train, test in job.splits]

    def run(self) -> Cells:
        job, first = self.job, self.templates[0]
        classes = np.unique(self.y) if Formulation(first.ours._kind).classifies else None
        judge = Judge(job.scorer, job.X, job.y, classes, job.score_params, job.error_score)
        by_pairs = any(
            values.get("decision_function_shape") == "ovo"
            and (judge.needs_scores or values["break_ties"])
            for template in self.templates
            for values in template.parameters.values()
        )
        needs_model = judge.needs_model or by_pairs or (judge.needs_scores and classes is None)
        self.cells = cells = Cells(
            judge, job.with_train_scores, self._score if needs_model else None
        )

        workers = threads.thread_count(first.n_jobs if job.n_jobs is None else job.n_jobs)
        timed = job.deadline is not None
        schedule = Schedule(cells.follow, budget_bytes(first.cache_size), workers, timed)
        threads.run(schedule.tasks(self._views()), workers, self._out_of_time if timed else None)
        del self.cells
        return cells

    def _out_of_time(self) -> bool:
        """Whether the deadline has passed, and some candidate has all its folds."""
        folds = range(len(self.splits))
        return self.job.out_of_time() and any(
            all((number, fold) in self.cells.results for fold in folds) for number in self.owners
        )

    def _views(self) -> Iterator[View]:
        splits = [(k, *split) for k, split in enumerate(self.splits) if all(map(len, split))]
        for template in self.templates:
            settings, pipeline = template.settings(), template.pipeline
            makers = [partial(self._plain_view, settings, splits)]
            if pipeline:
                makers = [partial(self._fold_view, pipeline, settings, *split) for split in splits]
            for make in makers:
                try:
                    with sklearn.config_context(**self.config):
                        view = make()
                except Exception:  # Whatever a step raises, it will raise again in the plain fit.
                    continue
                yield view

    def _plain_view(self, settings: dict, splits: list[tuple[int, Array, Array]]) -> View:
        folds = [Fold(k, train, test, train, test, train) for k, train, test in splits]
        return View(as_features(self.job.X), self.y, self.weights, folds, settings)

    def _fold_view(
        self, pipeline: Pipeline, settings: dict, number: int, train: Array, test: Array
    ) -> View:
        """The fold's rows after the earlier steps, which are fitted on its training rows alone."""
        job = self.job
        head = clone(pipeline).set_params(**{pipeline.steps[-1][0]: "passthrough"})
        params = _check_method_params(job.X, self.step_params, train)
        y = None if job.y is None else _safe_indexing(job.y, train)
        parts = [head.fit_transform(_safe_indexing(job.X, train), y, **params)]
        sides = [test, train] if job.with_train_scores else [test]
        parts += [head.transform(_safe_indexing(job.X, rows)) for rows in sides]
        parts = [as_features(part) for part in parts]
        if len(parts) > 2 and not (parts[0] != parts[2]).sum():
            parts, sides = parts[:2], sides[:1]
        stack = sparse.vstack if is_sparse(parts[0]) else np.vstack
        rows = np.concatenate([train, *sides])
        places = np.split(np.arange(len(rows)), [len(train), len(train) + len(test)])
        fold = Fold(number, train, test, places[0], places[1], places[2 if len(parts) > 2 else 0])
        X = as_features(stack(parts))
        return View(X, self.y[rows], self.weights[rows], [fold], settings, head.steps[:-1])

    def _score(
        self, number: int, view: View, fold: Fold, targets: Targets, fit: Fit, rows: Array
    ) -> Score:
        """Score a real, fitted estimator that holds the cell's model."""
        job, template = self.job, self.owners[number]
        estimator = template.estimator(number)
        if template.pipeline:
            trained_on = view.X[fold.train_in_view]
        else:
            trained_on, _ = _safe_split(estimator, job.X, None, fold.train)
        validate_data(estimator, trained_on, skip_check_array=True)
        whole = estimator._adopt(fit, trained_on, targets, view.settings[number])
        if template.pipeline:
            whole = Pipeline([*view.steps, (template.pipeline.steps[-1][0], estimator)])
        X, _ = _safe_split(whole, job.X, None, rows, fold.train)
        return self.cells.judge.score_model(whole, X, rows)
