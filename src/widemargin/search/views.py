"""What a search can share: rows in one form, their folds, and the paths of C through them."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from widemargin.base.arrays import Array, Matrix, is_sparse
from widemargin.kernels.kernel import Kernel
from widemargin.kernels.points import Points
from widemargin.solver.problem import Batch
from widemargin.svm.setting import Setting, Targets, variance

_LEAST_KEPT = 10
_UNCACHED_ROWS = 1500  # A smaller matrix stays in the processor's cache.
_KEPT_VARIABLES = 2_000_000  # Of all folds' problems. Leave-one-out can have many more.


@dataclass(frozen=True, eq=False)
class Fold:
    """One split: rows of the user's data, and the same rows in a view's X."""

    number: int
    train: Array
    test: Array
    train_in_view: Array
    test_in_view: Array
    train_as_scored: Array
    """Usually `train_in_view`, but some transformers treat the rows that fit them specially."""


class Family(NamedTuple):
    """Candidates that differ only in C."""

    setting: Setting
    scales: Array
    """Their values of C, rising, each once."""
    members: list[tuple[int, int]]
    """Each candidate's number, with the position of its C."""


class Path(NamedTuple):
    fold: Fold
    family: Family


class Group(NamedTuple):
    """Paths on one kernel matrix."""

    kernel: Kernel
    paths: list[Path]


@dataclass(eq=False)
class View:
    """Features on which candidates are tried: the user's own, or a pipeline's for one fold."""

    X: Matrix
    y: Array
    sample_weight: Array
    folds: list[Fold]
    settings: dict[int, Setting]
    """By candidate number."""
    steps: list[tuple[str, Any]] = field(default_factory=list)
    """The fitted transformers that made X."""

    def __post_init__(self) -> None:
        first = next(iter(self.settings.values()))
        self.order = self._best_order()
        self.places = np.argsort(self.order)
        self._points: dict[bool, Points] = {}
        classes = len(np.unique(self.y)) if first.formulation.classifies else 2
        kept = max(_KEPT_VARIABLES // (len(self.y) * classes), _LEAST_KEPT)
        # The cache holds no reference to the view, so that the view is freed at once.
        self._problems = lru_cache(kept)(
            partial(_problems, self.y, self.sample_weight, self.places)
        )

    def _best_order(self) -> Array:
        """The order of rows in which the solver reads the least of a kernel matrix."""
        settings = self.settings.values()
        if any(setting.given_kernel for setting in settings):
            return np.arange(len(self.y))
        tested_in = np.zeros(len(self.y), np.int64)
        for fold in self.folds:
            tested_in[fold.test_in_view] = fold.number + 1
        labels = np.zeros_like(tested_in)
        if next(iter(settings)).formulation.classifies:
            labels = np.unique(self.y, return_inverse=True)[1]
        if labels.max() < 2 and len(labels) > _UNCACHED_ROWS and not is_sparse(self.X):
            return KDTree(self.X).indices  # Neighbours together, for a narrow kernel.
        return np.lexsort((tested_in, labels))  # Each problem's rows in a few long runs.

    def groups(self) -> list[Group]:
        """The paths, by the kernel matrix that they need, in the order of the candidates."""
        spread = cache(lambda fold: variance(self.X[fold.train_in_view]))
        groups: dict[Hashable, Group] = {}
        for family in _families(self.settings):
            setting = family.setting
            for fold in self.folds:
                kernel = setting.kernel_for(self.X.shape[1], partial(spread, fold))
                key = (kernel, setting.kernel, setting.centres)
                groups.setdefault(key, Group(kernel, [])).paths.append(Path(fold, family))
        return list(groups.values())

    def points(self, setting: Setting) -> Points:
        """The rows, in `order`."""
        if setting.centres not in self._points:
            self._points[setting.centres] = setting.points(self.X[self.order])
        return self._points[setting.centres]

    def problems(self, path: Path) -> tuple[Targets, Batch, Array]:
        """The fold's targets, its batch on the rows in `order`, and those rows within the fold."""
        return self._problems(path.fold, _Weighting(path.family.setting))


class _Weighting:
    """A setting that equals any other with the same problems, whatever the kernel."""

    def __init__(self, setting: Setting) -> None:
        self.setting, self.key = setting, (setting.formulation, repr(setting.class_weight))

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Weighting) and self.key == other.key


def _problems(
    y: Array, weights: Array, places: Array, fold: Fold, weighting: _Weighting
) -> tuple[Targets, Batch, Array]:
    setting, rows = weighting.setting, fold.train_in_view
    targets = Targets.of(y[rows], setting.formulation.classifies, weights[rows])
    order = np.argsort(places[rows], kind="stable")
    batch = setting.reduce(Targets(targets.y[order], targets.classes, targets.sample_weight[order]))
    within = order[batch.rows]
    return targets, batch._replace(rows=places[rows][within]), within


def _families(settings: dict[int, Setting]) -> list[Family]:
    alike = defaultdict(list)
    for number, setting in settings.items():
        alike[replace(setting, C=1.0, class_weight=repr(setting.class_weight))].append(number)
    families = []
    for numbers in alike.values():
        scales, positions = np.unique([settings[n].C for n in numbers], return_inverse=True)
        members = list(zip(numbers, positions.tolist(), strict=True))
        families.append(Family(settings[numbers[0]], scales, members))
    return families
