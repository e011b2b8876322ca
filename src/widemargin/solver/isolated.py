"""One step for all isolated variables at once.

Under a narrow kernel most rows have no neighbour, and SMO would level their residuals a pair at a
time. If no entry of K is negative, its row sums D bound it from above, so the step to

    βᵢ + (gᵢ − b) / Dᵢ,   cut to the bounds, with b such that Σβ stays,

never overshoots. It is all but exact where Dᵢ is near Kᵢᵢ, and other variables are left out.
"""

from widemargin.base.arrays import Array
from widemargin.base.compile import inner
from widemargin.base.simd import filled, load, maximum, minimum, store, total, where
from widemargin.solver.selection import BETA, LOWER, RESIDUAL, UPPER
from widemargin.solver.workspace import BEFORE, EASE

ISOLATED_BELOW = 3.0
"""The row sum, with the diagonal's 1, up to which a row of a Gaussian kernel counts as isolated."""

_LANES = 16
_TRIES = 40
_BALANCED = 1e-13  # Of all that moves.


@inner
def step_isolated(state: Array, size: int, bias: float, gap: float, least: float) -> bool:
    """Take the step, with the old β left in BEFORE, if at least `least` variables gain much by it.

    The row EASE holds 1 / D, or zero for those left out and past the last variable.
    """
    zero = filled(load(state, (BETA, 0), _LANES), 0.0)
    low, high = bias - 2 * gap, bias + 2 * gap
    for _ in range(_TRIES):  # Newton's method for b, within a bracket.
        excess = slope = moving = gaining = zero
        for k in range(0, size, _LANES):
            beta, ease = load(state, (BETA, k), _LANES), load(state, (EASE, k), _LANES)
            wanted = beta + (load(state, (RESIDUAL, k), _LANES) - bias) * ease
            lower, upper = load(state, (LOWER, k), _LANES), load(state, (UPPER, k), _LANES)
            new = where(ease > 0.0, minimum(maximum(wanted, lower), upper), beta)
            store(state, (BEFORE, k), new)
            distance = maximum(new - beta, beta - new)
            excess += new - beta
            moving += distance
            slope += where(wanted > lower, where(wanted < upper, ease, 0.0), 0.0)
            room = minimum(ease * (gap / 16), (upper - lower) * 0.5)
            gaining += where(distance > room, where(ease > 0.0, zero + 1.0, 0.0), 0.0)
        surplus = total(excess)
        if abs(surplus) <= _BALANCED * total(moving):
            if total(gaining) < least:
                return False
            for k in range(0, size, _LANES):
                old = load(state, (BETA, k), _LANES)
                store(state, (BETA, k), load(state, (BEFORE, k), _LANES))
                store(state, (BEFORE, k), old)
            return True
        low, high = (bias, high) if surplus > 0 else (low, bias)
        bias += surplus / total(slope)
        if not low < bias < high:
            bias = (low + high) / 2
    return False
