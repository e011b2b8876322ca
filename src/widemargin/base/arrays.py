"""Names for the arrays that pass between layers."""

import sys
from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Matrix: TypeAlias = Any
"""Rows of float64 features: a C-ordered NumPy array, or a SciPy CSR array or matrix."""


def is_sparse(matrix: Matrix) -> bool:
    """SciPy's `issparse`, without the cost of importing SciPy for dense input."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(matrix)
