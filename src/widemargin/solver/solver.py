"""The solver's door: it decides whether to store the kernel matrix, and how to use threads."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from widemargin.base import threads
from widemargin.base.arrays import Array, reused
from widemargin.kernels.precision import SINGLE
from widemargin.kernels.sources import Gram, Source, gram_bytes
from widemargin.solver.problem import OUT_OF_STEPS, Batch, Limits, Solutions
from widemargin.solver.stored import NO_ROWS, solve_alone, solve_stored
from widemargin.solver.streamed import solve_streamed

# Costs in multiplications: of writing a value to fresh memory, and of streaming a tiny problem.
_STORING, _STREAMING = 80, 2e7
_STREAMED_ROWS = 1000  # About as many rows of the matrix as a problem of middling size needs.
_SHARED_ROWS = 3000  # Problems on more rows stream less than their matrix would hold.
_TASK_VARIABLES, _MOST_TASKS = 2000, 32  # Not by threads, whose number must change no answer.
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
        # By cores, not by workers, so that the number of threads never changes an answer.
        job = (scales, limits, probes, self.budget // min(threads.cores(), batch.size))
        if self.gram is None and batch.size == 1:
            return solve_streamed(self.source, batch.problem(0), *job, self.workers)
        if self.gram is not None and batch.size == 1 and not len(probes):
            return solve_alone(self.gram, batch, limits, self.budget, scales)
        if self.gram is None:
            problems = map(batch.problem, range(batch.size))
            tasks = [partial(solve_streamed, self.source, each, *job, 1) for each in problems]
        else:
            # Each part gathers the probes' columns anew, so a batch with probes stays whole.
            count = min(batch.size, _MOST_TASKS, len(batch.rows) // _TASK_VARIABLES + 1)
            edges = np.linspace(0, batch.size, 2 if len(probes) else count + 1).astype(int)
            parts = map(batch.part, edges[:-1], edges[1:])
            tasks = [partial(solve_stored, self.gram, part, *job) for part in parts]
        return Solutions.join(threads.gather(tasks, min(self.workers, len(tasks))))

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
                Batch.of([rest.problem(p) for p in again.tolist()]), np.ones(1), limits, NO_ROWS
            )
            variables = np.isin(batch.owners, again)
            coef[variables], residual[variables] = polished.coef[0], polished.residual[0]
            polished.reports["steps"] += reports["steps"][again]
            reports[again] = polished.reports[0]
        return solutions

    def solve_variants(self, batch: Batch, variants: int, limits: Limits) -> Solutions:
        """Solve at scale 1 a batch in which each run of so many problems has the same rows."""
        budget, largest = self.budget // threads.cores(), int(np.diff(batch.offsets).max())
        if self.gram is not None or largest > _SHARED_ROWS or 2 * gram_bytes(largest) > budget:
            return self.path(batch, np.ones(1), limits, NO_ROWS)

        def solve_run(first: int) -> Solutions:
            run = batch.part(first, first + variants)
            rows = run.problem(0).rows
            buffer = reused("variants", (gram_bytes(len(rows)) // 4,), np.float32)
            gram = self.source.gram(rows, 1, self.workers, buffer)
            run = run._replace(rows=np.tile(np.arange(len(rows)), variants))
            return solve_stored(gram, run, np.ones(1), limits, NO_ROWS, budget // 2)

        tasks = [partial(solve_run, first) for first in range(0, batch.size, variants)]
        return Solutions.join(threads.gather(tasks, min(self.workers, len(tasks))))

    def _worth_storing(self, batch: Batch) -> bool:
        size, cost, sizes = len(self.source), self.source.cost, np.diff(batch.offsets)
        streaming = (sizes * np.minimum(sizes, _STREAMED_ROWS) * cost + _STREAMING).sum()
        fits = gram_bytes(size) <= GRAM_SHARE * self.budget
        return bool(fits and size**2 * (cost + _STORING) <= streaming)
