"""Working out a search's cells on shared kernel matrices, from scikit-learn's objects."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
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
from widemargin.svm.setting import Setting, Targets
from widemargin.svm.training import Fit, call_kernel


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
        return None  # No SVM at all, or SVMs that read y in different ways.
    prefix, step_params = templates[0].prefix, dict(job.fit_params)
    try:
        y = as_targets(kinds[0], job.X, job.y)
        weights = as_weights(step_params.pop(f"{prefix}sample_weight", None), y)
    except (TypeError, ValueError):
        return None
    if any(name.startswith(prefix) or "__" not in name for name in step_params):
        return None  # An argument that is neither the SVM's weights nor for an earlier step.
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
        splits = [(everything[train], everything[test]) for train, test in job.splits]
        self.folds = [
            Fold(number, train, test, train, test, train)
            for number, (train, test) in enumerate(splits)
            if len(train) and len(test)
        ]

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
        budget = budget_bytes(first.cache_size, len(self.y))
        schedule = Schedule(cells.follow, budget, workers, timed)
        threads.run(schedule.tasks(self._views()), workers, self._out_of_time if timed else None)
        del self.cells  # It refers back to this object, which would keep the rows alive.
        return cells

    def _out_of_time(self) -> bool:
        """Whether the deadline has passed, and some candidate has all its folds."""
        folds = range(len(self.job.splits))
        return self.job.out_of_time() and any(
            all((number, fold) in self.cells.results for fold in folds) for number in self.owners
        )

    def _views(self) -> Iterator[View]:
        for template in self.templates:
            for make in self._view_makers(template):
                try:
                    with sklearn.config_context(**self.config):
                        view = make()
                except Exception:  # Whatever a step or kernel raises, the plain fit raises again.
                    continue
                yield view

    def _view_makers(self, template: Template) -> list[Callable[[], View]]:
        """A view for each fold of a pipeline; otherwise one, and one for each callable kernel."""
        settings = template.settings()
        if template.pipeline:
            return [partial(self._fold_view, template.pipeline, settings, f) for f in self.folds]
        by_function: dict[Any, dict[int, Setting]] = defaultdict(dict)
        for number, setting in settings.items():
            if callable(setting.kernel):
                by_function[setting.kernel][number] = replace(setting, kernel="precomputed")
            else:
                by_function[None][number] = setting
        return [partial(self._whole_view, *item) for item in by_function.items()]

    def _whole_view(self, function: Callable | None, settings: dict[int, Setting]) -> View:
        """All rows, or their matrix under a callable kernel, which gets them as they were given."""
        X = self.job.X if function is None else call_kernel(function, self.job.X, self.job.X)
        return View(as_features(X), self.y, self.weights, self.folds, settings)

    def _fold_view(self, pipeline: Pipeline, settings: dict[int, Setting], fold: Fold) -> View:
        """The fold's rows after the earlier steps, which are fitted on its training rows alone."""
        job, train, test = self.job, fold.train, fold.test
        head = clone(pipeline).set_params(**{pipeline.steps[-1][0]: "passthrough"})
        params = _check_method_params(job.X, self.step_params, train)
        y = None if job.y is None else _safe_indexing(job.y, train)
        parts = [head.fit_transform(_safe_indexing(job.X, train), y, **params)]
        sides = [test, train] if job.with_train_scores else [test]
        parts += [head.transform(_safe_indexing(job.X, rows)) for rows in sides]
        parts = [as_features(part) for part in parts]
        if job.with_train_scores and not (parts[0] != parts[2]).sum():  # As is usual.
            parts, sides = parts[:2], sides[:1]
        stack = sparse.vstack if is_sparse(parts[0]) else np.vstack
        rows = np.concatenate([train, *sides])
        fitted, tested, again = np.split(np.arange(len(rows)), np.cumsum([len(train), len(test)]))
        fold = Fold(fold.number, train, test, fitted, tested, again if len(again) else fitted)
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
