"""The solver for a problem whose kernel matrix is not stored.

Each round stores the matrix of one block, hands it to the stored solver, and streams the rows of
the variables that moved past all the others. Nothing is cached: with tiles, computing a value
costs little more than fetching it would.

Variables that are firmly at a bound are set aside while the rest go on, and catch up afterwards in
one pass. Streaming starts in float32, and turns to float64 if the coefficients grow to need it.
"""

from functools import partial

import numpy as np

from widemargin.base import threads
from widemargin.base.arrays import Array
from widemargin.kernels.precision import DOUBLE, SINGLE, noise
from widemargin.kernels.sources import Source
from widemargin.solver.problem import (
    OPTIMAL,
    OUT_OF_STEPS,
    STALLED,
    Batch,
    Limits,
    Problem,
    Solutions,
)
from widemargin.solver.selection import (
    BETA,
    LOWER,
    RESIDUAL,
    SPARE,
    STATE_ROWS,
    UPPER,
    choose,
    measure,
    survey,
)
from widemargin.solver.stored import NO_ROWS, TUNE, solve_stored, widen_bounds

_UNIT = np.ones(1)
_FIRST_BLOCK = 512
_LARGEST_BLOCK = 8192
_CHEAP_MATRIX = 1e8  # Multiplications. A matrix that costs less is simply stored whole.
_BLOCK_SHRINK = 0.1  # A block is solved to this share of the gap.
_SUBSET_SHRINK = 0.01  # And the variables that were not set aside to this share.
_KEPT_AT_MOST = 0.6  # Setting fewer aside is not worth their catching up.
_REVISITS = 4  # Blocks double once each place in one has been taken so often by a returner.
_IDLE_ROUNDS = 10
_FRESH_STARTS = 4


def solve_streamed(
    source: Source,
    problem: Problem,
    scales: Array,
    limits: Limits,
    probes: Array,
    budget: int,
    workers: int,
) -> Solutions:
    """Solve along the path of `scales`, and give Kβ at the rows `probes`."""
    out = Solutions.blank(Batch.of([problem]), len(scales), len(probes))
    descent = _Descent(source, problem, scales[0], limits, budget, workers)
    for s, scale in enumerate(scales):
        if s:
            descent.widen(scale / scales[s - 1])
        out.reports[s, 0] = descent.run()
        out.coef[s], out.residual[s] = (
            descent.everything.row(BETA),
            descent.everything.row(RESIDUAL),
        )
        out.probed[s, 0] = descent.product(problem.rows, out.coef[s], probes)
    return out


class _Subset:
    """Some variables, with their own copy of the state."""

    def __init__(self, state: Array, rows: Array, split: int) -> None:
        self.size, self.rows, self.split = len(rows), rows, split
        self.state = np.zeros((STATE_ROWS, self.size + SPARE))
        self.state[: len(state), : self.size] = state
        self.bias = np.zeros(2)

    def row(self, name: int) -> Array:
        return self.state[name, : self.size]

    def take(self, variables: Array) -> "_Subset":
        split = int(np.searchsorted(variables, self.split))
        return _Subset(self.state[:, variables], self.rows[variables], split)

    def measure(self) -> tuple[float, int]:
        return measure(self.state, self.size, self.split, self.bias)

    def in_play(self) -> Array:
        """Whether each variable could be part of a violating pair."""
        beta, residual, keep = self.row(BETA), self.row(RESIDUAL), np.zeros(self.size, bool)
        rises, falls = beta < self.row(UPPER), beta > self.row(LOWER)
        for first, last in ((0, self.split), (self.split, self.size)):
            top, bottom, _, _ = survey(self.state, first, last)
            reach = TUNE[20] * max(top - bottom, 0)
            part = slice(first, last)
            keep[part] = rises[part] & (residual[part] >= bottom - reach)
            keep[part] |= falls[part] & (residual[part] <= top + reach)
        return keep | (rises & falls)


