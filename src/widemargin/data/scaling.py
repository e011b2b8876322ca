"""Scaling features as (x - offset) / divisor, and choosing how."""

from dataclasses import dataclass, field

import numpy as np

from widemargin.base.arrays import Array, Matrix, is_sparse
from widemargin.base.errors import InputError

# Columns are taken to share a unit if nine in ten span at least a quarter of the widest span.
# The other tenth allows for columns such as an image's corner pixels, which seldom vary.
_NARROW_QUANTILE = 0.1
_SPAN_RATIO = 4.0
# So many sparse columns are a vocabulary: one unit, however rare some words are.
_VOCABULARY_COLUMNS = 1_000


@dataclass(frozen=True, eq=False)
class Scaling:
    """The map (x - offset) / divisor; by default, the identity.

    Each array has a value for every feature, or one for all. An infinite divisor silences a
    feature that never varied in training.
    """

    offset: Array = field(default_factory=lambda: np.zeros(1))
    divisor: Array = field(default_factory=lambda: np.ones(1))

    @property
    def divisor_outside(self) -> float:
        """The divisor for a feature that training never met: silenced, unless all share one."""
        return float(self.divisor[0]) if len(self.divisor) == 1 else np.inf

    def apply(self, features: Matrix) -> Matrix:
        """A scaled copy, sparse if `features` is and nothing is subtracted."""
        if is_sparse(features) and not self.offset.any():
            scaled = features.copy()
            scaled.data /= np.broadcast_to(self.divisor, features.shape[1])[scaled.indices]
            return scaled
        scaled = (features.toarray() if is_sparse(features) else features) - self.offset
        scaled /= self.divisor
        return scaled

    def then(self, later: "Scaling") -> "Scaling":
        """The one scaling that does this and then `later`."""
        return Scaling(self.offset + later.offset * self.divisor, self.divisor * later.divisor)


def choose_method(features: Matrix, indicators: Array) -> str:
    """One shared scale for columns of one unit, and a scale each for mixed units."""
    if is_sparse(features) and features.shape[1] > _VOCABULARY_COLUMNS:
        return "shared"
    low, high = _extremes(features)
    spans = (high - low)[(high > low) & ~indicators]
    if not len(spans):
        return "none"
    if spans.max() <= _SPAN_RATIO * np.quantile(spans, _NARROW_QUANTILE, method="lower"):
        return "shared"
    # A rare sparse column has a tiny deviation, and dividing by it would drown all the others.
    return "range" if is_sparse(features) else "standard"


def fit_scaling(features: Matrix, indicators: Array, method: str) -> Scaling:
    """Fit "standard", "range", "shared" or "none". The `indicators` of categories stay 0 or 1."""
    if method == "none" or indicators.all():
        return Scaling()
    low, high = _extremes(features)
    with np.errstate(over="ignore", invalid="ignore"):
        offset, divisor = _centres_and_spreads(features, low, high, method)
    if not (np.isfinite(offset).all() and np.isfinite(divisor).all()):
        raise InputError("some values are too large to scale; divide them by a power of ten")
    if method == "shared":
        divisor = np.array([divisor[~indicators].max() or 1.0])
    else:
        divisor = np.where((high > low) & (divisor > 0), divisor, np.inf)
    if indicators.any():
        offset, divisor = np.where(indicators, 0.0, offset), np.where(indicators, 1.0, divisor)
    return Scaling(offset, divisor)


def _centres_and_spreads(
    features: Matrix, low: Array, high: Array, method: str
) -> tuple[Array, Array]:
    if not is_sparse(features):
        if method == "standard":
            return features.mean(axis=0), features.std(axis=0)
        return (low + high) / 2, (high - low) / 2
    if method == "standard":
        mean, mean_square = (
            np.asarray(m.mean(axis=0)).ravel() for m in (features, features.power(2))
        )
        return np.zeros(1), np.sqrt(np.maximum(mean_square - mean**2, 0))
    return np.zeros(1), np.maximum(-low, high)


def _extremes(features: Matrix) -> tuple[Array, Array]:
    low, high = features.min(axis=0), features.max(axis=0)
    return (low.toarray().ravel(), high.toarray().ravel()) if is_sparse(features) else (low, high)
