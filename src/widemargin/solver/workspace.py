"""The arrays that one thread solves in. Pages that are never touched cost no memory."""

from typing import NamedTuple

import numpy as np

from widemargin.base.arrays import PADDING, Array, aligned_empty, padded, reused
from widemargin.solver.factor import JOIN, SLACK
from widemargin.solver.newton import FLOAT_ROWS, LIST_ROWS, Factor, factor_width
from widemargin.solver.selection import SPARE, STATE_ROWS
from widemargin.solver.smo import SMO_ROWS

# Further rows of the whole problem's state: its target, β before a round,
# how freely it moves (see `isolated.py`), and a list's weights.
TARGET, BEFORE, EASE, WEIGHTS = range(STATE_ROWS, STATE_ROWS + 4)
# Rows of `lists`. By variable: its row in the matrix in use, and whether that is gathered. By
# position in the block: the variable, its row, and whether that is gathered. Then a spare list.
PLACES, GATHERED, CHOSEN, BLOCK_ROWS, BLOCK_GATHERED, LISTED, RUNS = range(7)

SMALL = 512
"""A problem of at most this many variables is one block."""
_BYTES_PER_BLOCK_ENTRY = 19  # Two planes of the block, and the factor with its holes.
_COMPACT_BELOW = 0.6


class Workspace(NamedTuple):
    state: Array
    block_state: Array
    lists: Array
    product: Array
    """Kβ along the columns of the matrix in use."""
    bias: Array
    ranks: Array
    stretches: Array
    compact_buffer: Array
    block_buffer: Array
    smo: Array
    factor: Factor
    block_limit: int
    compact_limit: int
    """A problem of at most this many variables gets a matrix of its own."""

    @classmethod
    def of(cls, sizes: Array, matrix: Array, budget: int) -> "Workspace":
        """Room for problems of these sizes on a stored matrix, within about `budget` bytes."""
        planes, rows, columns = matrix.shape
        variables = int(sizes.max(initial=0))
        affordable = int(np.sqrt(max(budget, 0) / _BYTES_PER_BLOCK_ENTRY))
        block = min(variables, max(affordable * 3 // 4, SMALL))
        worth_compacting = sizes <= max(min(_COMPACT_BELOW * rows, affordable), SMALL)
        compact = int(sizes[worth_compacting].max(initial=0))
        width, room = factor_width(block), padded(variables) + SPARE
        return cls(
            _zeros((WEIGHTS + 1, room), np.float64),
            _zeros((STATE_ROWS, padded(block) + SPARE), np.float64),
            np.zeros((RUNS + 1, room), np.int64),
            _zeros((max(columns, room),), np.float64),
            np.zeros(2),
            _zeros((2, room), np.float32),
            np.empty(padded(block) * (columns // (64 * PADDING) + 1) // 16, np.int64),
            reused("compact", (planes * compact * padded(compact),), np.float32),
            reused("block", (planes * block * padded(block),), np.float32),
            _zeros((SMO_ROWS, padded(block) + SPARE), np.float32),
            Factor(
                reused("factor", (width * width,), np.float64),
                _zeros((FLOAT_ROWS, width + SLACK), np.float64),
                np.zeros((LIST_ROWS, width + SLACK), np.int64),
                _zeros((width + SLACK, JOIN), np.float64),
            ),
            block,
            compact,
        )


def _zeros(shape: tuple[int, ...], dtype: type) -> Array:
    array = aligned_empty(shape, dtype)
    array.fill(0)
    return array
