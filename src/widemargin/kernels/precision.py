"""How much rounding moves a sum of kernel values, which says when float32 is enough."""

import numpy as np

from widemargin.base.arrays import Array
from widemargin.kernels.kernel import Kernel
from widemargin.kernels.points import Points

SINGLE, DOUBLE = 2.0**-24, 2.0**-53
"""The relative error of one rounding."""
NEGLIGIBLE = SINGLE / 2
"""Leaving out a value of a Gaussian kernel this small costs less than rounding one near 1."""
FAINT = 1e-9
"""Beside an intercept below this, as classes of equal size give under a narrow Gaussian kernel,
values too small for float32 decide the sign."""


def sensitivities(kernel: Kernel, vectors: Points, points: Points) -> Array:
    """For each vector, the error of its kernel values per unit of SINGLE or DOUBLE.

    Roundings add up like a random walk: along the features here, and along the vectors in
    `noise`. The constants leave room for the worst of many points.
    """
    roundings = 2 + np.sqrt(vectors.matrix.size / max(len(vectors), 1)) / 3
    return roundings * kernel.sensitivity(vectors.norms, points.norms.max(initial=0))


def noise(weights: Array | float, errors: Array) -> float:
    """The error of a weighted sum of values with independent errors."""
    with np.errstate(over="ignore"):
        return float(np.sqrt(np.square(weights * errors).sum()))
