"""A fitted model with everything that it needs to answer for raw rows."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from widemargin.base.arrays import Array, Matrix, is_sparse
from widemargin.base.errors import InputError
from widemargin.data.encoding import Encoder, MatrixEncoder
from widemargin.data.read import read
from widemargin.data.rows import Rows
from widemargin.data.scaling import Scaling
from widemargin.models.svm import SVMModel


@dataclass(frozen=True, eq=False)
class Predictor:
    """A frozen model, as `widemargin.load` returns it.

    Its methods take a path, a data frame, an array or a sparse matrix, and encode and scale the
    rows as training did.

    Attributes
    ----------
    svm : SVMModel
    encoder : TableEncoder or MatrixEncoder
    scaling : Scaling
    classes : ndarray or None
        The labels, in the order of `predict_proba`'s columns. None without classes.
    metric : str or None
        The metric that the model was tuned for, if `widemargin.train` made it.

    Examples
    --------
    >>> import widemargin
    >>> predictor = widemargin.train([[0.0], [1.0], [8.0], [9.0]], ["a", "a", "b", "b"]).predictor
    >>> predictor.predict([[0.5], [8.5]]).tolist()
    ['a', 'b']
    """

    svm: SVMModel = field(repr=False)
    encoder: Encoder = field(repr=False)
    scaling: Scaling = field(default_factory=Scaling, repr=False)
    classes: Array | None = None
    metric: str | None = None

    @property
    def task(self) -> str:
        """One of "classification", "regression" and "novelty"."""
        return self.svm.scheme if self.classes is None else "classification"

    def predict(self, data: Any) -> Array:
        """Each row's label, its value in a regression, or +1 and -1 for usual and novel."""
        svm, features = self.prepare(data)
        return self.spell(svm.predict(features))

    def decision_function(self, data: Any) -> Array:
        """Decision values with scikit-learn's signs: shape (rows,), or (rows, classes)."""
        svm, features = self.prepare(data)
        return svm.decision_function(features)

    def predict_proba(self, data: Any) -> Array:
        """The probability of each of `classes`, for a model that was trained to give them."""
        self.require_probabilities()
        svm, features = self.prepare(data)
        return svm.predict_proba(features)

    def require_probabilities(self) -> None:
        """Raise an error unless the model gives probabilities."""
        if self.svm.sigmoids is None or self.classes is None:
            raise InputError(
                "this model gives no probabilities; train a classifier with --proba "
                "(probability=True on an estimator)"
            )

    def read(self, data: Any) -> Rows:
        """Read `data`, knowing which columns to expect."""
        return read(data, self.encoder.expected_names)

    def prepare(self, data: Any) -> tuple[SVMModel, Matrix]:
        """The rows as scaled features, and the machine to give them to."""
        rows = self.read(data)
        features = self.scaling.apply(self.encoder.encode(rows))
        if isinstance(self.encoder, MatrixEncoder) and self.svm.kernel.name == "rbf":
            # As in LIBSVM, indices beyond the training file's add to a row's distance from every
            # support vector. One more column, zero in the vectors, carries them all.
            outside = self.encoder.length_outside(rows) / self.scaling.divisor_outside
            if outside.any():
                vectors = _with_column(self.svm.vectors, np.zeros(self.svm.vectors.shape[0]))
                return replace(self.svm, vectors=vectors), _with_column(features, outside)
        return self.svm, features

    def spell(self, answers: Array) -> Array:
        """The machine's answers as the user's labels."""
        return answers if self.classes is None else self.classes[answers]


def _with_column(matrix: Matrix, column: Array) -> Matrix:
    if not is_sparse(matrix):
        return np.column_stack([matrix, column])
    from scipy import sparse  # Loaded already by whoever made the matrix.

    return sparse.hstack([matrix, sparse.csr_matrix(column[:, None])], format="csr")
