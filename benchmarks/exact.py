"""Judge a fitted SVM in NumPy float64, from its public attributes alone.

With the label's sign folded into the coefficients b, both C-SVC (for each pair of classes) and
epsilon-SVR minimise

    ½ bᵀKb − tᵀb + ε‖b‖₁    with Σb = 0 and lower ≤ b ≤ upper,

where t is the target, or ±1 with ε = 0. The KKT violation is LIBSVM's stopping measure: the
steepest descent that raising one coefficient and lowering another would give.
"""

from collections.abc import Iterator
from itertools import combinations, islice
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.pipeline import Pipeline

from benchmarks.datasets import Data, dense

# Rows of the kernel that are held at once.
BLOCK_ROWS = 1000
# A coefficient this close to a bound, relative to C, differs from it only by rounding.
AT_BOUND = 1e-12


class Optimality(NamedTuple):
    """One entry for each pair of classes, or one in all for regression."""

    objectives: np.ndarray
    violations: np.ndarray


def decision_error(model: Any, train: Data, rows: Any) -> float:
    """The largest error in the model's one-against-one decision values on `rows`."""
    kernel = _kernel(model, train.X, rows, train.X[model.support_])
    exact = np.column_stack([kernel[:, at] @ weights for at, weights in _expansions(model)])
    decide = getattr(model, "decision_function", model.predict)
    claimed = decide(rows.astype(train.X.dtype)).reshape(exact.shape)
    return float(abs(exact + model.intercept_ - claimed).max())


def optimality(model: Any, train: Data, most_pairs: int | None = None) -> Optimality:
    """Dual objectives and KKT violations of an SVC, an SVR or a pipeline that ends in one."""
    X, y = train
    if isinstance(model, Pipeline):
        X, model = model[:-1].transform(X), model[-1]
    epsilon = getattr(model, "epsilon", 0.0)
    results = []
    problems = zip(_problems(model, y), _expansions(model), strict=True)
    for (rows, target, lower, upper), (at, weights) in islice(problems, most_pairs):
        support = model.support_[at]
        b = np.zeros(len(y))
        b[support] = weights
        b = b[rows]
        vectors = support if model.kernel == "precomputed" else X[support]
        blocks = np.array_split(rows, len(rows) // BLOCK_ROWS + 1)
        fitted = np.concatenate([_kernel(model, X, X[part], vectors) @ weights for part in blocks])
        slack = AT_BOUND * model.C
        rise = (target - fitted - np.where(b >= 0, epsilon, -epsilon))[b < upper - slack]
        fall = (target - fitted + np.where(b <= 0, epsilon, -epsilon))[b > lower + slack]
        feasible = abs(b.sum()) <= 1e-6 * abs(b).sum() and np.allclose(b, b.clip(lower, upper))
        violation = max(rise.max() - fall.min(), 0.0) if feasible else np.inf
        results.append((b @ (fitted / 2 - target) + epsilon * abs(b).sum(), violation))
    return Optimality(*np.array(results).T)


def _kernel(model: Any, X: Any, rows: Any, vectors: Any) -> np.ndarray:
    """The kernel of a model that was fitted to X."""
    if model.kernel == "precomputed":
        return rows[:, vectors]
    scaled = model.gamma == "scale" and model.kernel != "linear"
    gamma = 1 / (X.shape[1] * X.var()) if scaled else model.gamma
    shape = {"gamma": gamma, "degree": model.degree, "coef0": model.coef0}
    rows, vectors = rows.astype(np.float64), vectors.astype(np.float64)
    return pairwise_kernels(rows, vectors, model.kernel, filter_params=True, **shape)


def _expansions(model: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each decision value: positions among the support vectors, and their coefficients."""
    coefficients = dense(model.dual_coef_).astype(np.float64)
    if len(coefficients) == 1:
        yield np.arange(coefficients.shape[1]), coefficients[0]
        return
    of_class = np.split(np.arange(coefficients.shape[1]), np.cumsum(model.n_support_)[:-1])
    for first, second in combinations(range(len(of_class)), 2):
        at = np.r_[of_class[first], of_class[second]]
        weights = np.r_[
            coefficients[second - 1, of_class[first]], coefficients[first, of_class[second]]
        ]
        yield at[weights != 0], weights[weights != 0]


def _problems(model: Any, y: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, Any, Any]]:
    """For each decision value: its training rows, t, lower and upper."""
    if not is_classifier(model):
        yield np.arange(len(y)), y, -model.C, model.C
        return
    labels = np.searchsorted(model.classes_, y)
    count = len(model.classes_)
    for first, second in combinations(range(count), 2):
        rows = np.flatnonzero((labels == first) | (labels == second))
        # scikit-learn's positive class is the second of two, but the first of each pair of many.
        signs = np.where(labels[rows] == (second if count == 2 else first), 1.0, -1.0)
        bounds = signs * model.C * model.class_weight_[labels[rows]]
        yield rows, signs, bounds.clip(max=0), bounds.clip(min=0)
