"""Results as text for a person."""

from collections.abc import Iterable, Sequence

from rich.cells import cell_len

from widemargin.cli.output import printable
from widemargin.data.wording import counted
from widemargin.workflow.evaluation import Evaluation
from widemargin.workflow.result import Training

# A confusion matrix with more classes is too wide to read; its largest cells are listed instead.
_MATRIX_CLASSES = 26
_LISTED_CONFUSIONS = 10


def describe_training(result: Training, saved_to: str | None) -> str:
    parameters = ", ".join(f"{name} = {value:.6g}" for name, value in result.best_params.items())
    data = f"{counted(result.rows, 'row')}, {counted(result.features, 'feature')}"
    facts = [
        ("Task", f"{result.task}, {data}"),
        ("Model", f"{result.model}, scaling {result.scale}"),
        ("Best parameters", parameters),
    ]
    if result.cv_score is not None:
        scored = _score(result.metric, result.cv_score)
        facts.append(("Cross-validation", f"{scored} on {counted(result.tuning_rows, 'row')}"))
    if result.test:
        facts.append(("Held out", _headline(result.test)))
    vectors = counted(len(result.predictor.svm.support), "support vector")
    saved = f"Saved to {printable(saved_to)}." if saved_to else "Add -o FILE to save the model."
    closing = f"Trained in {result.seconds:.1f} s, with {vectors}. {saved}"
    listed = "\n".join(f"{name:<18}{fact}" for name, fact in facts)
    return "\n\n".join([listed, *(_details(result.test) if result.test else []), closing])


def describe_evaluation(evaluation: Evaluation) -> str:
    return "\n\n".join([_headline(evaluation), *_details(evaluation)])


def _score(metric: str, value: float | None) -> str:
    return f"{metric} {_number(metric, value)}"


def _number(metric: str, value: float | None) -> str:
    if value is None:
        return "undefined"
    if metric in ("mae", "rmse"):
        return f"{value:.5g}"
    return f"{value:.2%}" if metric.endswith("accuracy") else f"{value:z.4f}"


def _headline(evaluation: Evaluation) -> str:
    guess = "majority class" if evaluation.classes else "mean"
    return (
        f"{_score(evaluation.metric, evaluation.score)} on {counted(evaluation.rows, 'row')} "
        f"(always the {guess}: {_number(evaluation.metric, evaluation.baseline)})"
    )


def _details(evaluation: Evaluation) -> list[str]:
    if not evaluation.classes:
        others = (item for item in evaluation.errors.items() if item[0] != evaluation.metric)
        return [", ".join(_score(name, value) for name, value in others)]
    per_class = (
        (c.label, f"{c.precision:.4f}", f"{c.recall:.4f}", f"{c.f1:.4f}", f"{c.rows:,}")
        for c in evaluation.classes
    )
    return [
        _table(("class", "precision", "recall", "F1", "rows"), per_class),
        _confusion(evaluation),
    ]


def _confusion(evaluation: Evaluation) -> str:
    names, matrix = [scores.label for scores in evaluation.classes], evaluation.confusion
    if len(names) <= _MATRIX_CLASSES:
        rows = ((name, *map(str, row)) for name, row in zip(names, matrix, strict=True))
        return "Confusion matrix\n" + _table(("true \\ predicted", *names), rows)
    mistakes = [
        (names[true], names[predicted], count)
        for true, row in enumerate(matrix)
        for predicted, count in enumerate(row)
        if count and true != predicted
    ]
    commonest = sorted(mistakes, key=lambda mistake: -mistake[2])[:_LISTED_CONFUSIONS]
    heading = "Commonest confusions (--json has the whole matrix)\n"
    return heading + _table(("true", "predicted", "rows"), commonest)


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Aligned columns. Rich's tables would cut digits off to fit the terminal."""
    lines = [[printable(str(cell)) for cell in row] for row in (header, *rows)]
    widths = [max(map(cell_len, column)) for column in zip(*lines, strict=True)]

    def padded(position: int, cell: str) -> str:
        padding = " " * (widths[position] - cell_len(cell))
        return padding + cell if position else cell + padding

    return "\n".join("  ".join(padded(*cell) for cell in enumerate(line)) for line in lines)
