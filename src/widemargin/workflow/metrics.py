"""The scores that a model can be tuned for and judged by."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from sklearn import metrics

from widemargin.base.arrays import Array
from widemargin.base.errors import InputError
from widemargin.data.wording import quoted


@dataclass(frozen=True)
class Metric:
    """A score of predictions, or of decision values if it `ranks`."""

    name: str
    scorer: str
    """Its name among scikit-learn's scorers, which negate errors so that greater is better."""
    measure: Callable[[Array, Array], Any]
    ranks: bool = False

    def from_search(self, score: float) -> float:
        """A scorer's value as this metric's."""
        return -score if self.scorer.startswith("neg_") else score


def _metric(name: str, measure: Callable[..., Any], scorer: str = "", **options: Any) -> Metric:
    return Metric(name, scorer or name, partial(measure, **options))


def _averaged(name: str, measure: Callable[..., Any], average: str) -> Metric:
    return _metric(f"{name}_{average}", measure, average=average, zero_division=0)


def _of_second_class(name: str, measure: Callable[..., Any]) -> Metric:
    return _metric(name, measure, labels=[1], average="macro", zero_division=0)


_PER_CLASS = {
    "f1": metrics.f1_score,
    "precision": metrics.precision_score,
    "recall": metrics.recall_score,
}
_REGRESSION = (
    _metric("r2", metrics.r2_score),
    _metric("mae", metrics.mean_absolute_error, "neg_mean_absolute_error"),
    _metric("rmse", metrics.root_mean_squared_error, "neg_root_mean_squared_error"),
)
_CLASSIFICATION = (
    _metric("accuracy", metrics.accuracy_score),
    _metric("balanced_accuracy", metrics.balanced_accuracy_score),
    _metric("matthews_corrcoef", metrics.matthews_corrcoef),
    _averaged("f1", metrics.f1_score, "weighted"),
    *(_averaged(name, measure, "macro") for name, measure in _PER_CLASS.items()),
)
_TWO_CLASSES = (
    *(_of_second_class(name, measure) for name, measure in _PER_CLASS.items()),
    Metric("roc_auc", "roc_auc", metrics.roc_auc_score, ranks=True),
    Metric("average_precision", "average_precision", metrics.average_precision_score, ranks=True),
)


def metrics_for(n_classes: int) -> tuple[Metric, ...]:
    """The metrics for so many classes, 0 for regression. The first is the default."""
    if n_classes == 0:
        return _REGRESSION
    return _CLASSIFICATION + (_TWO_CLASSES if n_classes == 2 else ())


def find_metric(name: str | None, classes: Array | None) -> Metric:
    """The metric of this name, or the task's default for None."""
    n_classes = 0 if classes is None else len(classes)
    fitting = metrics_for(n_classes)
    if name is None:
        return fitting[0]
    wanted = name.lower().replace("-", "_")
    for metric in fitting:
        if wanted in (metric.name, metric.scorer):
            return metric
    task = f"{n_classes} classes" if n_classes else "regression"
    raise InputError(
        f"{quoted(name)} is not a metric for {task}; "
        f"choose from {', '.join(metric.name for metric in fitting)}"
    )
