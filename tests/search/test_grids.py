"""Searches over every kind of estimator, grid and data record what scikit-learn's do."""

from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse, stats
from sklearn import model_selection, svm
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import laplacian_kernel, rbf_kernel

import widemargin as wm
from tests.samples import TINY_CACHE, blobs, wave
from tests.search.twins import GRID, TOL, assert_same_results, svc, svr, twins

X, Y = blobs(3, rows=120)


@pytest.mark.parametrize("cache_size", [200, TINY_CACHE])
@pytest.mark.parametrize(
    ("name", "grid", "data"),
    [
        ("SVC", GRID, blobs(2)),
        ("SVC", GRID, blobs(5)),
        ("NuSVC", {"nu": [0.33, 0.57], "gamma": [0.2, 1]}, blobs(3)),
        ("SVR", GRID | {"epsilon": [0.05, 0.5]}, wave()),
        ("NuSVR", GRID | {"nu": [0.33, 0.57]}, wave()),
    ],
)
def test_every_formulation_finds_scikit_learns_best_score(name, grid, data, cache_size):
    def make(home):
        return getattr(home, name)(tol=TOL, cache_size=cache_size)

    ours, theirs = twins(make, grid, *data, return_train_score=True)
    assert ours.best_score_ == pytest.approx(theirs.best_score_, abs=1e-4)


@pytest.mark.parametrize("scoring", ["accuracy", "f1", "roc_auc"])
def test_novelty_detector_is_scored_against_labels(scoring):
    labels = np.where(np.linalg.norm(X, axis=1) < 2.8, 1, -1)
    grid = {"nu": [0.13, 0.33], "gamma": [0.05, 0.5]}
    ours, theirs = twins(lambda home: home.OneClassSVM(tol=TOL), grid, X, labels, scoring=scoring)
    assert ours.best_params_ == theirs.best_params_


def test_novelty_detector_is_searched_without_labels():
    def lowest_value(model, rows, y=None):
        return model.decision_function(rows).min()

    grid = {"nu": [0.13, 0.33]}
    ours, theirs = twins(
        lambda home: home.OneClassSVM(tol=TOL), grid, X, None, scoring=lowest_value
    )
    assert ours.best_params_ == theirs.best_params_


@pytest.mark.parametrize(
    "grid",
    [
        {},
        {"C": [30, 0.3, 3, 3]},
        {"C": np.logspace(-1, 1, 3), "gamma": ["scale", "auto", 0.25]},
        {"C": [0.3, 3], "class_weight": [None, "balanced", {0: 4}, {1: 4}]},
        {"break_ties": [False, True], "kernel": ["linear"], "shrinking": [False, True]},
        {"kernel": [rbf_kernel, laplacian_kernel], "C": [0.3, 3]},
        [
            {"kernel": ["linear"], "C": [0.1, 1]},
            {"kernel": ["poly"], "degree": [2, 3], "coef0": [0, 1]},
            {"kernel": ["sigmoid", "rbf"], "gamma": [0.02], "C": [2]},
        ],
    ],
    ids=["empty", "unsorted", "gamma", "class_weight", "ties", "callable", "list"],
)
def test_grid_of_any_shape_gives_scikit_learns_results(grid):
    uneven = np.minimum(blobs(5, rows=120)[1], 2)
    drifting = blobs(5, rows=120)[0] * np.linspace(0.5, 2, 120)[:, None]  # Folds differ in spread.
    ours, theirs = twins(svc, grid, drifting, uneven)
    assert ours.best_score_ == pytest.approx(theirs.best_score_)


@pytest.mark.parametrize(
    ("rows", "labels"),
    [
        (X.tolist(), Y.tolist()),
        (X.astype(np.float32), np.array(["c", "a", "b"])[Y]),
        (pd.DataFrame(X, columns=list("abcd")), pd.Series(Y, index=np.arange(120)[::-1])),
        (pl.DataFrame(X), pl.Series(Y.astype(str))),
        (sparse.coo_matrix(X * (X > 0)), Y),
        (sparse.hstack([X, sparse.random(120, 50_000, density=1e-3, rng=0)], format="csr"), Y),
        (np.tile(X, 40), Y),
    ],
    ids=["lists", "float32", "pandas", "polars", "sparse", "wide sparse", "wide"],
)
def test_data_of_every_kind_gives_scikit_learns_predictions(rows, labels):
    ours, theirs = twins(svc, {"C": [0.3, 3], "gamma": [0.003, 0.01, 0.03]}, rows, labels)
    assert_array_equal(ours.predict(rows), theirs.predict(rows), strict=True)


@pytest.mark.parametrize("scoring", [None, lambda model, rows, y: model.score(rows, y)])
def test_callable_kernel_gets_the_callers_frame(scoring):
    def on_two_columns(A, B):
        return rbf_kernel(A[["a", "b"]], B[["a", "b"]])

    frame = pd.DataFrame(X, columns=list("abcd"))
    make = partial(svc, kernel=on_two_columns)
    ours, theirs = twins(make, {"C": [0.3, 3]}, frame, Y, scoring=scoring)
    assert ours.best_params_ == theirs.best_params_


