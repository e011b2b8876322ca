"""The rivals at their best settings, and the timed steps that they run in a process apart."""

from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn import svm

from benchmarks import exact
from benchmarks.datasets import Data, Split, dense
from benchmarks.timing import timed

CACHE_MB = 4000
# Intel's library is faster on dense arrays, so it gets them unless the data is wider than this.
WIDE = 1000
# Held-out rows whose decision values are checked.
CHECKED_ROWS = 300

# Likely fastest first, so that the rest can be cut off early.
NAMES = ("intelex float32", "intelex float64", "LIBSVM", "scikit-learn")


class Prediction(NamedTuple):
    seconds: float
    values: np.ndarray
    decision_error: float


class Libsvm:
    """LIBSVM's own Python package, which is built with OpenMP, behind `fit` and `predict`."""

    def __init__(self, formulation: str, params: dict[str, Any]) -> None:
        flags = {"C": "c", "gamma": "g", "degree": "d", "nu": "n", "epsilon": "p"}
        form = ["SVC", "NuSVC", "OneClassSVM", "SVR", "NuSVR"].index(formulation)
        kernel = ["linear", "poly", "rbf"].index(params.get("kernel", "rbf"))
        self.options = f"-q -m {CACHE_MB} -s {form} -t {kernel}" + "".join(
            f" -{flag} {params[name]}" for name, flag in flags.items() if name in params
        )
        self.library = import_module("libsvm.svmutil")

    def fit(self, X: Any, y: np.ndarray) -> "Libsvm":
        self.model = self.library.svm_train(y, X, self.options)
        return self

    def predict(self, X: Any) -> np.ndarray:
        # The package's svm_predict converts row by row, and overruns a buffer for nu-SVC.
        rows = self.library.svm_problem(np.zeros(X.shape[0]), X)
        predict = import_module("libsvm.svm").libsvm.svm_predict
        return np.array([predict(self.model, rows.x[row]) for row in range(rows.l)])


def offers(name: str, formulation: str) -> bool:
    if name.startswith("intelex"):
        return formulation != "OneClassSVM" and find_spec("sklearnex") is not None
    return name != "LIBSVM" or find_spec("libsvm") is not None


def contend(
    name: str, formulation: str, params: dict[str, Any], split: Split, limits: list[float]
) -> Iterator[Any]:
    """Yield a rival's seconds to fit, then its `Prediction`."""
    if name == "LIBSVM":
        model = Libsvm(formulation, params)
    else:
        library = svm if name == "scikit-learn" else import_module("sklearnex.svm")
        model = getattr(library, formulation)(cache_size=CACHE_MB, **params)
    train, test = (Data(_best_layout(name, X), y) for X, y in split)
    model.fit(*sample_of_classes(train, formulation)).predict(test.X[:2])
    yield timed(lambda: model.fit(*train), limits[0])[0]
    seconds, values = timed(lambda: model.predict(test.X), limits[1])
    # The others predict in float64 throughout.
    rounded = name == "intelex float32"
    error = exact.decision_error(model, train, test.X[:CHECKED_ROWS]) if rounded else 0.0
    yield Prediction(seconds, values, error)


def _best_layout(name: str, X: Any) -> Any:
    if name == "LIBSVM":
        return sparse.csr_matrix(X)
    if name == "scikit-learn":
        return X
    return (X if X.shape[1] > WIDE else dense(X)).astype(name.split()[1], copy=False)


def sample_of_classes(data: Data, formulation: str) -> Data:
    """The fewest rows that can be fitted: one of each class."""
    classifies = formulation.endswith("SVC")
    return data.take(np.unique(data.y, return_index=True)[1] if classifies else slice(20))


def scikit_learn_twin(ours: Any, params: dict[str, Any], train: Data) -> Any:
    """scikit-learn's estimator holding our solution, to time its `predict` without its `fit`."""
    formulation = type(ours).__name__
    twin = getattr(svm, formulation)(**params).fit(*sample_of_classes(train, formulation))
    sign = -1 if len(getattr(ours, "classes_", ())) == 2 else 1
    coefficients = np.ascontiguousarray(sign * dense(ours.dual_coef_), np.float64)
    if sparse.issparse(train.X):
        # Its sparse path reads `.data` as the whole matrix, zeros included.
        stored = sparse.csr_matrix(np.ones_like(coefficients))
        stored.data, coefficients = coefficients.ravel(), stored
    twin._dual_coef_, twin._intercept_ = coefficients, sign * ours.intercept_
    twin.support_, twin.support_vectors_ = ours.support_.astype(np.int32), train.X[ours.support_]
    twin._n_support = np.resize(ours.n_support_, twin._n_support.shape).astype(np.int32)
    return twin


def one_cell(model: Any, split: Split, limit: float) -> Iterator[tuple[float, float]]:
    """Yield the seconds and the score of one cell of a search, on one fold."""
    yield timed(lambda: model.fit(*split.train).score(*split.test), limit)
