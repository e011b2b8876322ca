"""An active-set method on a block, for problems on which SMO would take millions of steps.

The *members* are the variables that may move. Each step heads for the minimum over them,

    H d = g − bias,   Σd = 0 in each group,   H = K + lift · [same group] + ridge,

and a member that meets its bound on the way leaves. At the minimum, the worst violators join. The
lift changes nothing where Σd = 0 but makes H definite. The ridge covers the rounding in K; it only
shortens steps, as g is always the true residual.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from widemargin.base.arrays import Array
from widemargin.base.compile import inner
from widemargin.base.simd import bits, load, store
from widemargin.solver.block import Block, need_row
from widemargin.solver.factor import (
    JOIN,
    PIVOT,
    RIDGE,
    SIDE_ROWS,
    SLACK,
    SOLVED,
    compact,
    extend,
    remove,
    solve_back,
    solve_forward,
)
from widemargin.solver.problem import Limits
from widemargin.solver.rows import add_rows, entry
from widemargin.solver.selection import BETA, LOWER, RESIDUAL, UPPER, measure

# Further rows of `side`: the step by position; by variable, β before it and a list's weights.
_DIRECTION, _BEFORE, _WEIGHTS = range(SIDE_ROWS, SIDE_ROWS + 3)
FLOAT_ROWS = SIDE_ROWS + 3
# Rows of `lists`: the variable at each position, whether a variable has one, and a spare list.
_MEMBERS, _IS_MEMBER, _LIST = range(3)
LIST_ROWS = 3

_RIDGE_PER_NORM = 1e-7  # Rounding K to float32 moves its eigenvalues by less, per norm of a row.
_LEAST_RIDGE = 1e-13  # Of the lift: the rounding of the factorisation itself.
_LANES = 16
_HOLE_SHARE = 8  # Holes are closed once they are one position in so many.
_MAX_SWEEPS = 200  # Then the caller looks at the whole problem again.


class Factor(NamedTuple):
    """Scratch space for the factor of the members' H."""

    buffer: Array
    side: Array
    lists: Array
    columns: Array


