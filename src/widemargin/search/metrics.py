"""The commonest metrics for a whole path at once; scikit-learn's spend a millisecond on each cell.

Each takes the truth (class positions or targets), answers of shape (cells, rows) and the rows'
weights. It returns None for the odd cases, on which scikit-learn's own has a warning to give.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn import metrics

from widemargin.base.arrays import Array


class QuickMetric(NamedTuple):
    compute: Callable[[Array, Array, Array], Array | None]
    on_scores: bool = False
    """Whether it takes decision values rather than predictions."""
    sign: int = 1


def _mean(values: Array, weights: Array) -> Array:
    return (values * weights).sum(axis=-1) / weights.sum()


def _accuracy(truth: Array, predicted: Array, weights: Array) -> Array:
    return _mean(predicted == truth, weights)


def _balanced_accuracy(truth: Array, predicted: Array, weights: Array) -> Array | None:
    sizes = np.bincount(truth, weights, predicted.max() + 1)
    return _accuracy(truth, predicted, weights / sizes[truth]) if sizes.all() else None


def _f1(truth: Array, predicted: Array, weights: Array) -> Array | None:
    """Of two classes, the second of which is the positive one."""
    if not (truth * weights).any():
        return None
    return 2 * _mean(predicted * truth, weights) / _mean(predicted + truth, weights)


def _roc_auc(truth: Array, scores: Array, weights: Array) -> Array | None:
    """The chance that a positive row outranks a negative one, a tie counting half."""
    positive = truth == 1
    if not (weights[positive].any() and weights[~positive].any()):
        return None
    areas = []
    for cell in scores:
        order = np.argsort(cell[~positive])
        ranked, below = cell[~positive][order], np.append(0, np.cumsum(weights[~positive][order]))
        ends = [below[np.searchsorted(ranked, cell[positive], side)] for side in ("left", "right")]
        areas.append(_mean(ends[0] + ends[1], weights[positive]) / (2 * below[-1]))
    return np.array(areas)


def _squared_error(truth: Array, predicted: Array, weights: Array) -> Array:
    return _mean(np.square(predicted - truth), weights)


def _absolute_error(truth: Array, predicted: Array, weights: Array) -> Array:
    return _mean(np.abs(predicted - truth), weights)


def _r2(truth: Array, predicted: Array, weights: Array) -> Array | None:
    spread = _squared_error(truth, _mean(truth, weights), weights)
    return (
        1 - _squared_error(truth, predicted, weights) / spread if np.ptp(truth) and spread else None
    )


_FOR_CLASSES = {
    metrics.accuracy_score: _accuracy,
    metrics.balanced_accuracy_score: _balanced_accuracy,
}
_FOR_REGRESSION = {
    metrics.r2_score: _r2,
    metrics.mean_squared_error: _squared_error,
    metrics.mean_absolute_error: _absolute_error,
}


def default_metric(classes: Array | None) -> QuickMetric:
    """What an estimator's `score` method computes."""
    return QuickMetric(_r2 if classes is None else _accuracy)


def quick_metric(scorer: Any, classes: Array | None) -> QuickMetric | None:
    """The quick form of one of scikit-learn's scorers, if there is one."""
    function, options, methods = scorer._score_func, scorer._kwargs, response_methods(scorer)
    two_classes = classes is not None and len(classes) == 2
    if function is metrics.roc_auc_score and two_classes and not options:
        usable = methods[0] == "decision_function"
        return QuickMetric(_roc_auc, True, scorer._sign) if usable else None
    if methods != ["predict"]:
        return None
    if function is metrics.f1_score and options in ({}, {"average": "binary"}):
        usable = two_classes and classes is not None and classes[1] == 1
        return QuickMetric(_f1, False, scorer._sign) if usable else None
    compute = (_FOR_REGRESSION if classes is None else _FOR_CLASSES).get(function)
    return QuickMetric(compute, False, scorer._sign) if compute and not options else None


def response_methods(scorer: Any) -> list[str]:
    """The methods that a scorer asks an estimator for, in the order of its preference."""
    methods = scorer._response_method
    return [methods] if isinstance(methods, str) else list(methods)
