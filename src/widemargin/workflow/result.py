"""What `train` returns."""

from dataclasses import asdict, dataclass, field
from typing import Any

from widemargin.base.arrays import Array
from widemargin.models.predictor import Predictor
from widemargin.workflow.evaluation import Evaluation


@dataclass(frozen=True, eq=False)
class Training:
    """A tuned model, and how it was made and scored. `widemargin.save` takes it.

    Attributes
    ----------
    predictor : Predictor
        The model with its preprocessing, fitted on all `rows`.
    task : {"classification", "regression"}
    target : str
        The name of the target column, or its position where the columns have no names.
    rows, features : int
        The labelled rows that the model was fitted on, and the input columns that it uses.
    model, scale, metric : str
        What was used, with "auto" resolved.
    best_params : dict
        For scaled features.
    cv_score : float or None
        The cross-validated score of `best_params`. None if there were too few rows to tune.
    tuning_rows : int
        How many rows `cv_score` rests on.
    test : Evaluation or None
        The results on the held-out rows. None if there were too few rows to hold any out.
    seconds : float
    notes : tuple of str
        What was left out, filled, merged or sampled.

    Examples
    --------
    >>> import widemargin
    >>> result = widemargin.train([[x] for x in range(40)], ["low"] * 20 + ["high"] * 20)
    >>> result.task, result.rows, result.test.rows
    ('classification', 40, 8)
    """

    predictor: Predictor = field(repr=False)
    task: str
    target: str
    rows: int
    features: int
    model: str
    scale: str
    metric: str
    best_params: dict[str, float]
    cv_score: float | None
    tuning_rows: int
    test: Evaluation | None = field(repr=False)
    seconds: float
    notes: tuple[str, ...]

    @property
    def test_score(self) -> float | None:
        """The score on the held-out rows."""
        return self.test.score if self.test else None

    def predict(self, data: Any) -> Array:
        """The predictor's answers for a path, a data frame or an array."""
        return self.predictor.predict(data)

    def to_dict(self) -> dict[str, Any]:
        """What `widemargin train --json` prints."""
        plain = {name: value for name, value in vars(self).items() if name != "predictor"}
        return plain | {
            "test_score": self.test_score,
            "test": asdict(self.test) if self.test else None,
            "support_vectors": len(self.predictor.svm.support),
        }
