"""Every form of rows and labels gives the answer of the plain array, or a clear error."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.metrics.pairwise import rbf_kernel

import widemargin as wm
from tests.samples import SVMS, TINY_CACHE, blobs, sample_for, values

X, Y = blobs(3)
X = X * (np.abs(X) > 0.5)
NAMES = np.array(["pear", "fig", "007"])


def from_libsvm_text(rows):
    file = io.BytesIO()
    dump_svmlight_file(rows, np.zeros(len(rows)), file)
    file.seek(0)
    matrix = load_svmlight_file(file)[0]
    matrix.indices, matrix.indptr = matrix.indices.astype(np.int64), matrix.indptr.astype(np.int64)
    return matrix


def unsorted(rows):
    mirrored = sparse.csr_matrix(rows[:, ::-1])
    return sparse.csr_matrix((mirrored.data, rows.shape[1] - 1 - mirrored.indices, mirrored.indptr))


def with_repeated_indices(rows):
    half = sparse.csr_matrix(rows / 2)
    return sparse.csr_matrix((half.data.repeat(2), half.indices.repeat(2), 2 * half.indptr))


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


@pytest.mark.parametrize(
    "labels",
    [
        Y > 0,
        Y.astype(np.uint8),
        7 - 5 * Y,
        Y * 2.0,
        NAMES[Y],
        NAMES[Y].astype(object),
        NAMES[Y].tolist(),
        pd.Series(NAMES[Y], index=np.arange(len(Y))[::-1]),
        pd.Series(NAMES[Y], dtype="category"),
        pd.Series(Y, dtype="Int64"),
        pd.Series(Y > 0, dtype="boolean"),
        pl.Series(NAMES[Y]),
        Y.astype("datetime64[D]"),
    ],
    ids=lambda labels: f"{type(labels).__name__}-{getattr(labels, 'dtype', '')}",
)
def test_labels_of_every_kind_come_back_as_from_scikit_learn(labels):
    ours, theirs = (home.SVC(tol=1e-6).fit(X, labels) for home in (wm, svm))
    assert_array_equal(ours.classes_, theirs.classes_, strict=True)
    assert_array_equal(ours.predict(X), theirs.predict(X), strict=True)


@pytest.mark.parametrize(
    "form",
    [np.asfortranarray, np.ndarray.tolist, read_only, np.float32, pd.DataFrame, pl.DataFrame],
)
def test_dense_rows_of_every_kind_give_the_same_values(form):
    rows = (4 * X).round()
    wanted = wm.SVC().fit(rows, Y).decision_function(rows)
    assert_array_equal(wm.SVC().fit(form(rows), Y).decision_function(form(rows)), wanted)


def test_columns_of_a_frame_must_keep_their_names_and_order():
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = wm.SVC().fit(frame, Y)
    assert model.feature_names_in_.tolist() == list("abcd")
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[list("badc")])
    with pytest.warns(UserWarning, match="valid feature names"):
        model.predict(X[:1])


@pytest.mark.parametrize("kernel", ["rbf", "linear", "poly"])
@pytest.mark.parametrize(
    "form", [sparse.csr_array, from_libsvm_text, unsorted, with_repeated_indices]
)
def test_sparse_rows_give_the_dense_answer_and_are_left_untouched(form, kernel):
    rows = form(X)
    rows.data, rows.indices, rows.indptr = map(read_only, (rows.data, rows.indices, rows.indptr))
    dense, thin = (wm.SVC(kernel=kernel, tol=1e-6).fit(each, Y) for each in (X, rows))
    for model, new in ((thin, rows), (thin, X), (dense, rows)):
        assert_allclose(model.decision_function(new), dense.decision_function(X), atol=1e-4)
    assert_array_equal(rows.indices, form(X).indices, strict=True)
    assert_array_equal(rows.data, form(X).data)


@pytest.mark.parametrize("cache_size", [None, TINY_CACHE])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize("name", SVMS)
def test_wide_sparse_rows_stay_sparse_and_give_scikit_learns_answer(name, kernel, cache_size):
    narrow, y = sample_for(name, rows=400)
    rare = sparse.random(400, 200_000, density=1e-4, rng=0)
    rows = sparse.hstack([sparse.csr_matrix(narrow + 1), rare], format="csr")
    options = {"kernel": kernel, "gamma": 0.1, "tol": 1e-6}
    ours = getattr(wm, name)(**options, cache_size=cache_size).fit(rows, y)
    theirs = getattr(svm, name)(**options).fit(rows, y)
    assert sparse.issparse(ours.support_vectors_)
    assert sparse.issparse(ours.dual_coef_)
    assert_allclose(values(ours, 1.1 * rows), values(theirs, 1.1 * rows), atol=2e-3)


@pytest.mark.parametrize("cache_size", [None, TINY_CACHE])
@pytest.mark.parametrize("name", SVMS)
def test_precomputed_and_callable_kernels_give_the_answer_of_the_named_one(name, cache_size):
    (rows, y), (new, _) = sample_for(name), sample_for(name, rows=20, seed=1)

    def fit(kernel, given):
        make = getattr(wm, name)
        return make(kernel=kernel, gamma="auto", tol=1e-6, cache_size=cache_size).fit(given, y)

    wanted, precomputed = values(fit("rbf", rows), new), fit("precomputed", rbf_kernel(rows))
    assert_allclose(values(precomputed, rbf_kernel(new, rows)), wanted, atol=1e-4)
    assert_allclose(values(fit(rbf_kernel, rows), new), wanted, atol=1e-4)


def test_callable_kernel_gets_rows_that_are_not_numbers():
    def shared_letters(A, B):
        return [[len(set(a) & set(b)) for b in B] for a in A]

    model = wm.SVC(kernel=shared_letters).fit(["abc", "abd", "xyz", "xyw"], [0, 0, 1, 1])
    assert model.predict(["ab", "zy"]).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("model", "arguments", "message"),
    [
        (wm.SVC(), (X, Y + 0.5), "Unknown label type"),
        (wm.SVC(), (X, 0 * Y), "greater than one"),
        (wm.SVC(), (X, Y[1:]), "inconsistent numbers"),
        (wm.SVC(), (np.where(X > 2, np.nan, X), Y), "NaN"),
        (wm.SVR(), (X, np.where(Y, Y, np.inf)), "infinity"),
        (wm.SVC(), (X, Y, Y - 1.0), "negative"),
        (wm.SVR(), (X, Y, 0.0 * Y), "zero"),
        (wm.SVC(C=0), (X, Y), "'C' parameter"),
        (wm.SVC(n_jobs=0), (X, Y), "'n_jobs' parameter"),
        (wm.SVC(cache_size=0), (X, Y), "'cache_size' parameter"),
        (wm.SVC(multiclass="all"), (X, Y), "'multiclass' parameter"),
        (wm.SVC(class_weight={0: -1}), (X, Y), "class_weight"),
        (wm.NuSVC(nu=0.9), (X, Y > 0), "nu is infeasible"),
        (wm.SVC(kernel="precomputed"), (X, Y), "square"),
        (wm.SVC(kernel=lambda A, B: A), (X, Y), "shape"),
        (wm.SVC(kernel=lambda A, B: A @ B.T * np.nan), (X, Y), "finite"),
    ],
)
def test_bad_input_is_refused_with_its_cause(model, arguments, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*arguments)


@pytest.mark.parametrize(
    ("row", "message"), [([1.0, 2, 3], "3 features"), ([1, 2, 3, np.nan], "NaN")]
)
def test_single_bad_row_is_refused_at_prediction(row, message):
    with pytest.raises(ValueError, match=message):
        wm.SVC().fit(X, Y).predict(np.array([row]))
