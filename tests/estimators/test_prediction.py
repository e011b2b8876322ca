"""Decision values are those of a float64 evaluation, for few rows (NumPy) and many (tiles)."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import widemargin as wm
from tests.estimators.optimality import kernel_matrix, machines
from tests.samples import blobs, sample_for, values

MANY = blobs(rows=3000, seed=1)[0]


def exact_values(model, X, y, new):
    K = kernel_matrix(model, new, X)
    return np.squeeze([K[:, m.rows] @ m.beta + m.intercept for m in machines(model, y)]).T


@pytest.mark.parametrize("C", [1, 128, 2048, 32768])
@pytest.mark.parametrize("gamma", [2.0**-11, 2.0**-4, 2])
@pytest.mark.parametrize("classes", [2, 4])
def test_values_are_within_a_thousandth_at_every_c(classes, gamma, C):
    X, y = blobs(classes, rows=400)
    model = wm.SVC(C=C, gamma=gamma, decision_function_shape="ovo").fit(X, y)
    wanted = exact_values(model, X, y, MANY)
    for count in (1, 16, 17, len(MANY)):
        assert_allclose(model.decision_function(MANY[:count]), wanted[:count], atol=1e-3, rtol=0)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly", "sigmoid"])
@pytest.mark.parametrize(
    ("name", "options"),
    [("SVC", {"C": 500, "multiclass": "ovr"}), ("SVR", {"C": 500}), ("OneClassSVM", {})],
)
def test_every_kernel_is_within_a_thousandth_on_many_rows(name, options, kernel, form):
    X, y = sample_for(name, rows=300)
    model = getattr(wm, name)(kernel=kernel, gamma=0.1, coef0=0.5, **options).fit(form(X), y)
    assert_allclose(values(model, form(MANY)), exact_values(model, X, y, MANY), atol=1e-3, rtol=0)


def test_rows_far_from_the_origin_keep_their_digits_on_many_rows():
    X, y = blobs(rows=300)
    model = wm.SVC(gamma=0.5, C=10).fit(X + 1e7, y)
    wanted = exact_values(model, X + 1e7, y, MANY + 1e7)
    assert_allclose(model.decision_function(MANY + 1e7), wanted, atol=1e-3, rtol=0)


def test_more_rows_than_are_answered_at_once_come_back_in_order():
    X, y = blobs(40, rows=200)
    model = wm.SVC(gamma=0.5, C=10, decision_function_shape="ovo").fit(X, y)
    assert_allclose(model.decision_function(MANY), exact_values(model, X, y, MANY), atol=1e-3)
