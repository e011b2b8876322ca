"""A factorisation H = UᵀDU that follows H as variables join and leave.

U is unit upper triangular and stored by rows. A variable that leaves turns into a hole, marked by
a zero in D, so that nothing has to shift; `compact` closes the holes. Removal is the rank-one
update of Gill, Golub, Murray and Saunders (1974).

`side` holds what goes with each position, in the rows named below. A *solved* row is D⁻¹U⁻ᵀ times
some right-hand side. It behaves as one more column of U, and removal keeps it up to date.
"""

from widemargin.base.arrays import Array
from widemargin.base.compile import inner
from widemargin.base.simd import filled, load, store, total

PIVOT, INVERSE, RIDGE, SPIKE, SOLVED = range(5)
SIDE_ROWS = SOLVED + 3

JOIN = 16  # Variables that join at once: one pass over U serves them all.
SLACK = 2 * JOIN  # Vector stores may run this far past the last position.
_LANES = 8
_LEAST_PIVOT = 0.1  # Of the ridge. Anything smaller means that H is not positive definite.


@inner
def extend(upper: Array, side: Array, size: int, count: int, columns: Array) -> None:
    """Add `count` ≤ JOIN positions, whose columns of H are columns[: size + count], overwritten.

    One that would make H indefinite becomes a hole.
    """
    zero = filled(load(columns, (0, 0), JOIN), 0.0)
    for first in range(0, size + count, 4):
        a = b = c = d = zero
        for k in range(first):
            solved = load(columns, (k, 0), JOIN)
            a += solved * upper[k, first]
            b += solved * upper[k, first + 1]
            c += solved * upper[k, first + 2]
            d += solved * upper[k, first + 3]
        for row in range(first, min(first + 4, size + count)):
            solved = load(columns, (row, 0), JOIN) - a
            a, b, c = b, c, d
            for k in range(first, row):
                solved -= load(columns, (k, 0), JOIN) * upper[k, row]
            store(columns, (row, 0), solved)
            if row >= size:
                pivot = columns[row, row - size]
                sound = pivot > _LEAST_PIVOT * side[RIDGE, row]
                side[PIVOT, row] = pivot if sound else 0.0
                side[INVERSE, row] = 1 / pivot if sound else 0.0
            if side[PIVOT, row] == 0:
                store(columns, (row, 0), zero)
            store(upper, (row, size), solved * side[INVERSE, row])
            store(upper, (row, size + JOIN), zero)


@inner
def remove(upper: Array, side: Array, size: int, position: int, solved_rows: int) -> None:
    """Turn a position into a hole."""
    weight = side[PIVOT, position]
    side[PIVOT, position] = side[INVERSE, position] = 0.0
    for k in range(position // _LANES * _LANES, size, _LANES):
        store(side, (SPIKE, k), load(upper, (position, k), _LANES))
    for row in range(position + 1, size):
        old = side[PIVOT, row]
        if old == 0:
            continue
        spike = side[SPIKE, row]
        side[PIVOT, row] = old + weight * spike * spike
        side[INVERSE, row] = inverse = 1 / side[PIVOT, row]
        keep, mix = old * inverse, weight * spike * inverse
        weight *= keep
        for k in range((row + 1) // _LANES * _LANES, size, _LANES):
            entries, spikes = load(upper, (row, k), _LANES), load(side, (SPIKE, k), _LANES)
            store(upper, (row, k), entries * keep + spikes * mix)
            store(side, (SPIKE, k), spikes - entries * spike)
        for k in range(SOLVED, SOLVED + solved_rows):
            value = side[k, row]
            side[k, row] = value * keep + side[k, position] * mix
            side[k, position] -= value * spike
    for k in range(SOLVED, SOLVED + solved_rows):
        side[k, position] = 0.0


@inner
def solve_forward(upper: Array, side: Array, size: int, values: Array) -> None:
    """Replace `values` with D⁻¹U⁻ᵀ values."""
    for first in range(0, size, _LANES):
        last = min(first + _LANES, size)
        for row in range(first, last):
            value = values[row]
            for k in range(first, row):
                value -= upper[k, row] * values[k]
            values[row] = value if side[PIVOT, row] else 0.0
        for column in range(first + _LANES, size, _LANES):
            rest = load(values, column, _LANES)
            for row in range(first, first + _LANES):
                rest -= load(upper, (row, column), _LANES) * values[row]
            store(values, column, rest)
    for row in range(size):
        values[row] *= side[INVERSE, row]


@inner
def solve_back(upper: Array, side: Array, size: int, stop: int, values: Array, out: Array) -> None:
    """out = U⁻¹ values, from the last position back to `stop`."""
    zero = filled(load(out, 0, _LANES), 0.0)
    store(out, size, zero)
    for first in range((size - 1) // _LANES * _LANES, stop // _LANES * _LANES - 1, -_LANES):
        last = min(first + _LANES, size)
        for row in range(first, first + _LANES, 4):
            a = b = c = d = zero
            for column in range(first + _LANES, size, _LANES):
                known = load(out, column, _LANES)
                a += load(upper, (row, column), _LANES) * known
                b += load(upper, (row + 1, column), _LANES) * known
                c += load(upper, (row + 2, column), _LANES) * known
                d += load(upper, (row + 3, column), _LANES) * known
            out[row], out[row + 1] = total(a), total(b)
            out[row + 2], out[row + 3] = total(c), total(d)
        for row in range(last - 1, first - 1, -1):
            value = values[row] - out[row]
            for k in range(last - 1, row, -1):
                value -= upper[row, k] * out[k]
            out[row] = value if side[PIVOT, row] else 0.0


@inner
def compact(upper: Array, side: Array, size: int, start: int, members: Array, kept: Array) -> int:
    """Close the holes from `start` on, in `members` too, and return the new size."""
    while start < size and side[PIVOT, start]:
        start += 1
    if start == size:
        return size
    count = start
    for position in range(start, size):
        kept[count] = position
        count += side[PIVOT, position] != 0
    for row in range(count):
        source = row if row < start else kept[row]
        old, new = upper[source], upper[row]
        for column in range(max(start, row + 1), count):
            new[column] = old[kept[column]]
    for position in range(start, count):
        members[position] = members[kept[position]]
        for k in range(SIDE_ROWS):
            side[k, position] = side[k, kept[position]]
    return count
