"""Scoring a model on labelled rows."""

import warnings
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from sklearn import metrics

from widemargin.base import progress
from widemargin.base.arrays import Array
from widemargin.base.errors import InputError
from widemargin.data import labels
from widemargin.data.encoding import Encoder
from widemargin.data.memory import label_cells
from widemargin.data.rows import Rows
from widemargin.data.wording import listing
from widemargin.models.predictor import Predictor
from widemargin.workflow.metrics import Metric, find_metric, metrics_for


@dataclass(frozen=True)
class ClassScores:
    """How well one class was found."""

    label: str
    precision: float
    recall: float
    f1: float
    rows: int


@dataclass(frozen=True)
class Evaluation:
    """A model's results on rows that have labels.

    Attributes
    ----------
    metric : str
    score, baseline : float or None
        The model's score, and that of always answering with these rows' majority class or mean.
        None where the metric is undefined, as ROC AUC is on one class.
    rows : int
    classes : list of ClassScores
        Empty for regression.
    confusion : list of list of int
        A row for each true class and a column for each predicted one, in the order of `classes`.
    errors : dict of str to float
        For regression: r2, mae and rmse.
    """

    metric: str
    score: float | None
    baseline: float | None
    rows: int
    classes: list[ClassScores]
    confusion: list[list[int]]
    errors: dict[str, float | None]

    def to_dict(self) -> dict[str, Any]:
        """What `widemargin evaluate --json` prints."""
        return asdict(self)


@dataclass(frozen=True, eq=False)
class Truth:
    """Rows with their right answers: numbers, or positions among `class_names`."""

    rows: Rows
    answers: Array
    class_names: list[str]


def evaluate(predictor: Predictor, data: Any, metric: str | None = None) -> Evaluation:
    """Score `predictor` on labelled data, by default with the metric that it was tuned for."""
    if predictor.task == "novelty":
        raise InputError("a novelty detector has no labels to be scored against; use predict")
    chosen = find_metric(metric or predictor.metric, predictor.classes)
    truth = read_truth(predictor.read(data), predictor.encoder, predictor.classes)
    return score(predictor, truth, chosen)


def read_truth(rows: Rows, encoder: Encoder, classes: Array | None, y: Any = None) -> Truth:
    """Find the labels of new rows, unless `y` gives them, and match them to a model's classes."""
    cells = encoder.label_cells(rows) if y is None else label_cells(rows, y)
    if cells is None:
        raise InputError(f"{rows.source} lacks the target column, which scoring needs")
    kept = labels.labelled(rows, cells)
    rows, cells = rows.take(kept), cells[kept]
    if classes is None:
        return Truth(rows, labels.read_targets(rows, cells), [])
    answers, names = labels.class_positions(rows, cells, classes)
    if answers.min() >= len(classes):
        raise InputError(
            f"{rows.source} has the labels {listing(names[len(classes) :])}, "
            f"and none of the model's: {listing(classes)}"
        )
    if strangers := names[len(classes) :]:
        progress.current().note(
            f"{rows.source}: training never met {listing(strangers)}; those rows count as wrong."
        )
    return Truth(rows, answers, names)


def score(predictor: Predictor, truth: Truth, metric: Metric) -> Evaluation:
    """Compare the predictor's answers with the right ones."""
    svm, features = predictor.prepare(truth.rows)
    actual, predicted = truth.answers, svm.predict(features)
    classes: list[ClassScores] = []
    confusion: list[list[int]] = []
    errors: dict[str, float | None] = {}
    if predictor.classes is None:
        constant = np.full(len(actual), actual.mean())
        errors = {each.name: _measure(each, actual, predicted) for each in metrics_for(0)}
    else:
        constant = np.full(len(actual), np.bincount(actual).argmax())
        classes, confusion = _by_class(actual, predicted, truth.class_names)
    if metric.ranks:
        actual, predicted = actual == 1, svm.decision_function(features)
    own, baseline = (_measure(metric, actual, answers) for answers in (predicted, constant))
    return Evaluation(metric.name, own, baseline, len(actual), classes, confusion, errors)


def _measure(metric: Metric, actual: Array, answers: Array) -> float | None:
    with warnings.catch_warnings(action="ignore"):  # An undefined score shows as None instead.
        value = float(metric.measure(actual, answers))
    return value if np.isfinite(value) else None


def _by_class(
    actual: Array, predicted: Array, names: list[str]
) -> tuple[list[ClassScores], list[list[int]]]:
    every = np.arange(len(names))
    columns = metrics.precision_recall_fscore_support(
        actual, predicted, labels=every, zero_division=0
    )
    classes = [
        ClassScores(name, float(precision), float(recall), float(f1), int(rows))
        for name, precision, recall, f1, rows in zip(names, *columns, strict=True)
    ]
    return classes, metrics.confusion_matrix(actual, predicted, labels=every).tolist()
