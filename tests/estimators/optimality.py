"""What a fitted SVM must satisfy, in NumPy float64, from its public attributes alone."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist

_ROUNDING = 1e-9


class Machine(NamedTuple):
    """f = K β + intercept on some training rows, with their targets (±1 for classes)."""

    rows: np.ndarray
    target: np.ndarray
    beta: np.ndarray
    intercept: float


def kernel_matrix(model, A, B):
    """For a model whose gamma is a number."""
    if model.kernel == "rbf":
        return np.exp(-model.gamma * cdist(A, B, "sqeuclidean"))
    if model.kernel == "linear":
        return A @ B.T
    inner = model.gamma * A @ B.T + model.coef0
    return inner**model.degree if model.kernel == "poly" else np.tanh(inner)


def machines(model, y):
    dual = model.dual_coef_.toarray() if sparse.issparse(model.dual_coef_) else model.dual_coef_
    coef, everything = np.zeros((len(dual), len(y))), np.arange(len(y))
    coef[:, model.support_] = dual
    if not hasattr(model, "classes_"):
        target = np.zeros(len(y)) if type(model).__name__ == "OneClassSVM" else y
        return [Machine(everything, target, coef[0], model.intercept_[0])]
    labels, count = np.searchsorted(model.classes_, y), len(model.classes_)
    if count == 2 or getattr(model, "multiclass", "ovo") == "ovr":
        positives = [1] if count == 2 else range(count)
        return [
            Machine(everything, np.where(labels == label, 1.0, -1.0), beta, intercept)
            for label, beta, intercept in zip(positives, coef, model.intercept_, strict=True)
        ]
    found = []
    for (i, j), intercept in zip(combinations(range(count), 2), model.intercept_, strict=True):
        rows = np.flatnonzero((labels == i) | (labels == j))
        first = labels[rows] == i
        beta = np.where(first, coef[j - 1, rows], coef[i, rows])
        found.append(Machine(rows, np.where(first, 1.0, -1.0), beta, intercept))
    return found


def violation(model, K, y, weights):
    """The worst breach of the KKT conditions. The constraints are asserted on the way."""
    measure = _MEASURES[type(model).__name__]
    return max(
        measure(model, m, m.target - _sums(K, m) - m.intercept, weights[m.rows])
        for m in machines(model, y)
    )


def objectives(model, K, y, weights):
    """Each machine's dual objective, which training minimises."""
    name, found = type(model).__name__, []
    for m in machines(model, y):
        quadratic = m.beta @ _sums(K, m) / 2
        if name == "NuSVC":
            found.append(quadratic * _margin(model, m, weights[m.rows]) ** 2)
        else:
            tube = model.epsilon * np.abs(m.beta).sum() if name == "SVR" else 0
            found.append(quadratic - m.target @ m.beta + tube)
    return np.array(found)


def _sums(K, m):
    used = m.beta != 0
    return K[np.ix_(m.rows, m.rows[used])] @ m.beta[used]


def _movable(beta, lower, upper, total=0.0):
    """Which coefficients can rise, and which can fall."""
    slack = _ROUNDING * (upper - lower)
    assert (beta >= lower - slack).all()
    assert (beta <= upper + slack).all()
    assert abs(beta.sum() - total) <= slack.sum()
    return beta < upper - slack, beta > lower + slack


def _gap(rising, falling):
    """The 0 stands for the intercept, which must lie between the two."""
    return rising.max(initial=0) - falling.min(initial=0)


def _box(m, bounds):
    return np.minimum(m.target, 0) * bounds, np.maximum(m.target, 0) * bounds


def _two_sided(m, residual, bounds):
    up, down = _movable(m.beta, *_box(m, bounds))
    return _gap(residual[up], residual[down])


def _c_svc(model, m, residual, weights):
    """`weights` must include the classes' weights."""
    return _two_sided(m, residual, model.C * weights)


def _margin(model, m, weights):
    """What ν-SVC's coefficients were divided by, to put the margin at ±1."""
    return model.nu * weights.sum() / np.abs(m.beta).sum()


def _nu_svc(model, m, residual, weights):
    margin = _margin(model, m, weights)
    if model.kernel != "sigmoid":
        return margin * _two_sided(m, residual, weights / margin)
    # An indefinite kernel can make the margin negative, so that each side has its own intercept.
    up, down = _movable(m.beta, *_box(m, weights / margin))
    return margin * max(
        residual[up & side].max(initial=-np.inf) - residual[down & side].min(initial=np.inf)
        for side in (m.target > 0, m.target < 0)
    )


def _svr(model, m, residual, weights):
    up, down = _movable(m.beta, -model.C * weights, model.C * weights)
    zero = _ROUNDING * model.C * weights
    rising = residual - np.where(m.beta >= -zero, model.epsilon, -model.epsilon)
    falling = residual + np.where(m.beta <= zero, model.epsilon, -model.epsilon)
    return _gap(rising[up], falling[down])


def _nu_svr(model, m, residual, weights):
    """How far the tube's least possible width exceeds its greatest."""
    up, down = _movable(m.beta, -model.C * weights, model.C * weights)
    used = np.abs(m.beta).sum() / (model.C * model.nu * weights.sum())
    assert used <= 1 + _ROUNDING
    sides = np.sign(m.beta) * (np.abs(m.beta) > _ROUNDING * model.C * weights)
    least = np.append(residual[up & (sides >= 0)], -residual[down & (sides <= 0)]).max(initial=0)
    # The tube has a width only if ν is used up.
    return least - (sides * residual)[sides != 0].min(initial=np.inf if used > 1 - 1e-6 else 0)


def _one_class(model, m, residual, weights):
    up, down = _movable(m.beta, 0 * weights, weights, model.nu * weights.sum())
    return _gap(residual[up], residual[down])


_MEASURES = {
    "SVC": _c_svc,
    "NuSVC": _nu_svc,
    "SVR": _svr,
    "NuSVR": _nu_svr,
    "OneClassSVM": _one_class,
}
