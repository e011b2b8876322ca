"""The solver's main loop on a stored matrix.

Each round picks a block, improves it, and then updates every residual once, in float64. Rounds use
SMO, whose steps are cheap, until they have cost as much as the active-set method would; that
takes over from then on, and ends in few steps however badly the problem is conditioned.
"""

import numpy as np

from widemargin.base.arrays import Array
from widemargin.base.compile import compiled
from widemargin.base.simd import filled, load, total
from widemargin.solver.block import Block, need_row
from widemargin.solver.newton import run_newton
from widemargin.solver.problem import INTERRUPTED, OPTIMAL, OUT_OF_STEPS, STALLED, Limits
from widemargin.solver.rows import add_rows, square_shape
from widemargin.solver.selection import BETA, RESIDUAL, STATE_ROWS, choose, measure
from widemargin.solver.smo import run_smo
from widemargin.solver.workspace import (
    BEFORE,
    BLOCK_GATHERED,
    BLOCK_ROWS,
    CHOSEN,
    LISTED,
    PLACES,
    SMALL,
    TARGET,
    WEIGHTS,
    Workspace,
)

_LANES = 16
_QUOTA = 128  # Variables to raise, and to lower, in a block.
_SHRINK = 0.2  # A block is solved to this share of the whole problem's gap.
_SHRINK_WHOLE = 1e-3  # As far as SMO's float32 residuals reach, where the block is everything.
_IDLE_ROUNDS = 30  # So many without progress mean that rounding has ended it.


@compiled
def solve(
    whole: Block,
    lift: float,
    limits: Limits,
    hard: bool,
    work: Workspace,
    stop: Array,
    report: np.void,
    tune: Array,
) -> bool:
    """Take `whole` to its optimum. `hard`, and the result, say that SMO alone is not enough."""
    state, size, bias = whole.state, len(whole.rows), work.bias
    small = size <= tune[17]
    quota = np.int64(tune[0]) // (2 if whole.split < size else 1)
    steps = idle = np.int64(0)
    spent, best_gap, best_objective = 0.0, np.inf, np.inf
    used_newton = False
    while True:
        objective = _refresh(state, size, work)
        gap, free = measure(state, size, whole.split, bias)
        improved = gap < 0.9 * best_gap or objective < best_objective - 1e-12 * abs(objective)
        idle = 0 if improved else idle + 1
        best_gap, best_objective = min(gap, best_gap), min(objective, best_objective)
        if gap <= limits.tol or steps >= limits.max_steps or idle > _IDLE_ROUNDS or stop[0]:
            break

        patience = _newton_cost(free, size) * (tune[3] if hard or used_newton else tune[2])
        with_free = free + 2 * tune[0] <= work.block_limit and (
            free + 2 * tune[0] <= tune[7] or spent >= patience
        )
        block = whole if small else _choose_block(whole, quota, with_free, work)
        count = len(block.rows)
        for k in range(count):
            state[BEFORE, k] = block.state[BETA, k]
        goal = max(0.9 * limits.tol, (_SHRINK_WHOLE if small else tune[8] if with_free else tune[1]) * gap)
        step_cost = 40 + 0.15 * count
        enough = max((patience - spent) / step_cost, count * tune[5]) if small or with_free else 10.0 * count
        allowed = min(limits.max_steps - steps, np.int64(min(enough, 100.0 * count)) + 1)
        taken = run_smo(block, bias, goal, allowed, work.smo)
        steps += taken
        spent += taken * step_cost
        tune[11] += 1
        tune[12] += taken
        if (small or with_free) and (taken == allowed and spent >= patience or idle % 2 or len(whole.matrix) > 1):
            goal = 0.9 * limits.tol if small else max(0.5 * limits.tol, tune[4] * gap)
            steps += run_newton(block, state[BEFORE], lift, bias, goal, limits.max_steps - steps, work.factor, stop)
            used_newton = True
            tune[10] += 1
        moved = _take_back(whole, block, small, work)
        tune[13] += moved
        spent += min(moved, free) * tune[16] * (whole.matrix.shape[2] + count)

    report["bias"][0], report["bias"][1] = bias[0], bias[1]
    report["objective"], report["violation"], report["steps"] = objective, gap, steps
    if gap <= limits.tol:
        report["status"] = OPTIMAL
    elif stop[0]:
        report["status"] = INTERRUPTED
    else:
        report["status"] = OUT_OF_STEPS if steps >= limits.max_steps else STALLED
    return used_newton


@compiled
def _newton_cost(free: int, size: int) -> float:
    """A guess at the active-set method's time, in the same rough nanoseconds as SMO's."""
    return free * (free * (free / 80 + 15) + size / 2) + 2000


@compiled
def _refresh(state: Array, size: int, work: Workspace) -> float:
    """Set the residuals from Kβ, and return the objective."""
    places = work.lists[PLACES]
    for v in range(size):
        state[RESIDUAL, v] = state[TARGET, v] - work.product[np.uint64(places[v])]
    sums = filled(load(state, (BETA, 0), _LANES), 0.0)
    for k in range(0, size, _LANES):  # β is zero past the last variable.
        both = load(state, (TARGET, k), _LANES) + load(state, (RESIDUAL, k), _LANES)
        sums += load(state, (BETA, k), _LANES) * both
    return -total(sums) / 2


@compiled
def _choose_block(whole: Block, quota: int, with_free: bool, work: Workspace) -> Block:
    lists, state = work.lists, work.block_state
    count, split = choose(
        whole.state, len(whole.rows), whole.split, quota, with_free, work.ranks, lists[CHOSEN]
    )
    for k in range(count):
        v = lists[CHOSEN, k]
        need_row(whole, v)
        lists[BLOCK_ROWS, k], lists[BLOCK_GATHERED, k] = lists[PLACES, v], 0
        for row in range(STATE_ROWS):
            state[row, k] = whole.state[row, v]
    length, shape = square_shape(len(whole.matrix), count)
    matrix = work.block_buffer[:length].reshape(shape)
    rows = lists[BLOCK_ROWS][:count]
    return Block(whole.matrix, rows, rows[:0], matrix, lists[BLOCK_GATHERED], state, split)


@compiled
def _take_back(whole: Block, block: Block, small: bool, work: Workspace) -> int:
    """Copy the block's β to the whole problem and update Kβ. Returns how many variables moved."""
    state, lists, moved = whole.state, work.lists, np.int64(0)
    for k in range(len(block.rows)):
        v = k if small else lists[CHOSEN, k]
        change = block.state[BETA, k] - state[BEFORE, k]
        state[BETA, v] = block.state[BETA, k]
        lists[LISTED, moved], state[WEIGHTS, moved] = lists[PLACES, v], change
        moved += change != 0
    add_rows(whole.matrix, lists[LISTED], state[WEIGHTS], moved, work.product)
    return moved
