import numpy as np
import pytest

from widemargin.data.chess import DRAW, positions

DEPTH_NAMES = (
    "zero one two three four five six seven eight nine ten "
    "eleven twelve thirteen fourteen fifteen sixteen"
)


def coordinates_of(squares):
    """Turn 'c1h3a1' into (3, 1, 8, 3, 1, 1)."""
    return tuple(int(mark) if mark.isdigit() else "abcdefgh".index(mark) + 1 for mark in squares)


@pytest.fixture(scope="module")
def depth_of():
    coordinates, depths = positions()
    return dict(zip(map(tuple, coordinates.tolist()), depths.tolist(), strict=True))


def test_there_are_28056_distinct_positions_of_which_2796_are_drawn():
    coordinates, depths = positions()
    assert coordinates.shape == np.unique(coordinates, axis=0).shape == (28056, 6)
    assert (coordinates.min(), coordinates.max()) == (1, 8)
    assert np.count_nonzero(depths == DRAW) == 2796
    assert set(depths) == {DRAW, *range(17)}


@pytest.mark.parametrize(
    ("king_rook_enemy", "depth"),
    [
        pytest.param("c1a8a1", 0, id="mate on the edge"),
        pytest.param("c2h4a1", 1, id="Ka2 is forced, then Ra4 mates"),
        pytest.param("c1b2a1", DRAW, id="stalemate beside a defended rook"),
        pytest.param("a1f8g7", None, id="a mirror image is left out"),
        pytest.param("a1g5h5", DRAW, id="the rook is taken"),
    ],
)
def test_known_positions(depth_of, king_rook_enemy, depth):
    assert depth_of.get(coordinates_of(king_rook_enemy)) == depth


def test_positions_equal_the_published_data(depth_of, data_dir):
    depth_named = {"draw": DRAW} | {name: d for d, name in enumerate(DEPTH_NAMES.split())}
    rows = [line.split(",") for line in (data_dir / "krkopt/krkopt.data").read_text().split()]
    assert depth_of == {coordinates_of(row[:6]): depth_named[row[6]] for row in rows}
