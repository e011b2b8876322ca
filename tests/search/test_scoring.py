"""Every kind of scorer and of refit gives scikit-learn's results."""

from functools import partial

import numpy as np
import pytest
import sklearn
from sklearn import metrics, model_selection

import widemargin as wm
from tests.samples import blobs, wave
from tests.search.twins import GRID, assert_same_results, svc, svr, twins

X, FOUR = blobs(4, rows=120)
TWO = (FOUR == 0).astype(int)
WEIGHTS = pytest.mark.parametrize(
    "fit", [None, {"sample_weight": np.linspace(0.2, 3, 120)}], ids=["plain", "weighted"]
)


def assert_same_best(make, y, **options):
    ours, theirs = twins(make, GRID, X, y, cv=3, return_train_score=True, **options)
    assert ours.best_score_ == pytest.approx(theirs.best_score_, abs=2e-4)


@WEIGHTS
@pytest.mark.parametrize(
    "scoring",
    [
        *("accuracy", "balanced_accuracy", "f1", "recall", "roc_auc", "average_precision"),
        "neg_mean_squared_error",
        metrics.make_scorer(metrics.f1_score, pos_label=0),
        metrics.make_scorer(metrics.accuracy_score, greater_is_better=False),
        metrics.make_scorer(metrics.hinge_loss, response_method="decision_function"),
        metrics.make_scorer(metrics.roc_auc_score),
    ],
    ids=str,
)
def test_scorer_of_two_classes(scoring, fit):
    assert_same_best(svc, TWO, scoring=scoring, fit=fit)


@pytest.mark.parametrize(
    ("labels", "scoring"),
    [
        ([-1, 1], "f1"),
        ([1, 2], "f1"),
        ([False, True], "f1"),
        (["yes", "no"], "roc_auc"),
        ([2, 1], "average_precision"),
        (["b", "a"], metrics.make_scorer(metrics.f1_score, pos_label="a")),
    ],
    ids=str,
)
def test_positive_class_is_the_one_that_scikit_learn_takes(labels, scoring):
    assert_same_best(svc, np.array(labels)[TWO], scoring=scoring)


@pytest.mark.parametrize(
    "scoring", ["balanced_accuracy", "f1_macro", "matthews_corrcoef", "top_k_accuracy"]
)
def test_scorer_of_many_classes(scoring):
    assert_same_best(svc, 10 - 3 * FOUR, scoring=scoring)


@WEIGHTS
@pytest.mark.parametrize(
    "scoring",
    [
        None,
        "r2",
        "neg_mean_squared_error",
        "neg_mean_absolute_error",
        "neg_root_mean_squared_error",
    ],
)
def test_scorer_of_a_regression(scoring, fit):
    assert_same_best(svr, np.sin(X[:, 0]) + wave(120)[1], scoring=scoring, fit=fit)


@pytest.mark.parametrize(
    ("y", "scoring"), [(TWO, "neg_log_loss"), (FOUR, "neg_log_loss"), (FOUR, "roc_auc_ovr")]
)
def test_scorer_of_probabilities_scores_as_plain_fits_do(y, scoring):
    model = svc(wm, probability=True, random_state=0)
    ours, plain = (
        home.GridSearchCV(model, GRID, scoring=scoring, cv=3).fit(X, y).cv_results_
        for home in (wm, model_selection)
    )
    # Calibration solves its own problems only roughly, so the two are not equal to the last digit.
    np.testing.assert_allclose(ours["mean_test_score"], plain["mean_test_score"], atol=0.01)


def test_callable_gets_a_fitted_estimator_with_the_cells_parameters():
    def peek(model, rows, y):
        coef = np.abs(model.dual_coef_).sum()
        return model.C + model.gamma + model.score(rows, y) + coef + model.support_.mean()

    assert_same_best(svc, FOUR, scoring=peek)


def test_scorer_sees_the_decision_values_of_pairs_if_the_estimator_gives_those():
    spread = metrics.make_scorer(
        lambda y, values: values.std(), response_method="decision_function"
    )
    assert_same_best(partial(svc, decision_function_shape="ovo"), FOUR, scoring=spread)


def both_scores(model, rows, y):
    return {"f1": metrics.f1_score(y, model.predict(rows)), "plain": model.score(rows, y)}


@pytest.mark.parametrize(
    "scoring",
    [
        ["accuracy", "f1", "roc_auc"],
        ("f1", "matthews_corrcoef", "average_precision"),
        {"f1": "f1", "own": lambda model, rows, y: len(model.support_)},
        both_scores,
    ],
    ids=["quick", "mixed", "dict", "callable"],
)
def test_several_scorers_at_once(scoring):
    assert_same_best(svc, TWO, scoring=scoring, refit="f1")


@pytest.mark.parametrize("scoring", [["accuracy", "f1"], both_scores])
def test_several_scorers_need_one_named_for_the_refit(scoring):
    with pytest.raises(ValueError, match="refit must be set"):
        wm.GridSearchCV(wm.SVC(), GRID, scoring=scoring).fit(X, TWO)


@pytest.mark.parametrize(
    ("scoring", "refit"),
    [
        (None, False),
        (["accuracy", "f1"], False),
        (None, lambda results: int(results["mean_test_score"].argmin())),
        (["accuracy", "f1"], lambda results: 4),
    ],
)
def test_each_form_of_refit_sets_the_attributes_that_scikit_learn_sets(scoring, refit):
    ours, theirs = twins(svc, GRID, X, TWO, scoring=scoring, refit=refit)
    for name in ("best_index_", "best_params_", "multimetric_"):
        assert getattr(ours, name, None) == getattr(theirs, name, None)
    for name in ("best_score_", "best_estimator_", "predict"):
        assert hasattr(ours, name) == hasattr(theirs, name)


@pytest.mark.parametrize("scored_with_weights", [False, True])
def test_routed_weights_go_only_where_they_are_requested(scored_with_weights):
    with sklearn.config_context(enable_metadata_routing=True):
        model = svc(wm).set_fit_request(sample_weight=True)
        scorer = metrics.get_scorer("accuracy").set_score_request(sample_weight=scored_with_weights)
        ours, plain = (
            home.GridSearchCV(model, GRID, scoring=scorer).fit(X, TWO, sample_weight=1 + 3 * TWO)
            for home in (wm, model_selection)
        )
    assert_same_results(ours.cv_results_, plain.cv_results_)
