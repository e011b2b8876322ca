"""Blocks of a kernel between sets of points, cut into tasks for threads."""

from functools import partial
from typing import Any

import numpy as np

from widemargin.base import threads
from widemargin.base.arrays import Array, reused
from widemargin.base.simd import PANEL_BYTES
from widemargin.kernels import tiles
from widemargin.kernels.kernel import KERNEL_NAMES, Kernel
from widemargin.kernels.points import Points

_CHUNK_BYTES = 620_000  # A chunk of packed columns stays in the second-level cache.
_BAND_BYTES = 28_000  # And a band of one panel in the first.
_LEAST_PER_BAND = 16  # Values of a sparse row, on average.
_MOST_PANELS = 16
_WIDEST_PANEL = 64
_TASK_WORK = 10_000_000  # Multiplications that are worth waking a thread for.
_BRIEF_WORK = 1e9  # About a twentieth of a second.
_KERNEL_WORK = 20  # The kernel function costs as much as this many features.
COSTLY = 100
"""Multiplications above which a value is quicker to fetch from memory than to compute."""
_VANISHING = {np.float32: -46.0, np.float64: -708.0}
_NOTHING_KNOWN = np.empty((0, 0, 0), np.float32)


def fill(
    kernel: Kernel,
    points: Points,
    rows: Array,
    columns: Array,
    shift: float,
    out: tuple[Array, Array],
    first_row: int,
    known: Array | None = None,
) -> None:
    """Write K(rows, columns) − shift, computed in float64, into a stored matrix and its `live`."""
    known = _NOTHING_KNOWN if known is None else known
    scratch, stop = _scratch(points, len(columns), 0, np.float64), threads.stop_flag()
    matrix, live = out
    mirror = not len(live) and (matrix.size <= tiles.CACHED_VALUES or cost(points) > COSTLY)
    mirror = bool(mirror and not len(known))
    formula = _formula(kernel, np.float32)
    tiles.fill(
        points.double, rows, columns, formula, shift, known, *out, first_row, mirror, scratch, stop
    )


def expand(
    kernel: Kernel,
    vectors: Points,
    columns: Array,
    weights: Array,
    points: Points,
    rows: Array,
    precise: bool,
    workers: int,
    segments: tuple[Array, Array] | None = None,
) -> Array:
    """Σᵥ weights[k, v] · K(vectors[columns[v]], points[rows]), of shape (sums, rows).

    Each row of `weights` gives one sum, unless `segments` routes them as `tiles.expand` says.
    """
    bounds, targets = segments or (np.array([0, len(columns)]), np.arange(len(weights))[None])
    dtype = np.float64 if precise else np.float32
    packed, streamed = (each.double if precise else each.single for each in (vectors, points))
    weights = np.require(weights, np.float64, ["C", "W"])
    out, formula = np.zeros((targets.max() + 1, len(rows))), _formula(kernel, dtype)

    def work(span: slice) -> None:
        scratch = _scratch(vectors, int(np.diff(bounds).max()), len(weights), dtype)
        tiles.expand(
            packed,
            columns,
            weights,
            bounds,
            targets,
            streamed,
            rows[span],
            formula,
            out,
            span.start,
            scratch,
            threads.stop_flag(),
        )

    spans = cut(len(rows), len(columns) * cost(vectors), workers)
    run([partial(work, span) for span in spans], len(rows) * len(columns) * cost(vectors), workers)
    return out


def expand_linear(points: Points, columns: Array, weights: Array, rows: Array) -> Array:
    """Σᵥ weights[v] · points[columns[v]] · points[rows], in float64."""
    out, w = np.empty(len(rows)), np.zeros(points.matrix.shape[1])
    tiles.expand_linear(points.double, columns, weights, rows, w, out)
    return out


def run(tasks: list[threads.Task], work: float, workers: int) -> None:
    """Run tasks that take so many multiplications in all."""
    threads.run(tasks, min(workers, len(tasks)), brief=work < _BRIEF_WORK)


def cost(points: Points) -> float:
    """The work of one kernel value, in multiplications."""
    stored = len(points.double.values) / max(len(points), 1)
    return _KERNEL_WORK + stored * (3 if points.sparse else 1)


def cut(count: int, work_each: float, workers: int) -> list[slice]:
    """Spans of whole panels: a few for each worker, unless that makes them too small."""
    parts = int(min(2 * workers, count * work_each / _TASK_WORK)) if workers > 1 else 1
    step = _WIDEST_PANEL * max(1, -(-count // (max(parts, 1) * _WIDEST_PANEL)))
    return [slice(start, start + step) for start in range(0, count, step)]


def _formula(kernel: Kernel, dtype: Any) -> tiles.Formula:
    """The kernel, for values that end as `dtype`."""
    kind = KERNEL_NAMES.index(kernel.name)
    gamma, coef0 = float(kernel.gamma), float(kernel.coef0)
    return tiles.Formula(kind, gamma, int(kernel.degree), coef0, _VANISHING[dtype])


def _scratch(points: Points, columns: int, sums: int, dtype: Any) -> tiles.Scratch:
    """Room to pack so many columns of these points, a chunk at a time."""
    lanes, features = PANEL_BYTES // np.dtype(dtype).itemsize, points.matrix.shape[1]
    count = min(
        _CHUNK_BYTES // (PANEL_BYTES * max(features, 1)), _MOST_PANELS, -(-columns // lanes)
    )
    count = max(count, 1)
    slots = min(features, points.longest_row * lanes * count) + points.sparse
    panels = reused("panels", (count, slots, lanes), dtype)
    panels.fill(0)
    per_row = len(points.double.values) // max(len(points), 1)
    bands = max(min(-(-slots * PANEL_BYTES // _BAND_BYTES), per_row // _LEAST_PER_BAND), 1)
    return tiles.Scratch(
        panels,
        np.zeros(count * lanes, dtype),
        np.zeros(features if points.sparse else 0, np.uint32),
        features // bands + 1,
        np.empty(tiles.TILE_ROWS, np.int64),
        reused("tile", (tiles.TILE_ROWS, lanes), dtype),
        reused("weights", (sums, count * lanes), dtype),
        reused("sums", (sums, tiles.TILE_ROWS, tiles.SUM_LANES), np.float64),
    )