class _Descent:
    """One problem on its way to the optimum."""

    def __init__(
        self,
        source: Source,
        problem: Problem,
        scale: float,
        limits: Limits,
        budget: int,
        workers: int,
    ) -> None:
        self.source, self.problem, self.limits = source, problem, limits
        self.budget, self.workers = budget, workers
        state = [
            problem.start * scale,
            problem.target,
            problem.lower * scale,
            problem.upper * scale,
        ]
        self.everything = _Subset(np.array(state), problem.rows, problem.split)
        self.twins = len(problem.rows) > np.count_nonzero(np.bincount(problem.rows))
        # A quarter of the budget for each of two planes, and half for the stored solver.
        self.largest_block = int(np.clip(np.sqrt(budget / 16), _FIRST_BLOCK, _LARGEST_BLOCK))
        self.block = int(TUNE[21])
        self.precise = False
        self.steps, self.stuck = 0, False
        self._refresh()

    def widen(self, ratio: float) -> None:
        everything, problem = self.everything, self.problem
        sums_grow = bool(problem.start[: problem.split].sum())
        growth = widen_bounds(everything.state, everything.size, ratio, sums_grow, TUNE)
        residual = everything.row(RESIDUAL)
        residual[:] = problem.target - growth * (problem.target - residual)
        self.error *= growth

    def run(self) -> tuple[Array, float, float, int, int]:
        """Go to the optimum, and return the fields of a REPORT."""
        everything, tol = self.everything, self.limits.tol
        self.steps = 0
        for _ in range(_FRESH_STARTS):
            self.stuck = False
            self._descend(everything, tol)
            if self.error <= tol / 2 or self.steps >= self.limits.max_steps:
                break
            if self.precise and self.error < 4 * self._noise(everything):
                break
            self.precise = True
            self._refresh()
        gap = everything.measure()[0]
        status = OPTIMAL if max(gap, self.error) <= tol else STALLED
        if gap > tol and self.steps >= self.limits.max_steps:
            status = OUT_OF_STEPS
        sums = self.problem.target + everything.row(RESIDUAL)
        objective = -(everything.row(BETA) * sums).sum() / 2
        return everything.bias, objective, max(gap, self.error), self.steps, status

    def product(self, rows: Array, weights: Array, columns: Array) -> Array:
        """Σ weights · K[rows, columns]."""
        moved = np.flatnonzero(weights)
        if not len(moved) or not len(columns):
            return np.zeros(len(columns))
        rows, weights, spread = rows[moved], weights[moved], slice(None)
        if self.twins:
            columns, spread = np.unique(columns, return_inverse=True)
        return self.source.expand(rows, weights, columns, self.precise, self.workers)[spread]

    def _refresh(self) -> None:
        """Compute the residuals from nothing."""
        everything, rows = self.everything, self.problem.rows
        product = self.product(rows, everything.row(BETA), rows)
        everything.row(RESIDUAL)[:] = self.problem.target - product
        self.error = self._noise(everything)

    def _noise(self, subset: _Subset) -> float:
        unit = DOUBLE if self.precise else SINGLE
        return unit * noise(subset.row(BETA), self.source.sensitivities[subset.rows])

    def _descend(self, subset: _Subset, goal: float) -> None:
        """Bring the subset's gap down to `goal`, or as far as rounding lets it be known."""
        visited = np.zeros(subset.size, bool)
        revisits = idle = 0
        best_gap, gained = np.inf, 0.0
        while not self.stuck and self.steps < self.limits.max_steps:
            gap, free = subset.measure()
            self.error = max(self.error, self._noise(subset))
            if gap <= max(goal, self.error if self.precise else 4 * self.error):
                return
            stored_whole = subset.size <= self.block or (
                subset.size**2 * self.source.cost <= _CHEAP_MATRIX
                and subset.size <= self.largest_block
            )
            keep = None if stored_whole else subset.in_play()
            if keep is not None and keep.sum() <= TUNE[22] * subset.size:
                self._descend_without(subset, keep, max(goal, TUNE[23] * gap))
                continue

            chosen = np.arange(subset.size) if stored_whole else self._choose(subset, free)
            block_goal = 0.9 * goal if stored_whole else max(0.5 * goal, TUNE[24] * gap)
            moved, gain = self._improve(subset, chosen, max(block_goal, self.error))
            gained += gain
            idle = 0 if gap < 0.9 * best_gap or gain > 1e-12 * gained else idle + 1
            best_gap = min(best_gap, gap)
            self.stuck = not len(moved) or idle > _IDLE_ROUNDS
            revisits += visited[moved].sum()
            visited[moved] = True
            if revisits > max(TUNE[25] * self.block, TUNE[26] * visited.sum()):
                self.block, revisits = min(2 * self.block, self.largest_block), 0

    def _descend_without(self, subset: _Subset, keep: Array, goal: float) -> None:
        kept, aside = np.flatnonzero(keep), np.flatnonzero(~keep)
        inner = subset.take(kept)
        self._descend(inner, goal)
        change = inner.row(BETA) - subset.row(BETA)[kept]
        subset.state[:, kept] = inner.state[:, : inner.size]
        subset.row(RESIDUAL)[aside] -= self.product(inner.rows, change, subset.rows[aside])
        self.stuck |= not change.any()

    def _choose(self, subset: _Subset, free: int) -> Array:
        with_free = free <= self.block * TUNE[27]
        sides = 4 if subset.split < subset.size else 2
        quota = (self.block - free * with_free) // sides
        chosen = np.empty(subset.size + 1, np.int64)
        ranks = np.empty((2, subset.size + SPARE), np.float32)
        count, _ = choose(subset.state, subset.size, subset.split, quota, with_free, ranks, chosen)
        return chosen[:count]

    def _improve(self, subset: _Subset, chosen: Array, goal: float) -> tuple[Array, float]:
        """Solve for the change in a block. Returns the variables that moved, and the gain."""
        block = subset.take(chosen)
        beta, lower, upper = block.row(BETA), block.row(LOWER), block.row(UPPER)
        rounding = SINGLE * noise(beta, self.source.magnitudes[block.rows])
        planes = 2 if self.precise and rounding > goal else 1
        gram = self.source.gram(block.rows, planes, self.workers)
        places, no_change = np.arange(block.size), np.zeros(block.size)
        change = Problem(
            places, block.row(RESIDUAL), lower - beta, upper - beta, no_change, block.split
        )
        limits = Limits(goal, self.limits.max_steps - self.steps)
        batch, budget = Batch.of([change]), self.budget // 2
        [solved] = threads.gather(
            [partial(solve_stored, gram, batch, _UNIT, limits, NO_ROWS, budget)], 1
        )
        step, report = solved.coef[0], solved.reports[0, 0]
        new = np.clip(beta + step, lower, upper)
        new = np.where(step == change.upper, upper, np.where(step == change.lower, lower, new))
        self.steps += int(report["steps"])
        subset.row(BETA)[chosen] = new
        subset.row(RESIDUAL)[:] -= self.product(block.rows, new - beta, subset.rows)
        TUNE[15] += 1
        return chosen[new != beta], -float(report["objective"])
