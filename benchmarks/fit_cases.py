"""The suites of single fits."""

from benchmarks import datasets, fits
from benchmarks.datasets import Split, libsvm, libsvm_split, mnist, usps
from benchmarks.fits import Fit
from benchmarks.report import Suite


def a9a() -> Split:
    return libsvm_split("a9a.gz", "a9a.t.gz", columns=123)


def all_mnist() -> Split:
    return Split(mnist(), mnist("t10k"))


FITS = {
    "heart_scale": Fit(
        "heart_scale", lambda: Split(*[libsvm("heart_scale")] * 2), {"C": 1, "gamma": 0.077}
    ),
    "svmguide1": Fit(
        "svmguide1",
        lambda: libsvm_split("svmguide1", "svmguide1.t").standardised(),
        {"C": 2, "gamma": 0.5},
    ),
    "letter": Fit(
        "letter",
        lambda: libsvm_split("letter.scale.gz", "letter.scale.t.gz"),
        {"C": 16, "gamma": 4},
    ),
    "a9a": Fit("a9a", a9a, {"C": 1, "gamma": 0.05}),
    "speaking": Fit(
        "speaking (33,457)",
        lambda: datasets.speaking().split().standardised(),
        {"C": 2, "gamma": 0.5},
    ),
    "mnist-10000": Fit(
        "MNIST (10,000)",
        lambda: Split(mnist().subset(10_000), mnist("t10k")),
        {"C": 10, "gamma": 0.02},
    ),
    # This gamma is what "scale" gives; LIBSVM needs it as a number.
    "mnist": Fit("MNIST", all_mnist, {"kernel": "poly", "C": 10, "gamma": 0.0134}),
    "w8a": Fit("w8a (37,311)", lambda: libsvm("w8a.gz", 300).split(), {"C": 8, "gamma": 0.05}),
    "ijcnn1": Fit(
        "ijcnn1 (11,242)", lambda: libsvm("ijcnn1.val.gz").split(), {"C": 32, "gamma": 2}
    ),
    "sector": Fit(
        "sector",
        lambda: libsvm_split("sector.scale.gz", "sector.t.scale.gz", columns=55_197),
        {"C": 8, "gamma": 0.5},
        rival_order=("LIBSVM", "intelex float32", "intelex float64", "scikit-learn"),
    ),
    "compactiv": Fit(
        "SVR on compactiv (6,144)",
        lambda: datasets.table("tables/compactiv.csv").split().standardised(),
        {"C": 64, "gamma": 0.03, "epsilon": 1},
        "SVR",
    ),
    "pendigits": Fit(
        "NuSVC on pendigits",
        lambda: libsvm_split("pendigits", "pendigits.t").standardised(),
        {"nu": 0.05, "gamma": 0.06},
        "NuSVC",
    ),
    "usps": Fit(
        "OneClassSVM on USPS",
        lambda: Split(usps(), usps("test")),
        {"nu": 0.1, "gamma": 0.008},
        "OneClassSVM",
    ),
}

LINEAR = {
    "a9a": Fit("a9a", a9a, {"kernel": "linear", "C": 0.05}),
    "mnist": Fit("MNIST", all_mnist, {"kernel": "linear", "C": 0.05}),
}

SUITES = {
    "fit": Suite(
        {name: fit.against_rivals for name, fit in FITS.items()},
        f"{fits.NOTE} heart_scale has no test rows, so it is scored on its training rows.",
    ),
    "linear": Suite({name: fit.against_rivals for name, fit in LINEAR.items()}, fits.NOTE),
    "rate": Suite(
        {name: FITS[name].share_of_sgemm for name in ("a9a", "speaking", "mnist-10000", "mnist")},
        "The rate counts two operations for each column of each kernel value that the fit asks "
        "for, as sgemm would spend on it, over the whole fit. Zeros and symmetry are skipped but "
        "counted, so the share can pass 100%. With few columns the time goes to `exp` instead.",
    ),
    "budget": Suite(
        {name: FITS[name].on_less_memory for name in ("a9a", "speaking", "mnist-10000")},
        "The time of one fit at each `cache_size`.",
    ),
    "probability": Suite(
        {n: FITS[n].with_probabilities for n in ("svmguide1", "letter", "a9a", "mnist-10000")},
        "The cost is the time of `SVC(probability=True).fit` over that of the plain fit.",
    ),
}
