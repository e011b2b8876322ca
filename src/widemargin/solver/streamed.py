"""The solver for a problem whose kernel matrix is not stored.

Each round stores the matrix of one block, hands it to the stored solver, and streams the rows of
the variables that moved past all the others. Nothing is cached: with tiles, computing a value
costs little more than fetching it would.

Variables that are firmly at a bound are set aside while the rest go on, and catch up afterwards in
one pass. Streaming is in float32. Where its error could matter, the residuals near the bias are
corrected in float64 and the descent goes on; if that stops helping, all of it turns to float64.
"""

import numpy as np

from widemargin.base.arrays import Array, reused
from widemargin.kernels.precision import DOUBLE, SINGLE, noise
from widemargin.kernels.sources import Source, gram_bytes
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
    DIAGONAL,
    LOWER,
    RESIDUAL,
    SPARE,
    STATE_ROWS,
    UPPER,
    Draw,
    choose,
    measure,
    survey,
)
from widemargin.solver.stored import solve_alone, widen_bounds

_UNIT = np.ones(1)
_FIRST_BLOCK = 512
_LARGEST_BLOCK = 8192
_CHEAP_MATRIX = 1e8  # Multiplications. A matrix that costs less is simply stored whole.
_BLOCK_SHRINK = 0.2  # A block is solved to this share of the gap.
_SUBSET_SHRINK = 0.01  # And the variables that were not set aside to this share.
_KEPT_AT_MOST = 0.6  # Setting fewer aside is not worth their catching up.
_REVISITS = 2  # Blocks double once each place in one has been taken so often by a returner.
_FREE_SHARE = 0.5  # Of a block. So few free variables all go into it.
_REACH = 0.3  # Far from the optimum, violators need partners that do not violate yet.
_IDLE_ROUNDS = 10
_CORRECTIONS = 12
_NEAR = 30  # Variables within so many times the error of the bias are corrected.
_ANCHOR = DIAGONAL  # Blocks bring their own diagonal, so this row of the state is spare.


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
        out.coef[s] = descent.everything.row(BETA)
        out.residual[s] = descent.everything.row(RESIDUAL)
        out.probed[s, 0] = descent.values_at(probes)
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

    def near_bias(self, distance: float) -> Array:
        """Whether each variable violates, or would if its residual moved so far."""
        biases = np.repeat(self.bias, (self.split, self.size - self.split))
        beta, pull = self.row(BETA), self.row(RESIDUAL) - biases
        rises, falls = beta < self.row(UPPER), beta > self.row(LOWER)
        return (rises & (pull > -distance)) | (falls & (pull < distance))

    def in_play(self) -> Array:
        """Whether each variable could be part of a violating pair."""
        beta, residual, keep = self.row(BETA), self.row(RESIDUAL), np.zeros(self.size, bool)
        rises, falls = beta < self.row(UPPER), beta > self.row(LOWER)
        for first, last in ((0, self.split), (self.split, self.size)):
            top, bottom, _, _ = survey(self.state, first, last)
            part = slice(first, last)
            keep[part] = rises[part] & (residual[part] >= bottom)
            keep[part] |= falls[part] & (residual[part] <= top)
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
        self.block = _FIRST_BLOCK
        self.steps, self.stuck, self.precise = 0, False, source.always_precise
        # The residuals last corrected have the `error` of what moved since; others are `rough`.
        self.corrected = np.zeros(len(problem.rows), bool)
        self.error = self.rough = self._noise(problem.rows, state[BETA], self.precise)
        everything = self.everything
        everything.row(RESIDUAL)[:] -= self.product(problem.rows, state[BETA], problem.rows)

    def widen(self, ratio: float) -> None:
        everything, problem = self.everything, self.problem
        sums_grow = bool(problem.start[: problem.split].sum())
        growth = widen_bounds(everything.state, everything.size, ratio, sums_grow)
        residual = everything.row(RESIDUAL)
        residual[:] = problem.target - growth * (problem.target - residual)
        everything.row(_ANCHOR)[:] *= growth
        self.error, self.rough = growth * self.error, growth * self.rough

    def run(self) -> tuple[Array, float, float, int, int]:
        """Go to the optimum, and return the fields of a REPORT."""
        everything, tol = self.everything, self.limits.tol
        self.steps, error_before = 0, np.inf
        for _ in range(_CORRECTIONS):
            self.stuck = False
            self._descend(everything, tol)
            whole = self._noise(everything.rows, everything.row(BETA), self.source.always_precise)
            rough = self.rough = max(self.rough, self.error, whole)
            doubtful = everything.near_bias(4 * rough + tol) & ~self.corrected
            sure = self.error <= tol / 2 and (rough <= tol / 2 or not doubtful.any())
            if sure or self.steps >= self.limits.max_steps:
                break
            if self.error > error_before / 4:
                if self.precise:
                    break
                self.precise = True
            error_before = max(self.error, 4 * tol)
            self._correct(everything.near_bias(_NEAR * rough + tol))
        gap = everything.measure()[0]
        error = max(self.error, self._noise(everything.rows, everything.row(BETA), True))
        status = OPTIMAL if max(gap, error) <= tol else STALLED
        if gap > tol and self.steps >= self.limits.max_steps:
            status = OUT_OF_STEPS
        sums = self.problem.target + everything.row(RESIDUAL)
        objective = -(everything.row(BETA) * sums).sum() / 2
        return everything.bias, objective, max(gap, error), self.steps, status

    def product(self, rows: Array, weights: Array, columns: Array, precise: bool = False) -> Array:
        """Σ weights · K[rows, columns]."""
        moved = np.flatnonzero(weights)
        if not len(moved) or not len(columns):
            return np.zeros(len(columns))
        rows, weights, precise = rows[moved], weights[moved], precise or self.precise
        if not self.twins:
            return self.source.expand(rows, weights, columns, precise, self.workers)
        columns, spread = np.unique(columns, return_inverse=True)
        return self.source.expand(rows, weights, columns, precise, self.workers)[spread]

    def values_at(self, probes: Array) -> Array:
        """Kβ at these rows."""
        rows, beta = self.problem.rows, self.everything.row(BETA)
        return self.product(rows, beta, probes, self._noise(rows, beta, False) > self.limits.tol)

    def _correct(self, variables: Array) -> None:
        """Compute these variables' residuals from nothing, in float64."""
        everything, rows = self.everything, self.problem.rows
        product = self.product(rows, everything.row(BETA), rows[variables], precise=True)
        everything.row(RESIDUAL)[variables] = self.problem.target[variables] - product
        everything.row(_ANCHOR)[:] = everything.row(BETA)
        self.corrected, self.error = variables, 0.0

    def _noise(self, rows: Array, weights: Array, precise: bool) -> float:
        return (DOUBLE if precise else SINGLE) * noise(weights, self.source.sensitivities[rows])

    def _descend(self, subset: _Subset, goal: float) -> None:
        """Bring the subset's gap down to `goal`, or as far as rounding lets it be known."""
        visited = np.zeros(subset.size, bool)
        revisits = idle = 0
        best_gap, gained = np.inf, 0.0
        while not self.stuck and self.steps < self.limits.max_steps:
            gap, free = subset.measure()
            change = subset.row(BETA) - (0 if self.precise else subset.row(_ANCHOR))
            self.error = max(self.error, self._noise(subset.rows, change, self.precise))
            unsure = self.error > self.limits.tol / 2
            if gap <= max(goal, unsure * self.error * (1 if self.precise else 4)):
                return
            stored_whole = subset.size <= self.block or (
                subset.size**2 * self.source.cost <= _CHEAP_MATRIX
                and subset.size <= self.largest_block
            )
            keep = None if stored_whole else subset.in_play()
            if keep is not None and keep.sum() <= _KEPT_AT_MOST * subset.size:
                self._descend_without(subset, keep, max(goal, _SUBSET_SHRINK * gap))
                continue

            chosen = np.arange(subset.size) if stored_whole else self._choose(subset, free)
            block_goal = 0.9 * goal if stored_whole else max(0.5 * goal, _BLOCK_SHRINK * gap)
            moved, gain = self._improve(subset, chosen, max(block_goal, self.error))
            gained += gain
            idle = 0 if gap < 0.9 * best_gap or gain > 1e-12 * gained else idle + 1
            best_gap = min(best_gap, gap)
            self.stuck = not len(moved) or idle > _IDLE_ROUNDS
            revisits += visited[moved].sum()
            visited[moved] = True
            if revisits > max(_REVISITS * self.block, visited.sum()):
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
        with_free = bool(free <= self.block * _FREE_SHARE)
        sides = 4 if subset.split < subset.size else 2
        quota = (self.block - free * with_free) // sides
        chosen = np.empty(subset.size + 1, np.int64)
        ranks = np.empty((2, subset.size + SPARE), np.float32)
        count, _ = choose(
            subset.state,
            subset.size,
            subset.split,
            Draw(quota, with_free, _REACH, self.steps),
            ranks,
            chosen,
        )
        return chosen[:count]

    def _improve(self, subset: _Subset, chosen: Array, goal: float) -> tuple[Array, float]:
        """Solve for the change in a block. Returns the variables that moved, and the gain."""
        block = subset.take(chosen)
        beta, lower, upper = block.row(BETA), block.row(LOWER), block.row(UPPER)
        rounding = SINGLE * noise(beta, self.source.magnitudes[block.rows])
        planes = 2 if self.precise and rounding > goal else 1
        buffer = reused("streamed", (gram_bytes(block.size, planes) // 4,), np.float32)
        gram = self.source.gram(block.rows, planes, self.workers, buffer)
        places, no_change = np.arange(block.size), np.zeros(block.size)
        change = Problem(
            places, block.row(RESIDUAL), lower - beta, upper - beta, no_change, block.split
        )
        limits = Limits(goal, self.limits.max_steps - self.steps)
        solved = solve_alone(gram, Batch.of([change]), limits, self.budget // 2, _UNIT)
        step, report = solved.coef[0], solved.reports[0, 0]
        new = np.clip(beta + step, lower, upper)
        new = np.where(step == change.upper, upper, np.where(step == change.lower, lower, new))
        self.steps += int(report["steps"])
        subset.row(BETA)[chosen] = new
        if block.size == subset.size and not self.precise:
            subset.row(RESIDUAL)[:] = solved.residual[0]
        else:
            subset.row(RESIDUAL)[:] -= self.product(block.rows, new - beta, subset.rows)
        return chosen[new != beta], -float(report["objective"])
