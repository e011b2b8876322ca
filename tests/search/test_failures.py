"""Cells that fail, stop early or are never reached."""

import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline

import widemargin as wm
from tests.samples import blobs
from tests.search.twins import GRID, TOL, svc, twins

X, Y = blobs(3, rows=120)
pytestmark = pytest.mark.filterwarnings("ignore:One or more of the .* scores are non-finite")


def broken_kernel(A, B):
    raise ArithmeticError("no such kernel")


@pytest.mark.parametrize("error_score", [np.nan, -1])
@pytest.mark.parametrize(
    ("make", "grid"),
    [
        (lambda home: home.NuSVC(tol=TOL), {"nu": [0.9, 0.43]}),
        (svc, {"C": [-1, 1]}),
        (svc, {"kernel": ["round", "rbf"]}),
        (svc, {"kernel": [broken_kernel, "rbf"]}),
        (svc, {"class_weight": [{"absent": 2}, None]}),
        (svc, [{"kernel": ["poly"], "gamma": [1e10], "degree": [50]}, {}]),
        (lambda home: make_pipeline(PCA(), svc(home)), {"pca__n_components": [9, 2]}),
    ],
    ids=["nu", "C", "name", "callable", "weights", "overflow", "step"],
)
def test_failed_candidate_gets_the_error_score_and_never_wins(make, grid, error_score):
    with pytest.warns(FitFailedWarning, match="5 fits failed out of a total of 10"):
        ours, _ = twins(make, grid, X, Y > 0, shared=1 / 2, error_score=error_score)
    np.testing.assert_equal(ours.cv_results_["mean_test_score"][0], error_score)
    assert ours.best_index_ == 1


def test_fold_left_with_one_class_fails_alone():
    cv = [(np.flatnonzero(Y == 0), np.arange(9)), (np.arange(90), np.arange(90, 120))]
    with pytest.warns(FitFailedWarning, match="greater than one"):
        ours, _ = twins(svc, GRID, X, Y, cv=cv, shared=1 / 2, error_score=0)
    assert not ours.cv_results_["split0_test_score"].any()


@pytest.mark.filterwarnings("ignore:y_pred contains classes", "ignore:A single label")
@pytest.mark.parametrize("scoring", [None, "balanced_accuracy", "f1_macro"])
def test_fold_that_lacks_one_of_three_classes_is_scored_as_by_scikit_learn(scoring):
    order = np.argsort(Y)
    ours, theirs = twins(svc, GRID, X[order], Y[order], cv=KFold(3), scoring=scoring)
    assert ours.best_score_ == theirs.best_score_ == 0


def test_error_score_raise_gives_the_cells_own_error():
    with pytest.raises(ValueError, match="nu is infeasible"):
        wm.GridSearchCV(wm.NuSVC(), {"nu": [0.3, 0.9]}, error_score="raise").fit(X, Y > 0)


@pytest.mark.parametrize(
    ("grid", "rows", "message"),
    [
        ({"C": [-1]}, X, "All the 5 fits failed"),
        (GRID, np.where(X > 2, np.nan, X), "NaN"),
        ({"c": [1]}, X, "Invalid parameter 'c'"),
        ({"C": []}, X, "non-empty"),
        (GRID, X[1:], "inconsistent numbers"),
    ],
)
def test_search_in_which_nothing_can_be_fitted_is_an_error(grid, rows, message):
    with pytest.raises(ValueError, match=message):
        wm.GridSearchCV(wm.SVC(), grid).fit(rows, Y)


@pytest.mark.parametrize("scoring", ["roc_auc", "f1", "neg_log_loss"])
def test_scorer_that_does_not_suit_the_model_gets_the_error_score(scoring):
    with pytest.warns(UserWarning, match="Scoring failed"):
        ours, _ = twins(svc, {"C": [1, 3]}, X, Y, scoring=scoring, error_score=-1)
    assert ours.best_score_ == -1
    with pytest.raises((ValueError, AttributeError)):
        wm.GridSearchCV(wm.SVC(), GRID, scoring=scoring, error_score="raise").fit(X, Y)


def test_cells_that_stop_early_are_warned_of_once():
    with pytest.warns(ConvergenceWarning, match="max_iter") as caught:
        wm.GridSearchCV(wm.SVC(max_iter=2), GRID, refit=False).fit(X, Y)
    assert len(caught) == 1


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scoring", [None, ["accuracy", "recall"]])
def test_spent_time_limit_keeps_the_best_of_the_finished_candidates(scoring):
    rows, labels = blobs(rows=2000)
    grid = {"gamma": np.geomspace(0.1, 1, 2000), "C": [100]}  # Minutes of work
    refit = "accuracy" if scoring else True
    search = wm.GridSearchCV(wm.SVC(), grid, scoring=scoring, refit=refit, time_limit=0)
    scores = search.fit(rows, labels).cv_results_[f"mean_test_{refit if scoring else 'score'}"]
    assert np.isnan(scores).any()
    assert search.best_score_ == np.nanmax(scores) > 0.8


def test_generous_time_limit_changes_nothing():
    plain, timed = (
        wm.GridSearchCV(wm.SVC(), GRID, time_limit=limit).fit(X, Y).cv_results_["mean_test_score"]
        for limit in (None, 1e6)
    )
    np.testing.assert_array_equal(timed, plain)
