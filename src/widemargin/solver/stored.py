"""Solving a batch of problems along a path of scales, on one stored kernel matrix."""

import numpy as np

from widemargin.base import threads
from widemargin.base.arrays import Array, aligned_empty, padded
from widemargin.base.compile import compiled
from widemargin.kernels.sources import Gram
from widemargin.solver.block import Block, need_row
from widemargin.solver.problem import Batch, Limits, Solutions
from widemargin.solver.rounds import solve
from widemargin.solver.rows import add_rows, square_shape, gather_row
from widemargin.solver.selection import BETA, DIAGONAL, LOWER, RESIDUAL, UPPER
from widemargin.solver.workspace import GATHERED, LISTED, PLACES, TARGET, WEIGHTS, Workspace

NO_ROWS = np.empty(0, np.int64)
TUNE = np.zeros(32)
TUNE[:8] = 128, 0.2, 1.0, 0.3, 0.05, 0.5, 1.0, 0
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
    at_probes = aligned_empty((len(gram.matrix), probe_rows, padded(len(probes))), np.float32)
    sums = aligned_empty((padded(len(probes)),), np.float64)
    limits = Limits(float(limits.tol), int(limits.max_steps))
    _solve_paths(
        gram,
        batch,
        scales,
        limits,
        probes,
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
    at_probes: Array,
    sums: Array,
    out: Solutions,
    work: Workspace,
    stop: Array,
    tune: Array,
) -> None:
    state, lift = work.state, 2 * gram.largest if gram.largest else 1.0
    for row in range(at_probes.shape[1]):
        gather_row(gram.matrix, row, probes, at_probes, row)
    for p in range(len(batch.splits)):
        first, size = batch.offsets[p], batch.offsets[p + 1] - batch.offsets[p]
        whole, held = _begin(gram, batch, p, scales[0], work)
        hard = np.bool_(size < 0)
        for s in range(len(scales)):
            if stop[0]:
                return
            ratio = scales[s] / scales[max(s - 1, 0)]
            growth = widen_bounds(state, size, ratio, held[1] != 0, tune)
            for k in range(whole.matrix.shape[2]):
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
                if s == 0 or growth != 1 or report["steps"]:
                    _multiply(at_probes, whole.rows, size, work, sums)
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
    gram: Gram, batch: Batch, p: int, scale: float, work: Workspace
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
    whole = Block(gram.matrix, rows, matrix, lists[GATHERED], state, batch.splits[p])
    for v in range(size):
        lists[PLACES, v], lists[GATHERED, v] = v if compact else rows[v], not compact
        state[TARGET, v], state[DIAGONAL, v] = batch.target[first + v], gram.diagonal[rows[v]]
        state[LOWER, v] = batch.lower[first + v] * scale
        state[UPPER, v] = batch.upper[first + v] * scale
        state[BETA, v] = batch.start[first + v] * scale
        total += batch.start[first + v]
        in_first = total if v < whole.split else in_first
        if state[BETA, v]:
            need_row(whole, v)
    _multiply(matrix, lists[PLACES], size, work, work.product[: matrix.shape[2]])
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
def _multiply(matrix: Array, rows: Array, size: int, work: Workspace, out: Array) -> None:
    """out = Σ β[v] · matrix[rows[v]]."""
    state, listed, count = work.state, work.lists[LISTED], np.int64(0)
    for v in range(size):
        listed[count], state[WEIGHTS, count] = rows[v], state[BETA, v]
        count += state[BETA, v] != 0
    for k in range(len(out)):
        out[k] = 0.0
    add_rows(matrix, listed, state[WEIGHTS], count, out)
