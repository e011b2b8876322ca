import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import preprocessing, svm
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

import widemargin
from widemargin.base.errors import InputError

X = np.random.default_rng(0).normal(size=(60, 3)) * [1, 2, 3] + 1
Y = np.digitize(X[:, 0], [0.5, 1.5])


@pytest.fixture
def reloaded(tmp_path):
    def save_and_load(model):
        widemargin.save(model, tmp_path / "model.wm")
        return widemargin.load(tmp_path / "model.wm")

    return save_and_load


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "sigmoid"])
def test_reloaded_classifier_gives_identical_values(reloaded, kernel, form):
    fitted = widemargin.SVC(kernel=kernel, probability=True, random_state=0).fit(form(X), Y)
    predictor = reloaded(fitted)
    for method in ("predict", "decision_function", "predict_proba"):
        ours, theirs = (getattr(model, method)(form(X)) for model in (predictor, fitted))
        np.testing.assert_array_equal(ours, theirs)


@pytest.mark.parametrize("name", ["NuSVC", "SVR", "NuSVR", "OneClassSVM"])
def test_every_formulation_reloads(reloaded, name):
    fitted = getattr(widemargin, name)().fit(X, Y)
    np.testing.assert_array_equal(reloaded(fitted).predict(X), fitted.predict(X))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_one_against_all_reloads(reloaded, n_classes):
    fitted = widemargin.SVC(multiclass="ovr", probability=True).fit(X, Y % n_classes)
    np.testing.assert_array_equal(reloaded(fitted).predict_proba(X), fitted.predict_proba(X))


def test_precomputed_kernel_reloads(reloaded):
    gram = X @ X.T
    fitted = widemargin.SVC(kernel="precomputed").fit(gram, Y)
    np.testing.assert_array_equal(reloaded(fitted).predict(gram[:9]), fitted.predict(gram[:9]))


@pytest.mark.parametrize(
    "labels",
    [
        Y > 0,
        Y.astype(np.int8),
        Y * 2.0,
        np.array(["007", "é", "1"])[Y],
        Y.astype(str).astype(object),
    ],
    ids=lambda labels: str(labels.dtype),
)
def test_labels_come_back_in_their_own_type(reloaded, labels):
    fitted = widemargin.SVC().fit(X, labels)
    np.testing.assert_array_equal(reloaded(fitted).predict(X), fitted.predict(X), strict=True)


@pytest.mark.parametrize(
    "scalers",
    [
        [preprocessing.StandardScaler()],
        [preprocessing.StandardScaler(with_mean=False)],
        [preprocessing.StandardScaler(with_std=False)],
        [preprocessing.MinMaxScaler((-1, 3)), "passthrough", preprocessing.MaxAbsScaler()],
        [preprocessing.MaxAbsScaler(), preprocessing.RobustScaler()],
    ],
)
def test_search_over_a_pipeline_reloads_with_its_scaling(reloaded, scalers):
    pipeline = make_pipeline(*scalers, widemargin.SVC())
    search = widemargin.GridSearchCV(pipeline, {"svc__C": [1, 10]}, cv=2).fit(X, Y > 0)
    np.testing.assert_allclose(
        reloaded(search).decision_function(X), search.decision_function(X), atol=1e-6
    )


def test_model_fitted_on_a_frame_matches_columns_by_name(reloaded):
    frame = pd.DataFrame(X, columns=["a", "b", "c"])
    fitted = widemargin.SVC().fit(frame, Y)
    shuffled = frame[["c", "a", "b"]]
    np.testing.assert_array_equal(reloaded(fitted).predict(shuffled), fitted.predict(frame))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: widemargin.SVC(kernel=lambda a, b: a @ b.T).fit(X, Y), "callable kernel"),
        (lambda: widemargin.SVC(), "fitted"),
        (lambda: svm.SVC().fit(X, Y), "one of widemargin's estimators"),
        (lambda: make_pipeline(PCA(), widemargin.SVC()).fit(X, Y), "pipeline with PCA"),
        (
            lambda: make_pipeline(preprocessing.MinMaxScaler(clip=True), widemargin.SVC()).fit(
                X, Y
            ),
            "without clipping",
        ),
    ],
)
def test_what_the_file_cannot_hold_is_refused(tmp_path, make, message):
    with pytest.raises(InputError, match=message):
        widemargin.save(make(), tmp_path / "model.wm")
    assert not list(tmp_path.iterdir())
