"""The kernel matrix of the training rows, as the solver sees it: computed on demand, or given."""

from abc import ABC, abstractmethod
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from widemargin.base import threads
from widemargin.base.arrays import PADDING, Array, aligned_empty, padded
from widemargin.base.errors import InputError
from widemargin.kernels import blocks, precision
from widemargin.kernels.kernel import Kernel
from widemargin.kernels.points import Points
from widemargin.kernels.tiles import CACHED_VALUES

_LARGEST_VALUE = 1e36  # Sums of a few must fit in float32.
_LOCAL_FROM = 10  # Gamma times the mean squared distance.
_GIVEN_BAND = 2**20  # Values of a given matrix that are copied at once.


class Gram(NamedTuple):
    """K − shift as a stored matrix (see `solver/rows.py`), with its diagonal in float64.

    A constant changes no step that keeps Σβ. Taking it off keeps the digits of a flat kernel.
    """

    matrix: Array
    live: Array
    diagonal: Array
    shift: float
    largest: float
    """A bound on |K|."""
    local: bool
    """Whether K is a Gaussian kernel so narrow that many values may be NEGLIGIBLE."""


def gram_bytes(rows: int, planes: int = 1) -> int:
    return 4 * planes * rows * padded(rows)


class Source(ABC):
    """A symmetric kernel matrix."""

    diagonal: Array
    shift = 0.0
    cost = 1.0
    """The work of one value, in multiplications."""
    local = False
    always_precise = False
    """Whether `expand` works in float64 even where it need not."""

    def __len__(self) -> int:
        return len(self.diagonal)

    @property
    @abstractmethod
    def magnitudes(self) -> Array:
        """For each row, a bound on |K − shift|, which sets the rounding of a stored matrix."""

    @property
    @abstractmethod
    def sensitivities(self) -> Array:
        """For each row, the error of `expand` per unit of rounding."""

    @abstractmethod
    def expand(
        self, rows: Array, weights: Array, columns: Array, precise: bool, workers: int
    ) -> Array:
        """Σᵣ weights[r] · K[rows[r], columns], in float32 arithmetic unless `precise`."""

    @abstractmethod
    def _fill(self, rows: Array, span: slice, gram: Gram) -> None:
        """Write K[rows[span], rows] − shift into those rows of a stored matrix."""

    def gram(self, rows: Array, planes: int, workers: int, buffer: Array | None = None) -> Gram:
        """Store the matrix of `rows`, in a flat float32 `buffer` if one is given."""
        gram, tasks = self.plan_gram(rows, planes, workers, buffer)
        blocks.run(tasks, len(rows) ** 2 * self.cost, workers)
        return gram

    def plan_gram(
        self, rows: Array, planes: int, workers: int, buffer: Array | None = None
    ) -> tuple[Gram, list[threads.Task]]:
        """The same, not yet filled, and the tasks that fill it."""
        size = gram_bytes(len(rows), planes) // 4
        buffer = aligned_empty((size,), np.float32) if buffer is None else buffer
        matrix = buffer[:size].reshape(planes, len(rows), padded(len(rows)))
        largest = self.magnitudes[rows].max(initial=0) + abs(self.shift)
        marked = len(rows) if self.local and planes == 1 and size > CACHED_VALUES else 0
        live = np.zeros((marked, -(-len(rows) // (64 * PADDING))), np.int64)
        gram = Gram(
            matrix, live, self.diagonal[rows] - self.shift, self.shift, float(largest), self.local
        )
        spans = blocks.cut(len(rows), len(rows) * self.cost, workers)
        return gram, [partial(self._fill, rows, span, gram) for span in spans]


class Computed(Source):
    """A kernel on points. `products`, their linear Gram matrix in two planes, saves the products
    where the matrix of all points is stored."""

    def __init__(self, kernel: Kernel, points: Points, products: Array | None = None) -> None:
        self.kernel, self.points, self.products = kernel, points, products
        self.cost = blocks.cost(points)
        norms = points.norms
        self._bounds = kernel.bound(np.sqrt(norms) * np.sqrt(norms.max()))
        if not (self._bounds.max() < _LARGEST_VALUE and np.isfinite(4 * norms.max())):
            raise InputError(
                f"the {kernel.name} kernel overflows on these rows; scale the columns"
                + (", or lower gamma or the degree" if kernel.name == "poly" else "")
            )
        self.diagonal = kernel.values(norms, 2 * norms)
        if kernel.name == "rbf" and 2 * kernel.gamma * norms.mean() < 1:
            self.shift = 1.0
        self.local = bool(kernel.name == "rbf" and 2 * kernel.gamma * norms.mean() > _LOCAL_FROM)
        self.always_precise = kernel.name == "linear"

    @cached_property
    def magnitudes(self) -> Array:
        if not self.shift:
            return self._bounds
        norms = self.points.norms
        return np.minimum(1, self.kernel.gamma * (np.sqrt(norms) + np.sqrt(norms.max())) ** 2)

    @cached_property
    def sensitivities(self) -> Array:
        return precision.sensitivities(self.kernel, self.points, self.points)

    def expand(
        self, rows: Array, weights: Array, columns: Array, precise: bool, workers: int
    ) -> Array:
        points = self.points
        if self.kernel.name == "linear":
            return blocks.expand_linear(points, rows, weights, columns)
        return blocks.expand(
            self.kernel, points, rows, weights[None], points, columns, precise, workers
        )[0]

    def _fill(self, rows: Array, span: slice, gram: Gram) -> None:
        whole = self.products is not None and np.array_equal(rows, np.arange(len(self)))
        known, out = self.products if whole else None, (gram.matrix, gram.live)
        blocks.fill(self.kernel, self.points, rows[span], rows, self.shift, out, span.start, known)


class Given(Source):
    """A matrix that the user computed."""

    always_precise = True

    def __init__(self, matrix: Array) -> None:
        self.matrix, self.diagonal = matrix, matrix.diagonal()
        self._bounds = np.maximum(matrix.max(axis=1), -matrix.min(axis=1))
        if not self._bounds.max() < _LARGEST_VALUE:
            raise InputError(f"the kernel's values must be finite and below {_LARGEST_VALUE:g}")

    @property
    def magnitudes(self) -> Array:
        return self._bounds

    @property
    def sensitivities(self) -> Array:
        return self._bounds

    def expand(
        self, rows: Array, weights: Array, columns: Array, precise: bool, workers: int
    ) -> Array:
        sums = np.zeros(len(self))
        for band in self._bands(0, len(rows)):
            sums += np.einsum("r,rc->c", weights[band], self.matrix[rows[band]])
        return sums[columns]

    def _fill(self, rows: Array, span: slice, gram: Gram) -> None:
        whole, out = np.array_equal(rows, np.arange(len(self))), gram.matrix
        for band in self._bands(span.start, min(span.stop, len(rows))):
            values = self.matrix[band] if whole else self.matrix[np.ix_(rows[band], rows)]
            out[0, band, : len(rows)] = values
            if len(out) > 1:
                out[1, band, : len(rows)] = values - out[0, band, : len(rows)]
            out[:, band, len(rows) :] = 0

    def _bands(self, first: int, last: int) -> list[slice]:
        step = max(1, _GIVEN_BAND // len(self))
        return [slice(start, min(start + step, last)) for start in range(first, last, step)]
