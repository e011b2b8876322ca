"""Measuring how far a point is from optimal, and choosing the variables to work on.

A `state` is a float64 array with one column for each variable, and the rows named below.
"""

import numpy as np

from widemargin.base.arrays import Array
from widemargin.base.compile import compiled
from widemargin.base.simd import filled, largest, load, maximum, total, where

BETA, RESIDUAL, LOWER, UPPER, DIAGONAL = range(5)
STATE_ROWS = 5

BINS = 128  # A histogram this fine ranks variables well enough, in linear time.
_LANES = 8
_FAR = 1e300


@compiled
def survey(state: Array, first: int, last: int) -> tuple[float, float, float, int]:
    """Of one group: the largest residual that can rise, the smallest that can fall, the bias and
    the number of free variables. The state needs _LANES spare columns after the group."""
    zero = filled(load(state, (BETA, first), _LANES), 0.0)
    rise, fall, free_sum, free_count = zero - _FAR, zero - _FAR, zero, zero
    for k in range(first, last, _LANES):
        inside = load(_STEPS, 0, _LANES) < last - k
        beta, residual = load(state, (BETA, k), _LANES), load(state, (RESIDUAL, k), _LANES)
        can_rise = where(inside, load(state, (UPPER, k), _LANES) - beta, 0.0) > 0.0
        can_fall = where(inside, beta - load(state, (LOWER, k), _LANES), 0.0) > 0.0
        rise = maximum(rise, where(can_rise, residual, -_FAR))
        fall = maximum(fall, where(can_fall, 0.0 - residual, -_FAR))
        free_sum += where(can_rise, where(can_fall, residual, 0.0), 0.0)
        free_count += where(can_rise, where(can_fall, zero + 1.0, 0.0), 0.0)
    top, bottom, free = largest(rise), -largest(fall), int(total(free_count))
    if free:
        bias = total(free_sum) / free
    elif top == -_FAR:
        bias = 0.0 if bottom == _FAR else bottom
    else:
        bias = top if bottom == _FAR else (top + bottom) / 2
    return top, bottom, bias, free


_STEPS = np.arange(float(_LANES))


@compiled
def measure(state: Array, size: int, split: int, bias: Array) -> tuple[float, int]:
    """The gap and the number of free variables. Each group's bias is written to `bias`."""
    top, bottom, bias[0], free = survey(state, np.int64(0), split)
    gap = top - bottom
    bias[1] = bias[0]
    if split < size:
        top, bottom, bias[1], more = survey(state, split, size)
        gap, free = max(gap, top - bottom), free + more
    return max(gap, 0.0), free


@compiled
def choose(
    state: Array, size: int, split: int, quota: int, with_free: bool, counts: Array, chosen: Array
) -> tuple[int, int]:
    """List in `chosen`, in order, each group's `quota` best variables to raise and to lower.

    `with_free` adds all free variables. `counts` is scratch space of shape (2, BINS + 1). Returns
    how many were chosen in all, and how many from the first group.
    """
    count = in_first = 0
    for group in range(2 if split < size else 1):
        first, last = (split, size) if group else (0, split)
        top, bottom, _, _ = survey(state, first, last)
        if top <= bottom and not with_free:
            continue
        # The bins reach past the violators, to variables that a small move would make so.
        per_unit = BINS / (2 * max(top - bottom, 1e-300))
        for k in range(BINS + 1):
            counts[0, k] = counts[1, k] = 0
        for v in range(first, last):
            rise, fall = _bins(state, v, top, bottom, per_unit, with_free)
            counts[0, rise] += 1
            counts[1, fall] += 1
        rise_edge, rise_room = _edge(counts[0], quota)
        fall_edge, fall_room = _edge(counts[1], quota)
        for v in range(first, last):
            rise, fall = _bins(state, v, top, bottom, per_unit, with_free)
            take = (rise < rise_edge) | (fall < fall_edge)
            if rise == rise_edge and rise_room > 0:
                take, rise_room = True, rise_room - 1
            elif fall == fall_edge and fall_room > 0:
                take, fall_room = True, fall_room - 1
            beta = state[BETA, v]
            chosen[count] = v
            count += take | (with_free & (beta > state[LOWER, v]) & (beta < state[UPPER, v]))
        if group == 0:
            in_first = count
    return count, in_first


@compiled
def _bins(
    state: Array, v: int, top: float, bottom: float, per_unit: float, skip_free: bool
) -> tuple[int, int]:
    """A variable's ranks as one to raise and one to lower: 0 for the very best, BINS for none."""
    beta, residual = state[BETA, v], state[RESIDUAL, v]
    can_rise, can_fall = beta < state[UPPER, v], beta > state[LOWER, v]
    rise = np.ceil((top - residual) * per_unit) if can_rise & ~(skip_free & can_fall) else BINS
    fall = np.ceil((residual - bottom) * per_unit) if can_fall & ~(skip_free & can_rise) else BINS
    return int(rise if rise < BINS else BINS), int(fall if fall < BINS else BINS)


@compiled
def _edge(counts: Array, quota: int) -> tuple[int, int]:
    """The bin in which the quota runs out, and how many of that bin it still has room for."""
    for k in range(BINS):
        if counts[k] >= quota:
            return k, quota
        quota -= counts[k]
    return BINS, 0
