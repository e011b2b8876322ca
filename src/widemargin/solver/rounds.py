"""The solver's main loop on a stored matrix.

Each round picks a block, improves it, and then updates every residual once, in float64. Rounds use
SMO, whose steps are cheap, until they have cost as much as the active-set method would; that
takes over from then on, and ends in few steps however badly the problem is conditioned.
"""

import numpy as np

from widemargin.base.arrays import Array
from widemargin.base.compile import inner
from widemargin.base.simd import filled, load, total
from widemargin.solver.block import Block, need_row
from widemargin.solver.isolated import step_isolated
from widemargin.solver.newton import run_newton
from widemargin.solver.problem import INTERRUPTED, OPTIMAL, OUT_OF_STEPS, STALLED, Limits
from widemargin.solver.rows import add_rows, find_stretches, square_shape
from widemargin.solver.selection import (
    BETA,
    LOWER,
    RESIDUAL,
    STATE_ROWS,
    UPPER,
    Draw,
    choose,
    measure,
)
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
_QUOTA = 128  # Variables to raise, and as many to lower, in a block.
# Blocks take in all free variables once each has moved so many times, and so many moves besides.
_PASSES, _FIRST_MOVES = 5, 1024
# The share of the whole problem's gap to which a block is solved: as a rule, if it has all free
# variables, and if it is everything. SMO's float32 residuals reach no further than the last.
_SHRINK, _SHRINK_FREE, _SHRINK_WHOLE = 0.25, 0.02, 1e-3
# SMO's steps for each variable of a block: before the active-set method may follow, in a block
# where it may not, and before the residuals are renewed in any case.
_LEAST_STEPS, _USUAL_STEPS, _MOST_STEPS = 1.5, 10.0, 100.0
_STEP_COST, _COST_PER_COLUMN = 40, 0.15  # In rough nanoseconds.
# A step for all isolated variables is taken where this share gain by it, up to so many times.
_SWEEP_SHARE, _MOST_SWEEPS = 0.15, 20
_ROUNDING = 1e-11  # Of a variable's size.
_IDLE_ROUNDS = 30  # So many without progress mean that rounding has ended it.


@inner
def solve(
    whole: Block,
    isolated: bool,
    lift: float,
    limits: Limits,
    work: Workspace,
    stop: Array,
    report: np.void,
) -> None:
    """Take `whole` to its optimum, and fill in its REPORT. `isolated` says that EASE is set."""
    state, size, bias = whole.state, len(whole.rows), work.bias
    small, groups = size <= SMALL, 2 if whole.split < size else 1
    steps = moves = idle = 0
    sweeps = _MOST_SWEEPS if isolated and groups == 1 else 0
    spent, best_gap, best_objective = 0.0, np.inf, np.inf
    while True:
        objective = _refresh(state, size, work)
        gap, free = measure(state, size, whole.split, bias)
        improved = gap < 0.9 * best_gap or objective < best_objective - 1e-12 * abs(objective)
        idle = 0 if improved else idle + 1
        best_gap, best_objective = min(gap, best_gap), min(objective, best_objective)
        if gap <= limits.tol or steps >= limits.max_steps or idle > _IDLE_ROUNDS or stop[0]:
            break

        if sweeps and step_isolated(state, size, bias[0], gap, _SWEEP_SHARE * size):
            sweeps, steps = sweeps - 1, steps + 1
            _take_back(whole, whole, True, work)
            continue

        patience = _newton_cost(free, size)
        crawling = moves > _PASSES * free + _FIRST_MOVES or idle > _IDLE_ROUNDS // 2
        fits = min(free + 2 * _QUOTA, size) <= work.block_limit
        with_free = small or (fits and (crawling or spent >= patience))
        draw = Draw(_QUOTA // groups, with_free, 0.0, steps + idle)
        block = whole if small else _choose_block(whole, draw, work)
        count = len(block.rows)
        for k in range(count):
            state[BEFORE, k] = block.state[BETA, k]

        shrink = _SHRINK_WHOLE if small else _SHRINK_FREE if with_free else _SHRINK
        goal, step_cost = max(0.9 * limits.tol, shrink * gap), _STEP_COST + _COST_PER_COLUMN * count
        each = max((patience - spent) / (step_cost * count), _LEAST_STEPS)
        each = min(each, _MOST_STEPS) if with_free else _USUAL_STEPS
        allowed = min(limits.max_steps - steps, int(each * count) + 1)
        taken = run_smo(block, bias, goal, allowed, work.smo)
        steps, spent = steps + taken, spent + taken * step_cost
        too_slow = taken == allowed and spent >= patience
        if with_free and (too_slow or idle % 2 or len(whole.matrix) > 1):
            goal = 0.9 * limits.tol if small else max(0.5 * limits.tol, _SHRINK_FREE * gap)
            rest = Limits(goal, limits.max_steps - steps)
            steps += run_newton(block, state[BEFORE], lift, bias, rest, work.factor, stop)
        moved = _take_back(whole, block, small, work)
        moves += moved
        spent += min(moved, free) * _COST_PER_COLUMN * (whole.matrix.shape[2] + count)

    report["bias"][0], report["bias"][1] = bias[0], bias[1]
    report["objective"], report["violation"], report["steps"] = objective, gap, steps
    if gap <= limits.tol:
        report["status"] = OPTIMAL
    elif stop[0]:
        report["status"] = INTERRUPTED
    else:
        report["status"] = OUT_OF_STEPS if steps >= limits.max_steps else STALLED


@inner
def _newton_cost(free: int, size: int) -> float:
    """A guess at the active-set method's time, in the same rough nanoseconds as SMO's."""
    return free * (free * (free / 80 + 15) + size / 2) + 2000


@inner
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


@inner
def _choose_block(whole: Block, draw: Draw, work: Workspace) -> Block:
    lists, state = work.lists, work.block_state
    count, split = choose(
        whole.state, len(whole.rows), whole.split, draw, work.ranks, lists[CHOSEN]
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
    words = whole.live.shape[1] if len(whole.live) else 0
    guide = work.stretches[: find_stretches(rows, words, work.stretches)]
    return Block(whole.matrix, whole.live, rows, guide, matrix, lists[BLOCK_GATHERED], state, split)


@inner
def _take_back(whole: Block, block: Block, small: bool, work: Workspace) -> int:
    """Copy the block's β to the whole problem and update Kβ. Returns how many variables moved."""
    state, lists, moved = whole.state, work.lists, 0
    for k in range(len(block.rows)):
        v = k if small else lists[CHOSEN, k]
        # A variable that only rounding keeps off its bound would pass for free, and set the bias.
        beta = block.state[BETA, k]
        rounding = _ROUNDING * (abs(beta) + abs(state[BEFORE, k]))
        beta = state[UPPER, v] if state[UPPER, v] - beta < rounding else beta
        state[BETA, v] = beta = state[LOWER, v] if beta - state[LOWER, v] < rounding else beta
        change = beta - state[BEFORE, k]
        lists[LISTED, moved], state[WEIGHTS, moved] = lists[PLACES, v], change
        moved += change != 0
    add_rows(whole.matrix, whole.live, lists[LISTED], state[WEIGHTS], moved, work.product)
    return moved
