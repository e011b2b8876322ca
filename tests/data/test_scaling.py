import numpy as np
import pytest
from scipy import sparse

from widemargin.base.errors import InputError
from widemargin.data.scaling import choose_method, fit_scaling

UNIFORM = np.random.default_rng(0).random((200, 20))
NO_INDICATORS = np.zeros(20, dtype=bool)


def scaled(features, method=None, indicators=NO_INDICATORS):
    method = method or choose_method(features, indicators)
    return fit_scaling(features, indicators, method).apply(features)


def test_columns_of_mixed_units_are_standardised():
    result = scaled(UNIFORM * np.geomspace(1, 1e4, 20))
    np.testing.assert_allclose([result.mean(axis=0), result.std(axis=0) - 1], 0, atol=1e-12)


def test_pixels_share_one_scale_though_a_corner_hardly_varies():
    pixels = UNIFORM * np.array([2] + [255] * 19)
    result = scaled(pixels)
    np.testing.assert_allclose(np.ptp(result, axis=0), np.ptp(pixels, axis=0) / 127.5, rtol=0.01)


@pytest.mark.parametrize("method", ["standard", "range", "shared"])
def test_sparse_input_is_never_centred_nor_changed(method):
    original = np.where(UNIFORM > 0.9, UNIFORM * 50, 0)
    features = sparse.csr_matrix(original)
    result = scaled(features, method)
    assert result.nnz == features.nnz
    assert result.max() < 10
    np.testing.assert_array_equal(features.toarray(), original)


@pytest.mark.parametrize("method", ["standard", "range", "shared"])
def test_indicators_of_categories_stay_zero_or_one(method):
    features = np.column_stack([UNIFORM[:, 0] * 99, UNIFORM[:, 1] > 0.9])
    result = scaled(features, method, np.array([False, True]))
    np.testing.assert_array_equal(result[:, 1], features[:, 1])


def test_column_that_never_varied_has_no_say_later():
    scaling = fit_scaling(np.array([[0.1, 1], [0.1, 3], [0.1, 2]]), np.zeros(2, bool), "standard")
    assert scaling.apply(np.array([[1e6, 2.0]])).tolist() == [[0, 0]]


def test_values_whose_squares_overflow_are_refused():
    with pytest.raises(InputError, match="too large to scale"):
        scaled(UNIFORM * 1e300, "standard")
