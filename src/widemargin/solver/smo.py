"""Sequential minimal optimisation on a block: raise one variable and lower another, many times.

The pair follows Fan, Chen and Lin (2005): i has the largest residual that can rise, and j, of
those that can fall, gains most: (gᵢ − gⱼ)² / (Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ). Residuals are tracked in float32,
less the bias. That is enough to shrink the gap tenfold, after which the caller renews them.
"""

import numpy as np

from widemargin.base.arrays import Array
from widemargin.base.compile import inner
from widemargin.base.simd import filled, largest, load, maximum, store, where
from widemargin.solver.block import Block, need_row
from widemargin.solver.rows import entry
from widemargin.solver.selection import BETA, DIAGONAL, LOWER, RESIDUAL, UPPER

# Rows of the float32 scratch space. Each group has a row of penalties for rising, and one for
# falling: zero where a variable may, and _BARRED where it may not.
_RESIDUAL, _HALF_DIAGONAL, _RISE, _FALL = 0, 1, 2, 4
SMO_ROWS = 6

_LANES = 16
_POSITIONS = np.arange(_LANES, dtype=np.float32)
_BARRED = 1e30
_FLAT = 1e-12  # Stands in for a curvature that is zero or negative, as in LIBSVM.
_FLOAT32_ROUNDING = 6e-8


@inner
def run_smo(block: Block, bias: Array, goal: float, max_steps: int, scratch: Array) -> int:
    """Step until the block's gap is at most `goal`, and return the number of steps."""
    state, matrix, size = block.state, block.matrix, len(block.rows)
    width = (size + _LANES - 1) // _LANES * _LANES
    for v in range(width):
        scratch[_RESIDUAL, v] = scratch[_HALF_DIAGONAL, v] = 0.0
        for row in range(_RISE, SMO_ROWS):
            scratch[row, v] = _BARRED
    for v in range(size):
        group = int(v >= block.split)
        scratch[_RESIDUAL, v] = state[RESIDUAL, v] - bias[group]
        scratch[_HALF_DIAGONAL, v] = state[DIAGONAL, v] / 2
        _set_penalties(state, v, group, scratch)

    groups = 2 if block.split < size else 1
    group = settled = steps = i = j = 0
    step = drift = 0.0
    need_row(block, i)
    while steps < max_steps and settled < groups:
        group = groups - 1 - group
        best, top = _move_and_find_top(matrix, i, j, step, group, width, scratch)
        need_row(block, best)
        partner, gap = _find_partner(matrix, best, top, group, width, scratch)
        if gap <= goal or partner < 0:
            settled, step = settled + 1, 0.0
            continue
        i, j = best, partner
        need_row(block, j)
        curvature = entry(matrix, i, i) + entry(matrix, j, j) - 2 * entry(matrix, i, j)
        room_i, room_j = state[UPPER, i] - state[BETA, i], state[BETA, j] - state[LOWER, j]
        step = min(room_i, room_j)
        if curvature > 0:
            step = min(step, (top - scratch[_RESIDUAL, j]) / curvature)
        state[BETA, i] = state[UPPER, i] if step == room_i else state[BETA, i] + step
        state[BETA, j] = state[LOWER, j] if step == room_j else state[BETA, j] - step
        _set_penalties(state, i, group, scratch)
        _set_penalties(state, j, group, scratch)
        settled, steps = 0, steps + 1
        # The residuals ignore a second plane, so they hold only while its share is small.
        if matrix.shape[0] > 1:
            drift += (step * _FLOAT32_ROUNDING * (abs(matrix[0, i, i]) + abs(matrix[0, j, j]))) ** 2
            if drift > goal * goal:
                break
    return steps


@inner
def _set_penalties(state: Array, v: int, group: int, scratch: Array) -> None:
    scratch[_RISE + group, v] = 0.0 if state[BETA, v] < state[UPPER, v] else _BARRED
    scratch[_FALL + group, v] = 0.0 if state[BETA, v] > state[LOWER, v] else _BARRED


@inner
def _move_and_find_top(
    matrix: Array, i: int, j: int, step: float, group: int, width: int, scratch: Array
) -> tuple[int, float]:
    """Apply the last step to the residuals, and find the group's largest that can rise."""
    position = load(_POSITIONS, 0, _LANES)
    best, best_position = filled(position, -_BARRED / 2), filled(position, 0.0)
    for k in range(0, width, _LANES):
        change = load(matrix, (0, i, k), _LANES) - load(matrix, (0, j, k), _LANES)
        residual = load(scratch, (_RESIDUAL, k), _LANES) - change * step
        store(scratch, (_RESIDUAL, k), residual)
        candidate = residual - load(scratch, (_RISE + group, k), _LANES)
        best_position = where(candidate > best, position, best_position)
        best = maximum(candidate, best)
        position += _LANES
    top = largest(best)
    return int(largest(where(best >= top, best_position, 0.0))), top


@inner
def _find_partner(
    matrix: Array, i: int, top: float, group: int, width: int, scratch: Array
) -> tuple[int, float]:
    """The best variable to lower against `i`, or -1, and the group's gap."""
    position = load(_POSITIONS, 0, _LANES)
    best = gap = filled(position, 0.0)
    best_position = filled(position, -1.0)
    own = scratch[_HALF_DIAGONAL, i]
    for k in range(0, width, _LANES):
        slope = top - load(scratch, (_RESIDUAL, k), _LANES)
        slope = maximum(slope - load(scratch, (_FALL + group, k), _LANES), 0.0)
        bend = load(scratch, (_HALF_DIAGONAL, k), _LANES) + own - load(matrix, (0, i, k), _LANES)
        gain = slope * slope / maximum(bend, _FLAT)
        best_position = where(gain > best, position, best_position)
        best, gap = maximum(gain, best), maximum(slope, gap)
        position += _LANES
    return int(largest(where(best >= largest(best), best_position, -1.0))), largest(gap)
