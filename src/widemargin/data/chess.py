"""King and rook against king, Black to move: every position and its depth to mate.

The method is retrograde analysis. A set of positions is a Boolean array indexed by the squares
of the white king, the white rook and the black king. Start with no position known to be won,
and for depth d = 0, 1, ... repeat until nothing changes:

    lost = Black to move, is not stalemated, and has no legal move that leads outside `won`
    won  = White to move, and has a move that leads into `lost`

A position that first enters `lost` in round d is mate in d moves. One that never does is a draw,
by stalemate or by the loss of the rook. "Has a move into a set" is a Boolean matrix product.

The board's eight symmetries are removed as in Bain and van Hoff's King-Rook vs King data (UCI
"krkopt"): the white king stands in the triangle a1-d1-d4, and where it is on the diagonal, the
first of the black king and the rook that is off the diagonal stands below it.
"""

from itertools import count

import numpy as np
from numpy.typing import NDArray

DRAW = -1

_Mask = NDArray[np.bool_]


def positions() -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Compute every legal position, up to symmetry, and its result under best play.

    Returns
    -------
    coordinates : ndarray of shape (28056, 6)
        File and rank, from 1 to 8, of the white king, the white rook and the black king.
    depths : ndarray of shape (28056,)
        The number of moves that White needs to mate, or -1 for a draw.

    Examples
    --------
    >>> coordinates, depths = positions()
    >>> coordinates.shape, int(depths.max())
    ((28056, 6), 16)
    """
    file, rank = np.divmod(np.arange(64), 8)
    distance = np.maximum(abs(file[:, None] - file), abs(rank[:, None] - rank))
    king, rook, enemy = np.ogrid[:64, :64, :64]
    legal = (distance[king, enemy] > 1) & (rook != king) & (rook != enemy)
    depths = _depths(legal, distance, _rook_moves(file, rank, distance))

    listed = legal & _canonical(file, rank)
    coordinates = [axis[square] + 1 for square in np.nonzero(listed) for axis in (file, rank)]
    return np.column_stack(coordinates), depths[listed]


def _rook_moves(file: NDArray, rank: NDArray, distance: NDArray) -> _Mask:
    """Whether the rook reaches a square, indexed by white king, rook and that square.

    The black king never blocks: it cannot hide behind itself, and when White is to move it is
    not on the rook's lines.
    """
    king, rook, target = np.ogrid[:64, :64, :64]

    def on_its_line(square: NDArray) -> _Mask:
        same_file = (file[rook] == file[target]) & (file[rook] == file[square])
        same_rank = (rank[rook] == rank[target]) & (rank[rook] == rank[square])
        return same_file | same_rank

    on_the_way = distance[rook, king] + distance[king, target] == distance[rook, target]
    return on_its_line(target) & (target != rook) & ~(on_its_line(king) & on_the_way)


def _depths(legal: _Mask, distance: NDArray, rook_moves: _Mask) -> NDArray[np.int64]:
    """Run the rounds in this module's header."""
    king_moves = distance == 1
    # An undefended rook's square is safe and never in `won`, so taking the rook draws.
    safe = (distance[:, None, :] > 1) & ~rook_moves
    in_check = rook_moves
    not_stalemate = legal & (in_check | _boolean_product(safe, king_moves))

    depths = np.full(legal.shape, DRAW, dtype=np.int64)
    won = np.zeros_like(legal)
    for depth in count():
        lost = not_stalemate & ~_boolean_product(safe & ~won, king_moves)
        newly_lost = lost & (depths == DRAW)
        if not newly_lost.any():
            break
        depths[newly_lost] = depth
        by_king = _boolean_product(king_moves, lost.reshape(64, -1)).reshape(lost.shape)
        won = legal & (by_king | _boolean_product(rook_moves, lost))
    return depths


def _boolean_product(left: _Mask, right: _Mask) -> _Mask:
    # NumPy hands only floating-point products to BLAS.
    return left.astype(np.float32) @ right.astype(np.float32) > 0


def _canonical(file: NDArray, rank: NDArray) -> _Mask:
    """One position out of each set of mirror images."""
    king, rook, enemy = np.ogrid[:64, :64, :64]
    below, on = rank < file, rank == file
    rest = below[enemy] | (on[enemy] & (below[rook] | on[rook]))
    return (file[king] < 4) & (below[king] | (on[king] & rest))
