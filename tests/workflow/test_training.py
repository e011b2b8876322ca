from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import datasets, metrics

import widemargin
from widemargin.base.errors import InputError
from widemargin.data.dataset import Roles
from widemargin.workflow import intake, tuning
from widemargin.workflow.evaluation import evaluate

X, Y = datasets.make_moons(150, noise=0.15, random_state=0)
QUICK = {"C": 10, "gamma": 2}


def test_tuned_model_beats_the_majority_on_a_held_out_fifth_and_is_refitted_on_all_rows():
    result = widemargin.train(X * [1, 1000], Y)
    assert (result.rows, result.tuning_rows, result.test.rows) == (150, 120, 30)
    assert result.test.baseline == 0.5
    assert result.test_score > 0.8  # Of only 30 rows; the fresh ones below measure it better.
    fresh, answers = datasets.make_moons(1000, noise=0.15, random_state=1)
    assert (result.predict(fresh * [1, 1000]) == answers).mean() > 0.95
    np.testing.assert_allclose(result.predictor.scaling.offset, X.mean(axis=0) * [1, 1000])


def test_same_seed_gives_the_same_model_and_another_seed_other_splits():
    first, again, other = (widemargin.train(X, X[:, 0], seed=seed, **QUICK) for seed in (1, 1, 2))
    assert (first.cv_score, first.test_score) == (again.cv_score, again.test_score)
    np.testing.assert_array_equal(first.predict(X), again.predict(X))
    assert first.test_score != other.test_score


def test_held_out_rows_touch_neither_scaling_nor_tuning():
    data = intake.read_dataset(X, Y, Roles(), "auto")
    held_out = intake.divide(data, X, None, np.random.default_rng(0)).held_out.rows.lines - 1
    spoiled = X.copy()
    spoiled[held_out] = 1e4
    clean, other = widemargin.train(X, Y), widemargin.train(spoiled, Y)
    assert (clean.best_params, clean.cv_score) == (other.best_params, other.cv_score)
    assert other.test_score == 0.5


def test_groups_stop_copies_of_a_row_from_inflating_the_score():
    rng = np.random.default_rng(0)
    people = pd.DataFrame(rng.normal(size=(100, 4)), columns=list("abcd"))
    people = people.assign(person=rng.permutation(100), label=rng.integers(2, size=100))
    visits = pd.concat([people] * 4)
    leaky = widemargin.train(visits, ignore="person", C=100, gamma=20)
    honest = widemargin.train(visits, groups="person", C=100, gamma=20)
    assert min(leaky.cv_score, leaky.test_score) > 0.9
    assert max(honest.cv_score, honest.test_score) < 0.75
    assert honest.features == 4


@pytest.mark.parametrize(
    ("metric", "measure"),
    [
        ("balanced-accuracy", metrics.balanced_accuracy_score),
        ("f1", metrics.f1_score),
        ("precision", metrics.precision_score),
        ("roc_auc", metrics.roc_auc_score),
    ],
)
def test_score_on_a_test_set_is_scikit_learns(metric, measure):
    test, answers = datasets.make_moons((60, 25), noise=0.5, random_state=1)
    result = widemargin.train(X, Y, test=(test, answers), metric=metric, **QUICK)
    answer = result.predictor.decision_function if metric == "roc_auc" else result.predict
    assert result.test_score == pytest.approx(measure(answers, answer(test)))
    assert result.test.confusion == metrics.confusion_matrix(answers, result.predict(test)).tolist()


def test_regression_copes_with_a_target_in_large_units_and_reports_errors_as_positive():
    result = widemargin.train(X[:80], 1e5 * np.sin(X[:80, 0]), metric="mae")
    assert result.task == "regression"
    assert 0 < result.cv_score < 1e4
    assert result.test.errors["r2"] > 0.95


@pytest.mark.parametrize(
    ("model", "kernel", "searched"), [("poly", "poly", {"gamma"}), ("linear-svm", "linear", set())]
)
def test_given_parameter_is_kept_and_the_rest_are_searched(model, kernel, searched):
    result = widemargin.train(X[:60], Y[:60], model=model, C=0.3)
    assert result.predictor.svm.kernel.name == kernel
    assert result.best_params["C"] == 0.3
    assert set(result.best_params) == {"C"} | searched


