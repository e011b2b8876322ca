"""Fitting the preprocessing on some rows, and then a model on the result."""

from dataclasses import dataclass
from typing import Any

from widemargin.base import progress
from widemargin.base.arrays import Matrix
from widemargin.data.dataset import Dataset
from widemargin.data.encoding import Encoder, densify_if_full
from widemargin.data.scaling import Scaling, choose_method, fit_scaling
from widemargin.data.wording import counted
from widemargin.models.predictor import Predictor
from widemargin.workflow.tuning import Recipe


@dataclass(frozen=True, eq=False)
class Prepared:
    """Rows as scaled features, with the preprocessing that they alone decided."""

    data: Dataset
    encoder: Encoder
    method: str
    scaling: Scaling
    features: Matrix

    @classmethod
    def of(cls, data: Dataset, method: str) -> "Prepared":
        """Learn fills, categories and scaling from `data`; `method` may be "auto"."""
        encoder = data.encoder.fitted(data.rows)
        with progress.reporting(progress.SILENT):  # Intake has noted these rows' gaps.
            features = densify_if_full(encoder.encode(data.rows))
        if method == "auto":
            method = choose_method(features, encoder.indicators)
        scaling = fit_scaling(features, encoder.indicators, method)
        return cls(data, encoder, method, scaling, scaling.apply(features))

    def fit(self, recipe: Recipe, parameters: dict[str, Any]) -> Predictor:
        """Fit one SVM on these rows."""
        progress.current().begin(f"Fitting on {counted(len(self.data), 'row')}")
        estimator = recipe.estimator(self.data, **parameters).fit(self.features, self.data.answers)
        classes = self.data.classes
        return Predictor(estimator.model_, self.encoder, self.scaling, classes, recipe.metric.name)
