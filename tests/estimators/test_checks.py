"""scikit-learn's own checks of what an estimator must do."""

import pytest
from sklearn import model_selection, svm
from sklearn.utils.estimator_checks import parametrize_with_checks

import widemargin as wm

GRID = {"C": [0.1, 1.0]}
TUNED = {"Cs": [1.0, 4.0], "gammas": [0.1], "cv": 2}
ESTIMATORS = [
    wm.SVC(),
    wm.SVC(multiclass="ovr"),
    wm.SVC(probability=True),
    wm.SVC(kernel="precomputed"),
    wm.NuSVC(),
    wm.SVR(),
    wm.SVR(kernel="linear"),
    wm.NuSVR(),
    wm.OneClassSVM(),
    wm.SVCCV(**TUNED),
    wm.SVRCV(**TUNED, epsilons=[0.1]),
    wm.GridSearchCV(wm.SVC(), GRID, cv=2, error_score="raise"),
    wm.GridSearchCV(wm.SVR(), GRID, cv=2, error_score="raise"),
    wm.RandomizedSearchCV(wm.SVC(), GRID, n_iter=2, cv=2, random_state=0, error_score="raise"),
]

# These may fail, but only where they fail for scikit-learn's namesake too.
FAILED_BY_NAMESAKES = {
    "check_sample_weight_equivalence_on_dense_data",
    "check_sample_weight_equivalence_on_sparse_data",
    "check_class_weight_classifiers",
}


def namesake(estimator):
    """scikit-learn's estimator of the same name and parameters; for SVCCV, its SVC."""
    name, parameters = type(estimator).__name__, estimator.get_params(deep=False)
    if "Search" in name:
        del parameters["time_limit"]
        parameters["estimator"] = namesake(parameters["estimator"])
        return getattr(model_selection, name)(**parameters)
    return getattr(svm, name.removesuffix("CV"))(kernel=estimator.kernel)


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(ESTIMATORS)
def test_estimator_passes_every_check_that_its_namesake_passes(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # Without it, the array API check skips.
    try:
        check(estimator)
    except (AssertionError, ValueError) as error:
        if check.func.__name__ not in FAILED_BY_NAMESAKES:
            raise
        with pytest.raises(ValueError if isinstance(error, ValueError) else AssertionError):
            check(namesake(estimator))