def test_balanced_weights_find_more_of_a_rare_class():
    rows, labels = datasets.make_moons((300, 25), noise=0.5, random_state=0)
    plain, balanced = (
        widemargin.train(rows, labels, class_weight=weight, C=0.5, gamma=1).predict(rows).sum()
        for weight in (None, "balanced")
    )
    assert balanced > 25 > plain


@pytest.fixture
def small_samples(monkeypatch):
    for task in ("classification", "regression"):
        monkeypatch.setitem(tuning.SAMPLE_ROWS, task, 50)
        monkeypatch.setitem(tuning.CHECK_ROWS, task, 100)


@pytest.mark.usefixtures("small_samples")
@pytest.mark.parametrize("y", [Y, np.sin(X.sum(axis=1))], ids=["classification", "regression"])
def test_large_data_is_tuned_on_a_sample_checked_on_more_and_fitted_on_all(y):
    result = widemargin.train(X, y)
    assert (result.tuning_rows, result.rows) == (100, 150)
    assert any("sample of 50 of the 120" in note for note in result.notes)
    assert result.test_score > 0.85


@pytest.mark.usefixtures("small_samples")
def test_spent_time_limit_skips_the_check_and_still_gives_a_model():
    result = widemargin.train(X, Y, time_limit=1e-9)
    assert result.tuning_rows == 50
    assert any("time limit" in note for note in result.notes)
    assert np.isfinite(result.cv_score)


@pytest.mark.usefixtures("small_samples")
@pytest.mark.parametrize(("limit", "rows"), [(1100, 50), (2000, 100)])
def test_check_starts_only_if_the_time_left_can_hold_it(monkeypatch, limit, rows):
    readings = iter([0])  # By this clock, the search takes 1,000 seconds.
    monkeypatch.setattr(tuning, "time", SimpleNamespace(monotonic=lambda: next(readings, 1000)))
    result = widemargin.train(X, Y, time_limit=limit)
    assert result.tuning_rows == rows
    assert any("time limit" in note for note in result.notes) == (rows == 50)


@pytest.mark.parametrize("sizes", [(1, 1), (2, 1), (3, 3), (20, 1), (20, 2), (12, 12, 1)])
@pytest.mark.parametrize("metric", ["accuracy", "f1_macro"])
def test_rare_classes_and_tiny_data_train(sizes, metric):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    rows = labels[:, None] + np.linspace(0, 0.1, len(labels))[:, None]
    result = widemargin.train(rows, labels, task="classification", metric=metric, C=100, gamma=2)
    assert result.predict(rows).tolist() == labels.tolist()


def test_labels_given_as_y_are_never_merged():
    assert widemargin.train(X, np.array(["a", "A"])[Y], **QUICK).predictor.classes.size == 2


def test_gaps_in_an_array_are_filled():
    holed = X.copy()
    holed[::25, 0] = np.nan
    result = widemargin.train(holed, Y, **QUICK)
    assert (result.predict(holed) == Y).mean() > 0.9


def test_wide_sparse_data_stays_sparse():
    rows = sparse.hstack([sparse.csr_matrix(X), sparse.csr_matrix((150, 100_000))])
    result = widemargin.train(rows, Y, **QUICK)
    assert sparse.issparse(result.predictor.svm.vectors)
    assert result.test_score > 0.85


def test_class_that_training_never_met_counts_as_wrong():
    frame = pd.DataFrame({"x": [0.0, 1, 8, 9], "label": list("aabb")})
    predictor = widemargin.train(frame, **QUICK).predictor
    evaluation = evaluate(predictor, frame.assign(label=list("Aacb")))
    assert evaluation.score == 0.75
    assert evaluation.confusion == [[2, 0, 0], [0, 1, 0], [0, 1, 0]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y": None}, "has no labels"),
        ({"y": Y[1:]}, "150 rows, but y has 149"),
        ({"C": -1}, "C must be a positive number"),
        ({"gamma": float("nan")}, "gamma must be a positive number"),
        ({"seed": -1}, "seed must be"),
        ({"model": "tree"}, "model must be one of"),
        ({"model": "linear-svm", "gamma": 1}, "has no gamma"),
        ({"metric": "r2"}, '"r2" is not a metric for 2 classes'),
        ({"y": X[:, 0], "proba": True}, "need classes"),
        ({"test": (X, Y + 5)}, "none of the model's"),
        ({"test": (X[:, :1], Y)}, "has 1 column, but the model takes 2"),
    ],
)
def test_bad_option_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        widemargin.train(X, **{"y": Y} | options)
