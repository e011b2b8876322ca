"""Coarse to fine: a grid, its extension where the winner lies on an edge, then a finer grid."""

from collections.abc import Callable
from itertools import product

import numpy as np

Point = tuple[float, ...]
"""A value for each axis. The first axis is C, and the second gamma where the kernel has one."""

_FINE_POINTS = 11
_EXTENSIONS = 4
_EXTENSION_POINTS = 2
_TIE = 1e-12


def refine(
    axes: list[list[float]], refined: list[bool], evaluate: Callable[[list[Point]], list[float]]
) -> dict[Point, float]:
    """The score of each point tried. Axes are `refined` unless pinned or merely listed.

    `evaluate` returns NaN for a point that failed, and nothing once time has run out.
    """
    axes, scores = [sorted(set(axis)) for axis in axes], dict[Point, float]()
    movable = [k for k, axis in enumerate(axes) if refined[k] and len(axis) > 1]

    def attempt(grid: list[list[float]]) -> Point:
        # The middle goes first, as the best guess if time runs out.
        ordered = [sorted(axis, key=lambda v: abs(axis.index(v) - len(axis) / 2)) for axis in grid]
        if points := [point for point in product(*ordered) if point not in scores]:
            scores.update(zip(points, evaluate(points), strict=False))
        return winner(scores)

    best = attempt(axes)
    for _ in range(_EXTENSIONS):
        for k in movable:
            axes[k] = _extended(axes[k], best[k])
        before, best = scores[best], attempt(axes)
        if not scores[best] > before + _TIE:
            break
    attempt([_between(axis, best[k]) if k in movable else [best[k]] for k, axis in enumerate(axes)])
    return scores


def winner(scores: dict[Point, float]) -> Point:
    """The best point. Of equals, the smoothest: the least C times gamma, then the least gamma."""
    finite = {point: score for point, score in scores.items() if not np.isnan(score)}
    if not finite:
        return next(iter(scores))
    top = max(finite.values())
    tied = (point for point, score in finite.items() if score >= top - _TIE)
    return min(tied, key=lambda point: (_rounded(float(np.prod(point[:2]))), -point[0], -point[-1]))


def _extended(axis: list[float], best: float) -> list[float]:
    steps = range(1, _EXTENSION_POINTS + 1)
    if best == axis[0]:
        return sorted(axis + [best * (best / axis[1]) ** step for step in steps])
    if best == axis[-1]:
        return axis + [best * (best / axis[-2]) ** step for step in steps]
    return axis


def _between(axis: list[float], best: float) -> list[float]:
    """Points from the winner's one neighbour to the other, even in the logarithm on each side."""
    place = axis.index(best)
    low = axis[place - 1] if place else best * best / axis[1]
    high = axis[place + 1] if place + 1 < len(axis) else best * best / axis[-2]
    count = _FINE_POINTS // 2 + 1
    inner = [*np.geomspace(low, best, count)[1:-1], *np.geomspace(best, high, count)[1:-1]]
    return sorted({low, best, high, *(_rounded(value) for value in inner)})


def _rounded(value: float) -> float:
    """To digits that a person can type again."""
    return float(f"{value:.4g}")
