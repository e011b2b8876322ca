"""The paths that only inputs of some size take, held to the KKT conditions and to scikit-learn."""

import numpy as np
import pytest
from scipy import sparse
from sklearn import model_selection, svm
from sklearn.metrics.pairwise import rbf_kernel

import widemargin as wm
from tests.estimators.optimality import violation
from tests.samples import CLASSIFIERS, SVMS

FOLDS = model_selection.KFold(3, shuffle=True, random_state=0)
STRATIFIED = model_selection.StratifiedKFold(3)


def sample(name, rows, features, classes=2, skew=1.3):
    """Classes are equally large at a skew of 1."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(rows, features))
    y = np.sin(2 * X[:, 0]) + X[:, 1] * X[:, -1] + 0.3 * rng.normal(size=rows)
    if name in CLASSIFIERS:
        y = np.searchsorted(np.quantile(y, np.linspace(0, 1, classes + 1)[1:-1] ** skew), y)
    return X, y


def untidy_sample(name, rows, features):
    """With weights, some of them zero, and equal rows that have other targets."""
    X, y = sample(name, rows, features)
    X[-rows // 5 :] = X[: rows // 5]
    return X, y, np.random.default_rng(1).choice([0, 0.5, 1, 3], rows)


def fit_on_any_threads(name, X, y, weights=None, **parameters):
    one, two = (getattr(wm, name)(n_jobs=n, **parameters).fit(X, y, weights) for n in (1, 2))
    np.testing.assert_array_equal(one.support_, two.support_)
    assert abs(one.dual_coef_ - two.dual_coef_).max() == 0
    np.testing.assert_array_equal(one.intercept_, two.intercept_)
    return one, two


def assert_optimal(model, X, y, weights):
    assert violation(model, rbf_kernel(X, gamma=model.gamma), y, weights) <= 2 * model.tol


def assert_same_search(name, X, y, grid, weights=None, **options):
    def scores(library, estimators, n_jobs):
        estimator = getattr(estimators, name)()
        search = library.GridSearchCV(estimator, grid, refit=False, n_jobs=n_jobs, **options)
        extra = {} if weights is None else {"sample_weight": weights}
        return search.fit(X, y, **extra).cv_results_["mean_test_score"]

    ours = scores(wm, wm, 1)
    np.testing.assert_array_equal(ours, scores(wm, wm, 2))
    np.testing.assert_allclose(ours, scores(model_selection, svm, 1), rtol=0, atol=0.002)


@pytest.mark.parametrize("name", SVMS)
@pytest.mark.parametrize(
    ("rows", "gamma", "cache_size"),
    [(900, 30, None), (2100, 20, None), (1500, 2, 1)],
    ids=["isolated", "narrow", "streamed"],
)
def test_fits_are_optimal(name, rows, gamma, cache_size):
    X, y, weights = untidy_sample(name, rows, 4)
    model, _ = fit_on_any_threads(name, X, y, weights, gamma=gamma, cache_size=cache_size)
    assert_optimal(model, X, y, weights)


@pytest.mark.parametrize(("name", "rows"), [("SVC", 3000), ("SVR", 700)])
def test_streamed_fits_are_optimal_where_float32_is_not_enough(name, rows):
    X, y, weights = untidy_sample(name, rows, 3)
    model, _ = fit_on_any_threads(name, X, y, weights, gamma=0.5, C=3e4, cache_size=1)
    assert_optimal(model, X, y, weights)


@pytest.mark.parametrize("name", SVMS)
def test_wide_sparse_rows(name):
    rng = np.random.default_rng(0)
    X = rng.random((700, 3000)) * (rng.random((700, 3000)) < 0.03)
    X[0], X[1], X[2] = 0, X[3], rng.random(3000) / 5  # Empty, repeated and full.
    y = X @ rng.normal(size=3000) / 5
    y, X = y > np.median(y) if name in CLASSIFIERS else y, sparse.csr_matrix(X)
    model, _ = fit_on_any_threads(name, X, y, gamma=0.01)
    assert_optimal(model, X, y, np.ones(len(y)))
    exact = model.dual_coef_ @ rbf_kernel(X[model.support_], X, gamma=0.01) + model.intercept_
    values = getattr(model, "decision_function", model.predict)(X)
    np.testing.assert_allclose(values, exact[0], rtol=0, atol=1e-3)


@pytest.mark.parametrize("name", ["SVC", "SVR", "NuSVR"])
def test_searches_with_a_narrow_kernel(name):
    X, y, weights = untidy_sample(name, 1600, 4)
    assert_same_search(name, X, y, {"C": [0.1, 10], "gamma": [8, 200]}, weights, cv=FOLDS)


def test_a_narrow_kernel_on_equally_large_classes():
    X, y = sample("SVC", 1800, 4, skew=1)
    assert_same_search("SVC", X, y, {"C": [0.1, 30], "gamma": [8, 200]}, cv=STRATIFIED)


def test_a_narrow_kernel_keeps_the_order_of_far_rows():
    X, y = sample("SVC", 1800, 4)
    assert_same_search("SVC", X, y, {"gamma": [200]}, cv=FOLDS, scoring="roc_auc")


def test_tiny_values_decide_where_the_intercept_is_zero():
    y = np.repeat([0, 1], 150)
    X = np.random.default_rng(0).normal(size=(300, 30)) + 1.5 * np.eye(30)[y]
    assert_same_search("SVC", X, y, {"C": [0.5, 8], "gamma": [8]}, cv=STRATIFIED)


def test_tiny_values_decide_predictions_of_many_rows_as_of_one():
    y = np.tile([0, 1], 700)
    X = np.random.default_rng(0).normal(size=(1400, 30)) + 1.5 * np.eye(30)[y]
    ours, theirs = (each.SVC(C=0.5, gamma=8).fit(X[:1000], y[:1000]) for each in (wm, svm))
    np.testing.assert_array_equal(ours.predict(X[1000:]), theirs.predict(X[1000:]))


def test_one_even_pair_among_uneven_classes():
    y = np.repeat([0, 1, 2], [1200, 1200, 60])
    X = np.random.default_rng(0).normal(size=(len(y), 30)) + 1.5 * np.eye(30)[y]
    assert_same_search("SVC", X, y, {"C": [8], "gamma": [1]}, cv=STRATIFIED)


def test_threads_do_not_change_a_fit_of_uneven_classes():
    X, y = sample("SVC", 2400, 5, classes=8)
    fit_on_any_threads("SVC", X, y, gamma=0.5, C=100)


def test_calibration_in_several_chunks():
    X, y = sample("SVC", 2400, 4, classes=12, skew=1)
    options = {"gamma": 0.5, "probability": True, "random_state": 0}
    one, two = fit_on_any_threads("SVC", X[:2000], y[:2000], **options)
    chances = one.predict_proba(X[2000:])
    np.testing.assert_array_equal(chances, two.predict_proba(X[2000:]))
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    # The chance given to the favourite is about how often it is right.
    assert chances.max(axis=1).mean() == pytest.approx(
        np.mean(chances.argmax(axis=1) == y[2000:]), abs=0.08
    )
