"""Evaluating a model's sums Σ coef · K(vector, x) in the cheapest way that is exact enough."""

from functools import cached_property

import numpy as np

from widemargin.base.arrays import Array, Matrix
from widemargin.base.errors import InputError
from widemargin.kernels import precision
from widemargin.kernels.kernel import Kernel
from widemargin.kernels.points import Points

# Up to so many rows, or kernel values, NumPy is as quick and spares loading the compiled code.
_FEW_ROWS, _FEW_VALUES = 16, 100_000
_TOLERANCE = 5e-4  # What float32 may be estimated to move a decision value by.
_DENSE_WEIGHTS = 2**24  # The most entries of a linear model's w.


class Machines:
    """Machines over shared vectors. The vectors of segment s feed the machines targets[s].

    `faint` says that even the smallest sums matter.
    """

    def __init__(
        self,
        kernel: Kernel,
        vectors: Matrix,
        coef: Array,
        bounds: Array,
        targets: Array,
        faint: bool,
    ) -> None:
        self.faint = faint
        self.kernel, self.vectors, self.coef = kernel, vectors, coef
        self.bounds, self.targets, self.count = bounds, targets, int(targets.max()) + 1

    def evaluate(self, X: Matrix, workers: int | None) -> Array:
        """Shape (machines, rows)."""
        if self.kernel.name == "linear" and self.count * X.shape[1] <= _DENSE_WEIGHTS:
            return (X @ self.linear_weights.T).T
        rows, vectors = X.shape[0], self.coef.shape[1]
        points = self._points.like(X)
        with np.errstate(over="ignore", invalid="ignore"):
            if rows <= _FEW_ROWS or rows * vectors <= _FEW_VALUES:
                norms = self._points.norms[:, None] + points.norms
                sums = self.combine(self.kernel.values(self._points.products(points), norms))
            else:
                sums = self._by_tiles(points, workers)
        if not np.isfinite(sums).all():
            raise InputError(f"the {self.kernel.name} kernel overflows on these rows")
        return sums

    def combine(self, values: Matrix) -> Array:
        """The machines' sums of `values`, which has a row for each vector."""
        if len(self.targets) == 1:
            return self.coef @ values
        sums = np.zeros((self.count, values.shape[1]))
        for first, last, machines in zip(self.bounds, self.bounds[1:], self.targets, strict=False):
            sums[machines] += self.coef[:, first:last] @ values[first:last]
        return sums

    @cached_property
    def linear_weights(self) -> Array:
        """Each machine's w, for the linear kernel."""
        return self.combine(self.vectors)

    @cached_property
    def _points(self) -> Points:
        return Points.of(self.vectors, centred=self.kernel.name == "rbf")

    def _by_tiles(self, points: Points, workers: int | None) -> Array:
        # Imported here, so that a few rows need no compiler.
        from widemargin.base.threads import thread_count
        from widemargin.kernels.blocks import expand

        errors = precision.SINGLE * precision.sensitivities(self.kernel, self._points, points)
        variances = np.zeros(self.count)
        for first, last, machines in zip(self.bounds, self.bounds[1:], self.targets, strict=False):
            variances[machines] += np.square(self.coef[:, first:last] * errors[first:last]).sum(1)
        fits_single = (
            max(self._points.norms.max(), points.norms.max()) < 1e30 and errors.max() < 1e20
        )
        precise = self.faint or not (fits_single and np.sqrt(variances.max()) <= _TOLERANCE)
        return expand(
            *(self.kernel, self._points, np.arange(len(self._points)), self.coef),
            *(points, np.arange(len(points)), precise, thread_count(workers)),
            segments=(self.bounds, self.targets),
        )
