"""Every fit is the optimum of its problem, on a stored kernel matrix and on a streamed one."""

from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn import svm
from sklearn.datasets import load_svmlight_file

import widemargin as wm
from tests.estimators.optimality import kernel_matrix, objectives, violation
from tests.samples import CLASSIFIERS, SVMS, TINY_CACHE, blobs, sample_for

CONVEX = ("rbf", "linear", "poly")
ROUTES = pytest.mark.parametrize("cache_size", [None, TINY_CACHE], ids=["stored", "streamed"])


class Case(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    parameters: dict


def pick(*choices):
    return st.sampled_from(choices)


@st.composite
def cases(draw, name, kernels, Cs):
    rows, seed = draw(st.integers(20, 150)), draw(st.integers(0, 999))
    shape = {"rows": rows, "features": draw(pick(2, 3, 7, 40)), "seed": seed}
    X, y = sample_for(name, draw(st.integers(2, 4)), **shape)
    if draw(st.booleans()):
        X = X.round()  # Zeros, and equal rows with other targets.
    rng = np.random.default_rng(seed)
    weights = rng.choice(draw(pick([1.0], [0.5, 1.0, 3.0], [0.0, 1.0, 1.0, 2.0])), rows)
    parameters = {
        "kernel": draw(pick(*kernels)),
        "gamma": draw(pick(0.01, 0.3, 2.0)) / X.shape[1],
        "degree": draw(st.integers(1, 3)),
        "coef0": draw(pick(0.0, 1.0)),
    }
    if name in ("SVC", "SVR", "NuSVR"):
        parameters["C"] = draw(pick(*Cs))
    if name == "SVR":
        parameters["epsilon"] = draw(pick(0.0, 0.1, 1.0))
    elif name != "SVC":
        parameters["nu"] = draw(pick(0.1, 0.3, 0.6))
    if name in CLASSIFIERS:
        sizes = np.bincount(y, weights)
        assume(sizes.min() > parameters.get("nu", 0) * (sizes.min() + sizes.max()) / 2)
    return Case(X, y, weights, parameters)


def has_margin(model, K, y, weights):
    """ν-SVC's coefficients are divided by its margin, which is only rounding if ν is too small."""
    return type(model).__name__ != "NuSVC" or np.abs(objectives(model, K, y, weights)).min() > 1e-3


@ROUTES
@pytest.mark.parametrize("name", SVMS)
@settings(max_examples=60)
@given(data=st.data(), tol=pick(1e-3, 1e-5), form=pick(np.asarray, sparse.csr_matrix))
def test_random_problem_meets_the_kkt_conditions(name, cache_size, data, tol, form):
    X, y, weights, parameters = data.draw(cases(name, (*CONVEX, "sigmoid"), (0.01, 1, 30, 2000)))
    if name == "SVC":
        parameters["multiclass"] = data.draw(pick("ovo", "ovr"))
    model = getattr(wm, name)(**parameters, tol=tol, cache_size=cache_size).fit(form(X), y, weights)
    K = kernel_matrix(model, X, X)
    assume(has_margin(model, K, y, weights))
    assert violation(model, K, y, weights) <= 2 * tol


@ROUTES
@pytest.mark.parametrize("name", SVMS)
@settings(max_examples=30)
@given(data=st.data())
def test_random_problem_reaches_scikit_learns_objective(name, cache_size, data):
    X, y, weights, parameters = data.draw(cases(name, CONVEX, (0.01, 1, 10)))
    ours = getattr(wm, name)(**parameters, tol=1e-6, cache_size=cache_size).fit(X, y, weights)
    K, kept = kernel_matrix(ours, X, X), weights > 0
    assume(has_margin(ours, K, y, weights))
    # scikit-learn numbers its support vectors wrongly after a row without weight.
    theirs = getattr(svm, name)(**parameters, tol=1e-6).fit(X[kept], y[kept], weights[kept])
    wanted = objectives(theirs, K[np.ix_(kept, kept)], y[kept], weights[kept])
    assert (objectives(ours, K, y, weights) <= wanted + 1e-5 * np.abs(wanted) + 1e-6).all()


@pytest.mark.parametrize("name", SVMS)
def test_the_measure_passes_scikit_learns_optimum_and_fails_an_early_stop(name):
    X, y = sample_for(name)
    exact, rough = (getattr(svm, name)(gamma=0.3, tol=tol).fit(X, y) for tol in (1e-4, 0.3))
    K, weights = kernel_matrix(exact, X, X), np.ones(len(y))
    assert violation(exact, K, y, weights) < 2e-4 < 0.01 < violation(rough, K, y, weights)


@pytest.mark.parametrize("cache_size", [None, 1])
@pytest.mark.parametrize("name", SVMS)
def test_thousands_of_rows_meet_the_kkt_conditions(name, cache_size):
    X, y = sample_for(name, 2, rows=3200)
    model = getattr(wm, name)(gamma=0.5, cache_size=cache_size).fit(X, y)
    assert violation(model, kernel_matrix(model, X, X), y, np.ones(len(y))) <= 2e-3


@ROUTES
@pytest.mark.parametrize("gamma", [2.0**-15, 2.0**-7, 0.5, 8])
def test_largest_c_of_the_standard_grid_meets_the_kkt_conditions(gamma, cache_size):
    X, y = blobs(rows=500)
    model = wm.SVC(C=2.0**15, gamma=gamma, cache_size=cache_size).fit(X, y)
    assert violation(model, kernel_matrix(model, X, X), y, np.ones(len(y))) <= 2e-3


@ROUTES
@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
def test_class_weights_multiply_the_bounds(multiclass, cache_size):
    X, y = blobs(3)
    options = {"class_weight": {0: 5, 2: 0.2}, "multiclass": multiclass, "cache_size": cache_size}
    model = wm.SVC(gamma=0.3, **options).fit(X, y)
    assert violation(model, kernel_matrix(model, X, X), y, np.array([5, 1, 0.2])[y]) <= 2e-3


def test_heart_scale_gives_libsvms_published_figures(data_dir):
    X, y = load_svmlight_file(data_dir / "libsvm" / "heart_scale")
    model, dense = wm.SVC(gamma=1 / 13).fit(X, y), X.toarray()
    found = objectives(model, kernel_matrix(model, dense, dense), y, np.ones(len(y)))
    assert found == pytest.approx([-100.877288], rel=1e-5)
    assert model.intercept_ == pytest.approx([-0.424462], abs=2e-3)
    assert (len(model.support_), (abs(model.dual_coef_) == 1).sum()) == (132, 107)
    assert model.score(X, y) == pytest.approx(0.866667)
