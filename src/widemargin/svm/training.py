"""From rows to a fitted model."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from widemargin.base import threads
from widemargin.base.arrays import Array, Matrix, is_sparse
from widemargin.base.errors import InputError
from widemargin.kernels.kernel import Kernel
from widemargin.kernels.sources import Computed, Given, Source
from widemargin.models.svm import SVMModel
from widemargin.solver.problem import OUT_OF_STEPS, STALLED, Batch, Solutions
from widemargin.solver.solver import Solver
from widemargin.svm.calibration import calibrate
from widemargin.svm.setting import Setting, Targets, variance


@dataclass(frozen=True)
class Fit:
    """A model, with the solver's REPORT for each of its machines."""

    model: SVMModel
    reports: Array


def train(setting: Setting, X: Any, targets: Targets, budget: int, workers: int) -> Fit:
    """Fit from a cold start."""
    kernel = setting.kernel_for(1 if setting.given_kernel else X.shape[1], lambda: variance(X))
    source = (
        given_source(setting, X) if setting.given_kernel else Computed(kernel, setting.points(X))
    )
    batch = setting.reduce(targets)
    solver = Solver(source, budget, workers)
    with threads.crew():
        solutions = solver.solve(batch, setting.C, setting.limits)
        return assemble(setting, kernel, X, targets, batch, batch.rows, solutions, solver)


def given_source(setting: Setting, X: Any) -> Source:
    """The matrix that X is, or that a callable kernel makes of it."""
    matrix = call_kernel(setting.kernel, X, X) if callable(setting.kernel) else X
    if matrix.shape[0] != matrix.shape[1]:
        rows, columns = matrix.shape
        raise InputError(f"Precomputed matrix must be a square matrix. Input is {rows}x{columns}.")
    return Given(matrix)


def call_kernel(kernel: Any, A: Any, B: Any) -> Array:
    matrix = kernel(A, B)
    matrix = np.asarray(matrix.toarray() if is_sparse(matrix) else matrix, np.float64)
    shape = tuple(each.shape[0] if hasattr(each, "shape") else len(each) for each in (A, B))
    if matrix.shape != shape:
        raise InputError(f"the kernel returned a matrix of shape {matrix.shape}, not {shape}")
    return matrix


def assemble(
    setting: Setting,
    kernel: Kernel,
    X: Matrix,
    targets: Targets,
    batch: Batch,
    rows: Array,
    solutions: Solutions,
    solver: Solver,
) -> Fit:
    """The model of a batch solved at `setting.C`. `rows` are its variables' rows in X."""
    reports, machines, classes = solutions.reports[0], batch.owners, targets.class_count
    factor, intercept = setting.formulation.outputs(reports)
    beta = solutions.coef[0] * factor[machines]
    scheme = setting.formulation.scheme(classes)
    labels = np.zeros(len(targets.y), np.int64) if targets.classes is None else targets.y

    sigmoids = None
    if setting.probability:
        values = (batch.target - solutions.residual[0]) * factor[machines] + intercept[machines]
        bounds = (batch.lower + batch.upper) * setting.C * factor[machines]
        sigmoids = calibrate(solver, batch, bounds, beta, values, setting.random_state)

    source = solver.source
    if (
        kernel.name == "linear"
        and isinstance(source, Computed)
        and source.points.centre is not None
    ):
        # The solver saw the rows less their centre, so its intercept includes w · centre.
        along_centre = source.points.matrix @ source.points.centre
        intercept = intercept - np.bincount(machines, beta * along_centre[batch.rows], batch.size)

    used = np.flatnonzero(beta)
    rows, beta, slots = rows[used], beta[used], machines[used]
    if scheme == "ovo":
        first, second = np.triu_indices(classes, 1)
        other = (first + second)[slots] - labels[rows]
        slots = other - (other > labels[rows])
    support = np.unique(rows)
    support = support[np.argsort(labels[support], kind="stable")]
    columns = np.empty(len(labels), np.int64)
    columns[support] = np.arange(len(support))
    coef = np.zeros((classes - 1 if scheme == "ovo" else batch.size, len(support)))
    np.add.at(coef, (slots, columns[rows]), beta)
    if not (kept := coef.any(axis=0)).all():  # A regression's two variables can cancel.
        support, coef = support[kept], np.ascontiguousarray(coef[:, kept])

    vectors = np.empty((len(support), 0)) if setting.given_kernel else X[support]
    sizes = np.bincount(labels[support], minlength=classes)
    model = SVMModel(
        kernel, scheme, vectors, support, sizes, coef, intercept, sigmoids, setting.break_ties
    )
    return Fit(model, reports)


def shortfall(reports: Array, tol: float) -> str | None:
    """Why some of these problems were left short of their optimum, if any were."""
    if (reports["status"] == OUT_OF_STEPS).any():
        return "The solver stopped early at max_iter. Raise it, or scale the columns."
    if (stalled := reports["status"] == STALLED).any():
        worst = reports["violation"][stalled].max()
        return (
            f"Rounding stopped the solver at a violation of {worst:.2g}, above tol={tol:g}. "
            "Scale the columns, or lower C, gamma or the degree."
        )
    return None
