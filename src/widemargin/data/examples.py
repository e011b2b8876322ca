"""Data that the package computes for itself, named as `example:NAME`."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from widemargin.base.errors import InputError
from widemargin.data.rows import Table
from widemargin.data.wording import listing, quoted

PREFIX = "example:"


class Example(NamedTuple):
    """How to compute a table whose last column is the target, and how much of it to train on."""

    compute: Callable[[], pl.DataFrame]
    training_rows: int


def _chess() -> pl.DataFrame:
    from widemargin.data.chess import positions

    squares, depths = positions()
    pieces = ("white_king", "white_rook", "black_king")
    names = [f"{piece}_{axis}" for piece in pieces for axis in ("file", "rank")]
    outcome = pl.Series("outcome", np.where(depths < 0, "draw", "win"))
    return pl.DataFrame(squares, schema=names, orient="row").with_columns(outcome)


_EXAMPLES = {"chess": Example(_chess, training_rows=5_000)}


def find_example(data: object) -> Example | None:
    """The example that `data` names, or None if it is something else."""
    if not (isinstance(data, str) and data.startswith(PREFIX)):
        return None
    if example := _EXAMPLES.get(data.removeprefix(PREFIX)):
        return example
    known = listing(PREFIX + name for name in _EXAMPLES)
    raise InputError(f"there is no {quoted(data)}; the examples are {known}")


def read_example(example: Example, source: str) -> Table:
    """All of an example's rows."""
    frame = example.compute()
    lines = np.arange(frame.height) + 1
    return Table(source=source, lines=lines, line_word="row", frame=frame, named=True)
