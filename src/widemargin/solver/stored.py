"""Solving a batch of problems along a path of scales, on one stored kernel matrix."""

from functools import partial
from typing import NamedTuple

import numpy as np

from widemargin.base import threads
from widemargin.base.arrays import PADDING, Array, aligned_empty, padded, reused
from widemargin.base.compile import compiled, inner
from widemargin.kernels.sources import Gram
from widemargin.kernels.tiles import CACHED_VALUES
from widemargin.solver.block import Block, need_row
from widemargin.solver.isolated import ISOLATED_BELOW
from widemargin.solver.problem import Batch, Limits, Solutions
from widemargin.solver.rounds import solve
from widemargin.solver.rows import add_rows, find_runs, gather_rows, square_shape
from widemargin.solver.selection import BETA, DIAGONAL, LOWER, RESIDUAL, SPARE, UPPER
from widemargin.solver.workspace import (
    EASE,
    GATHERED,
    LISTED,
    PLACES,
    RUNS,
    SMALL,
    TARGET,
    WEIGHTS,
    Workspace,
)

NO_ROWS = np.empty(0, np.int64)
_MOST_LIVE = 0.6  # Of a matrix. Whole rows are read faster than more of them in stretches.
_PROBED_AT_ONCE = 96  # Rows, which stay in the cache from scale to scale.
_SAMPLED_ROWS = 16
_BRIEF_STEPS = 10_000
_GROW_ABOVE = 0.2  # Bounded variables for each free one, above which β grows with its bounds.


class _Probes(NamedTuple):
    """The rows at which Kβ is wanted. For problems with a matrix of their own, `columns` has those
    columns of the Gram matrix, and the rest is scratch space with a row for each scale."""

    rows: Array
    columns: Array
    sums: Array
    growths: Array
    totals: Array


