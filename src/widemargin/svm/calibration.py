"""Sigmoids that turn decision values into probabilities (Platt, 1999), fitted on held-out values.

Leaving out a row that is no support vector changes nothing, so its value is held out already. The
support vectors are left out a fifth at a time. Each of those problems starts from the full
solution, and holds only the rows near the margin, as no others are likely to step in.
"""

from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.utils import check_random_state

from widemargin.base import threads
from widemargin.base.arrays import Array
from widemargin.solver.problem import Batch, Limits
from widemargin.solver.solver import Solver

_FOLDS = 5
_VARIABLES_AT_ONCE = 15_000  # So that the arrays of a few machines stay in the cache.
_NEAR = 1.25  # Rows with a smaller margin may become support vectors.
_LIMITS = Limits(tol=0.05)  # Far below the spread of the values that a sigmoid is fitted to.
_NEWTON_STEPS = 100
_LEAST_SLOPE = 1e-6


def calibrate(
    solver: Solver, batch: Batch, bounds: Array, beta: Array, values: Array, random_state: Any
) -> Array:
    """(A, B) for each machine. Each variable has a signed bound, a coefficient and a value f."""
    draws = check_random_state(random_state).random_sample(len(beta))
    edges = np.searchsorted(batch.offsets, range(0, len(beta), _VARIABLES_AT_ONCE))
    tasks = []
    for first, last in pairwise(np.union1d(edges, batch.size)):
        span = slice(batch.offsets[first], batch.offsets[last])
        variables = (each[span] for each in (bounds, beta, values, draws))
        tasks.append(partial(_calibrate, solver, batch.part(first, last), *variables))
    if len(tasks) == 1:
        return tasks[0]()  # It can use the threads itself.
    return np.concatenate(threads.gather(tasks, solver.workers))


def _calibrate(
    solver: Solver, batch: Batch, bounds: Array, beta: Array, values: Array, draws: Array
) -> Array:
    signs, machines = np.sign(bounds), batch.owners
    held_out = _held_out(solver, batch, bounds, beta, values, draws)
    sigmoids = _fit(held_out, signs, machines, batch.size)
    # With very few rows, leaving one out tilts the machine against it, and the sigmoid would put
    # the classes in reverse. The training values are then the better guide.
    reverse = sigmoids[:, 0] > -_LEAST_SLOPE
    if reverse.any():
        sigmoids[reverse] = _fit(values, signs, machines, batch.size)[reverse]
        sigmoids[:, 0] = np.minimum(sigmoids[:, 0], -_LEAST_SLOPE)
    return sigmoids


def _held_out(
    solver: Solver, batch: Batch, bounds: Array, beta: Array, values: Array, draws: Array
) -> Array:
    signs = np.sign(bounds)
    near = np.flatnonzero((signs * values < _NEAR) | (beta != 0))
    machines = batch.owners[near]
    # Deal each side of each machine's support vectors out to the folds.
    order = np.lexsort((draws[near], beta[near] == 0, signs[near], machines))
    folds = np.empty(len(near), np.int64)
    folds[order] = np.arange(len(near)) % _FOLDS
    folds[beta[near] == 0] = -1

    # The variables of these problems are changes to the full solution.
    offsets = np.searchsorted(machines, np.arange(batch.size + 1))
    rows, residual, beta = batch.rows[near], (signs - values)[near], beta[near]
    lower, upper = np.minimum(bounds[near], 0) - beta, np.maximum(bounds[near], 0) - beta
    out = folds == np.arange(_FOLDS)[:, None]
    low, high, start = (np.where(out, -beta, each) for each in (lower, upper, 0.0))
    for changes, left_out in zip(start, out, strict=True):
        # The side that lost less gives up as much, from its first variables on.
        excess = np.bincount(machines, changes, batch.size)[machines]
        spare = np.maximum(np.sign(excess) * beta, 0) * ~left_out
        before = np.cumsum(spare) - spare
        changes -= np.sign(excess) * np.clip(
            np.abs(excess) - before + before[offsets[machines]], 0, spare
        )

    # From fold by fold to machine by machine.
    order = np.argsort(np.tile(machines, _FOLDS), kind="stable")
    columns, sizes = order % len(near), np.repeat(np.diff(offsets), _FOLDS)
    low, high, start = (each.ravel()[order] for each in (low, high, start))
    problems = Batch(
        rows[columns], residual[columns], low, high, start, sizes, np.cumsum([0, *sizes])
    )
    solved = solver.solve_variants(problems, _FOLDS, _LIMITS)
    shifts = problems.target - solved.residual[0] + solved.reports["bias"][0, problems.owners, 0]
    held_out, asked = values.copy(), out.ravel()[order]
    held_out[near[columns[asked]]] += shifts[asked]
    return held_out


def _fit(values: Array, signs: Array, machines: Array, count: int) -> Array:
    """Maximum likelihood for all machines at once, by Newton's method with halved steps."""

    def sums(terms: Array) -> Array:
        return np.bincount(machines, terms, count)

    def loss(parameters: Array) -> tuple[Array, Array]:
        logits = parameters[0, machines] * values + parameters[1, machines]
        softplus = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
        return sums(softplus - (1 - wanted) * logits), logits

    # Targets short of 0 and 1 keep the slope finite where the classes are separated.
    positives, negatives = sums(signs > 0), sums(signs < 0)
    wanted = np.where(signs > 0, 1 - 1 / (positives + 2)[machines], 1 / (negatives + 2)[machines])
    parameters = np.array([np.zeros(count), np.log((negatives + 1) / (positives + 1))])
    (present, logits), length = loss(parameters), np.ones(count)
    for _ in range(_NEWTON_STEPS):
        chances = expit(-logits)
        errors, bends = wanted - chances, chances * (1 - chances)
        slope = np.array([sums(errors * values), sums(errors)])
        aa, ab, bb = sums(bends * values**2) + 1e-12, sums(bends * values), sums(bends) + 1e-12
        step = np.array([ab * slope[1] - bb * slope[0], ab * slope[0] - aa * slope[1]])
        step *= length / np.maximum(aa * bb - ab * ab, 1e-12 * aa * bb)
        if (-(slope * step).sum(axis=0) < 1e-6).all():
            break
        tried, tried_logits = loss(parameters + step)
        better = tried < present
        parameters += step * better
        present, logits = (
            np.where(better, tried, present),
            np.where(better[machines], tried_logits, logits),
        )
        length = np.where(better, 1.0, length / 2)
    return np.ascontiguousarray(parameters.T)
