"""Scoring cells, from their answers alone wherever the scorers allow it."""

import threading
from functools import cached_property
from typing import Any

import numpy as np
import sklearn
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics._scorer import _MultimetricScorer, _PassthroughScorer, _Scorer
from sklearn.model_selection._validation import _score
from sklearn.utils import _safe_indexing
from sklearn.utils.validation import _check_method_params

from widemargin.base.arrays import Array
from widemargin.models.decisions import Tally
from widemargin.search.metrics import default_metric, quick_metric, response_methods

Score = float | dict[str, float]


class Judge:
    """Applies a search's scorer, or its several, to rows of the user's data."""

    def __init__(
        self, scorer: Any, X: Any, y: Any, classes: Array | None, params: dict, error_score: Any
    ) -> None:
        self.scorer, self.X, self.y, self.classes = scorer, X, y, classes
        self.params, self.error_score = params, error_score
        self.several = isinstance(scorer, _MultimetricScorer)
        parts = scorer._scorers if self.several else {"score": scorer}
        plain = {name: part for name, part in parts.items() if type(part) is _Scorer}
        methods = {response_methods(part)[0] for part in plain.values()}
        self.needs_scores = "decision_function" in methods
        self.needs_model = not methods <= {"predict", "decision_function"} or any(
            type(part) not in (_Scorer, _PassthroughScorer) for part in parts.values()
        )
        self.quick = {
            name: quick_metric(part, classes) if name in plain else default_metric(classes)
            for name, part in parts.items()
        }
        self.all_quick = all(self.quick.values()) and set(params) <= {"sample_weight"}
        # A scorer may be anyone's code, so it runs alone, under the calling thread's settings.
        self._turn, self._config = threading.Lock(), sklearn.get_config()

    def score_model(self, estimator: Any, X: Any, rows: Array) -> Score:
        """The score of a fitted estimator on `X`, which holds these rows."""
        y = None if self.y is None else _safe_indexing(self.y, rows)
        params = _check_method_params(self.X, self.params, rows)
        with self._turn, sklearn.config_context(**self._config):
            return _score(estimator, X, y, self.scorer, params, self.error_score)

    def score_answers(
        self, tally: Tally, columns: Array, known: Array | None, break_ties: bool, rows: Array
    ) -> list[Score]:
        """The score at each scale. The tally's `columns` are these rows, its classes `known`."""
        predictions = tally.predictions(break_ties)[:, columns]
        scores = tally.scores()[:, columns] if self.needs_scores else predictions
        if self.all_quick and tally.scheme != "novelty":
            positions = predictions
            if self.classes is not None and known is not None:
                positions = np.searchsorted(self.classes, known)[predictions]
            if (quick := self._score_quickly(positions, scores, rows)) is not None:
                return quick

        results: list[Score] = []
        for s, answers in enumerate(predictions):
            if (
                s
                and np.array_equal(scores[s], scores[s - 1])
                and (answers == predictions[s - 1]).all()
            ):
                results.append(results[-1])
            elif known is None:
                results.append(self.score_model(_Regressor(answers, scores[s]), None, rows))
            else:
                stand_in = _Classifier(known[answers], scores[s])
                stand_in.classes_ = known
                results.append(self.score_model(stand_in, None, rows))
        return results

    def _score_quickly(self, predictions: Array, scores: Array, rows: Array) -> list[Score] | None:
        truth, weights = (each[rows] for each in self._truth_and_weights)
        if not weights.any():
            return None
        columns = {}
        for name, metric in self.quick.items():
            assert metric is not None
            values = metric.compute(truth, scores if metric.on_scores else predictions, weights)
            if values is None:
                return None
            columns[name] = (metric.sign * values).tolist()
        if not self.several:
            return columns["score"]
        return [
            dict(zip(columns, cell, strict=True)) for cell in zip(*columns.values(), strict=True)
        ]

    @cached_property
    def _truth_and_weights(self) -> tuple[Array, Array]:
        y, weights = np.asarray(self.y).ravel(), self.params.get("sample_weight")
        truth = y.astype(float) if self.classes is None else np.searchsorted(self.classes, y)
        return truth, np.ones(len(y)) if weights is None else np.asarray(weights, float)


class _StandIn(BaseEstimator):
    """Gives a scorer the answers that the fitted estimator would."""

    def __init__(self, predictions: Array, scores: Array) -> None:
        self.predictions, self.scores = predictions, scores

    def predict(self, X: None) -> Array:
        return self.predictions


class _Regressor(RegressorMixin, _StandIn):
    pass


class _Classifier(ClassifierMixin, _StandIn):
    classes_: Array

    def decision_function(self, X: None) -> Array:
        return self.scores