def solve_stored(
    gram: Gram, batch: Batch, scales: Array, limits: Limits, probes: Array, budget: int
) -> Solutions:
    """Solve on this thread, and give Kβ at the rows `probes`. `budget` is for scratch space."""
    sizes = np.diff(batch.offsets)
    work = Workspace.of(sizes, gram.matrix, budget)
    solutions = Solutions.blank(batch, len(scales), len(probes))
    if len(gram.live) and not _worth_skipping(gram, batch):
        gram = gram._replace(live=gram.live[:0])
    # A step for all isolated variables reads all their rows, so those must be quick to read.
    quick = len(gram.live) or sizes.max() <= work.compact_limit or gram.matrix.size <= CACHED_VALUES
    sample = gram.matrix[0, :: len(gram.diagonal) // _SAMPLED_ROWS + 1]
    isolated = bool(gram.local and quick and np.median(sample.sum(axis=1)) < ISOLATED_BELOW)
    rows = len(gram.diagonal) if len(probes) and sizes.min() <= work.compact_limit else 0
    columns = reused("probes", (len(gram.matrix), rows, padded(len(probes))), np.float32)
    run_ends = np.empty(len(probes) + 1, np.int64)
    run_ends = run_ends[: find_runs(probes, run_ends)]
    gather_rows(gram.matrix, np.arange(rows), probes, run_ends, columns)
    sums = aligned_empty((len(scales), padded(len(probes))), np.float64)
    asked = _Probes(probes, columns, sums, *np.empty((2, len(scales))))
    limits = Limits(float(limits.tol), int(limits.max_steps))
    _solve_paths(gram, isolated, batch, scales, limits, asked, solutions, work, threads.stop_flag())
    threads.check_stop()
    return solutions


def solve_alone(gram: Gram, batch: Batch, limits: Limits, budget: int, scales: Array) -> Solutions:
    """`solve_stored` for one problem, on a thread that Ctrl-C can stop unless it ends quickly."""
    if len(batch.rows) <= 2 * SMALL and limits.max_steps > _BRIEF_STEPS and not threads.on_worker():
        quick = solve_stored(gram, batch, scales, Limits(limits.tol, _BRIEF_STEPS), NO_ROWS, budget)
        if quick.reports["steps"].max() < _BRIEF_STEPS:
            return quick
    return threads.gather([partial(solve_stored, gram, batch, scales, limits, NO_ROWS, budget)], 1)[
        0
    ]


def _worth_skipping(gram: Gram, batch: Batch) -> bool:
    """Whether to pass over negligible values. Where the two sides weigh exactly the same, the bias
    can be smaller than they are, and they decide the signs."""
    size = len(gram.diagonal)
    if np.bitwise_count(gram.live.view(np.uint64)).sum() * PADDING > _MOST_LIVE * size**2:
        return False
    starts = batch.offsets[:-1].clip(max=len(batch.rows) - 1)
    pulls = np.array([batch.target, batch.target * (batch.upper - batch.lower)])
    net, gross = (np.add.reduceat(each, starts, axis=1) for each in (pulls, np.abs(pulls)))
    return bool((np.abs(net) > 1e-9 * gross).all())


@compiled
def _solve_paths(
    gram: Gram,
    isolated: bool,
    batch: Batch,
    scales: Array,
    limits: Limits,
    probes: _Probes,
    out: Solutions,
    work: Workspace,
    stop: Array,
) -> None:
    state, lift = work.state, 2 * gram.largest if gram.largest else 1.0
    for p in range(len(batch.splits)):
        first, size = batch.offsets[p], batch.offsets[p + 1] - batch.offsets[p]
        whole, held = _begin(gram, batch, p, scales[0], isolated or len(scales) > 1, work)
        if isolated:
            _find_isolated(whole, work)
        _start_product(whole, work)
        for s in range(len(scales)):
            if stop[0]:
                return
            growth = widen_bounds(state, size, scales[s] / scales[max(s - 1, 0)], held[1] != 0)
            for k in range(whole.matrix.shape[2]):
                work.product[k] *= growth
            report = out.reports[s, p]
            solve(whole, isolated, lift, limits, work, stop, report)

            total = gram.shift * held[0] * scales[s]  # What the stored matrix left out.
            report["bias"][0] -= total
            report["bias"][1] -= total
            report["objective"] += total * held[0] * scales[s] / 2
            coef, residual, probed = out.coef[s, first:], out.residual[s, first:], out.probed[s, p]
            for v in range(size):
                coef[v], residual[v] = state[BETA, v], state[RESIDUAL, v] - total
            if size > work.compact_limit:
                for k in range(len(probed)):
                    probed[k] = work.product[probes.rows[k]] + total
            probes.growths[s], probes.totals[s] = growth, total
        if size <= work.compact_limit and len(probes.rows):
            _probe_path(probes, whole, out, p, first, work)


@inner
def _probe_path(
    probes: _Probes, whole: Block, out: Solutions, p: int, first: int, work: Workspace
) -> None:
    """Give Kβ at the probes for every scale, each from the last and the variables that moved."""
    listed, weights, sums, size = (
        work.lists[LISTED],
        work.state[WEIGHTS],
        probes.sums,
        len(whole.rows),
    )
    for s in range(len(sums)):
        for k in range(sums.shape[1]):
            sums[s, k] = 0.0
    for top in range(0, size, _PROBED_AT_ONCE):
        for s in range(len(sums)):
            now, before = out.coef[s, first:], out.coef[max(s - 1, 0), first:]
            growth, count = probes.growths[s] if s else 0.0, 0
            for v in range(top, min(top + _PROBED_AT_ONCE, size)):
                listed[count], weights[count] = whole.rows[v], now[v] - growth * before[v]
                count += weights[count] != 0
            add_rows(probes.columns, whole.live, listed, weights, count, sums[s])
    for s in range(len(sums)):
        now, before, probed = sums[s], sums[max(s - 1, 0)], out.probed[s, p]
        growth, total = probes.growths[s] if s else 0.0, probes.totals[s]
        for k in range(len(probed)):
            now[k] += growth * before[k]
            probed[k] = now[k] + total


@inner
def _begin(
    gram: Gram, batch: Batch, p: int, scale: float, eager: bool, work: Workspace
) -> tuple[Block, tuple[float, float]]:
    """Load a problem at its start. Also returns Σβ over all variables, and over the first group."""
    state, lists, first = work.state, work.lists, batch.offsets[p]
    rows = batch.rows[first : batch.offsets[p + 1]]
    size, total, in_first = len(rows), 0.0, 0.0
    compact = size <= work.compact_limit
    matrix = gram.matrix
    if compact:
        length, shape = square_shape(len(matrix), size)
        matrix = work.compact_buffer[:length].reshape(shape)
    run_ends = lists[RUNS][: find_runs(rows, lists[RUNS])]
    live = gram.live[: 0 if compact else len(gram.live)]
    whole = Block(
        gram.matrix, live, rows, run_ends, matrix, lists[GATHERED], state, batch.splits[p]
    )
    if compact and eager:
        gather_rows(gram.matrix, rows, rows, run_ends, matrix)
    for v in range(size, size + SPARE):
        state[BETA, v] = 0.0
    for v in range(size):
        lists[PLACES, v], lists[GATHERED, v] = v if compact else rows[v], eager or not compact
        state[TARGET, v], state[DIAGONAL, v] = batch.target[first + v], gram.diagonal[rows[v]]
        state[LOWER, v] = batch.lower[first + v] * scale
        state[UPPER, v] = batch.upper[first + v] * scale
        state[BETA, v] = batch.start[first + v] * scale
        total += batch.start[first + v]
        in_first = total if v < whole.split else in_first
        if state[BETA, v]:
            need_row(whole, v)
    return whole, (total, in_first)


@inner
def _find_isolated(whole: Block, work: Workspace) -> None:
    state, places, size, sums = work.state, work.lists[PLACES], len(whole.rows), work.product
    for k in range(whole.matrix.shape[2]):
        sums[k] = 0.0
    for v in range(size + SPARE):
        state[WEIGHTS, v], state[EASE, v] = 1.0, 0.0
    add_rows(whole.matrix, whole.live, places, state[WEIGHTS], size, sums)
    for v in range(size):
        state[EASE, v] = (sums[places[v]] < ISOLATED_BELOW) / sums[places[v]]


@compiled
def widen_bounds(state: Array, size: int, ratio: float, sums_grow: bool) -> float:
    """Multiply the bounds by `ratio`, and β by what is returned: that ratio, or 1."""
    bounded = free = 0
    for v in range(size):
        inside = (state[LOWER, v] < state[BETA, v]) & (state[BETA, v] < state[UPPER, v])
        free += inside
        bounded += (state[BETA, v] != 0) & ~inside
    # Growing keeps the variables at their bounds there, but overshoots for the free ones.
    growth = ratio if sums_grow or bounded > _GROW_ABOVE * free else 1.0
    for v in range(size):
        state[BETA, v] *= growth
        state[LOWER, v] *= ratio
        state[UPPER, v] *= ratio
    return growth


@inner
def _start_product(whole: Block, work: Workspace) -> None:
    state, listed, count = work.state, work.lists[LISTED], 0
    for v in range(len(whole.rows)):
        listed[count], state[WEIGHTS, count] = work.lists[PLACES, v], state[BETA, v]
        count += state[BETA, v] != 0
    for k in range(whole.matrix.shape[2]):
        work.product[k] = 0.0
    add_rows(whole.matrix, whole.live, listed, state[WEIGHTS], count, work.product)
