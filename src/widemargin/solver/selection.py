"""Measuring how far a point is from optimal, and choosing the variables to work on.

A `state` is a float64 array with one column for each variable, and the rows named below. It
needs SPARE columns beyond those, as vectors read past the last variable.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from widemargin.base.arrays import Array
from widemargin.base.compile import compiled, inner
from widemargin.base.simd import bits, filled, largest, load, maximum, store, total, where

BETA, RESIDUAL, LOWER, UPPER, DIAGONAL = range(5)
STATE_ROWS = 5
SPARE = 64

_HALVINGS = 12  # Ranks this close count as tied.
_LANES, _WIDE = 8, 32
_FAR = 1e300
_DRAWS, _STRIDE = 4093, 1237  # Primes, so that no two rounds of a solve see the same luck.
_LUCK = 0.1 / np.random.default_rng(0).exponential(size=_DRAWS + _LANES)


class Draw(NamedTuple):
    """What to choose: about `quota` variables to raise and as many to lower, in each group."""

    quota: int
    with_free: bool
    """Whether to add all free variables."""
    reach: float
    """From 0 to 1: how far beyond the bias a variable still counts as a violator."""
    seed: int


@compiled
def survey(state: Array, first: int, last: int) -> tuple[float, float, float, int]:
    """Of one group: the largest residual that can rise, the smallest that can fall, the bias and
    the number of free variables."""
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
    top, bottom, bias[0], free = survey(state, 0, split)
    gap = top - bottom
    bias[1] = bias[0]
    if split < size:
        top, bottom, bias[1], more = survey(state, split, size)
        gap, free = max(gap, top - bottom), free + more
    return max(gap, 0.0), free


@compiled
def choose(
    state: Array, size: int, split: int, draw: Draw, ranks: Array, chosen: Array
) -> tuple[int, int]:
    """List in `chosen`, in order, the variables of the next block.

    `ranks` is float32 scratch space, with two rows as long as the state's. Returns how many were
    chosen in all, and how many from the first group.
    """
    quota, with_free = draw.quota, draw.with_free
    count = in_first = 0
    for group in range(2 if split < size else 1):
        first, last = (split, size) if group else (0, split)
        top, bottom, bias, free = survey(state, first, last)
        if top <= bottom and not with_free:
            continue
        _rank(state, first, last, (top, bottom, min(max(bias, bottom), top)), draw, ranks)
        rise_sure, rise_tied, rise_room = _cut(ranks[0], last - first, quota + free * with_free)
        fall_sure, fall_tied, fall_room = _cut(ranks[1], last - first, quota)
        for k in range(0, last - first, _WIDE):
            found = bits(load(ranks, (0, k), _WIDE) > (rise_tied if rise_room else rise_sure))
            found |= bits(load(ranks, (1, k), _WIDE) > (fall_tied if fall_room else fall_sure))
            while found:
                at = k + trailing_zeros(found)
                found &= found - 1
                take = (ranks[0, at] > rise_sure) | (ranks[1, at] > fall_sure)
                if not take and rise_room and ranks[0, at] > rise_tied:
                    take, rise_room = True, rise_room - 1
                elif not take and fall_room and ranks[1, at] > fall_tied:
                    take, fall_room = True, fall_room - 1
                chosen[count] = first + at
                count += take
        if group == 0:
            in_first = count
    return count, in_first


@inner
def _rank(
    state: Array,
    first: int,
    last: int,
    levels: tuple[float, float, float],
    draw: Draw,
    ranks: Array,
) -> None:
    """Rank each variable as one to raise, and as one to lower: 1 for the worst violator, above 0
    for the others, and down to -1 for the rest. Free ones may be put above all.

    The worst violators tend to be neighbours, of which moving one would do. So each one's odds
    are multiplied by a random number, which spreads the block over all that violate.
    """
    top, bottom, bias = levels
    rise_from, fall_from = bias - draw.reach * (bias - bottom), bias + draw.reach * (top - bias)
    unit = 1 / max(top - bottom, 1e-300)
    for k in range(first, last + _WIDE, _LANES):
        inside = load(_STEPS, 0, _LANES) < last - k
        beta, residual = load(state, (BETA, k), _LANES), load(state, (RESIDUAL, k), _LANES)
        can_rise = where(inside, load(state, (UPPER, k), _LANES) - beta, 0.0) > 0.0
        can_fall = where(inside, beta - load(state, (LOWER, k), _LANES), 0.0) > 0.0
        luck = load(_LUCK, (k + draw.seed * _STRIDE) % _DRAWS, _LANES)
        up, down = residual - rise_from, fall_from - residual
        rise = where(up > 0.0, up * luck / (up * luck + (top - residual)), up * unit)
        fall = where(down > 0.0, down * luck / (down * luck + (residual - bottom)), down * unit)
        rise = where(can_rise, where(residual < top, rise, 1.0), -1.0)
        fall = where(can_fall, where(residual > bottom, fall, 1.0), -1.0)
        if draw.with_free:
            rise = where(can_rise, where(can_fall, filled(rise, 2.0), rise), rise)
            fall = where(can_rise, filled(fall, -1.0), fall)
        store(ranks, (0, k - first), rise)
        store(ranks, (1, k - first), fall)


@inner
def _cut(ranks: Array, size: int, quota: int) -> tuple[float, float, int]:
    """By bisection: a rank above which all fit the quota, one down to which the rest are taken as
    tied, and how many of those there is room for."""
    sure, tied, room = 1.0, -1.0, quota
    for halving in range(_HALVINGS):
        middle = (sure + tied) / 2 if halving else sure
        ones = filled(load(ranks, 0, _WIDE), 1.0)
        counts = ones * 0.0
        for k in range(0, size, _WIDE):
            counts += where(load(ranks, k, _WIDE) > middle, ones, 0.0)
        above = int(total(counts))
        if above > quota:
            tied = middle
        else:
            sure, room = middle, quota - above
    return sure, tied, room
