"""The arrays that pass between layers."""

import math
import sys
import threading
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any
"""Rows of float64 features: a C-ordered NumPy array, or a SciPy CSR array or matrix."""

PADDING = 32
_CACHE_LINE = 64
_kept = threading.local()


def is_sparse(matrix: Matrix) -> bool:
    """SciPy's `issparse`, without the cost of importing SciPy for dense input."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(matrix)


def padded(count: int) -> int:
    """`count` rounded up to whole vectors, so that compiled loops have no remainder."""
    return -(-count // PADDING) * PADDING


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """An uninitialised array that starts on a cache line, where vector loads are fastest.

    A load may run one line past its end.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.empty(size + 2 * _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def reused(name: str, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """`aligned_empty` in the memory that this thread last used for `name`.

    The first touch of new memory can cost more than the work done in it.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if len(getattr(_kept, name, ())) < max(size, 1):
        setattr(_kept, name, aligned_empty((max(size, 1),), np.uint8))
    return getattr(_kept, name)[:size].view(dtype).reshape(shape)


def release_reused() -> None:
    """Give up the memory that this thread has kept."""
    vars(_kept).clear()
