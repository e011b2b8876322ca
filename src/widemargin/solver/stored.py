"""Solving a batch of problems along a path of scales, on one stored kernel matrix."""

import numpy as np

from widemargin.base import threads
from widemargin.base.arrays import Array, aligned_empty, padded, reused
from widemargin.base.compile import compiled
from widemargin.kernels.sources import Gram
from widemargin.solver.block import Block, need_row
from widemargin.solver.problem import Batch, Limits, Solutions
from widemargin.solver.rounds import solve
from widemargin.solver.rows import add_rows, find_runs, gather_rows, square_shape
from widemargin.solver.selection import BETA, DIAGONAL, LOWER, RESIDUAL, SPARE, UPPER
from widemargin.solver.workspace import GATHERED, LISTED, PLACES, PROBED, RUNS, TARGET, WEIGHTS, Workspace

NO_ROWS = np.empty(0, np.int64)
TUNE = np.zeros(32)
TUNE[:10] = 128, 0.3, 1.0, 0.3, 0.05, 0.5, 0.3, 1000, 0.05, 3
TUNE[16:18] = 0.5, 512
TUNE[20:28] = 0, 512, 0.6, 0.01, 0.1, 4, 1, 0.5


def solve_stored(
    gram: Gram, batch: Batch, scales: Array, limits: Limits, probes: Array, budget: int
) -> Solutions:
    """Solve on this thread, and give Kβ at the rows `probes`. `budget` is for scratch space."""
    sizes = np.diff(batch.offsets)
    work = Workspace.of(sizes, gram.matrix, budget)
    solutions = Solutions.blank(batch, len(scales), len(probes))
    # A problem with a matrix of its own needs the probes' columns apart.
    probe_rows = len(gram.diagonal) if len(probes) and sizes.min() <= work.compact_limit else 0
    at_probes = reused("probes", (len(gram.matrix), probe_rows, padded(len(probes))), np.float32)
    probe_runs = np.empty(len(probes) + 1, np.int64)
    sums = np.zeros(padded(len(probes)))
    limits = Limits(float(limits.tol), int(limits.max_steps))
    _solve_paths(
        gram,
        batch,
        scales,
        limits,
        probes,
        probe_runs,
        np.arange(probe_rows),
        at_probes,
        sums,
        solutions,
        work,
        threads.stop_flag(),
        TUNE,
    )
    threads.check_stop()
    return solutions


@compiled
def _solve_paths(
    gram: Gram,
    batch: Batch,
    scales: Array,
    limits: Limits,
    probes: Array,
    probe_runs: Array,
    every_row: Array,
    at_probes: Array,
    sums: Array,
    out: Solutions,
    work: Workspace,
    stop: Array,
    tune: Array,
) -> None:
    state, lift = work.state, 2 * gram.largest if gram.largest else 1.0
    run_ends = probe_runs[: find_runs(probes, probe_runs)]
    gather_rows(gram.matrix, every_row, probes, run_ends, at_probes)
    pivot = 0
    while pivot + 1 < len(scales) and scales[pivot + 1] * gram.largest <= tune[9]:
        pivot += 1
    for p in range(len(batch.splits)):
        first, size = batch.offsets[p], batch.offsets[p + 1] - batch.offsets[p]
        whole, held = _begin(gram, batch, p, scales[pivot], len(scales) > 1, work)
        hard, last, width = np.bool_(size < 0), pivot, whole.matrix.shape[2]
        for turn in range(len(scales)):
            if stop[0]:
                return
            s = pivot - turn if turn <= pivot else turn
            if pivot and turn == 1:
                _copy(state, size, work.product, width, work.saved_state, work.saved_product)
            elif pivot and turn == pivot + 1:
                _copy(work.saved_state, size, work.saved_product, width, state, work.product)
                last = pivot
            ratio, last = scales[s] / scales[last], s
            growth = widen_bounds(state, size, ratio, held[1] != 0 or ratio < 1, tune)
            for k in range(width):
                work.product[k] *= growth
            report = out.reports[s, p]
            hard = solve(whole, lift, limits, hard, work, stop, report, tune)
            # Put back what the stored matrix left out.
            total = gram.shift * held[0] * scales[s]
            for v in range(size):
                out.coef[s, first + v] = state[BETA, v]
                out.residual[s, first + v] = state[RESIDUAL, v] - total
            probed = out.probed[s, p]
            if size > work.compact_limit:
                for k in range(len(probes)):
                    probed[k] = work.product[probes[k]]
            elif len(probes):
                _follow(at_probes, whole.rows, size, growth if turn else 0.0, work, sums)
                for k in range(len(probes)):
                    probed[k] = sums[k]
            if total:
                report["bias"][0] -= total
                report["bias"][1] -= total
                report["objective"] += total * held[0] * scales[s] / 2
                for k in range(len(probes)):
                    probed[k] += total


@compiled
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
    whole = Block(gram.matrix, rows, run_ends, matrix, lists[GATHERED], state, batch.splits[p])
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
        state[PROBED, v] = 0.0
    _follow(matrix, lists[PLACES], size, 0.0, work, work.product[: matrix.shape[2]])
    return whole, (total, in_first)


@compiled
def widen_bounds(state: Array, size: int, ratio: float, sums_grow: bool, tune: Array) -> float:
    """Multiply the bounds by `ratio`, and β by what is returned: that ratio, or 1."""
    bounded = free = 0
    for v in range(size):
        inside = (state[LOWER, v] < state[BETA, v]) & (state[BETA, v] < state[UPPER, v])
        free += inside
        bounded += (state[BETA, v] != 0) & ~inside
    # Growing keeps the variables at their bounds there, but overshoots for the free ones.
    growth = ratio if sums_grow or bounded > tune[6] * free else 1.0
    for v in range(size):
        state[BETA, v] *= growth
        state[LOWER, v] *= ratio
        state[UPPER, v] *= ratio
    return growth


@compiled
def _copy(state: Array, size: int, product: Array, width: int, to_state: Array, to: Array) -> None:
    for row in range(UPPER + 1):
        for v in range(size):
            to_state[row, v] = state[row, v]
    for k in range(width):
        to[k] = product[k]


@compiled
def _follow(matrix: Array, rows: Array, size: int, growth: float, work: Workspace, out: Array) -> None:
    """Make out = Σ β[v] · matrix[rows[v]], from `growth` times what it was for the β last probed."""
    state, listed, count = work.state, work.lists[LISTED], np.int64(0)
    for v in range(size):
        change = state[BETA, v] - state[PROBED, v] * growth
        listed[count], state[WEIGHTS, count], state[PROBED, v] = rows[v], change, state[BETA, v]
        count += change != 0
    for k in range(len(out)):
        out[k] *= growth
    add_rows(matrix, listed, state[WEIGHTS], count, out)
