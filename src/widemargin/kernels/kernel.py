"""What a kernel is: a function of the product a·b and the squared norms of two rows."""

from dataclasses import dataclass

import numpy as np

from widemargin.base.arrays import Array

KERNEL_NAMES = ("linear", "poly", "rbf", "sigmoid", "precomputed")

SAME_POINT = 2e-15
"""A squared distance below this share of the two squared norms is only rounding."""


@dataclass(frozen=True)
class Kernel:
    """One of KERNEL_NAMES with its parameters."""

    name: str
    gamma: float = 0.0
    degree: int = 0
    coef0: float = 0.0

    @classmethod
    def of(cls, name: str, gamma: float, degree: int, coef0: float) -> "Kernel":
        """The kernel without the parameters that it ignores, so that equal ones compare equal."""
        return cls(
            name,
            float(gamma) if name in ("poly", "rbf", "sigmoid") else 0.0,
            int(degree) if name == "poly" else 0,
            float(coef0) if name in ("poly", "sigmoid") else 0.0,
        )

    def values(self, products: Array, norms: Array) -> Array:
        """K(a, b) from a·b and |a|² + |b|². `tiles.py` has the same in vector instructions."""
        if self.name == "rbf":
            distances = norms - 2 * products
            distances *= distances > SAME_POINT * norms
            return np.exp(-self.gamma * distances)
        if self.name == "poly":
            return (self.gamma * products + self.coef0) ** self.degree
        if self.name == "sigmoid":
            return np.tanh(self.gamma * products + self.coef0)
        return products

    def bound(self, products: Array) -> Array:
        """The most that |K| can be where |a·b| is at most `products`."""
        if self.name == "poly":
            with np.errstate(over="ignore"):
                return (self.gamma * products + abs(self.coef0)) ** self.degree
        return products if self.name == "linear" else np.ones_like(products)

    def sensitivity(self, norms: Array, other_norm: float) -> Array:
        """How far K(a, b) moves, for each a, per unit of relative error in computing it."""
        if self.name == "rbf":
            return 1 + 2 * self.gamma * norms  # K vanishes unless b is about as long as a.
        products = np.sqrt(norms * other_norm)
        if self.name == "sigmoid":
            return 1 + self.gamma * products
        return max(self.degree, 1) * self.bound(products)
