"""Kernel values, a tile at a time: products, then the kernel, then their use, all in cache.

The *columns* of a block are packed, a chunk at a time, into panels that hold one feature of many
columns side by side. A tile is TILE_ROWS rows by one panel. Everything runs in the precision of
the operands.
"""

from typing import NamedTuple

import numpy as np

from widemargin.base.arrays import PADDING, Array
from widemargin.base.compile import compiled, inner
from widemargin.base.simd import (
    PANEL_BYTES,
    bits,
    exp,
    filled,
    fold,
    load,
    load_panel,
    maximum,
    minimum,
    prefetch,
    store,
    stream,
    total,
    where,
    widen,
)
from widemargin.kernels.kernel import KERNEL_NAMES, SAME_POINT
from widemargin.kernels.points import Operand
from widemargin.kernels.precision import NEGLIGIBLE

TILE_ROWS = 48
_DOUBLES = PANEL_BYTES // 8
SUM_LANES = min(16, _DOUBLES)
_POLY, _RBF, _SIGMOID = map(KERNEL_NAMES.index, ("poly", "rbf", "sigmoid"))
CACHED_VALUES = 2_000_000  # A larger matrix leaves the cache before it is read.


class Formula(NamedTuple):
    """A kernel for compiled code. `kind` is its position in KERNEL_NAMES."""

    kind: int
    gamma: float
    degree: int
    coef0: float
    vanishing: float
    """exp of less is flushed to zero, since denormal numbers are slow."""


class Scratch(NamedTuple):
    """One thread's buffers."""

    panels: Array
    """Of shape (panels, slots, lanes), and all zero between chunks of sparse columns."""
    norms: Array
    slots: Array
    """For sparse rows, each feature's slot in the panels; 0, which stays zero, if it has none."""
    band: int
    """How many features of sparse rows are multiplied at a time."""
    cursors: Array
    tile: Array
    weights: Array
    sums: Array


