"""What the options of `train` may be. The command reads this before it loads any numerics."""

TASKS = ("auto", "classification", "regression")
SCALINGS = ("auto", "standard", "range", "shared", "none")

# Each model's fixed parameters. A coef0 of 1 gives the polynomial its lower-order terms too.
KERNELS: dict[str, dict[str, object]] = {
    "rbf": {"kernel": "rbf"},
    "poly": {"kernel": "poly", "degree": 3, "coef0": 1.0},
    "linear-svm": {"kernel": "linear"},
}
MODELS = ("auto", *KERNELS)
