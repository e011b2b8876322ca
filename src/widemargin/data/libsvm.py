"""LIBSVM's text format: a row is `label index:value ...`, and an absent index is a zero."""

import re

import numpy as np
import polars as pl

from widemargin.base.arrays import Array, Matrix
from widemargin.base.errors import InputError
from widemargin.data import limits
from widemargin.data.records import first_lines
from widemargin.data.rows import Numbers
from widemargin.data.wording import quoted

_PAIR = re.compile(r"(-?\d+|qid):[^:,;|]*")


def is_libsvm(text: str) -> bool:
    """Whether most of what follows the labels, on the first lines, is `index:value`."""
    pairs = others = 0
    for line in first_lines(text):
        words = line.partition("#")[0].split(maxsplit=20)[:20]
        paired = [_PAIR.fullmatch(word) is not None for word in words]
        if paired and not paired[0] and not re.search("[;|]|,.*,", words[0]):
            del paired[0]  # The label.
        pairs += sum(paired)
        others += len(paired) - sum(paired)
    return pairs > others


def read_libsvm(text: str, source: str) -> Numbers:
    """Read rows whose column j is index j. Their labels stay text, null where there is none."""
    words, word_lines = _split_words(text)
    starts_row = np.diff(word_lines, prepend=0) > 0
    word_rows = np.cumsum(starts_row) - 1
    lines = word_lines[starts_row]

    index_text, value_text = words.str.splitn(":", 2).struct.unnest().get_columns()
    is_label = starts_row & value_text.is_null().to_numpy()
    is_pair = ~is_label & (index_text != "qid").to_numpy()
    indices = index_text.cast(pl.Int64, strict=False).fill_null(-1).to_numpy()
    values = value_text.cast(pl.Float64, strict=False).to_numpy()
    labels = words.gather(np.flatnonzero(starts_row)).alias("label")
    labels = labels.scatter(np.flatnonzero(~is_label[starts_row]), None)
    several_labels = np.zeros_like(is_label)
    several_labels[starts_row] = labels.str.contains(",").fill_null(False).to_numpy()

    for wrong, problem in (
        (several_labels, "is not one label"),
        (is_pair & (indices < 0), "is not index:value, with a whole index from 0 up"),
        (is_pair & ~np.isfinite(values), "is not index:value, with a finite number as its value"),
        (
            is_pair & (indices > limits.MAX_FEATURE_INDEX),
            f"has an index above the limit of {limits.MAX_FEATURE_INDEX:,}",
        ),
    ):
        if wrong.any():
            word = int(np.argmax(wrong))
            raise InputError(f"{source}, line {word_lines[word]}: {quoted(words[word])} {problem}")

    matrix = _assemble(word_rows[is_pair], indices[is_pair], values[is_pair], lines, source)
    return Numbers(source=source, lines=lines, matrix=matrix, labels=labels, indexed=True)


def _split_words(text: str) -> tuple[pl.Series, Array]:
    """Every word outside comments, and the line that it stands on."""
    lines = pl.Series([text.replace("\t", " ")]).str.split("\n").explode()
    if "#" in text:
        lines = lines.str.replace("#.*", "")
    rows = lines.str.split(" ")
    word_lines = np.repeat(np.arange(len(rows)) + 1, rows.list.len().to_numpy())
    words = rows.explode()
    held = words != ""
    return words.filter(held), word_lines[held.to_numpy()]


def _assemble(rows: Array, indices: Array, values: Array, lines: Array, source: str) -> Matrix:
    from scipy import sparse  # Slow to import, and tables do without it.

    width = int(indices.max(initial=0)) + 1
    places = rows * width + indices
    if (np.diff(places) <= 0).any():
        order = np.argsort(places, kind="stable")
        indices, values = indices[order], values[order]
        repeats = np.flatnonzero(np.diff(places[order]) == 0)
        if len(repeats):
            line, index = lines[rows[repeats[0]]], indices[repeats[0]]
            raise InputError(f"{source}, line {line}: index {index} is given twice")
    row_starts = np.searchsorted(rows, np.arange(len(lines) + 1))
    return sparse.csr_matrix((values, indices, row_starts), shape=(len(lines), width))
