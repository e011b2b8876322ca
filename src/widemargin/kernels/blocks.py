"""Blocks of a kernel between sets of points, cut into tasks for threads."""

from functools import partial
from typing import Any

import numpy as np

from widemargin.base import threads
from widemargin.base.arrays import Array, aligned_empty
from widemargin.base.simd import PANEL_BYTES
from widemargin.kernels import tiles
from widemargin.kernels.kernel import KERNEL_NAMES, Kernel
from widemargin.kernels.points import Points

_CHUNK_BYTES = 400_000  # A chunk of packed columns stays in the second-level cache.
_MOST_PANELS = 16
_WIDEST_PANEL = 64
_TASK_WORK = 10_000_000  # Multiplications that are worth waking a thread for.
_KERNEL_WORK = 20  # The kernel function costs as much as this many features.
_NOTHING_KNOWN = np.empty((0, 0, 0), np.float32)


def fill(
    kernel: Kernel,
    points: Points,
    rows: Array,
    columns: Array,
    shift: float,
    out: Array,
    first_row: int,
    known: Array | None = None,
) -> None:
    """Write K(rows, columns) − shift, computed in float64, into a stored matrix."""
    tiles.fill(
        points.double,
        rows,
        columns,
        _formula(kernel),
        shift,
        _NOTHING_KNOWN if known is None else known,
        out,
        first_row,
        _scratch(points, np.float64),
        threads.stop_flag(),
    )


def expand(
    kernel: Kernel,
    vectors: Points,
    rows: Array,
    weights: Array,
    points: Points,
    columns: Array,
    precise: bool,
    workers: int,
    segments: tuple[Array, Array] | None = None,
) -> Array:
    """Σᵣ weights[r, k] · K(vectors[rows[r]], points[columns]), of shape (sums, columns).

    Each column of `weights` gives one sum, unless `segments` routes them as `tiles.expand` says.
    """
    bounds, targets = segments or (np.array([0, len(rows)]), np.arange(weights.shape[1])[None])
    dtype = np.float64 if precise else np.float32
    left, right = (each.double if precise else each.single for each in (vectors, points))
    weights = np.require(weights, dtype, "CW")
    out = np.zeros((targets.max() + 1, len(columns) + _WIDEST_PANEL))

    def work(span: slice) -> None:
        tiles.expand(
            *(left, rows, weights, bounds, targets, right, columns[span], _formula(kernel)),
            *(out, span.start, _scratch(points, dtype), threads.stop_flag()),
        )

    spans = cut(len(columns), len(rows) * cost(vectors), workers)
    threads.run((partial(work, span) for span in spans), min(workers, len(spans)))
    return out[:, : len(columns)]


def cost(points: Points) -> float:
    """The work of one kernel value, in multiplications."""
    stored = len(points.double.values) / max(len(points), 1)
    return _KERNEL_WORK + stored * (3 if points.sparse else 1)


def cut(count: int, work_each: float, workers: int) -> list[slice]:
    """Spans of whole panels: a few for each worker, unless that makes them too small."""
    parts = int(min(4 * workers, count * work_each / _TASK_WORK)) if workers > 1 else 1
    step = _WIDEST_PANEL * max(1, -(-count // (max(parts, 1) * _WIDEST_PANEL)))
    return [slice(start, start + step) for start in range(0, count, step)]


def _formula(kernel: Kernel) -> tiles.Formula:
    kind = KERNEL_NAMES.index(kernel.name)
    return tiles.Formula(kind, float(kernel.gamma), int(kernel.degree), float(kernel.coef0))


def _scratch(points: Points, dtype: Any) -> tiles.Scratch:
    lanes, features = PANEL_BYTES // np.dtype(dtype).itemsize, points.matrix.shape[1]
    count = min(max(_CHUNK_BYTES // (PANEL_BYTES * max(features, 1)), 1), _MOST_PANELS)
    slots = min(features, points.longest_row * lanes * count) + points.sparse
    panels = aligned_empty((count, slots, lanes), dtype)
    panels.fill(0)
    return tiles.Scratch(
        panels,
        np.zeros(count * lanes, dtype),
        np.zeros(features if points.sparse else 0, np.uint32),
        aligned_empty((tiles.TILE_ROWS + 1, lanes), dtype),
    )
