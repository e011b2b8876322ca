"""Parameters, fitted attributes and answers, beside scikit-learn's."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.multiclass import OneVsRestClassifier

import widemargin as wm
from tests.samples import CLASSIFIERS, SVMS, TINY_CACHE, blobs, sample_for, values

TIGHT = {"tol": 1e-7}
CLOSE = {"atol": 1e-3, "rtol": 1e-3}
KERNELS = [
    {"kernel": "rbf"},
    {"kernel": "rbf", "gamma": "auto", "cache_size": TINY_CACHE},
    {"kernel": "linear"},
    {"kernel": "poly", "degree": 2, "coef0": 1},
    {"kernel": "poly", "gamma": 0.2},
    {"kernel": "sigmoid", "gamma": 0.02, "coef0": -0.5},
]


def both(name, X, y, sample_weight=None, **parameters):
    if name == "NuSVC":
        parameters["nu"] = 0.47  # Where ν is a whole number of rows, the margin is not unique.
    return [
        getattr(home, name)(**parameters, **TIGHT).fit(X, y, sample_weight) for home in (wm, svm)
    ]


@pytest.mark.parametrize("name", SVMS)
def test_defaults_are_scikit_learns_but_for_memory_and_threads(name):
    ours, theirs = (getattr(home, name)().get_params() for home in (wm, svm))
    added = {"multiclass": "ovo", "probability": False} if name in CLASSIFIERS else {}
    assert ours == theirs | {"cache_size": None, "n_jobs": None} | added


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("name", SVMS)
def test_fitted_attributes_have_scikit_learns_values_shapes_and_types(name, classes):
    ours, theirs = both(name, *sample_for(name, classes))
    for attribute in ("support_", "support_vectors_", "n_support_"):
        assert_array_equal(getattr(ours, attribute), getattr(theirs, attribute), strict=True)
    for attribute in {"dual_coef_", "intercept_", "offset_", "class_weight_"} & set(vars(theirs)):
        assert_allclose(getattr(ours, attribute), getattr(theirs, attribute), **CLOSE, strict=True)
    for attribute in ("fit_status_", "shape_fit_", "n_features_in_"):
        assert getattr(ours, attribute) == getattr(theirs, attribute)
    assert type(ours.n_iter_) is type(theirs.n_iter_)
    assert np.shape(ours.n_iter_) == np.shape(theirs.n_iter_)
    assert not hasattr(ours, "coef_")


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize("name", SVMS)
def test_answers_on_new_rows_are_scikit_learns(name, kernel):
    (X, y), (new, _) = sample_for(name), sample_for(name, seed=1)
    shift = 2 * (name == "OneClassSVM")  # Around the origin, a linear machine has w = 0.
    ours, theirs = both(name, X + shift, y, **kernel)
    assert_allclose(values(ours, new + shift), values(theirs, new + shift), **CLOSE, strict=True)
    assert_allclose(ours.predict(new + shift), theirs.predict(new + shift), **CLOSE)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", SVMS)
def test_linear_weights_are_scikit_learns(name, classes):
    X, y = sample_for(name, classes)
    ours, theirs = both(name, X + 3, y, kernel="linear")
    assert_allclose(ours.coef_, theirs.coef_, **CLOSE, strict=True)
    assert_allclose(ours.intercept_, theirs.intercept_, **CLOSE)


@pytest.mark.parametrize("classes", [2, 3, 5])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_decision_values_of_pairs_have_scikit_learns_order_and_signs(name, classes):
    X, y = blobs(classes)
    ours, theirs = both(name, X, y, decision_function_shape="ovo")
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), **CLOSE, strict=True)


@pytest.mark.parametrize("name", SVMS)
def test_sample_weights_act_as_in_scikit_learn(name):
    X, y = sample_for(name)
    ours, theirs = both(name, X, y, np.random.default_rng(0).uniform(0.2, 3, len(y)))
    assert_allclose(values(ours, X + 0.1), values(theirs, X + 0.1), **CLOSE)


@pytest.mark.parametrize("sample_weight", [None, np.linspace(0.5, 2, 90)], ids=["alone", "both"])
@pytest.mark.parametrize("class_weight", ["balanced", {0: 4.0}, {0: 0.5, 1: 2, 2: 3}], ids=str)
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_class_weights_act_as_in_scikit_learn(name, class_weight, sample_weight):
    X, y = blobs(4)
    ours, theirs = both(name, X, np.minimum(y, 2), sample_weight, class_weight=class_weight)
    assert_allclose(ours.class_weight_, theirs.class_weight_)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), **CLOSE)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("name", CLASSIFIERS)
def test_one_against_all_is_scikit_learns_wrapper(name, classes):
    X, y = blobs(classes)
    options = TIGHT | ({"nu": 0.3} if name == "NuSVC" else {})
    ours = getattr(wm, name)(multiclass="ovr", **options).fit(X, y)
    theirs = OneVsRestClassifier(getattr(svm, name)(**options)).fit(X, y)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), **CLOSE, strict=True)
    assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("n_jobs", [1, 2])
@pytest.mark.parametrize("break_ties", [False, True])
def test_votes_in_a_cycle_are_settled_by_scikit_learns_rule(break_ties, n_jobs):
    X, y = blobs(3, rows=30, features=2)
    ours, theirs = both("SVC", X, y, kernel="linear", break_ties=break_ties)
    new = np.random.default_rng(0).normal(size=(5000, 2))
    tied = new[(theirs.decision_function(new).round() == 1).all(axis=1)]
    assert len(tied) > 5
    assert_array_equal(ours.set_params(n_jobs=n_jobs).predict(tied), theirs.predict(tied))


def test_breaking_ties_needs_a_value_for_each_class():
    X, y = blobs(3)
    with pytest.raises(ValueError, match="break_ties must be False"):
        wm.SVC(break_ties=True, decision_function_shape="ovo").fit(X, y).predict(X)


def test_novelty_scores_are_scikit_learns():
    X, _ = blobs()
    ours, theirs = both("OneClassSVM", X, None, nu=0.2)
    assert_allclose(ours.score_samples(X), theirs.score_samples(X), **CLOSE)


def test_infinite_c_is_a_hard_margin():
    model = wm.SVC(kernel="linear", C=np.inf).fit([[0], [1], [1.5], [4]], [0, 0, 1, 1])
    assert_allclose(model.decision_function([[1], [1.5]]), [-1, 1], atol=1e-3)


def test_wide_tube_leaves_no_support_vectors_and_a_constant_answer():
    X, y = sample_for("SVR")
    ours, theirs = both("SVR", X, y, epsilon=100)
    assert ours.support_.size == 0
    assert_allclose(ours.predict(X), theirs.predict(X))
