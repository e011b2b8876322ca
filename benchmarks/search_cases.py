"""The suites of searches."""

from collections.abc import Callable, Mapping

from scipy.stats import loguniform
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import KFold, LeaveOneOut, RepeatedStratifiedKFold, StratifiedKFold

from benchmarks import agreement, datasets
from benchmarks.datasets import Data, generated, libsvm
from benchmarks.report import Suite
from benchmarks.searches import Sampling, Search, powers

STANDARD = "The standard grid (110 cells, 5 folds) and the refit."
ESTIMATES = (
    "An estimate is the mean time of sampled cells on the first fold, run one to a core, scaled to "
    "the whole search without its refit. A cell that is cut off counts only as long as it ran, "
    "which can only lower the estimate. Scores are compared on the sampled cells that ended."
)


def standardised(load: Callable[[], Data], rows: int) -> Callable[[], Data]:
    return lambda: load().subset(rows).standardised()


satimage = standardised(datasets.satimage, 3000)
spambase = standardised(datasets.spambase, 3000)


def spambase_kernel() -> Data:
    X, y = spambase()
    return Data(rbf_kernel(X), y)


def equal_rows() -> Data:
    """The first four attributes of a9a, on which most rows have a twin."""
    X, y = libsvm("a9a.gz")
    return Data(X[:, :34], y)


GRID = {
    "chess": Search("chess (5,000)", standardised(datasets.chess, 5000)),
    "speaking": Search("speaking (3,000)", standardised(datasets.speaking, 3000)),
    "svmguide1": Search("svmguide1", lambda: libsvm("svmguide1").standardised()),
    "spambase": Search("spambase (3,000)", spambase),
    "satimage": Search("satimage (3,000)", satimage),
    "usps": Search("USPS (2,000)", standardised(datasets.usps, 2000)),
    "letter": Search("letter (3,000)", standardised(lambda: libsvm("letter.scale.gz"), 3000)),
    "heart_scale": Search("heart_scale", lambda: libsvm("heart_scale").standardised()),
}

PIPELINE = {
    "svmguide1": Search("svmguide1", lambda: libsvm("svmguide1"), scale_in_folds=True),
    "satimage": Search(
        "satimage (3,000)", lambda: datasets.satimage().subset(3000), scale_in_folds=True
    ),
}

ABALONE = Search(
    "SVR on abalone, 75 cells",
    lambda: datasets.abalone().standardised(),
    {"C": powers(-1, 7), "gamma": powers(-7, 1), "epsilon": [0.1, 0.5, 1.0]},
    formulation="SVR",
    cv=KFold(5, shuffle=True, random_state=0),
)

ALL_SPEAKING = Search(
    "speaking (44,610)", lambda: datasets.speaking().standardised(), sampling=Sampling(6, 60)
)

UNSEEN = {
    "unbalanced": Search(
        "unbalanced: ijcnn1 (14,990)",
        lambda: libsvm("ijcnn1.val.gz").standardised(),
        sampling=Sampling(10, 12),
    ),
    "noisy": Search(
        "noisy: generated (2,000), 30% of labels random",
        lambda: generated(2000, flip_y=0.3).standardised(),
        sampling=Sampling(20, 5),
    ),
    "wide": Search("wide: generated (200 x 2,000)", lambda: generated(200, 2000).standardised()),
    "equal-rows": Search(
        "equal rows: a9a (4,000), 34 columns",
        standardised(equal_rows, 4000),
        sampling=Sampling(20, 5),
    ),
    "many-classes": Search(
        "many classes: generated (2,000), 40 classes",
        lambda: generated(2000, n_classes=40, n_clusters_per_class=1, class_sep=2).standardised(),
        sampling=Sampling(10, 5),
    ),
}

MEDIUM = {"C": powers(-1, 9), "gamma": powers(-11, -3)}
SMALL = {"C": powers(1, 7), "gamma": powers(-7, -3)}
ONLY_C = {"C": powers(-5, 15, 1)}

SEARCHES = {
    "linear": Search("linear, satimage", satimage, {"C": powers(-7, 7, 1)}, {"kernel": "linear"}),
    "poly": Search(
        "polynomial, satimage",
        satimage,
        {"C": powers(-3, 7), "gamma": powers(-7, -3), "degree": [2, 3, 4]},
        {"kernel": "poly", "coef0": 1.0},
    ),
    "only-c": Search('C alone, gamma="scale", spambase', spambase, ONLY_C),
    "class-weight": Search(
        "class_weight, spambase", spambase, SMALL | {"class_weight": [None, "balanced", {1: 4}]}
    ),
    "roc-auc": Search("ROC-AUC, spambase", spambase, MEDIUM, scoring="roc_auc"),
    "f1": Search("F1, spambase", spambase, MEDIUM, scoring="f1"),
    "repeated": Search(
        "5 folds 3 times, satimage",
        satimage,
        SMALL,
        cv=RepeatedStratifiedKFold(n_splits=5, n_repeats=3, random_state=0),
    ),
    "leave-one-out": Search(
        "leave-one-out, satimage (500)",
        standardised(datasets.satimage, 500),
        SMALL,
        cv=LeaveOneOut(),
    ),
    "nested": Search("nested 5 x 5, satimage", satimage, SMALL, outer_cv=StratifiedKFold(5)),
    "precomputed": Search(
        "precomputed, spambase", spambase_kernel, ONLY_C, {"kernel": "precomputed"}
    ),
    "fine": Search(
        "a fine stage of 11 x 11, satimage",
        satimage,
        {"C": powers(1, 5, 0.4), "gamma": powers(-5, -1, 0.4)},
    ),
    "random": Search(
        "60 random candidates, satimage",
        satimage,
        {"C": loguniform(2**-1, 2**11), "gamma": loguniform(2**-11, 2**-1)},
        random_candidates=60,
    ),
}


def suite(cases: Mapping[str, Search], note: str, *outside_mean: str) -> Suite:
    runs = {name: case.against_scikit_learn for name, case in cases.items()}
    return Suite(runs, f"{note} {agreement.NOTE}", outside_mean)


SUITES = {
    "grid": suite(GRID, STANDARD, "heart_scale"),
    "pipeline": suite(PIPELINE, f"{STANDARD} `StandardScaler` is fitted inside each fold."),
    "svr-grid": suite({"abalone": ABALONE}, "C by gamma by epsilon, on 5 folds, scored by R²."),
    "large-grid": suite({"speaking": ALL_SPEAKING}, f"{STANDARD} {ESTIMATES}"),
    "unseen": suite(UNSEEN, f"{STANDARD} {ESTIMATES}"),
    "searches": suite(
        SEARCHES,
        "3,000 rows and 5 folds unless stated; `benchmarks/search_cases.py` has the grids.",
    ),
    "threads": Suite(
        {name: GRID[name].on_two_threads for name in ("chess", "speaking", "satimage")},
        f"{STANDARD} `n_jobs=2` against `n_jobs=1`.",
    ),
}
