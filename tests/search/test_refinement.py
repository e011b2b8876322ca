"""SVCCV and SVRCV: the coarse grid, its extension, the fine grid and the refit."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GroupKFold, cross_val_score

import widemargin as wm
from tests.samples import blobs, wave

X, Y = blobs(3)


def tried(search):
    return [(cell["C"], cell["gamma"]) for cell in search.cv_results_["params"]]


def on_a_hill(C, gamma, **options):
    """A search whose score falls with the distance from one point, in the logarithms."""

    def height(model, rows, y):
        return -np.hypot(np.log(model.C / C), np.log(model.gamma / gamma))

    return wm.SVCCV(scoring=height, cv=2, **options).fit(X[:20], Y[:20])


def test_standard_grid_is_followed_by_11_by_11_cells_between_the_winners_neighbours():
    search = on_a_hill(3, 0.1)
    cells = tried(search)
    assert set(cells[:110]) == set(product(2.0 ** np.r_[-5:16:2], 2.0 ** np.r_[-15:4:2]))
    fine = [(C, gamma) for C, gamma in cells if 0.5 <= C <= 8 and 2**-5 <= gamma <= 0.5]
    assert (len(cells), len(set(cells)), len(fine)) == (110 + 121 - 9, len(cells), 121)
    assert search.best_params_ == pytest.approx({"C": 3, "gamma": 0.1}, rel=0.15)


@pytest.mark.parametrize(("C", "gamma"), [(900, 0.2), (3, 2e-4), (0.01, 70)])
def test_grid_is_extended_until_the_winner_is_inside(C, gamma):
    search = on_a_hill(C, gamma, Cs=[1, 4, 16], gammas=[0.05, 0.2, 0.8])
    assert search.best_params_ == pytest.approx({"C": C, "gamma": gamma}, rel=0.15)


def test_extension_ends_though_the_score_keeps_rising():
    search = on_a_hill(1e-30, 1, Cs=[1, 4], gammas=[1])
    assert 1e-7 < search.best_params_["C"] < 1e-3


def test_of_equal_scores_the_smoothest_model_wins():
    def plateau(model, rows, y):
        return float(model.C >= 4 and model.gamma >= 0.2)

    search = wm.SVCCV(Cs=[16, 1, 4], gammas=[0.8, 0.05, 0.2], scoring=plateau, cv=2).fit(X, Y)
    assert search.best_params_ == {"C": 4, "gamma": 0.2}


def test_single_value_is_not_searched():
    assert {C for C, _ in tried(wm.SVCCV(Cs=[0.7]).fit(X, Y))} == {0.7}
    assert tried(wm.SVCCV(Cs=[0.7], gammas=[0.3]).fit(X, Y)) == [(0.7, 0.3)]
    assert set(wm.SVCCV(kernel="linear").fit(X, Y).best_params_) == {"C"}


def test_winner_is_refitted_and_its_score_is_that_of_plain_cross_validation():
    options = {"class_weight": {0: 2}, "probability": True, "random_state": 0}
    search = wm.SVCCV(**options).fit(X, Y)
    plain = wm.SVC(**search.best_params_, **options)
    assert search.best_score_ == pytest.approx(cross_val_score(plain, X, Y).mean(), abs=2 / 90)
    assert_array_equal(search.predict_proba(X), plain.fit(X, Y).predict_proba(X))
    best = pd.DataFrame(search.cv_results_).iloc[search.best_index_]
    assert (best["param_C"], best["rank_test_score"]) == (search.best_params_["C"], 1)


def test_groups_go_to_the_splitter_and_weights_to_the_fits():
    search = wm.SVCCV(Cs=[1], cv=GroupKFold(3)).fit(X, Y, Y != 0, groups=np.arange(90) // 10)
    assert search.n_splits_ == 3
    assert set(search.predict(X)) == {1, 2}


def test_without_refit_there_are_parameters_but_no_predictions():
    search = wm.SVCCV(Cs=[1]).fit(X, Y).set_params(refit=False).fit(X, Y)
    assert search.best_params_["C"] == 1
    with pytest.raises(NotFittedError, match="refit=True"):
        search.predict(X)


@pytest.mark.filterwarnings("error")
def test_spent_time_limit_skips_the_fine_stage_and_still_refits():
    search = wm.SVCCV(time_limit=0).fit(X, Y)
    assert len(tried(search)) == 110
    assert search.score(X, Y) > 0.6


@pytest.mark.parametrize("unit", [1e-4, 1e5])
def test_regression_is_tuned_alike_in_any_unit_of_the_target(unit):
    (rows, y), (new, truth) = wave(features=2), wave(features=2, seed=1)
    plain, scaled = wm.SVRCV().fit(rows, y), wm.SVRCV().fit(rows, y * unit)
    assert set(plain.best_params_) == {"C", "gamma", "epsilon"}
    assert plain.score(new, truth) > 0.85
    assert_allclose(scaled.predict(new) / unit, plain.predict(new), atol=0.05)


@pytest.mark.parametrize("grid", [{"Cs": []}, {"Cs": [1, -1]}, {"gammas": [np.inf]}])
def test_bad_grid_is_refused(grid):
    with pytest.raises(ValueError, match="finite, positive numbers"):
        wm.SVCCV(**grid).fit(X, Y)
