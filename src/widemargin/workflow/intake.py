"""Reading what `train` was given, and deciding which rows it may learn from."""

from typing import Any, NamedTuple

import numpy as np

from widemargin.base import progress
from widemargin.base.errors import InputError
from widemargin.data.dataset import Dataset, Roles, prepare
from widemargin.data.examples import find_example
from widemargin.data.memory import with_labels
from widemargin.data.read import read
from widemargin.data.rows import Table
from widemargin.data.wording import counted, quoted
from widemargin.workflow import splits
from widemargin.workflow.evaluation import Truth, read_truth


class Division(NamedTuple):
    """The rows of the final fit, those of them that tuning may see, and the rows to score on."""

    whole: Dataset
    learning: Dataset
    held_out: Truth | None


def read_dataset(data: Any, y: Any, roles: Roles, task: str) -> Dataset:
    """Read the training data, and say how it was understood."""
    progress.current().begin("Reading")
    rows = read(data)
    if y is not None:
        if roles.target is not None:
            raise InputError("give the labels as y or name them as target, not both")
        rows = with_labels(rows, y)
        if isinstance(rows, Table):
            roles = Roles(rows.frame.columns[-1], roles.groups, roles.ignore)
    dataset = prepare(rows, roles, task, exact_labels=y is not None)
    if dataset.groups is not None and np.ptp(dataset.groups) == 0:
        raise InputError(f"{rows.source}: every row is in one group, so no split can keep it whole")
    if y is None:
        progress.current().note(_describe(dataset, guessed_task=task == "auto"))
    return dataset


def divide(whole: Dataset, data: Any, test: Any, rng: np.random.Generator) -> Division:
    """Hold out `test` if it is given, an example's own share, or else a fifth."""
    # Encoding all rows now says once what is filled in them, and finds a bad test file early.
    encoder = whole.encoder.fitted(whole.rows)
    encoder.encode(whole.rows)
    if test is not None:
        test, y = test if isinstance(test, tuple) and len(test) == 2 else (test, None)
        held_out = read_truth(read(test, encoder.expected_names), encoder, whole.classes, y)
        encoder.encode(held_out.rows)
        return Division(whole, whole, held_out)
    if example := find_example(data):
        learning, rest = splits.sample(whole, example.training_rows, rng)
        part = whole.take(learning)
        return Division(part, part, _truth(whole.take(rest)))
    if split := splits.hold_out(whole, rng):
        return Division(whole, whole.take(split[0]), _truth(whole.take(split[1])))
    progress.current().note("Too few rows to hold any out, so there is no test score.")
    return Division(whole, whole, None)


def _truth(data: Dataset) -> Truth:
    names = [] if data.classes is None else [str(label) for label in data.classes]
    return Truth(data.rows, data.answers, names)


def _describe(data: Dataset, *, guessed_task: bool) -> str:
    target = "each row's label"
    if isinstance(data.rows, Table):
        named = data.rows.named
        target = f"column {quoted(data.target) if named else f'{data.target} (there is no header)'}"
    if data.classes is None:
        task, other = "regression", "classification"
    else:
        task, other = f"classification into {len(data.classes):,} classes", "regression"
    could_be_other = data.classes is None or (
        len(data.classes) > 2
        and all(str(label).lstrip("+-")[:1].isdigit() for label in data.classes)
    )
    hint = f" (--task {other} changes that)" if guessed_task and could_be_other else ""
    return f"{data.rows.source}: {counted(len(data), 'row')}; the target is {target}; {task}{hint}."
