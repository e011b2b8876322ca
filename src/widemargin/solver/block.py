"""The working set: a few variables with their own small kernel matrix, which stays in cache."""

from typing import NamedTuple

from widemargin.base.arrays import Array
from widemargin.base.compile import compiled
from widemargin.solver.rows import gather_row


class Block(NamedTuple):
    """Variables whose `state` is a copy, and whose `matrix` is gathered from `gram` on demand."""

    gram: Array
    rows: Array
    run_ends: Array
    matrix: Array
    gathered: Array
    state: Array
    split: int


@compiled
def need_row(block: Block, v: int) -> None:
    """Make sure that the block's matrix holds the row of variable `v`."""
    if not block.gathered[v]:
        block.gathered[v] = 1
        gather_row(block.gram, block.rows[v], block.rows, block.run_ends, block.matrix, v)
