"""The solver's door: it decides whether to store the kernel matrix, and how to use threads."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from widemargin.base import threads
from widemargin.base.arrays import Array
from widemargin.kernels.precision import SINGLE
from widemargin.kernels.sources import Gram, Source, gram_bytes
from widemargin.solver.problem import OUT_OF_STEPS, Batch, Limits, Solutions
from widemargin.solver.stored import NO_ROWS, solve_stored
from widemargin.solver.streamed import solve_streamed

# Costs in multiplications: of writing a value to fresh memory, and of streaming a tiny problem.
_STORING, _STREAMING = 80, 2e7
_STREAMED_ROWS = 1000  # About as many rows of the matrix as a problem of middling size needs.
_TASK_VARIABLES = 2000
GRAM_SHARE = 0.8
"""Of the memory budget, what stored matrices may take. The rest is scratch space."""


@dataclass
class Solver:
    """Solves batches on one kernel matrix, which is `gram` where that is stored."""

    source: Source
    budget: int
    workers: int
    gram: Gram | None = None

    def path(self, batch: Batch, scales: Array, limits: Limits, probes: Array) -> Solutions:
        """Solve at each of the rising `scales`, and give Kβ at the rows `probes`."""
        if self.gram is None:
            count = batch.size
            workers = self.workers if count == 1 else 1
            solve = partial(solve_streamed, self.source, workers=workers)
            parts = [batch.problem(p) for p in range(count)]
        else:
            count = min(batch.size, 4 * self.workers, len(batch.rows) // _TASK_VARIABLES + 1)
            edges = np.linspace(0, batch.size, count + 1 if self.workers > 1 else 2).astype(int)
            solve = partial(solve_stored, self.gram)
            parts = list(map(batch.part, edges[:-1], edges[1:]))
        workers = min(self.workers, len(parts))
        # By cores, not by workers, so that the number of threads never changes an answer.
        budget = self.budget // min(threads.cores(), batch.size)
        tasks = [partial(solve, part, scales, limits, probes, budget) for part in parts]
        if self.gram is None and len(tasks) == 1:
            return tasks[0]()  # It shares each of its steps among the threads.
        return Solutions.join(threads.gather(tasks, workers))

    def solve(self, batch: Batch, scale: float, limits: Limits) -> Solutions:
        """Solve at one scale, so that `limits.tol` holds for the exact kernel."""
        size = len(self.source)
        if self.gram is None and self._worth_storing(batch):
            self.gram = self.source.gram(np.arange(size), 1, self.workers)
            self.budget -= gram_bytes(size)
        solutions = self.path(batch, np.array([scale]), limits, NO_ROWS)
        if self.gram is None:
            return solutions

        coef, residual, reports = solutions.coef[0], solutions.residual[0], solutions.reports[0]
        with np.errstate(over="ignore"):
            errors = np.square(SINGLE * coef * self.source.magnitudes[batch.rows])
        noisy = np.sqrt(np.bincount(batch.owners, errors, batch.size)) > limits.tol / 2
        again = np.flatnonzero(noisy & (reports["status"] != OUT_OF_STEPS))
        if len(again):
            # Rounding the matrix mattered. Streaming finds that out too, and does better.
            rest = batch._replace(lower=batch.lower * scale, upper=batch.upper * scale, start=coef)
            polished = Solver(self.source, self.budget, self.workers).path(
                Batch.of([rest.problem(p) for p in again]), np.ones(1), limits, NO_ROWS
            )
            variables = np.isin(batch.owners, again)
            coef[variables], residual[variables] = polished.coef[0], polished.residual[0]
            polished.reports["steps"] += reports["steps"][again]
            reports[again] = polished.reports[0]
        return solutions

    def _worth_storing(self, batch: Batch) -> bool:
        size, cost, sizes = len(self.source), self.source.cost, np.diff(batch.offsets)
        streaming = (sizes * np.minimum(sizes, _STREAMED_ROWS) * cost + _STREAMING).sum()
        fits = gram_bytes(size) <= GRAM_SHARE * self.budget
        return bool(fits and size**2 * (cost + _STORING) <= streaming)
