"""The working set: a few variables with their own small kernel matrix, which stays in cache."""

from typing import NamedTuple

from widemargin.base.arrays import Array
from widemargin.base.compile import inner
from widemargin.solver.rows import gather_live, gather_row


class Block(NamedTuple):
    """Variables whose `state` is a copy, and whose `matrix` is gathered from `gram` on demand."""

    gram: Array
    live: Array
    rows: Array
    guide: Array
    """What speeds gathering up: the rows' stretches if `live` is in use, else their runs."""
    matrix: Array
    gathered: Array
    state: Array
    split: int


@inner
def need_row(block: Block, v: int) -> None:
    """Make sure that the block's matrix holds the row of variable `v`."""
    if not block.gathered[v]:
        block.gathered[v] = 1
        row = block.rows[v]
        if len(block.live):
            gather_live(
                block.gram[0, row], block.live[row], block.rows, block.guide, block.matrix[0, v]
            )
        else:
            gather_row(block.gram, row, block.rows, block.guide, block.matrix, v)