@compiled
def fill(
    points: Operand,
    rows: Array,
    columns: Array,
    formula: Formula,
    shift: float,
    known: Array,
    out: Array,
    live: Array,
    first_row: int,
    mirror: bool,
    scratch: Scratch,
    stop: Array,
) -> None:
    """Write K(rows, columns) − shift into a stored matrix, from its `first_row` on.

    `known`, unless empty, is a stored matrix of the same products in two planes. `live`, unless
    empty, gets the matrix's live stretches (see `solver/rows.py`). With `mirror`, values left of
    the diagonal are left to the calls for earlier rows, and those below it are written instead.
    """
    tile, chunk = scratch.tile, len(scratch.norms)
    past_cache = len(out) == 1 and out.size > CACHED_VALUES and not mirror
    for left in range(0, len(columns), chunk):
        packed = columns[left : left + chunk]
        if mirror and left + chunk <= first_row:
            continue
        _pack(points, packed, not len(known), scratch)
        for top in range(0, len(rows), TILE_ROWS):
            if stop[0]:
                return
            group = rows[top : top + TILE_ROWS]
            for offset in range(0, len(packed), _DOUBLES):
                row, column = first_row + top, left + offset
                if mirror and column + _DOUBLES <= row:
                    continue
                if len(known):
                    for r in range(len(group)):
                        high = widen(load(known, (0, row + r, column), _DOUBLES))
                        low = widen(load(known, (1, row + r, column), _DOUBLES))
                        store(tile, (r, 0), high + low)
                else:
                    _multiply(points, group, scratch.panels[offset // _DOUBLES], scratch)
                _apply(formula, points.norms, group, offset, scratch)
                stretch = column // PADDING
                for r in range(len(group)):
                    value = load_panel(tile, (r, 0)) - shift
                    if len(live):
                        alive = int(bits(value > NEGLIGIBLE) != 0)
                        live[row + r, stretch // 64] |= alive << stretch % 64
                    if past_cache:
                        stream(out, (0, row + r, column), value)
                        continue
                    for plane in range(len(out)):
                        store(out, (plane, row + r, column), value)
                        value -= widen(load(out, (plane, row + r, column), _DOUBLES))
        _unpack(points, packed, scratch)
    for plane in range(len(out)):
        for row in range(first_row, first_row + len(rows)):
            for column in range(len(columns), out.shape[2]):
                out[plane, row, column] = 0.0
        if mirror:
            _mirror(out[plane], first_row, first_row + len(rows))


@inner
def _mirror(matrix: Array, first: int, last: int) -> None:
    """Copy these rows, right of the diagonal, to the same columns."""
    for top in range(first, last, 16):
        for column in range(top + 1, len(matrix)):
            for row in range(np.uint64(top), np.uint64(min(top + 16, last, column))):
                matrix[np.uint64(column), row] = matrix[row, np.uint64(column)]


@compiled
def expand(
    vectors: Operand,
    columns: Array,
    weights: Array,
    segments: Array,
    targets: Array,
    points: Operand,
    rows: Array,
    formula: Formula,
    out: Array,
    first_row: int,
    scratch: Scratch,
    stop: Array,
) -> None:
    """Add weighted sums of K(points[rows], vectors[columns]) to `out`, from its `first_row` on.

    Columns segments[s] to segments[s + 1], with weights[k], go to out[targets[s, k]].
    """
    tile, sums, chunk = scratch.tile, scratch.sums, len(scratch.norms)
    lanes, zero = tile.shape[1], filled(load(sums, (0, 0, 0), SUM_LANES), 0.0)
    for segment in range(len(targets)):
        for left in range(segments[segment], segments[segment + 1], chunk):
            packed = columns[left : min(left + chunk, segments[segment + 1])]
            _pack(vectors, packed, len(packed) > 0, scratch)
            for k in range(len(weights)):
                for c in range(chunk):
                    scratch.weights[k, c] = weights[k, left + c] if c < len(packed) else 0.0
            for top in range(0, len(rows), TILE_ROWS):
                if stop[0]:
                    return
                group = rows[top : top + TILE_ROWS]
                for offset in range(0, len(packed), lanes):
                    _multiply(points, group, scratch.panels[offset // lanes], scratch)
                    _apply(formula, points.norms, group, offset, scratch)
                    for k in range(len(weights)):
                        factors = load_panel(scratch.weights, (k, offset))
                        for r in range(len(group)):
                            part = widen(fold(load_panel(tile, (r, 0)) * factors, SUM_LANES))
                            part += load(sums, (k, r, 0), SUM_LANES) if offset else zero
                            store(sums, (k, r, 0), part)
                for k in range(len(weights)):
                    into = out[targets[segment, k]][first_row + top :]
                    for r in range(len(group)):
                        into[r] += total(load(sums, (k, r, 0), SUM_LANES))
            _unpack(vectors, packed, scratch)


@compiled
def expand_linear(
    points: Operand, columns: Array, weights: Array, rows: Array, w: Array, out: Array
) -> None:
    """`expand` for one sum of the linear kernel, by way of w = Σ weights · points[columns]."""
    values, starts = points.values, points.starts
    for k in range(len(columns)):
        first, last = np.uint64(starts[columns[k]]), np.uint64(starts[columns[k] + 1])
        for at in range(first, last):
            w[at - first if points.dense else points.features[at]] += weights[k] * values[at]
    for k in range(len(rows)):
        first, last = np.uint64(starts[rows[k]]), np.uint64(starts[rows[k] + 1])
        even = odd = 0.0
        for at in range(first, last):
            feature = at - first if points.dense else points.features[at]
            even, odd = odd, even + w[feature] * values[at]
        out[k] = even + odd


@inner
def _pack(points: Operand, columns: Array, with_values: bool, scratch: Scratch) -> None:
    lanes, used = scratch.tile.shape[1], 0
    for k in range(len(columns)):
        scratch.norms[k] = points.norms[columns[k]]
    for k in range(len(columns) * with_values):
        panel, lane = scratch.panels[k // lanes], np.uint64(k % lanes)
        first, last = points.starts[columns[k]], points.starts[columns[k] + 1]
        values = points.values[first:last]
        if points.dense:
            for feature in range(len(values)):
                panel[feature, lane] = values[feature]
            continue
        features = points.features[first:last]
        for at in range(len(values)):
            if not scratch.slots[features[at]]:
                scratch.slots[features[at]] = used = used + 1
            panel[scratch.slots[features[at]], lane] = values[at]


@inner
def _unpack(points: Operand, columns: Array, scratch: Scratch) -> None:
    """Leave the panels and slots as sparse columns found them."""
    if points.dense:
        return
    lanes = scratch.tile.shape[1]
    for k in range(len(columns)):
        panel, lane = scratch.panels[k // lanes], np.uint64(k % lanes)
        for feature in points.features[points.starts[columns[k]] : points.starts[columns[k] + 1]]:
            panel[scratch.slots[feature], lane] = 0.0
    for column in columns:
        for feature in points.features[points.starts[column] : points.starts[column + 1]]:
            scratch.slots[feature] = 0


@inner
def _multiply(points: Operand, rows: Array, panel: Array, scratch: Scratch) -> None:
    """tile[r] = the products of rows[r] with the panel's columns."""
    tile, values, starts, last = scratch.tile, points.values, points.starts, len(rows) - 1
    zero = filled(load_panel(tile, (0, 0)), 0.0)
    if not points.dense:
        _multiply_sparse(points, rows, panel, scratch)
        return
    for r in range(0, len(rows), 6):
        a0, a1 = values[starts[rows[r]] :], values[starts[rows[min(r + 1, last)]] :]
        a2, a3 = values[starts[rows[min(r + 2, last)]] :], values[starts[rows[min(r + 3, last)]] :]
        a4, a5 = values[starts[rows[min(r + 4, last)]] :], values[starts[rows[min(r + 5, last)]] :]
        s0 = s1 = s2 = s3 = s4 = s5 = zero
        for k in range(len(panel)):
            column = load_panel(panel, (k, 0))
            s0, s1, s2 = s0 + column * a0[k], s1 + column * a1[k], s2 + column * a2[k]
            s3, s4, s5 = s3 + column * a3[k], s4 + column * a4[k], s5 + column * a5[k]
        store(tile, (r, 0), s0)
        store(tile, (r + 1, 0), s1)
        store(tile, (r + 2, 0), s2)
        store(tile, (r + 3, 0), s3)
        store(tile, (r + 4, 0), s4)
        store(tile, (r + 5, 0), s5)


@inner
def _multiply_sparse(points: Operand, rows: Array, panel: Array, scratch: Scratch) -> None:
    """A band of features at a time, whose part of the panel stays in the nearest cache."""
    tile, values, features, slots = scratch.tile, points.values, points.features, scratch.slots
    zero, one = filled(load_panel(tile, (0, 0)), 0.0), np.uint64(1)
    for r in range(len(rows) if scratch.band <= len(slots) else 0):
        for ahead in range(points.starts[rows[r]], points.starts[rows[r] + 1], 16):
            prefetch(values, ahead)
            prefetch(features, ahead)
    for limit in range(scratch.band, len(slots) + scratch.band, scratch.band):
        begun = limit > scratch.band
        for r in range(len(rows)):
            at = np.uint64(scratch.cursors[r] if begun else points.starts[rows[r]])
            end = np.uint64(points.starts[rows[r] + 1])
            even, odd = load_panel(tile, (r, 0)) if begun else zero, zero
            while at + one < end and features[at] < limit:
                even += load_panel(panel, (slots[features[at]], 0)) * values[at]
                odd += load_panel(panel, (slots[features[at + one]], 0)) * values[at + one]
                at += one + one
            if at < end and limit >= len(slots):
                even += load_panel(panel, (slots[features[at]], 0)) * values[at]
            scratch.cursors[r] = at
            store(tile, (r, 0), even + odd)


@inner
def _apply(formula: Formula, norms: Array, rows: Array, offset: int, scratch: Scratch) -> None:
    """Turn the tile's products into kernel values, as `Kernel.values` does."""
    tile, gamma = scratch.tile, formula.gamma
    if formula.kind == _RBF:
        column_norms = load_panel(scratch.norms, offset)
        for r in range(len(rows)):
            both = column_norms + norms[rows[r]]
            distance = both - load_panel(tile, (r, 0)) * 2.0
            power = where(distance > both * SAME_POINT, distance * -gamma, 0.0)
            store(tile, (r, 0), where(power > formula.vanishing, exp(power), 0.0))
    elif formula.kind == _POLY:
        for r in range(len(rows)):
            base = load_panel(tile, (r, 0)) * gamma + formula.coef0
            value, degree = filled(base, 1.0), formula.degree
            while degree:
                if degree & 1:
                    value = value * base
                base, degree = base * base, degree >> 1
            store(tile, (r, 0), value)
    elif formula.kind == _SIGMOID:
        for r in range(len(rows)):
            twice = load_panel(tile, (r, 0)) * (2 * gamma) + 2 * formula.coef0
            store(tile, (r, 0), 1.0 - 2.0 / (exp(maximum(minimum(twice, 40.0), -40.0)) + 1.0))
