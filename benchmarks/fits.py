"""One fit and its predictions, beside the fastest rival's."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple
from unittest import mock

import numpy as np
from sklearn.metrics import accuracy_score, log_loss, r2_score

import widemargin
from benchmarks import exact, rivals
from benchmarks.datasets import Split
from benchmarks.report import Ratio, Row, duration
from benchmarks.timing import isolated, kept, timed
from widemargin.kernels import blocks

DECISION_TOLERANCE = 1e-3
# No rival is cut off sooner than this many seconds: one that fits slowly may predict fast.
LEAST_LIMIT = 2.0
SINGLE_ROWS = 20
# Checking every pair of classes in float64 would take longer than the fit.
CHECKED_PAIRS = 6
BUDGETS_MB = (400, 200, 100, 50)

NOTE = (
    "Each rival runs in a process of its own and is cut off once it has taken longer than the "
    f"fastest so far, or {LEAST_LIMIT:g} s if that is more; one cut off while fitting is not timed "
    f"at predicting. The decision error is the largest on {rivals.CHECKED_ROWS} held-out rows, "
    f"against NumPy in float64. A rival whose error is over {DECISION_TOLERANCE:g} is shown with "
    "it, and still counts for the fit but not for prediction. The KKT violation is in float64, "
    f"over the first {CHECKED_PAIRS} pairs of classes. One row at a time is against scikit-learn "
    "holding the same solution. Scores are held-out accuracy, R² or the share of inliers; pairs of "
    "figures are ours / the rival's."
)


class Race(NamedTuple):
    """The rivals that finished each step, and in words what became of all of them."""

    fits: dict[str, float]
    predictions: dict[str, rivals.Prediction]
    summary: str


def race(names: tuple[str, ...], formulation: str, params: dict[str, Any], split: Split) -> Race:
    fits: dict[str, float] = {}
    predictions: dict[str, rivals.Prediction] = {}
    summary = []
    for name in (name for name in names if rivals.offers(name, formulation)):
        # Only a rival with the right answer sets limits, so that one such always finishes.
        so_far = [fits[n] for n in predictions], [p.seconds for p in predictions.values()]
        limits = [max(min(times), LEAST_LIMIT) if times else 0 for times in so_far]
        try:
            steps = isolated(rivals.contend, name, formulation, params, split, limits)
        except ChildProcessError:
            summary.append(f"{name} failed")
            continue
        if not steps:
            summary.append(f"{name} over {duration(limits[0])}")
            continue
        fits[name] = steps[0]
        outcome = duration(steps[1].seconds) if steps[1:] else f"over {duration(limits[1])}"
        if steps[1:] and steps[1].decision_error <= DECISION_TOLERANCE:
            predictions[name] = steps[1]
        elif steps[1:]:
            outcome += f" (error {steps[1].decision_error:.1e})"
        summary.append(f"{name} {duration(fits[name])} + {outcome}")
    return Race(fits, predictions, "; ".join(summary))


def _kernel_values(work: Callable[[], object]) -> int:
    """How many kernel values `work` asks for."""
    with (
        mock.patch.object(blocks, "fill", wraps=blocks.fill) as fill,
        mock.patch.object(blocks, "expand", wraps=blocks.expand) as expand,
    ):
        work()
    filled = sum(len(call.args[2]) * len(call.args[3]) for call in fill.call_args_list)
    return filled + sum(len(call.args[2]) * len(call.args[5]) for call in expand.call_args_list)


@dataclass(frozen=True)
class Fit:
    title: str
    load: Callable[[], Split]
    params: dict[str, Any]
    formulation: str = "SVC"
    rival_order: tuple[str, ...] = rivals.NAMES

    @property
    def label(self) -> str:
        return ", ".join([self.title, *(f"{name} {value}" for name, value in self.params.items())])

    def against_rivals(self, reuse: bool) -> Row:
        train, test = split = self.load()
        classifies = self.formulation.endswith("SVC")
        params = self.params | ({"decision_function_shape": "ovo"} if classifies else {})
        fit_seconds, model = self._timed_fit(split, **params)
        predict_seconds, values = timed(lambda: model.predict(test.X))
        error = exact.decision_error(model, train, test.X[: rivals.CHECKED_ROWS])
        one_row, their_one_row = self._one_row(model, params, split)

        field = kept(reuse, race, self.rival_order, self.formulation, params, split)
        fitter, their_fit = min(field.fits.items(), key=lambda item: item[1])
        predictor, theirs = min(field.predictions.items(), key=lambda item: item[1].seconds)
        row: Row = {
            "Data": self.label,
            "Fit": f"{duration(fit_seconds)} / {duration(their_fit)} ({fitter})",
            "Fit ratio": Ratio(their_fit / fit_seconds),
            "Predict": f"{duration(predict_seconds)} / {duration(theirs.seconds)} ({predictor})",
            "Predict ratio": Ratio(theirs.seconds / predict_seconds),
            "One row": f"{duration(one_row)} / {duration(their_one_row)}",
            "One-row ratio": Ratio(their_one_row / one_row),
            "Score": " / ".join(f"{self._score(test.y, v):.4f}" for v in (values, theirs.values)),
            "Decision error": f"{error:.1e}",
        }
        if self.formulation in ("SVC", "SVR"):
            violations = exact.optimality(model, train, CHECKED_PAIRS).violations
            row["KKT violation"] = f"{violations.max():.1e}"
        return row | {"Rivals: fit + predict": field.summary}

    def with_probabilities(self, reuse: bool) -> Row:
        split = self.load()
        plain, _ = self._timed_fit(split, **self.params)
        seconds, model = self._timed_fit(split, **self.params, probability=True, random_state=0)
        loss = log_loss(split.test.y, model.predict_proba(split.test.X), labels=model.classes_)
        return {
            "Data": self.label,
            "With probabilities": duration(seconds),
            "Plain fit": duration(plain),
            "Cost": Ratio(seconds / plain),
            "Held-out log loss": f"{loss:.4f}",
        }

    def share_of_sgemm(self, reuse: bool) -> Row:
        split = self.load()
        seconds, model = self._timed_fit(split, **self.params)
        values = _kernel_values(lambda: model.fit(*split.train))
        square = np.ones((2048, 2048), np.float32)
        sgemm = 2 * len(square) ** 3 / timed(lambda: square @ square)[0]
        rate = 2 * values * split.train.X.shape[1] / seconds
        return {
            "Data": self.label,
            "Fit": duration(seconds),
            "Kernel values": f"{values / 1e6:,.0f} million",
            "GFLOP/s": f"{rate / 1e9:.0f}",
            "sgemm": f"{sgemm / 1e9:.0f}",
            "Share": f"{rate / sgemm:.0%}",
        }

    def on_less_memory(self, reuse: bool) -> Row:
        split = self.load()
        times = {mb: self._timed_fit(split, **self.params, cache_size=mb)[0] for mb in BUDGETS_MB}
        return {"Data": self.label} | {f"{mb} MB": duration(each) for mb, each in times.items()}

    def _timed_fit(self, split: Split, **params: Any) -> tuple[float, Any]:
        model = getattr(widemargin, self.formulation)(**params)
        model.fit(*split.train.subset(1000)).predict(split.test.X[:100])
        return timed(lambda: model.fit(*split.train))

    def _one_row(self, model: Any, params: dict[str, Any], split: Split) -> tuple[float, float]:
        rows = [split.test.X[row : row + 1] for row in range(SINGLE_ROWS)]
        twin = rivals.scikit_learn_twin(model, params, split.train)
        ours, our_values = timed(lambda: [model.predict(row) for row in rows])
        theirs, their_values = timed(lambda: [twin.predict(row) for row in rows])
        np.testing.assert_allclose(our_values, their_values, atol=DECISION_TOLERANCE)
        return ours / SINGLE_ROWS, theirs / SINGLE_ROWS

    def _score(self, truth: np.ndarray, values: np.ndarray) -> float:
        if self.formulation == "OneClassSVM":
            return float(np.mean(values == 1))
        return (r2_score if self.formulation.endswith("SVR") else accuracy_score)(truth, values)
