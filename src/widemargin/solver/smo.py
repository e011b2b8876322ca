"""Sequential minimal optimisation on a block: raise one variable and lower another, many times.

The pair follows Fan, Chen and Lin (2005): i has the largest residual that can rise, and j, of
those that can fall, gains most: (gᵢ − gⱼ)² / (Kᵢᵢ + Kⱼⱼ − 2Kᵢⱼ). Residuals are tracked in float32,
less the bias. That is enough to shrink the gap tenfold, after which the caller renews them.
"""

import numpy as np

from widemargin.base.arrays import Array
from widemargin.base.compile import inner
from widemargin.base.simd import (
    bits,
    filled,
    largest,
    load,
    maximum,
    minimum,
    rough_inverse,
    store,
    tagged,
    where,
)
from widemargin.solver.block import Block, need_row
from widemargin.solver.rows import entry
from widemargin.solver.selection import BETA, DIAGONAL, LOWER, RESIDUAL, UPPER

# Rows of the float32 scratch space. Each group has a row of penalties for rising, and one for
# falling: zero where a variable may, and _BARRED where it may not.
_RESIDUAL, _HALF_DIAGONAL, _RISE, _FALL = 0, 1, 2, 4
SMO_ROWS = 6

_LANES = 16
_POSITIONS = np.arange(float(_LANES))
_BARRED = 1e30
_FLAT = 1e-12  # Stands in for a curvature that is zero or negative, as in LIBSVM.
_FLOAT32_ROUNDING = 6e-8


@inner
def run_smo(block: Block, bias: Array, goal: float, max_steps: int, scratch: Array) -> int:
    """Step until the block's gap is at most `goal`, and return the number of steps."""
    state, matrix, size = block.state, block.matrix, len(block.rows)
    _prepare(state, size, block.split, bias, scratch)
    groups, mask = 2 if block.split < size else 1, _LANES - 1
    while mask < size - 1:
        mask = 2 * mask + 1
    group = settled = steps = i = j = 0
    step = drift = 0.0
    top = other_top = np.float32(0)
    need_row(block, i)
    while steps < max_steps and settled < groups:
        if groups == 2:
            group, top, other_top = 1 - group, other_top, top
        best = _move_and_find_top(matrix[0, i], matrix[0, j], step, top, group, size, mask, scratch)
        top, step, settled = scratch[_RESIDUAL, best], 0.0, settled + 1
        if scratch[_RISE + group, best]:
            top = np.float32(0)
            continue
        need_row(block, best)
        partner = _find_partner(matrix[0, best], best, goal, group, size, mask, scratch)
        if partner < 0 or scratch[_FALL + group, partner] or scratch[_RESIDUAL, partner] >= top:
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
        scratch[_RISE + group, i] = _BARRED * (state[BETA, i] >= state[UPPER, i])
        scratch[_FALL + group, j] = _BARRED * (state[BETA, j] <= state[LOWER, j])
        scratch[_FALL + group, i] = scratch[_RISE + group, j] = 0.0
        settled, steps = 0, steps + 1
        # The residuals ignore a second plane, so they hold only while its share is small.
        if matrix.shape[0] > 1:
            size_of_rows = abs(matrix[0, i, i]) + abs(matrix[0, j, j])
            drift += (step * _FLOAT32_ROUNDING * size_of_rows) ** 2
            if drift > goal * goal:
                break
    return steps


@inner
def _prepare(state: Array, size: int, split: int, bias: Array, scratch: Array) -> None:
    for k in range(0, size, _LANES):
        position, beta = load(_POSITIONS, 0, _LANES) + k, load(state, (BETA, k), _LANES)
        inside, first, zero = position < size, position < split, filled(position, 0.0)
        residual = load(state, (RESIDUAL, k), _LANES) - where(first, zero + bias[0], bias[1])
        store(scratch, (_RESIDUAL, k), where(inside, residual, 0.0))
        diagonal = load(state, (DIAGONAL, k), _LANES)
        store(scratch, (_HALF_DIAGONAL, k), where(inside, diagonal * 0.5, 0.0))
        barred = zero + _BARRED
        rise = where(inside, where(beta < load(state, (UPPER, k), _LANES), zero, barred), barred)
        fall = where(inside, where(beta > load(state, (LOWER, k), _LANES), zero, barred), barred)
        store(scratch, (_RISE, k), where(first, rise, barred))
        store(scratch, (_FALL, k), where(first, fall, barred))
        store(scratch, (_RISE + 1, k), where(first, barred, rise))
        store(scratch, (_FALL + 1, k), where(first, barred, fall))


@inner
def _move_and_find_top(
    up: Array,
    down: Array,
    step: float,
    near: np.float32,
    group: int,
    size: int,
    mask: int,
    work: Array,
) -> int:
    """Apply the last step, whose rows are `up` and `down`, to the residuals. Returns the group's
    variable with the largest that can rise; tags cost it least if that is `near` some value."""
    best = filled(load(up, 0, _LANES), -np.inf)
    for k in range(0, size, _LANES):
        change = load(up, k, _LANES) - load(down, k, _LANES)
        residual = load(work, (_RESIDUAL, k), _LANES) - change * step
        store(work, (_RESIDUAL, k), residual)
        candidate = residual - (load(work, (_RISE + group, k), _LANES) + near)
        best = maximum(tagged(candidate, k, mask), best)
    return min(int(np.float32(largest(best)).view(np.int32) & mask), size - 1)


@inner
def _find_partner(
    row: Array, i: int, goal: float, group: int, size: int, mask: int, scratch: Array
) -> int:
    """The best variable to lower against `i`, or -1 if the group's gap is at most `goal`."""
    best = gap = filled(load(row, 0, _LANES), 0.0)
    top, own = scratch[_RESIDUAL, i], scratch[_HALF_DIAGONAL, i]
    for k in range(0, size, _LANES):
        slope = top - load(scratch, (_RESIDUAL, k), _LANES)
        slope = maximum(slope - load(scratch, (_FALL + group, k), _LANES), 0.0)
        bend = load(scratch, (_HALF_DIAGONAL, k), _LANES) + own - load(row, k, _LANES)
        gain = slope * rough_inverse(maximum(bend, _FLAT)) * slope
        best, gap = maximum(tagged(minimum(gain, _BARRED), k, mask), best), maximum(slope, gap)
    return int(np.float32(largest(best)).view(np.int32) & mask) if bits(gap > goal) else -1
