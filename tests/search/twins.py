"""Running one search twice, as ours and as scikit-learn's, and comparing what they record."""

import warnings
from contextlib import redirect_stdout
from io import StringIO

import numpy as np
from numpy.testing import assert_allclose
from sklearn import model_selection, svm

import widemargin as wm

GRID = {"C": [0.3, 3, 30], "gamma": [0.05, 0.5]}
TOL = 1e-7  # So tight that no held-out row changes sides between the two solvers.


def twins(make, grid, X, y, *, shared=True, fit=None, kind="GridSearchCV", **options):
    """Both fitted searches, once their results are found equal.

    `make(home)` builds the estimator from `widemargin` or from `sklearn.svm`. `shared` says
    whether work must be shared between all the fits; a fraction stands for some.
    """
    with redirect_stdout(StringIO()) as said:
        ours = getattr(wm, kind)(make(wm), grid, verbose=1, **options).fit(X, y, **fit or {})
    with warnings.catch_warnings(action="ignore"):
        theirs = getattr(model_selection, kind)(make(svm), grid, **options).fit(X, y, **fit or {})
    assert_same_results(ours.cv_results_, theirs.cv_results_)
    fits = len(ours.cv_results_["params"]) * ours.n_splits_
    assert f"shared between {round(shared * fits)} of the {fits} fits" in said.getvalue()
    assert set(vars(ours)) >= {name for name in vars(theirs) if not name.startswith("_")}
    return ours, theirs


def assert_same_results(ours, theirs):
    assert list(ours) == list(theirs)
    assert ours["params"] == theirs["params"]
    for name in ours:
        if name.startswith("param_"):
            assert ours[name].tolist() == theirs[name].tolist()
        elif name.endswith("_time"):
            assert (ours[name] >= 0).all()
        elif name.startswith("rank_"):
            means = np.nan_to_num(ours[name.replace("rank", "mean")], nan=-np.inf)
            assert ours[name].tolist() == [1 + (means > mean).sum() for mean in means]
        elif name != "params":
            assert_allclose(ours[name], theirs[name], atol=2e-4, rtol=2e-4, err_msg=name)


def svc(home, **parameters):
    return home.SVC(tol=TOL, **parameters)


def svr(home, **parameters):
    return home.SVR(tol=TOL, **parameters)