@pytest.mark.parametrize("scoring", [None, lambda model, rows, y: model.score(rows, y)])
@pytest.mark.parametrize(("make", "data"), [(svc, (X, Y)), (svr, wave())])
def test_precomputed_kernel_is_cut_by_rows_and_columns(make, data, scoring):
    make, K = partial(make, kernel="precomputed"), rbf_kernel(data[0])
    ours, theirs = twins(make, {"C": [0.3, 3]}, K, data[1], scoring=scoring)
    assert ours.best_params_ == theirs.best_params_


@pytest.mark.parametrize("scoring", [None, "balanced_accuracy", "f1_macro"])
def test_sample_weights_reach_the_fits_the_scores_and_the_refit(scoring):
    weights = {"sample_weight": np.random.default_rng(0).choice([0.2, 1, 4], len(Y))}
    ours, theirs = twins(svc, GRID, X, Y, fit=weights, scoring=scoring, return_train_score=True)
    assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize(
    "cv",
    [
        3,
        model_selection.KFold(4, shuffle=True, random_state=0),
        model_selection.RepeatedStratifiedKFold(n_splits=2, n_repeats=2, random_state=0),
        model_selection.ShuffleSplit(3, train_size=0.2, test_size=0.3, random_state=0),
        model_selection.TimeSeriesSplit(3),
        model_selection.LeaveOneOut(),
        model_selection.PredefinedSplit(np.arange(60) % 3 - 1),
        [(np.arange(60) < 40, np.arange(60) >= 40)],
        [(np.random.default_rng(0).integers(60, size=60), np.arange(-60, 0, 2))],
    ],
    ids=lambda cv: type(cv).__name__,
)
def test_any_splitter_gives_scikit_learns_results(cv):
    ours, theirs = twins(svc, GRID, X[:60], Y[:60], cv=cv, return_train_score=True)
    assert ours.n_splits_ == theirs.n_splits_


@pytest.mark.parametrize("cv", [model_selection.GroupKFold(3), model_selection.LeaveOneGroupOut()])
def test_groups_go_to_the_splitter(cv):
    ours, theirs = twins(svc, GRID, X, Y, cv=cv, fit={"groups": np.arange(120) // 35})
    assert ours.n_splits_ == theirs.n_splits_


def test_one_against_all_scores_as_its_plain_fits_do():
    model = svc(wm, multiclass="ovr")
    ours, plain = (home.GridSearchCV(model, GRID).fit(X, Y) for home in (wm, model_selection))
    assert_same_results(ours.cv_results_, plain.cv_results_)


def test_standard_grid_at_the_default_tolerance_is_within_two_rows_of_plain_fits():
    rows, labels = blobs(rows=300)
    grid = {"C": 2.0 ** np.arange(-5, 16, 4), "gamma": 2.0 ** np.arange(-15, 4, 3)}
    ours, plain = (
        home.GridSearchCV(wm.SVC(), grid).fit(rows, labels).cv_results_["mean_test_score"]
        for home in (wm, model_selection)
    )
    assert np.abs(ours - plain).max() * 300 < 2.001


def test_random_search_draws_scikit_learns_candidates():
    spread = {"C": stats.loguniform(0.3, 30), "gamma": [0.05, 0.5, "scale"]}
    ours, theirs = twins(svc, spread, X, Y, kind="RandomizedSearchCV", n_iter=8, random_state=3)
    assert ours.best_score_ == pytest.approx(theirs.best_score_)


@pytest.mark.parametrize(("make", "data"), [(svc, (X, Y)), (svr, wave())])
def test_scikit_learns_own_svm_shares_work_and_is_refitted_as_itself(make, data):
    ours, theirs = twins(lambda home: make(svm), GRID, *data)
    assert type(ours.best_estimator_) is type(theirs.best_estimator_)


class Contrary(svm.SVC):
    def predict(self, X):
        return 2 - super().predict(X)


@pytest.mark.parametrize("model", [LogisticRegression(), Contrary()], ids=repr)
def test_any_other_estimator_is_searched_as_scikit_learn_does_it(model, capsys):
    ours, theirs = (
        home.GridSearchCV(model, {"C": [0.01, 1]}, verbose=1).fit(X, Y)
        for home in (wm, model_selection)
    )
    assert_same_results(ours.cv_results_, theirs.cv_results_)
    assert "No work is shared" in capsys.readouterr().out


def test_refit_equals_a_plain_fit_and_the_given_estimator_is_untouched():
    model = wm.SVC()
    search = wm.GridSearchCV(model, GRID).fit(X, Y)
    plain = wm.SVC(**search.best_params_).fit(X, Y)
    assert_array_equal(search.decision_function(X), plain.decision_function(X))
    assert vars(model) == vars(wm.SVC())
