"""Rows in the form in which kernels read them fastest and keep the most digits."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from widemargin.base.arrays import Array, Matrix, is_sparse

# A stored value costs the sparse loop about as much as three cost the dense one.
_SPARSE_BELOW = 0.3
_LEAST_SPARSE_WORK = 100_000  # Values in all. Fewer are not worth SciPy's overhead.
_BAND_VALUES = 2**16


class Operand(NamedTuple):
    """Rows for compiled code: row r is values[starts[r] : starts[r + 1]]."""

    values: Array
    features: Array
    """The column of each value, or empty where every value is stored."""
    starts: Array
    norms: Array
    dense: bool


class Points:
    """The rows of `matrix` less `centre`. The caller's matrix is never written to.

    |a − b|² = |a|² + |b|² − 2a·b loses the digits that a and b share, so rows are moved to the
    origin wherever the kernel allows it.
    """

    def __init__(self, matrix: Matrix, centre: Array | None, sparse: bool) -> None:
        self.centre, self.sparse = centre, sparse
        if sparse:
            self.matrix = _sparse_difference(matrix, centre)
            self.norms = _row_sums(np.square(self.matrix.data), self.matrix.indptr)
        else:
            matrix = matrix.toarray() if is_sparse(matrix) else matrix
            self.matrix = np.ascontiguousarray(matrix if centre is None else matrix - centre)
            self.norms = np.einsum("ij,ij->i", self.matrix, self.matrix)

    @classmethod
    def of(cls, matrix: Matrix, centred: bool) -> "Points":
        """Choose between dense and sparse by the share of zeros, whichever the caller brought."""
        rows, columns = matrix.shape
        if is_sparse(matrix):
            stored = np.bincount(matrix.indices, minlength=columns)
        elif matrix.size >= _LEAST_SPARSE_WORK:
            stored = np.count_nonzero(matrix, axis=0)
        else:
            stored = np.full(columns, rows)
        sparse = stored.sum() < _SPARSE_BELOW * rows * columns
        centre = None
        if centred and rows:
            centre = np.asarray(matrix.sum(axis=0)).ravel() / rows
            if sparse:  # Only a column with few zeros can lie far from zero for its spread.
                centre[stored < 0.9 * rows] = 0
        return cls(matrix, centre, bool(sparse))

    def like(self, matrix: Matrix) -> "Points":
        """Other rows, in the same form."""
        return Points(matrix, self.centre, self.sparse)

    def __len__(self) -> int:
        return len(self.norms)

    @cached_property
    def longest_row(self) -> int:
        """The most values that a row stores."""
        return int(np.diff(self.double.starts).max(initial=0))

    @cached_property
    def double(self) -> Operand:
        if self.sparse:
            values, features, starts = self.matrix.data, self.matrix.indices, self.matrix.indptr
        else:
            values, features = self.matrix.ravel(), np.empty(0)
            starts = np.arange(len(self) + 1) * self.matrix.shape[1]
        # One layout at the door, as each other would be compiled anew.
        return Operand(
            np.require(values, np.float64, ["C", "W"]),
            np.require(features, np.uint32, ["C", "W"]),
            np.require(starts, np.int64, ["C", "W"]),
            self.norms,
            not self.sparse,
        )

    @cached_property
    def single(self) -> Operand:
        return self.double._replace(
            values=self.double.values.astype(np.float32), norms=self.norms.astype(np.float32)
        )

    def products(self, other: "Points") -> Array:
        """a·b for each of these rows and each of a few others."""
        if self.sparse and len(other) * self.matrix.shape[1] > self.matrix.nnz:
            return (self.matrix @ other.matrix.T).toarray()
        return self.matrix @ (other.matrix.toarray() if self.sparse else other.matrix).T


def _row_sums(values: Array, starts: Array) -> Array:
    sums, filled = np.zeros(len(starts) - 1), np.diff(starts) > 0
    sums[filled] = np.add.reduceat(values, starts[:-1][filled])
    return sums


def _compressed(matrix: Array) -> tuple[Array, Array, Array]:
    """The arrays of CSR. SciPy's own conversion takes five times as long."""
    rows, width = matrix.shape
    step = max(_BAND_VALUES // width, 1)
    starts = np.append(0, np.cumsum(np.count_nonzero(matrix, axis=1)))
    index = np.int32 if max(starts[-1], width) < 2**31 else np.int64
    values, features = np.empty(starts[-1]), np.empty(starts[-1], index)
    columns = np.tile(np.arange(width, dtype=index), min(step, rows))
    for first in range(0, rows, step):
        band = matrix[first : first + step].ravel()
        found, span = (
            np.flatnonzero(band != 0),
            slice(starts[first], starts[min(first + step, rows)]),
        )
        values[span], features[span] = band[found], columns[found]
    return values, features, starts.astype(index)


def _sparse_difference(matrix: Matrix, centre: Array | None) -> Matrix:
    from scipy import sparse  # Slow to import, and dense rows do without it.

    matrix = sparse.csr_array(matrix if is_sparse(matrix) else _compressed(matrix), matrix.shape)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    if centre is None or not centre.any():
        return matrix
    return matrix - sparse.csr_array(np.ones((matrix.shape[0], 1))) @ sparse.csr_array([centre])
