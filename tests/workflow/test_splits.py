from dataclasses import replace

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from widemargin.data.dataset import Roles, prepare
from widemargin.data.memory import from_memory, with_labels
from widemargin.workflow import splits

class_sizes = st.lists(st.integers(1, 30), min_size=2, max_size=5)


def dataset_with(sizes):
    labels = np.repeat(np.arange(len(sizes)), sizes)
    rows = with_labels(from_memory(np.zeros((len(labels), 1))), labels)
    return prepare(rows, Roles(), "classification")


@given(class_sizes, st.integers(0, 8), st.integers(0, 99))
def test_every_fold_trains_on_every_class_and_keeps_groups_whole(sizes, n_groups, seed):
    rng, data = np.random.default_rng(seed), dataset_with(sizes)
    groups = rng.integers(n_groups, size=len(data)) if n_groups else np.arange(len(data))
    for train, test in splits.folds(replace(data, groups=groups) if n_groups else data, 5, rng):
        assert set(data.answers[train]) == set(range(len(sizes)))
        assert not set(groups[train]) & set(groups[test])
        assert len(train) + len(test) == len(data)


def test_held_out_fifth_is_stratified_and_shuffled():
    data = dataset_with([100, 50, 10])
    _, test = splits.hold_out(data, np.random.default_rng(0))
    _, other = splits.hold_out(data, np.random.default_rng(1))
    assert np.bincount(data.answers[test]).tolist() == [20, 10, 2]
    assert set(test) != set(other)


def test_sample_keeps_proportions_and_the_rarest_class():
    data = dataset_with([900, 99, 1])
    chosen, rest = splits.sample(data, 101, np.random.default_rng(0))
    assert np.bincount(data.answers[chosen]).tolist() == [90, 10, 1]
    assert sorted([*chosen, *rest]) == list(range(1000))
