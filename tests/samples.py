"""Small, seeded problems for the tests of estimators and searches."""

import numpy as np

CLASSIFIERS = ("SVC", "NuSVC")
REGRESSORS = ("SVR", "NuSVR")
SVMS = (*CLASSIFIERS, *REGRESSORS, "OneClassSVM")

# No kernel matrix of these tests fits in so few megabytes, so the solver streams its rows.
TINY_CACHE = 0.001


def blobs(classes=2, rows=90, features=4, seed=0):
    """Overlapping clouds of equal size, one for each class."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(rows) % classes
    angles = 2 * np.pi * y[:, None] / classes + np.arange(features)
    return rng.normal(size=(rows, features)) + np.cos(angles), y


def wave(rows=90, features=4, seed=0):
    """A smooth function of the first two columns, with noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, features))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] + 0.2 * rng.normal(size=rows)


def sample_for(name, classes=3, **shape):
    """Rows and targets that suit the estimator of this name."""
    return wave(**shape) if "SVR" in name else blobs(classes, **shape)


def values(model, X):
    """A fitted model's continuous answers."""
    return getattr(model, "decision_function", model.predict)(X)
