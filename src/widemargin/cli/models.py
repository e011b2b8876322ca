"""The commands that make and use a model: train, predict and evaluate."""

from pathlib import Path
from typing import Any

import click

from widemargin.base.errors import InputError
from widemargin.base.files import check_writable, write_atomically
from widemargin.cli.output import write_bytes, write_json, write_line
from widemargin.cli.terminal import showing_progress
from widemargin.workflow import choices

_json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")


def _choice(flag: str, values: tuple[str, ...], text: str) -> Any:
    return click.option(flag, type=click.Choice(values), default="auto", help=text)


@click.command()
@click.argument("data")
@click.option("--target", metavar="COL", help="Name, or position from 1. Default: the last column.")
@click.option("--test", metavar="FILE", help="Score on these rows, not on a held-out fifth.")
@_choice("--model", choices.MODELS, "The kind of model; auto is rbf.")
@_choice("--task", choices.TASKS, "By default, judged from the target's values.")
@click.option("--groups", metavar="COL", help="Keep rows that share this column's value together.")
@click.option("--ignore", metavar="COL", multiple=True, help="Leave a column out. Repeatable.")
@click.option("--metric", metavar="NAME", help="What to tune for. Default: accuracy, or r2.")
@click.option("--C", "C", type=float, metavar="X", help="Use this C; do not search for it.")
@click.option("--gamma", type=float, metavar="X", help="Use this gamma; do not search for it.")
@click.option("--class-weight", type=click.Choice(["balanced"]), help="Weigh the classes equally.")
@_choice("--scale", choices.SCALINGS, "How to scale the columns.")
@click.option("--proba", is_flag=True, help="Calibrate probabilities too.")
@click.option("--time-limit", type=float, metavar="S", help="Seconds for the search.")
@click.option("--seed", type=int, default=0, metavar="N", help="Decides the splits. Default: 0.")
@click.option("-o", "--output", metavar="MODEL", help="Save the model to this file.")
@_json_option
def train(data: str, output: str | None, as_json: bool, **options: Any) -> None:
    """Tune a model on DATA, score it on held-out rows, and fit it on all.

    DATA is a table or a LIBSVM file, - for standard input, or example:chess.
    """
    if output is not None:
        _check_output(output, data, options["test"])
    if data == options["test"] == "-":
        raise InputError("standard input can be DATA or --test, not both")
    from widemargin.cli.report import describe_training
    from widemargin.store.model_file import write_model
    from widemargin.workflow import training

    with showing_progress():
        result = training.train(data, **options)
    if output is not None:
        write_model(result.predictor, output)
    if as_json:
        write_json(result.to_dict())
    else:
        write_line(describe_training(result, output))


@click.command()
@click.argument("model")
@click.argument("data")
@click.option("-o", "--output", metavar="FILE", help="Write here, not to standard output.")
@click.option("--proba", is_flag=True, help="Add each class's probability.")
@click.option("--decision", is_flag=True, help="Add the decision values.")
def predict(model: str, data: str, output: str | None, proba: bool, decision: bool) -> None:
    """Write MODEL's answer for each row of DATA, as CSV."""
    path = None if output == "-" else output
    if path is not None:
        _check_output(path, model, data)
    from widemargin.store.model_file import load
    from widemargin.workflow.prediction import predictions_as_csv

    with showing_progress():
        content = predictions_as_csv(load(model), data, proba=proba, decision=decision)
    if path is None:
        write_bytes(content)
    else:
        with write_atomically(path) as file:
            file.write(content)


@click.command()
@click.argument("model")
@click.argument("data")
@click.option("--metric", metavar="NAME", help="Default: the one that the model was tuned for.")
@_json_option
def evaluate(model: str, data: str, metric: str | None, as_json: bool) -> None:
    """Score MODEL on the labelled rows of DATA."""
    from widemargin.cli.report import describe_evaluation
    from widemargin.store.model_file import load
    from widemargin.workflow import evaluation

    with showing_progress():
        result = evaluation.evaluate(load(model), data, metric)
    if as_json:
        write_json(result.to_dict())
    else:
        write_line(describe_evaluation(result))


def _check_output(output: str, *inputs: str | None) -> None:
    """Refuse before the work an output that could not be written, or would replace an input."""
    if output == "-":
        raise InputError("a model cannot go to standard output; give -o a file name")
    check_writable(output)
    for given in filter(None, inputs):
        if Path(output).is_file() and Path(output).resolve() == Path(given).resolve():
            raise InputError(f"{output} is also an input; give -o another name")
