"""Order statistics of a table with a row per test point, without forming most of the table.

The table's entry for a test point and a training row is that row's residual, moved a little.
Bounds on the move show most rows to lie surely below or surely above the wanted rank.
"""

from collections.abc import Callable, Iterator

import numpy as np

from simstudy.arrays import FloatArray, IntArray

Index = IntArray | slice

# Entries formed at a time, and the size of table below which bounds cost more than they save.
BLOCK = 1 << 17
SMALL = 1 << 14
EVERY = slice(None)


def blocks(points: int, columns: int, entries: int = BLOCK) -> Iterator[slice]:
    """Consecutive runs of test points, each with about `entries` entries of the table."""
    step = max(entries // columns, 8)
    return (slice(start, start + step) for start in range(0, points, step))


def contests(
    size: FloatArray, bounds: Callable[[float], tuple[FloatArray, FloatArray]], n: int, rank: int
) -> Iterator[tuple[Index, Index, int]]:
    """Blocks of test points, the rows that can be their `rank`-th smallest, and its rank in those.

    `bounds(s)` must enclose each of the n rows' entries at every test point whose `size` is at
    most s. The largest points go first, so that a far one loosens the bounds of one block only.
    """
    if len(size) * n <= SMALL:
        yield EVERY, EVERY, rank
        return
    waiting = np.argsort(-size)
    while len(waiting):
        low, high = bounds(size[waiting[0]])
        below = high < np.partition(low, rank - 1)[rank - 1]
        above = low > np.partition(high, rank - 1)[rank - 1]
        rows = np.flatnonzero(~(below | above))
        step = max(BLOCK, 8 * n) // len(rows)
        yield waiting[:step], rows, rank - int(np.count_nonzero(below))
        waiting = waiting[step:]


def select(table: FloatArray, rank: int) -> FloatArray:
    """The `rank`-th smallest entry for each test point. The table is reordered."""
    table.partition(rank - 1, axis=1)
    return table[:, rank - 1]


def norms(rows: FloatArray) -> FloatArray:
    """The Euclidean length of each row."""
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))
