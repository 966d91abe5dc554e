"""The pooled distribution function of the pivots, on a fixed grid."""

import numpy as np

from simstudy.analysis.ratio import Ratio
from simstudy.answers.tallies import Ragged
from simstudy.numerics.arrays import FloatArray

GRID = np.array([1, 5, 10, *range(20, 1000, 20), 990, 995, 999]) / 1000


def add_pivots(ecdf: Ratio, pivots: Ragged) -> None:
    rows, width = len(pivots.sizes), len(GRID) + 1
    cells = np.repeat(np.arange(rows) * width, pivots.sizes) + np.searchsorted(GRID, pivots.values)
    below = np.bincount(cells, minlength=rows * width).reshape(rows, width).cumsum(axis=1)
    ecdf.add(below[:, :-1].astype(np.float64), pivots.sizes.astype(np.float64))


def band(ecdf: Ratio, false_alarm: float = 0.05) -> tuple[FloatArray, FloatArray]:
    """Holds the true distribution function at every grid point at once, by Bonferroni's bound."""
    return ecdf.safe_interval(false_alarm / (2 * len(GRID)))
