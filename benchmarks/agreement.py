"""Whether a search gave the same answer as scikit-learn's."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline

from benchmarks import exact
from benchmarks.datasets import Data, Split

SCORE_TOLERANCE = 0.002
OBJECTIVE_TOLERANCE = 1e-5
SOLVER_TOLERANCE = 1e-3
REFEREE_TOLERANCE = 1e-8
# The referee is believed up to this violation, which leaves room for the check's own rounding.
BELIEVED_VIOLATION = 1e-6

NOTE = (
    f"A cell differs if its mean score is more than {SCORE_TOLERANCE} (or two rows) from "
    f"scikit-learn's. Each such cell is solved again at `tol={REFEREE_TOLERANCE:g}`, that "
    "solution's KKT conditions are checked in NumPy float64, and ours is further if scikit-learn's "
    "score is nearer to it. The dual objective (ours less LIBSVM's, relative, on the worst pair of "
    "classes; negative is better) and the KKT violation are of the refitted best model, in "
    "float64. Pairs of figures are ours / scikit-learn's."
)


def cells(search: Any, data: Data, theirs: Mapping[int, float], folds: int) -> np.ndarray:
    """Compare mean scores over the first `folds` folds with those of the rival's cells.

    Returns the counts of cells compared, differing, where ours is further from the truth, and
    left unsettled because the referee missed its tolerance.
    """
    splits = list(search.cv.split(*data))[:folds]
    ours = np.mean([search.cv_results_[f"split{k}_test_score"] for k in range(folds)], axis=0)
    allowed = max(SCORE_TOLERANCE, 2 / sum(len(test) for _, test in splits)) + 1e-12
    differing = [cell for cell, score in theirs.items() if not abs(ours[cell] - score) <= allowed]
    further = unsettled = 0
    for cell in differing:
        truth, violation = _referee(search, search.cv_results_["params"][cell], data, splits)
        if violation <= BELIEVED_VIOLATION:
            further += not abs(ours[cell] - truth) <= abs(theirs[cell] - truth) + 1e-12
        else:
            unsettled += 1
    return np.array([len(theirs), len(differing), further, unsettled])


def describe(counts: np.ndarray) -> str:
    compared, differing, further, unsettled = counts
    text = f"{differing} of {compared}" + (f", ours further in {further}" if differing else "")
    return text + (f", **{unsettled} unsettled**" if unsettled else "")


def _referee(search: Any, params: dict, data: Data, splits: list) -> tuple[float, float]:
    """A cell's true mean score, and the worst violation of the solutions that gave it."""
    model = clone(search.estimator).set_params(**params)
    svm = model[-1] if isinstance(model, Pipeline) else model
    svm.set_params(tol=REFEREE_TOLERANCE)
    scores, violations = [], []
    for train, test in splits:
        fold = Split(data.take(train), data.take(test))
        if svm.kernel == "precomputed":
            fold = Split(*(Data(X[:, train], y) for X, y in fold))
        model.fit(*fold.train)
        scores.append(check_scoring(model, search.scoring)(model, *fold.test))
        violations.append(exact.optimality(model, fold.train).violations.max())
    return float(np.mean(scores)), float(np.max(violations))


def best_model(ours: Any, libsvm: Any, data: Data) -> dict[str, str]:
    """Compare two fits at the same parameters. A figure that misses its bound is marked."""
    mine, theirs = exact.optimality(ours, data), exact.optimality(libsvm, data)
    excess = np.max((mine.objectives - theirs.objectives) / abs(theirs.objectives))
    violation, their_violation = mine.violations.max(), theirs.violations.max()
    allowed = max(2 * SOLVER_TOLERANCE, 1.5 * their_violation)
    return {
        "Dual objective": f"{excess:+.1e}{_mark(excess <= OBJECTIVE_TOLERANCE)}",
        "KKT violation": f"{violation:.1e} / {their_violation:.1e}{_mark(violation <= allowed)}",
    }


def _mark(holds: bool) -> str:
    return "" if holds else " **missed**"
