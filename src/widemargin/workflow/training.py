"""The main job: from data to a tuned, scored model."""

import math
import time
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from widemargin.base import progress
from widemargin.base.errors import InputError
from widemargin.data.dataset import Roles
from widemargin.workflow import choices
from widemargin.workflow.evaluation import score
from widemargin.workflow.fitting import Prepared
from widemargin.workflow.intake import divide, read_dataset
from widemargin.workflow.metrics import find_metric
from widemargin.workflow.notes import keeping_notes
from widemargin.workflow.result import Training
from widemargin.workflow.tuning import Recipe, tune


def train(
    data: Any,
    y: Any = None,
    *,
    target: str | int | None = None,
    test: Any = None,
    model: str = "auto",
    task: str = "auto",
    groups: str | int | None = None,
    ignore: Sequence[str | int] | str | int = (),
    metric: str | None = None,
    C: float | None = None,
    gamma: float | None = None,
    class_weight: str | None = None,
    scale: str = "auto",
    proba: bool = False,
    time_limit: float | None = None,
    seed: int = 0,
) -> Training:
    """Encode, scale, tune, score on held-out rows, and fit on all rows.

    Parameters
    ----------
    data : path, data frame, array or sparse matrix
        A path may also be "-" or "example:chess".
    y : array-like, optional
        The labels, where `data` does not hold them.
    target, groups : str or int, optional
        Columns, by name or by position from 1. The target defaults to the last. The rows of a
        group stay on one side of every split.
    test : path, data frame or (X, y), optional
        The rows to score on. By default, a fifth of `data` is held out.
    model : {"auto", "rbf", "poly", "linear-svm"}
    task : {"auto", "classification", "regression"}
    ignore : str, int or a sequence of them
        Columns to leave out.
    metric : str, optional
        What to tune for and report: accuracy or R² by default.
    C, gamma : float, optional
        A value that is given is not searched.
    class_weight : {"balanced"}, optional
    scale : {"auto", "standard", "range", "shared", "none"}
    proba : bool
        Whether to calibrate probabilities too.
    time_limit : float, optional
        Seconds for the search, after which the best so far is kept.
    seed : int
        Decides the splits. The same seed gives the same result.

    Returns
    -------
    Training

    Examples
    --------
    >>> import polars as pl, widemargin
    >>> frame = pl.DataFrame({"grams": range(100, 300, 5), "fruit": ["plum"] * 20 + ["pear"] * 20})
    >>> widemargin.train(frame, target="fruit").predict(pl.DataFrame({"grams": [120]})).tolist()
    ['plum']
    """
    started = time.perf_counter()
    pinned = {name: value for name, value in (("C", C), ("gamma", gamma)) if value is not None}
    _check_choices(model=model, task=task, scale=scale, class_weight=class_weight)
    _check_numbers(model, seed, {**pinned, "time_limit": time_limit})
    model, rng = "rbf" if model == "auto" else model, np.random.default_rng(seed)
    roles = Roles(target, groups, [ignore] if isinstance(ignore, str | int) else ignore)

    with keeping_notes() as notes:
        whole = read_dataset(data, y, roles, task)
        if whole.classes is None and (proba or class_weight):
            raise InputError(
                "--proba and --class-weight need classes, but the target was taken for "
                "regression; give --task classification if its values are classes"
            )
        recipe = Recipe(model, find_metric(metric, whole.classes), pinned, class_weight, time_limit)
        whole, learning, held_out = divide(whole, data, test, rng)

        prepared = Prepared.of(learning, scale)
        tuning = tune(learning, prepared.features, recipe, rng)
        calibration = {"probability": True, "random_state": seed} if proba else {}
        if learning is whole:
            predictor = prepared.fit(recipe, tuning.parameters | calibration)
            evaluation = score(predictor, held_out, recipe.metric) if held_out else None
        else:
            trial = prepared.fit(recipe, tuning.parameters)
            with progress.reporting(progress.SILENT):  # Intake has noted these rows' gaps.
                evaluation = score(trial, held_out, recipe.metric) if held_out else None
            prepared = Prepared.of(whole, prepared.method)
            predictor = prepared.fit(recipe, tuning.parameters | calibration)

    return Training(
        predictor=predictor,
        task=whole.task,
        target=whole.target,
        rows=len(whole),
        features=predictor.encoder.n_inputs,
        model=model,
        scale=prepared.method,
        metric=recipe.metric.name,
        best_params=tuning.parameters,
        cv_score=tuning.score,
        tuning_rows=tuning.rows,
        test=evaluation,
        seconds=time.perf_counter() - started,
        notes=tuple(notes),
    )


def _check_choices(**given: str | None) -> None:
    allowed = {
        "model": choices.MODELS,
        "task": choices.TASKS,
        "scale": choices.SCALINGS,
        "class_weight": ("balanced", None),
    }
    for name, value in given.items():
        if value not in allowed[name]:
            raise InputError(f"{name} must be one of {allowed[name]}, not {value!r}")


def _check_numbers(model: str, seed: int, positives: dict[str, float | None]) -> None:
    for name, value in positives.items():
        if value is not None and not (isinstance(value, Real) and 0 < value < math.inf):
            raise InputError(f"{name} must be a positive number, not {value!r}")
    if not (isinstance(seed, Integral) and 0 <= seed < 2**32):
        raise InputError(f"seed must be a whole number from 0 to {2**32 - 1}, not {seed!r}")
    if model == "linear-svm" and "gamma" in positives:
        raise InputError("linear-svm has no gamma; leave it out, or choose another model")
