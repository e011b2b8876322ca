import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss

import widemargin as wm
from tests.samples import TINY_CACHE, blobs


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "model",
    [
        wm.SVC(),
        wm.SVC(C=100, gamma=1),
        wm.SVC(cache_size=TINY_CACHE),
        wm.SVC(multiclass="ovr"),
        wm.SVC(kernel="linear"),
        wm.NuSVC(),
    ],
    ids=repr,
)
def test_log_loss_on_new_rows_is_as_good_as_scikit_learns_calibration(model, classes):
    (X, y), (new, truth) = blobs(classes, rows=400), blobs(classes, rows=2000, seed=1)
    rival = getattr(svm, type(model).__name__)()
    rival.set_params(**{k: getattr(model, k) for k in ("C", "gamma", "kernel") if k in vars(model)})
    theirs = CalibratedClassifierCV(rival, ensemble=False).fit(X, y).predict_proba(new)
    ours = model.set_params(probability=True, random_state=0).fit(X, y).predict_proba(new)
    assert_allclose(ours.sum(axis=1), 1)
    assert log_loss(truth, ours) < 1.05 * log_loss(truth, theirs)


@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
@pytest.mark.parametrize("sizes", [(1, 1), (2, 2), (3, 1), (5, 5), (40, 1), (40, 2), (9, 9, 1)])
def test_calibration_on_few_rows_never_reverses_the_classes(sizes, multiclass):
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = (3 * y + np.linspace(0, 1, len(y)))[:, None]
    model = wm.SVC(probability=True, multiclass=multiclass, random_state=0).fit(X, y)
    chances = model.predict_proba(X)
    assert_allclose(chances.sum(axis=1), 1)
    assert (model.probA_ < 0).all()
    for label in range(len(sizes)):
        assert chances[y == label, label].mean() > chances[y != label, label].mean()


def test_same_seed_gives_the_same_probabilities_on_any_number_of_threads():
    X, y = blobs(3, rows=300)
    first, again, other = (
        wm.SVC(probability=True, random_state=seed, n_jobs=n_jobs).fit(X, y).predict_proba(X)
        for seed, n_jobs in ((0, 1), (0, 2), (1, 1))
    )
    assert_array_equal(first, again)
    assert (first != other).any()


def test_probabilities_change_neither_decision_values_nor_predictions():
    X, y = blobs(3)
    plain, calibrated = wm.SVC().fit(X, y), wm.SVC(probability=True, random_state=0).fit(X, y)
    assert_array_equal(calibrated.decision_function(X), plain.decision_function(X))
    assert_array_equal(calibrated.predict(X), plain.predict(X))
    assert_allclose(np.exp(calibrated.predict_log_proba(X)), calibrated.predict_proba(X))


def test_class_without_weight_is_the_least_probable():
    X, y = blobs(3)
    chances = wm.SVC(probability=True, random_state=0).fit(X, y, y != 0).predict_proba(X)
    assert_allclose(chances.sum(axis=1), 1)
    assert (chances.argmax(axis=1) != 0).all()


def test_probabilities_must_be_asked_for_before_the_fit():
    X, y = blobs()
    model = wm.SVC().fit(X, y)
    assert not hasattr(model, "predict_proba")
    with pytest.raises(NotFittedError, match="probability=False"):
        model.set_params(probability=True).predict_proba(X)
