"""Order statistics of a table with a row per test point, without forming most of the table.

The table's entry for a test point and a training row is that row's residual, moved a little.
Bounds on the move show most rows to lie surely below or surely above the wanted rank.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from simstudy.numerics.arrays import BoolArray, FloatArray, IntArray

Index = IntArray | slice

# Entries formed at a time, and the size of table below which bounds cost more than they save.
BLOCK = 1 << 17
SMALL = 1 << 14
EVERY = slice(None)


def blocks(points: int, columns: int, entries: int = BLOCK) -> Iterator[slice]:
    """Consecutive runs of test points, each with about `entries` entries of the table."""
    step = max(entries // columns, 8)
    return (slice(start, start + step) for start in range(0, points, step))


class Rank(NamedTuple):
    """The `k`-th smallest entry, for every test point."""

    k: int

    def enclose(self, low: FloatArray, high: FloatArray) -> tuple[float, float]:
        """Bounds on the wanted entry at all points, from bounds on each row."""
        return np.partition(low, self.k - 1)[self.k - 1], np.partition(high, self.k - 1)[self.k - 1]

    def within(self, points: Index, rows: Index, below: BoolArray) -> "Rank":
        """The same entry among `rows`, once the rows `below` it are set aside."""
        return Rank(self.k - int(np.count_nonzero(below)))

    def select(self, table: FloatArray) -> FloatArray:
        """The wanted entry for each test point. The table may be reordered."""
        table.partition(self.k - 1, axis=1)
        return table[:, self.k - 1]


class WeightedRank(NamedTuple):
    """The smallest entry at which the rows' cumulative weight reaches the point's threshold."""

    weights: FloatArray
    thresholds: FloatArray

    def enclose(self, low: FloatArray, high: FloatArray) -> tuple[float, float]:
        extremes = np.array([self.thresholds.min(), self.thresholds.max()])
        floor, ceiling = WeightedRank(self.weights, extremes).select(np.array([low, high]))
        return floor, ceiling

    def within(self, points: Index, rows: Index, below: BoolArray) -> "WeightedRank":
        return WeightedRank(self.weights[rows], self.thresholds[points] - self.weights @ below)

    def select(self, table: FloatArray) -> FloatArray:
        order, points = table.argsort(axis=1), np.arange(len(table))
        short = self.weights[order[:, :-1]].cumsum(axis=1) < self.thresholds[:, None]
        return table[points, order[points, short.sum(axis=1)]]


def contests(
    size: FloatArray,
    bounds: Callable[[float], tuple[FloatArray, FloatArray]],
    n: int,
    rank: Rank | WeightedRank,
) -> Iterator[tuple[Index, Index, Rank | WeightedRank]]:
    """Blocks of test points, the rows that can have the wanted rank, and the rank among those.

    `bounds(s)` must enclose each of the n rows' entries at every test point whose `size` is at
    most s. The largest points go first, so that a far one loosens the bounds of one block only.
    """
    if len(size) * n <= SMALL:
        yield EVERY, EVERY, rank
        return
    waiting = np.argsort(-size)
    while len(waiting):
        low, high = bounds(size[waiting[0]])
        floor, ceiling = rank.enclose(low, high)
        below = high < floor
        rows = np.flatnonzero(~below & (low <= ceiling))
        points, waiting = np.split(waiting, [max(BLOCK, 8 * n) // len(rows)])
        yield points, rows, rank.within(points, rows, below)


def norms(rows: FloatArray) -> FloatArray:
    """The Euclidean length of each row."""
    return np.sqrt(np.einsum("ij,ij->i", rows, rows))
