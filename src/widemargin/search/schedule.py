"""The order of a search's work: each kernel matrix is filled once, for all paths that need it."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from widemargin.base import threads
from widemargin.base.arrays import Array, aligned_empty
from widemargin.base.errors import InputError
from widemargin.base.threads import Countdown, Task
from widemargin.kernels.blocks import COSTLY
from widemargin.kernels.kernel import Kernel
from widemargin.kernels.points import Points
from widemargin.kernels.precision import SINGLE, noise
from widemargin.kernels.sources import Computed, Source, gram_bytes
from widemargin.search.views import Group, Path, View
from widemargin.solver.solver import GRAM_SHARE, Solver
from widemargin.svm.training import given_source

Follow = Callable[[View, Kernel, Path, Solver], None]

_LEAST_SHARERS = 3
_LEAST_TRAINING_SHARE = 0.25  # Of all rows. Below it, most of a stored matrix would go unread.
# If float32 could move decision values this far, at the largest C, a second plane is stored.
_TOO_NOISY = 0.5


class Schedule:
    """Turns views into tasks, which call `follow` for each path.

    A path whose problems or kernel cannot be set up is passed over, for the caller to report.
    """

    def __init__(self, follow: Follow, budget: int, workers: int, in_given_order: bool) -> None:
        self.follow, self.budget, self.workers = follow, budget, workers
        self.in_given_order = in_given_order
        self._in_use: list[tuple[Countdown, Array]] = []
        self._products: tuple[Points, Array, Countdown] | None = None

    def tasks(self, views: Iterable[View]) -> Iterator[Task]:
        for view in views:
            groups = view.groups()
            # Grids list gamma rising, and the large ones take longest: those should not end last.
            for group in groups if self.in_given_order else reversed(groups):
                with suppress(InputError):
                    yield from self._group_tasks(view, group, len(groups))

    def _group_tasks(self, view: View, group: Group, sharers: int) -> Iterator[Task]:
        setting, rows = group.paths[0].family.setting, np.arange(len(view.y))
        source: Source
        if setting.given_kernel:
            source = given_source(setting, view.X)
        else:
            source = Computed(group.kernel, view.points(setting))
        largest_c = max(path.family.scales[-1] for path in group.paths)
        planes = 2 if SINGLE * noise(largest_c, source.magnitudes) > _TOO_NOISY else 1
        size, room = gram_bytes(len(rows), planes), int(GRAM_SHARE * self.budget)
        trained = np.mean([len(path.fold.train) for path in group.paths])
        if size > room or trained < _LEAST_TRAINING_SHARE * len(rows):
            self._make_room(0, 0)
            solver = Solver(source, self.budget // threads.cores(), 1)
            yield from (
                partial(self._follow, [], view, group, path, solver) for path in group.paths
            )
            return

        ready: list[Countdown] = []
        products_size = gram_bytes(len(rows), 2)
        costly = source.cost > COSTLY and sharers >= _LEAST_SHARERS
        if isinstance(source, Computed) and costly and size + products_size <= room:
            yield from self._share_products(source, ready)
            room -= products_size
        at_once = min(room // size, 1 - (1 - self.workers) // len(group.paths))
        buffer = self._make_room(at_once - 1, size)
        gram, fills = source.plan_gram(rows, planes, self.workers, buffer)
        filled = Countdown([partial(_after, ready, fill) for fill in fills])
        solver = Solver(source, int((1 - GRAM_SHARE) * self.budget) // threads.cores(), 1, gram)
        solved = Countdown(
            [partial(self._follow, [filled], view, group, path, solver) for path in group.paths]
        )
        self._in_use.append((solved, buffer))
        yield from filled.hand_out()
        yield from solved.hand_out()

    def _share_products(self, source: Computed, ready: list[Countdown]) -> Iterator[Task]:
        """Let the source read products that are computed once for all kernels on its points."""
        if self._products is None or self._products[0] is not source.points:
            self._products = None
            linear = Computed(Kernel("linear"), source.points)
            gram, fills = linear.plan_gram(np.arange(len(source)), 2, self.workers)
            self._products = (source.points, gram.matrix, Countdown(fills))
            yield from self._products[2].hand_out()
        source.products = self._products[1]
        ready.append(self._products[2])

    def _make_room(self, others: int, size: int) -> Array:
        """Wait until only so many other matrices are in use, and return a buffer of `size` bytes.

        An old one is reused where possible, as the first touch of new memory is slow.
        """
        buffer = np.empty(0, np.float32)
        while len(self._in_use) > others:
            ended = (k for k, (solved, _) in enumerate(self._in_use) if solved.done)
            solved, buffer = self._in_use.pop(next(ended, 0))
            solved.wait()
        if 0 < size <= buffer.nbytes:
            return buffer
        del buffer
        return aligned_empty((size // 4,), np.float32)

    def _follow(
        self, ready: list[Countdown], view: View, group: Group, path: Path, solver: Solver
    ) -> None:
        _after(ready, partial(self.follow, view, group.kernel, path, solver))


def _after(ready: list[Countdown], task: Task) -> None:
    for countdown in ready:
        countdown.wait()
    task()
