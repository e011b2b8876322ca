"""Searches over pipelines, whose earlier steps must see each fold's training rows alone."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import model_selection
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler

import widemargin as wm
from tests.samples import blobs, wave
from tests.search.twins import TOL, assert_same_results, svc, svr, twins

X, Y = blobs(3, rows=120)
X = X * [1, 10, 100, 1000]
GRID = {"svm__C": [0.3, 3], "svm__gamma": [0.05, "scale"]}


def piped(step, home, last=svc):
    return Pipeline([("first", step), ("svm", last(home))])


scaled = partial(piped, StandardScaler())


@pytest.mark.parametrize("scoring", [None, lambda model, rows, y: model.score(rows, y)])
@pytest.mark.parametrize(("last", "data"), [(svc, (X, Y)), (svr, wave())])
def test_scaled_svm_gives_scikit_learns_predictions(last, data, scoring):
    make = partial(scaled, last=last)
    ours, theirs = twins(make, GRID, *data, scoring=scoring, return_train_score=True)
    assert_allclose(ours.predict(data[0]), theirs.predict(data[0]), atol=1e-3)


def test_selecting_columns_of_noise_does_not_leak_into_the_score():
    rng = np.random.default_rng(0)
    noise, labels = rng.normal(size=(100, 3000)), rng.integers(2, size=100)
    ours, _ = twins(partial(piped, SelectKBest(k=20)), {"svm__C": [3]}, noise, labels)
    assert ours.best_score_ < 0.7 < ours.score(noise, labels)


def test_earlier_step_is_fitted_once_for_each_fold_on_its_training_rows():
    sizes = []

    class Counting(StandardScaler):
        def fit(self, X, y=None):
            sizes.append(len(X))
            return super().fit(X)

    wm.GridSearchCV(piped(Counting(), wm), GRID, cv=3).fit(X, Y)
    assert sizes == [80, 80, 80, 120]


@pytest.mark.parametrize(
    "steps",
    [
        {"first__n_components": [1, 3], "first__whiten": [True]},
        {"first": [StandardScaler(), MinMaxScaler(), "passthrough"], "svm__gamma": ["scale"]},
    ],
    ids=["parameters", "steps"],
)
def test_earlier_steps_can_be_searched_too(steps):
    ours, theirs = twins(partial(piped, PCA()), GRID | steps, X, Y)
    assert ours.best_params_ == theirs.best_params_


def test_last_step_can_be_swapped_for_other_svms_and_other_models():
    grid = [
        {"svm": [svc(wm, kernel="linear"), LogisticRegression()], "svm__C": [0.03, 3]},
        {"svm": [wm.NuSVC(tol=TOL)], "svm__nu": [0.33, 0.57]},
    ]
    ours, theirs = twins(lambda home: scaled(wm), grid, X, Y, shared=4 / 6)
    assert ours.best_params_ == theirs.best_params_


def test_pipeline_without_an_svm_is_searched_fit_by_fit():
    make = partial(scaled, last=lambda home: LogisticRegression())
    ours, theirs = twins(make, {"svm__C": [0.01, 1]}, X, Y, shared=False)
    assert ours.best_params_ == theirs.best_params_


def test_frame_with_categories_goes_through_a_column_transformer():
    frame = pd.DataFrame({"size": X[:, 1], "colour": np.where(X[:, 0] > 0, "red", "blue")})
    encoder = make_column_transformer((OneHotEncoder(), ["colour"]), remainder=StandardScaler())
    ours, theirs = twins(partial(piped, encoder), GRID, frame, Y)
    assert_array_equal(ours.feature_names_in_, theirs.feature_names_in_)


def test_texts_go_through_a_vectoriser():
    words = np.random.default_rng(0).integers(12, size=(120, 6)) + 3 * Y[:, None]
    texts = [" ".join(f"w{word}" for word in row) for row in words]
    ours, theirs = twins(partial(piped, TfidfVectorizer()), GRID, texts, Y, return_train_score=True)
    assert_array_equal(ours.predict(texts), theirs.predict(texts))


def test_training_score_uses_transform_where_that_differs_from_fit_transform():
    class Noisy(StandardScaler):
        def fit_transform(self, X, y=None):
            return super().fit_transform(X) + np.random.default_rng(0).normal(size=X.shape)

    ours, theirs = twins(partial(piped, Noisy()), GRID, X, Y, return_train_score=True)
    assert ours.best_score_ == pytest.approx(theirs.best_score_)


def test_weights_go_to_the_steps_that_they_name():
    weights = np.linspace(0.1, 5, 120)
    fit = {"svm__sample_weight": weights, "first__sample_weight": weights[::-1]}
    ours, theirs = twins(scaled, GRID, X, Y, fit=fit)
    assert_array_equal(ours.predict(X), theirs.predict(X))


def test_steps_that_make_the_kernel_matrix_score_as_plain_fits_do():
    class Gram(StandardScaler):
        def fit(self, X, y=None):
            self.rows_ = super().fit(X).scale_ ** -2 * X
            return self

        def transform(self, X):
            return X @ self.rows_.T

    model = piped(Gram(), wm, partial(svc, kernel="precomputed"))
    ours, plain = (home.GridSearchCV(model, GRID).fit(X, Y) for home in (wm, model_selection))
    assert_same_results(ours.cv_results_, plain.cv_results_)
