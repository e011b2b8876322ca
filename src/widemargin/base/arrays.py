"""The arrays that pass between layers."""

import math
import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any
"""Rows of float64 features: a C-ordered NumPy array, or a SciPy CSR array or matrix."""

PADDING = 32
_CACHE_LINE = 64


def is_sparse(matrix: Matrix) -> bool:
    """SciPy's `issparse`, without the cost of importing SciPy for dense input."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(matrix)


def padded(count: int) -> int:
    """`count` rounded up to whole vectors, so that compiled loops have no remainder."""
    return -(-count // PADDING) * PADDING


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """An uninitialised array that starts on a cache line, where vector loads are fastest."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)
