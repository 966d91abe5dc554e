"""Curves pooled over replications: stored ones, and the distribution function of the pivots."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa

from simstudy.analysis.ratio import Ratio
from simstudy.answers.tallies import Ragged
from simstudy.errors import StudyError
from simstudy.numerics.arrays import FloatArray
from simstudy.store.columns import lists

PIVOT_GRID = np.array([1, 5, 10, *range(20, 1000, 20), 990, 995, 999]) / 1000


def add_pivots(ecdf: Ratio, pivots: Ragged) -> None:
    rows, width = len(pivots.sizes), len(PIVOT_GRID) + 1
    cells = np.repeat(np.arange(rows) * width, pivots.sizes) + np.searchsorted(
        PIVOT_GRID, pivots.values
    )
    below = np.bincount(cells, minlength=rows * width).reshape(rows, width).cumsum(axis=1)
    ecdf.add(below[:, :-1].astype(np.float64), pivots.sizes.astype(np.float64))


def pivot_band(ecdf: Ratio, false_alarm: float = 0.05) -> tuple[FloatArray, FloatArray]:
    """Holds the true distribution function at every grid point at once, by Bonferroni's bound."""
    return ecdf.safe_interval(false_alarm / (2 * len(PIVOT_GRID)))


def pool_curve(blocks: Iterable[pa.Table], name: str) -> pd.DataFrame:
    """Columns `x`, `value`, `se` and `count`, the number of points behind each value."""
    ratio, x = Ratio(), None
    for block in blocks:
        places, totals, counts = (
            lists(block, f"curve:{name}:{p}") for p in ("x", "total", "count")
        )
        sizes = places.sizes[places.sizes > 0]
        if not len(sizes):
            continue
        x = places.values[: sizes[0]] if x is None else x
        if (sizes != len(x)).any() or (places.values.reshape(-1, len(x)) != x).any():
            raise StudyError(f"curve '{name}' must have the same x in every replication")
        ratio.add(totals.values.reshape(-1, len(x)), counts.values.reshape(-1, len(x)))
    x = np.empty(0) if x is None else x
    return pd.DataFrame({"x": x, "value": ratio.value, "se": ratio.se, "count": ratio.count})
