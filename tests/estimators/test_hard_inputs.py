"""Inputs on which other SVM libraries hang, lose their digits or answer wrongly."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.exceptions import ConvergenceWarning

import widemargin as wm
from tests.estimators.optimality import kernel_matrix, violation
from tests.samples import SVMS, blobs, sample_for, values

pytestmark = pytest.mark.parametrize("cache_size", [None, 1e-6], ids=["stored", "streamed"])


def column(*cells):
    return np.array(cells, float)[:, None]


def fit_and_complaints(model, X, y):
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.fit(X, y)
    assert {warning.category for warning in caught} <= {ConvergenceWarning}
    return model, " ".join(str(warning.message) for warning in caught)


@pytest.mark.parametrize("name", ["SVC", "SVR"])
@pytest.mark.parametrize(
    ("units", "options"),
    [
        ([1, 1e3, 1e5, 1e-2], {"kernel": "linear"}),
        ([1, 100, 1e3, 1], {"kernel": "poly", "gamma": 1}),
        (1, {"kernel": "poly", "degree": 15, "gamma": 1, "coef0": 1}),
        (1, {"gamma": 1e12}),
        (1, {"gamma": 1e-3, "C": 1e12}),
        (1, {"kernel": "linear", "C": 1e10}),
        (1, {"kernel": "sigmoid", "gamma": 5, "coef0": -1, "C": 1e4}),
        (1, {"gamma": 0.3, "tol": 1e-18}),
    ],
    ids=str,
)
def test_solver_ends_at_the_optimum_or_says_why_not(name, units, options, cache_size):
    X, y = sample_for(name, 2, rows=120)
    X = X * units
    model, said = fit_and_complaints(getattr(wm, name)(**options, cache_size=cache_size), X, y)
    assert np.isfinite(values(model, X)).all()
    assert model.fit_status_ == bool(said)
    if said:
        assert "Scale the columns" in said
    else:
        assert violation(model, kernel_matrix(model, X, X), y, np.ones(len(y))) <= 2e-3


def test_max_iter_stops_the_solver_with_a_warning(cache_size):
    model, said = fit_and_complaints(wm.SVC(max_iter=3, cache_size=cache_size), *blobs())
    assert "max_iter" in said
    assert (model.fit_status_, model.n_iter_.tolist()) == (1, [3])


def test_kernel_that_loses_its_digits_is_right_or_asks_for_scaling(cache_size):
    X = [[1, 99999], [2, 99999]]
    model = wm.SVC(kernel="poly", gamma=0.5, cache_size=cache_size)
    model, said = fit_and_complaints(model, X, [0, 1])
    assert model.predict(X).tolist() == [0, 1] or "Scale the columns" in said


@pytest.mark.parametrize("offset", [0, 1e8])
def test_large_offset_changes_no_decision_value(offset, cache_size):
    X = column(*range(6)) + offset
    model = wm.SVC(C=100, gamma=1, cache_size=cache_size).fit(X, [0, 0, 1, 1, 0, 0])
    assert_allclose(model.decision_function(X), [-1, -1, 1, 1, -1, -1], atol=2e-3)


@pytest.mark.parametrize("name", SVMS)
def test_kernel_that_overflows_is_an_error_that_says_so(name, cache_size):
    model = getattr(wm, name)(kernel="poly", degree=50, gamma=1, cache_size=cache_size)
    with pytest.raises(ValueError, match="overflow"):
        model.fit(column(1e10, 2e10), [0, 1])


@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
@pytest.mark.parametrize("name", ["SVC", "NuSVC"])
def test_class_without_weight_is_never_predicted(name, multiclass, cache_size):
    X = column(0, 0.1, 5, 5.1, 10, 10.1)
    model = getattr(wm, name)(kernel="linear", multiclass=multiclass, cache_size=cache_size)
    model.fit(X, [0, 0, 1, 1, 2, 2], [0, 0, 1, 1, 1, 1])
    assert model.predict(X).tolist() == [1, 1, 1, 1, 2, 2]


@pytest.mark.parametrize("name", SVMS)
def test_weight_of_zero_leaves_a_row_out_and_two_has_it_twice(name, cache_size):
    X, y = sample_for(name)
    counts = np.random.default_rng(0).integers(3, size=len(y))
    weighted, repeated = (
        getattr(wm, name)(gamma=0.3, tol=1e-8, cache_size=cache_size).fit(*arguments)
        for arguments in ((X, y, counts), (X.repeat(counts, axis=0), y.repeat(counts)))
    )
    assert_allclose(values(weighted, X + 0.1), values(repeated, X + 0.1), atol=1e-5)
    assert counts[weighted.support_].all()


def test_equal_rows_with_other_labels_go_to_their_majority(cache_size):
    model = wm.SVC(kernel="linear", C=1e6, cache_size=cache_size)
    model, said = fit_and_complaints(model, column(0, 0, 0, 1, 1, 1), [0, 0, 1, 1, 1, 0])
    assert (model.predict(column(0, 1)).tolist(), said) == ([0, 1], "")
    assert model.n_iter_[0] < 1000


@pytest.mark.parametrize("constant", [0.0, 0.1, 1e9])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "sigmoid"])
@pytest.mark.parametrize("y", [[0, 1, 1, 1, 0], [0, 0, 0, 1, 1], [0, 1, 2, 2, 2, 1]], ids=str)
def test_constant_columns_give_the_majority_class(y, kernel, constant, cache_size):
    X = np.full((len(y), 3), constant)
    model = wm.SVC(kernel=kernel, cache_size=cache_size).fit(X, y)
    assert np.isfinite(model.decision_function(X)).all()
    assert (model.predict(X) == np.bincount(y).argmax()).all()
