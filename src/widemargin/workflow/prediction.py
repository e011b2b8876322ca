"""A model's answers as a table, and as CSV."""

import re
from typing import Any

import numpy as np
import polars as pl

from widemargin.base.arrays import Array
from widemargin.base.errors import InputError
from widemargin.models.predictor import Predictor

_FORMULA = re.compile(r"[-+=@\t\r].+", re.DOTALL)
_SIGNED_NUMBER = re.compile(r"[-+](\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


def predictions_as_csv(
    predictor: Predictor, data: Any, *, proba: bool = False, decision: bool = False
) -> bytes:
    """A header, then a row for each input row. With `proba`, the most probable class wins."""
    if proba:
        predictor.require_probabilities()
    if decision and predictor.task == "regression":
        raise InputError("a regression has no decision values apart from its predictions")
    svm, features = predictor.prepare(data)
    names = [] if predictor.classes is None else [str(label) for label in predictor.classes]

    extras: list[pl.Series] = []
    if proba:
        probabilities = svm.predict_proba(features)
        answers = probabilities.argmax(axis=1)
        extras += _columns("probability", probabilities, names)
    else:
        answers = svm.predict(features)
    if decision:
        extras += _columns("decision", svm.decision_function(features), names)

    prediction = (
        pl.Series([inert(name) for name in names])[answers] if names else pl.Series(answers)
    )
    return pl.DataFrame([prediction.alias("prediction"), *extras]).write_csv().encode()


def inert(text: str) -> str:
    """Text that a spreadsheet will show and not run. A number such as -1 stays as it is."""
    return f"'{text}" if _FORMULA.fullmatch(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def _columns(kind: str, values: Array, names: list[str]) -> list[pl.Series]:
    if values.ndim == 1:
        return [pl.Series(kind, values)]
    return [
        pl.Series(f"{kind}_{name}", np.ascontiguousarray(column))
        for name, column in zip(names, values.T, strict=True)
    ]