@inner
def factor_width(variables: int) -> int:
    """Room for the variables, their holes and the slack, in an odd number of cache lines."""
    return ((variables + variables // _HOLE_SHARE + 2 * SLACK) // 8 | 1) * 8


@inner
def run_newton(
    block: Block,
    start: Array,
    lift: float,
    bias: Array,
    limits: Limits,
    factor: Factor,
    stop: Array,
) -> int:
    """Step until the block meets the limits, and return the number of steps.

    The block's residuals are those of the point `start`, from which its β has moved on.
    """
    state, variables, goal = block.state, len(block.rows), limits.tol
    side, members, is_member = factor.side, factor.lists[_MEMBERS], factor.lists[_IS_MEMBER]
    listed, width = factor.lists[_LIST], factor_width(variables)
    upper = factor.buffer[: width * width].reshape((width, width))
    count = size = steps = 0
    for v in range(variables):
        side[_BEFORE, v] = start[v]
        is_member[v] = state[LOWER, v] < state[BETA, v] < state[UPPER, v]
        members[count] = v
        count += is_member[v]
    _catch_up(block, factor)
    if measure(state, variables, block.split, bias)[0] <= goal:
        return steps
    while size < count and not stop[0]:
        size = _join(block, lift, upper, factor, size, min(JOIN, count - size))

    for _ in range(_MAX_SWEEPS):
        gap, _ = measure(state, variables, block.split, bias)
        if gap <= goal or steps >= limits.max_steps or stop[0]:
            break
        holes = 0
        for position in range(size):
            holes += side[PIVOT, position] == 0
        if holes * _HOLE_SHARE > size:
            size = compact(upper, side, size, 0, members, listed)
        newcomers = _find_violators(
            block, bias, goal / 2, is_member, members[size:], side[_WEIGHTS]
        )
        settled = size
        if newcomers:
            size = _join(block, lift, upper, factor, size, newcomers)
        size, taken = _descend(block, bias, upper, factor, size, settled, stop)
        steps += taken
        if not _catch_up(block, factor):
            break
    return steps


@inner
def _catch_up(block: Block, factor: Factor) -> int:
    """Update the block's residuals, and return how many variables had moved."""
    state, side, listed, moved = block.state, factor.side, factor.lists[_LIST], 0
    for first in range(0, len(block.rows), _LANES):
        beta = load(state, (BETA, first), _LANES)
        change = load(side, (_BEFORE, first), _LANES) - beta
        found = bits(change > 0.0) | bits(change < 0.0)
        while found:
            v = first + trailing_zeros(found)
            found &= found - 1
            listed[moved], side[_WEIGHTS, moved] = v, side[_BEFORE, v] - state[BETA, v]
            moved += v < len(block.rows)
        store(side, (_BEFORE, first), beta)
    add_rows(block.matrix, block.live[:0], listed, side[_WEIGHTS], moved, state[RESIDUAL])
    return moved


@inner
def _find_violators(
    block: Block, bias: Array, least: float, is_member: Array, found: Array, amounts: Array
) -> int:
    """List up to JOIN outsiders that want to move by more than `least`, worst first."""
    state, count = block.state, 0
    for group in range(2):
        begin, end = (block.split, len(block.rows)) if group else (0, block.split)
        for first in range(begin, end, _LANES):
            pulls = load(state, (RESIDUAL, first), _LANES) - bias[group]
            beta = load(state, (BETA, first), _LANES)
            candidates = bits(pulls > least) & bits(beta < load(state, (UPPER, first), _LANES))
            candidates |= bits(pulls < -least) & bits(beta > load(state, (LOWER, first), _LANES))
            while candidates:
                v = first + trailing_zeros(candidates)
                candidates &= candidates - 1
                amount = abs(state[RESIDUAL, v] - bias[group])
                if v >= end or is_member[v] or amount <= least:
                    continue
                k = min(count, JOIN - 1)
                while k and amounts[k - 1] < amount:
                    amounts[k], found[k] = amounts[k - 1], found[k - 1]
                    k -= 1
                amounts[k], found[k] = amount, v
                count = min(count + 1, JOIN)
                if count == JOIN:
                    least = amounts[JOIN - 1]
    return count


@inner
def _join(block: Block, lift: float, upper: Array, factor: Factor, size: int, count: int) -> int:
    """Bring the `count` variables listed after the members into the factor."""
    members, columns, end = factor.lists[_MEMBERS], factor.columns, size + count
    for k in range(JOIN):
        v = members[size + min(k, count - 1)]
        need_row(block, v)
        factor.lists[_IS_MEMBER, v] = 1
        squares = 0.0
        for position in range(end):
            other = members[position]
            value = entry(block.matrix, v, other)
            squares += value * value
            same_group = (other < block.split) == (v < block.split)
            columns[position, k] = value + lift if same_group else value
        if k < count:
            ridge = _LEAST_RIDGE * lift
            if block.matrix.shape[0] == 1:
                ridge += _RIDGE_PER_NORM * np.sqrt(squares * (1 + JOIN / end))
            factor.side[RIDGE, size + k] = ridge
            columns[size + k, k] += ridge
    extend(upper, factor.side, size, count, columns)
    return end


@inner
def _descend(
    block: Block, bias: Array, upper: Array, factor: Factor, size: int, settled: int, stop: Array
) -> tuple[int, int]:
    """Go to the minimum over the members. Those from position `settled` on have just joined.

    Returns the factor's new size, and the number of steps.
    """
    state, side, members = block.state, factor.side, factor.lists[_MEMBERS]
    solved, direction = side[SOLVED], side[_DIRECTION]
    groups = 2 if block.split < len(block.rows) else 1
    for position in range(size):
        group = int(members[position] >= block.split)
        solved[position] = state[RESIDUAL, members[position]] - bias[group]
        side[SOLVED + 1, position], side[SOLVED + 2, position] = 1 - group, group
    for k in range(SOLVED, SOLVED + 1 + groups):
        solve_forward(upper, side, size, side[k])

    # A newcomer that would head out of the box leaves at once. The factor's last rows show that.
    refused = size > settled
    while refused:
        _keep_sums(side, size, groups)
        solve_back(upper, side, size, settled, solved, direction)
        refused = False
        for position in range(size - 1, settled - 1, -1):
            if direction[position] and not _room(state, members[position], direction[position]):
                factor.lists[_IS_MEMBER, members[position]] = 0
                remove(upper, side, size, position, 1 + groups)
                refused = True
    size = compact(upper, side, size, settled, members, factor.lists[_LIST])

    steps = 0
    while size and not stop[0]:
        slope = _keep_sums(side, size, groups)
        if slope <= 0:
            break
        solve_back(upper, side, size, 0, solved, direction)
        reach, blocker, damping = np.inf, -1, 0.0
        for position in range(size):
            speed = abs(direction[position])
            damping += side[RIDGE, position] * speed * speed
            room = _room(state, members[position], direction[position])
            if room < reach * speed:
                reach, blocker = room / speed, position
        if blocker < 0:
            break
        # Without the ridge the minimum along this line lies beyond 1, and often far beyond.
        best = slope / (slope - damping) if slope > damping else np.inf
        length = min(reach, best if damping > slope / 2 else 1.0)
        for position in range(size):
            if direction[position]:
                v = members[position]
                moved = state[BETA, v] + length * direction[position]
                state[BETA, v] = min(max(moved, state[LOWER, v]), state[UPPER, v])
            solved[position] *= 1 - length
        steps += 1
        if length == reach:
            v = members[blocker]
            state[BETA, v] = state[UPPER, v] if direction[blocker] > 0 else state[LOWER, v]
            factor.lists[_IS_MEMBER, v] = 0
            remove(upper, side, size, blocker, 1 + groups)
        if length >= 1:
            break
    return size, steps


@inner
def _room(state: Array, v: int, heading: float) -> float:
    """How far a variable can go the way of `heading`."""
    return state[UPPER, v] - state[BETA, v] if heading > 0 else state[BETA, v] - state[LOWER, v]


@inner
def _keep_sums(side: Array, size: int, groups: int) -> float:
    """Shift the biases so that the next step keeps each group's sum. Returns that step's gᵀd."""
    before = _inner(side, size, SOLVED, SOLVED)
    if groups == 2:
        _project_out(side, size, SOLVED + 2, SOLVED + 1)
    for k in range(SOLVED + 1, SOLVED + 1 + groups):
        _project_out(side, size, SOLVED, k)
    after = _inner(side, size, SOLVED, SOLVED)
    # Where the sums pin every member, only rounding is left.
    return after if after > 1e-20 * before else 0.0


@inner
def _project_out(side: Array, size: int, row: int, along: int) -> None:
    norm = _inner(side, size, along, along)
    if norm > 0:
        share = _inner(side, size, row, along) / norm
        for position in range(size):
            side[row, position] -= share * side[along, position]


@inner
def _inner(side: Array, size: int, a: int, b: int) -> float:
    result = 0.0
    for position in range(size):
        result += side[PIVOT, position] * side[a, position] * side[b, position]
    return result
