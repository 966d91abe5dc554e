"""Curves pooled over replications: stored ones, and the distribution function of the pivots."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from simstudy.analysis.ratio import Grouping, Ratio, RatioSums
from simstudy.analysis.sample import Piece, number_texts
from simstudy.answers.tallies import Ragged
from simstudy.errors import StudyError
from simstudy.numerics.arrays import FloatArray, IntArray
from simstudy.store.columns import lists

PIVOT_GRID = np.array([1, 5, 10, *range(20, 1000, 20), 990, 995, 999]) / 1000
BINS = len(PIVOT_GRID) + 1
# For each thousandth, the grid points that lie clearly below it.
POINTS_BELOW = np.searchsorted(PIVOT_GRID, (np.arange(1001) - 0.5) / 1000)
BIN_ENDS = np.append(PIVOT_GRID, 1)


class PivotSums:
    """The running sums behind P(pivot <= t) on the grid, for each of `groups` groups.

    Each pivot adds a step to its bin alone, and `finish` adds the steps up along the grid.
    """

    def __init__(self, groups: int) -> None:
        self._lone, self._totals, self._squares, self._products = np.zeros((4, groups * BINS))
        self._least, self._greatest = np.ones(groups * BINS), np.zeros(groups * BINS)
        self._clusters = np.zeros(groups)

    def add(self, groups: IntArray, pivots: Ragged) -> None:
        """The pivots of some replications, each of which belongs to one of the groups."""
        bins = POINTS_BELOW[(pivots.values * 1000).astype(np.intp)]
        bins += pivots.values > BIN_ENDS[bins]
        sizes = pivots.sizes
        if (sizes <= 1).all():
            owners = groups if len(groups) == len(bins) else groups[sizes > 0]
            np.add.at(self._lone, owners * BINS + bins, 1.0)
            return
        np.add.at(self._clusters, groups, (sizes > 0).astype(np.float64))
        owners = np.repeat(np.arange(len(sizes)), sizes)
        cells = np.sort(owners * BINS + bins) + (groups[owners] - owners) * BINS
        rank = np.arange(1.0, len(cells) + 1) - np.repeat(np.cumsum(sizes) - sizes, sizes)
        size = sizes[owners].astype(np.float64)
        np.add.at(self._totals, cells, 1.0)
        np.add.at(self._squares, cells, 2 * rank - 1)
        np.add.at(self._products, cells, size)
        np.minimum.at(self._least, cells, (rank - 1) / size)
        np.maximum.at(self._greatest, cells, rank / size)

    @np.errstate(all="ignore")
    def finish(self) -> Ratio:
        """One row for each group and one column for each grid point."""
        lone = self._lone.reshape(-1, BINS)
        totals, squares, products = (
            (steps.reshape(-1, BINS) + lone).cumsum(axis=1)
            for steps in (self._totals, self._squares, self._products)
        )
        count, count_squares = totals[:, -1:], products[:, -1:]
        least = np.where(lone > 0, 0, self._least.reshape(-1, BINS))
        greatest = np.where(lone > 0, 1, self._greatest.reshape(-1, BINS))
        total, products = totals[:, :-1], products[:, :-1]
        value, clusters = total / count, (self._clusters + lone.sum(axis=1))[:, None]
        clusters, count, count_squares, _ = np.broadcast_arrays(
            clusters, count, count_squares, total
        )
        return Ratio(
            clusters,
            count,
            count_squares,
            total,
            np.maximum(squares[:, :-1] - 2 * value * products + value**2 * count_squares, 0),
            products - value * count_squares,
            np.minimum.accumulate(least[:, :0:-1], axis=1)[:, ::-1],
            np.maximum.accumulate(greatest[:, :-1], axis=1),
        )


def pivot_band(ecdf: Ratio, false_alarm: float = 0.05) -> tuple[FloatArray, FloatArray]:
    """Holds the true distribution function at every grid point at once, by Bonferroni's bound."""
    return ecdf.interval(false_alarm / (2 * len(PIVOT_GRID)))


class PointSums:
    """The running sums of stored curves. `points` numbers each (series, x as text) as it is met."""

    def __init__(self) -> None:
        self.points: dict[tuple[int, str], int] = {}
        self._sums = RatioSums()

    def add(self, piece: Piece, name: str) -> None:
        x, totals, counts = (lists(piece.table, column) for column in curve_columns(name))
        if len(x.values):
            texts = pa.array(x.values).cast(pa.string())
            points = number_texts(np.repeat(piece.series, x.sizes), texts, self._number)
            self._sums.add(Grouping(points), totals.values, counts.values)

    def _number(self, series: int, x: str) -> int:
        return self.points.setdefault((series, x), len(self.points))

    def finish(self) -> Ratio:
        return self._sums.finish(len(self.points))


def curve_columns(name: str) -> list[str]:
    return [f"curve:{name}:{part}" for part in ("x", "total", "count")]


def pool_curve(pieces: Iterable[Piece], name: str) -> pd.DataFrame:
    """Columns `x`, `value`, `se` and `count`, the number of points behind each value.

    Labels are matched by name, so a replication may lack some. Numbers must always be the same.
    """
    sums, x = PointSums(), None
    for piece in pieces:
        places = lists(piece.table, curve_columns(name)[0])
        sizes = places.sizes[places.sizes > 0]
        if len(sizes) and places.values.dtype != object:
            x = places.values[: sizes[0]] if x is None else x
            if (sizes != len(x)).any() or (places.values.reshape(-1, len(x)) != x).any():
                raise StudyError(f"curve '{name}' must have the same x in every replication")
        sums.add(piece, name)
    ratio = sums.finish()
    points = [label for _, label in sums.points] if x is None else pd.unique(x)
    return pd.DataFrame({"x": points, "value": ratio.value, "se": ratio.se, "count": ratio.count})
