"""Reading rows of a stored kernel matrix.

A stored matrix is a float32 array of shape (planes, rows, padded columns) with zeros in the
padding. Its value is the sum of its planes: a second one, where present, holds what float32
rounded off the first.
"""

import numpy as np

from widemargin.base.arrays import PADDING, Array
from widemargin.base.compile import compiled
from widemargin.base.simd import load, store, widen

_STREAMS = 8  # Rows read side by side: enough to keep the memory bus busy.


@compiled
def add_rows(matrix: Array, rows: Array, weights: Array, count: int, out: Array) -> None:
    """out += Σ weights[k] · matrix[rows[k]] for k < count, in float64."""
    for plane in range(matrix.shape[0]):
        for first in range(0, count, _STREAMS):
            last = min(first + _STREAMS, count)
            for column in range(0, matrix.shape[2], PADDING):
                sums = load(out, column, PADDING)
                for k in range(first, last):
                    sums += widen(load(matrix, (plane, rows[k], column), PADDING)) * weights[k]
                store(out, column, sums)


@compiled
def gather_row(matrix: Array, row: int, columns: Array, out: Array, out_row: int) -> None:
    """Copy the given columns of one row into a row of another stored matrix."""
    for plane in range(matrix.shape[0]):
        source, copy = matrix[plane, row], out[plane, out_row]
        for k in range(len(columns)):
            copy[k] = source[np.uint64(columns[k])]
        for k in range(len(columns), len(copy)):
            copy[k] = 0.0


@compiled
def square_shape(planes: int, size: int) -> tuple[int, tuple[int, int, int]]:
    """The length and the shape of a stored matrix of `size` rows and columns."""
    width = (size + PADDING - 1) // PADDING * PADDING
    return planes * size * width, (planes, size, width)


@compiled
def entry(matrix: Array, row: int, column: int) -> float:
    """One value of a stored matrix, in float64."""
    value = np.float64(matrix[0, row, column])
    if matrix.shape[0] > 1:
        value += matrix[1, row, column]
    return value
