"""Following one path of C on one fold, and recording its cells as scikit-learn's searches do."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from widemargin.base import progress
from widemargin.base.arrays import Array
from widemargin.base.errors import InputError
from widemargin.kernels.blocks import expand
from widemargin.kernels.kernel import Kernel
from widemargin.kernels.precision import FAINT
from widemargin.kernels.sources import Computed
from widemargin.models.decisions import Tally
from widemargin.search.judge import Judge, Score
from widemargin.search.views import Fold, Path, View
from widemargin.solver.problem import OPTIMAL, Batch, Solutions
from widemargin.solver.solver import Solver
from widemargin.solver.stored import NO_ROWS
from widemargin.svm.setting import Targets
from widemargin.svm.training import Fit, assemble, shortfall

Cell = dict[str, Any]
ScoreFit = Callable[[int, View, Fold, Targets, Fit, Array], Score]
"""Scores a candidate's fitted model on some rows of the user's data."""

_VALUES_AT_ONCE = 2**20  # Of machines on held-out rows; many classes would make billions.


@dataclass
class Cells:
    """The results of a search so far, by candidate number and fold number."""

    judge: Judge
    with_train_scores: bool
    score_fit: ScoreFit | None
    """Given where the scorers need a real estimator."""
    results: dict[tuple[int, int], Cell] = field(default_factory=dict)
    shortfalls: list[str] = field(default_factory=list)

    def follow(self, view: View, kernel: Kernel, path: Path, solver: Solver) -> None:
        started, (fold, family) = time.perf_counter(), path
        try:
            targets, batch, within_fold = view.problems(path)
        except InputError:
            return
        sides = {"test_scores": (fold.test, fold.test_in_view)}
        if self.with_train_scores:
            sides["train_scores"] = (fold.train, fold.train_as_scored)

        scores: dict[str, list[Score]] = {name: [] for name in sides}
        if self.score_fit is None:
            asked = view.places[np.concatenate([in_view for _, in_view in sides.values()])]
            probes, columns = np.unique(asked, return_inverse=True)
            tally = self._tally(path, targets, batch, probes, solver)
            solved, ties = time.perf_counter(), family.setting.break_ties
            spans = np.split(columns, [len(fold.test)])
            for (name, (rows, _)), span in zip(sides.items(), spans, strict=False):
                by_scale = self.judge.score_answers(tally, span, targets.classes, ties, rows)
                scores[name] = [by_scale[s] for _, s in family.members]
        else:
            solutions = self._solve(path, batch, NO_ROWS, solver)
            solved, X = time.perf_counter(), view.X[fold.train_in_view]
            for number, s in family.members:
                setting = replace(family.setting, C=family.scales[s])
                one = Solutions(*(part[s : s + 1] for part in solutions))
                fit = assemble(setting, kernel, X, targets, batch, within_fold, one, solver)
                for name, (rows, _) in sides.items():
                    scores[name].append(self.score_fit(number, view, fold, targets, fit, rows))

        count = len(family.members)
        shared = {
            "fit_error": None,
            "n_test_samples": len(fold.test),
            "fit_time": (solved - started) / count,
            "score_time": (time.perf_counter() - solved) / count,
        }
        for k, (number, _) in enumerate(family.members):
            self.results[number, fold.number] = shared | {name: scores[name][k] for name in sides}
        progress.current().advance(count)

    def _tally(
        self, path: Path, targets: Targets, batch: Batch, probes: Array, solver: Solver
    ) -> Tally:
        setting, classes = path.family.setting, targets.class_count
        with_scores = self.judge.needs_scores or setting.break_ties
        tally = Tally(setting.formulation.scheme(classes), classes, with_scores)
        if with_scores and solver.gram is not None:
            # Rows far from all others are ranked by negligible values.
            solver = replace(solver, gram=solver.gram._replace(live=solver.gram.live[:0]))
        most = _VALUES_AT_ONCE // (len(path.family.scales) * len(probes) + 1)
        for part in _by_first_class(batch, classes, most) if tally.voting else [batch]:
            solutions = self._solve(path, part, probes, solver)
            factor, intercept = setting.formulation.outputs(solutions.reports)
            values = solutions.probed
            if isinstance(solver.source, Computed) and solver.source.local:
                _recompute_faint(solver.source, part, solutions, intercept, probes)
            if (factor != 1).any():
                values *= factor[..., None]
            values += intercept[..., None]
            tally.add(values)
        return tally

    def _solve(self, path: Path, batch: Batch, probes: Array, solver: Solver) -> Solutions:
        limits = path.family.setting.limits
        solutions = solver.path(batch, path.family.scales, limits, probes)
        if (solutions.reports["status"] != OPTIMAL).any():
            self.shortfalls.append(shortfall(solutions.reports, limits.tol) or "")
        return solutions


def _recompute_faint(
    source: Computed, batch: Batch, solutions: Solutions, intercept: Array, probes: Array
) -> None:
    """Redo in float64 the held-out values whose sign hangs on what float32 flushed to zero."""
    for p in np.flatnonzero((np.abs(intercept) < FAINT).any(axis=0)).tolist():
        values, span, points = solutions.probed[:, p], batch.span(p), source.points
        faint = np.flatnonzero((np.abs(values) < FAINT).any(axis=0))
        if len(faint):
            vectors = (points, batch.rows[span], solutions.coef[:, span])
            values[:, faint] = expand(source.kernel, *vectors, points, probes[faint], True, 1)


def _by_first_class(batch: Batch, classes: int, most: int) -> Iterator[Batch]:
    """The pairs in runs of about `most`, each of which ends where a first class does."""
    first = 0
    for last in np.cumsum(np.arange(classes - 1, 0, -1)):
        if last - first >= most or last == batch.size:
            yield batch.part(first, last)
            first = last
