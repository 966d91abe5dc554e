"""Ratios of sums over replications, with errors that allow for dependence within each."""

from typing import Any

import numpy as np
from scipy.special import betaincinv, stdtrit

from simstudy.numerics.arrays import FloatArray


class Ratio:
    """sum(totals) / sum(counts), fed a block of replications at a time.

    Totals may have a second axis, for many ratios at once. The variance is the usual one of a
    ratio under cluster sampling, sum((total - ratio * count)^2) / sum(count)^2.
    """

    def __init__(self) -> None:
        self.clusters: Any = 0
        self.total: Any = np.float64(0)
        self.count: Any = np.float64(0)
        self.count_squares: Any = np.float64(0)
        # Squares are taken about the first block's ratio, so that no digits cancel.
        self._centre: Any = None
        self._squares: Any = np.float64(0)
        self._products: Any = np.float64(0)

    @classmethod
    def of(cls, totals: FloatArray, counts: FloatArray) -> "Ratio":
        ratio = cls()
        ratio.add(totals, counts)
        return ratio

    @np.errstate(all="ignore")
    def add(self, totals: FloatArray, counts: FloatArray) -> None:
        if not counts.any():
            return
        counts = counts[:, None] if counts.ndim < totals.ndim else counts
        self.clusters += np.count_nonzero(counts, axis=0)
        self.total = self.total + totals.sum(axis=0)
        self.count = self.count + counts.sum(axis=0)
        self.count_squares = self.count_squares + np.square(counts).sum(axis=0)
        if self._centre is None:
            self._centre = np.nan_to_num(self.value, posinf=0, neginf=0)
        residuals = totals - self._centre * counts
        self._products = self._products + (residuals * counts).sum(axis=0)
        self._squares = self._squares + np.square(residuals, out=residuals).sum(axis=0)

    def add_values(self, values: FloatArray) -> None:
        """One value per replication, of which the ratio is the mean. NaN is no value."""
        present = ~np.isnan(values)
        self.add(np.where(present, values, 0), present.astype(np.float64))

    @property
    @np.errstate(all="ignore")
    def value(self) -> Any:
        return self.total / self.count

    @property
    @np.errstate(all="ignore")
    def share_se(self) -> Any:
        """For one interval per replication this is the binomial sqrt(p (1 - p) / K)."""
        error = np.sqrt(self._squares_about(self.value)) / self.count
        return np.where(self.clusters > 1, error, np.nan)[()]

    @property
    @np.errstate(all="ignore")
    def se(self) -> Any:
        """For one value per replication this is sd / sqrt(K), with K - 1 in the variance."""
        return self.share_se * np.sqrt(self.clusters / (self.clusters - np.float64(1)))

    def _squares_about(self, value: Any) -> Any:
        shift = value - (0 if self._centre is None else self._centre)
        squares = self._squares - 2 * shift * self._products + shift**2 * self.count_squares
        return np.maximum(squares, 0)

    @np.errstate(all="ignore")
    def interval(self, tail: float = 0.025) -> tuple[Any, Any]:
        """Korn and Graubard's (1998) interval for a share, each end wrong with chance `tail`.

        It is Clopper and Pearson's at the effective sample size. Where the replications show no
        spread to estimate that from, as at a share of 0 or 1, it is `safe_interval`.
        """
        share, variance = np.clip(self.value, 0, 1), self.share_se**2
        quantiles = stdtrit(self.count - 1, tail) / stdtrit(self.clusters - 1, tail)
        size = share * (1 - share) / variance * np.minimum(quantiles**2, 1)
        low = betaincinv(size * share, size * (1 - share) + 1, tail)
        high = betaincinv(size * share + 1, size * (1 - share), 1 - tail)
        has_spread = (variance > 1e-20) & (size > 0)
        if np.all(has_spread):
            return low, high
        safe_low, safe_high = self.safe_interval(tail)
        return np.where(has_spread, low, safe_low)[()], np.where(has_spread, high, safe_high)[()]

    def safe_interval(self, tail: float) -> tuple[Any, Any]:
        """An interval for a share that keeps its level in the far tails and under skew.

        Each end is computed as if one more replication had gone wholly the other way, from the
        Beta law with the mean and variance of the Dirichlet-weighted share. That approximates
        Gaffke's (2005) bound, and is Clopper and Pearson's for one interval per replication.
        """
        return self._limit(0.0, tail), self._limit(1.0, 1 - tail)

    @np.errstate(all="ignore")
    def _limit(self, extreme: float, level: float) -> Any:
        weight = self.count_squares / self.count
        count = self.count + weight
        share = np.clip((self.total + extreme * weight) / count, 0, 1)
        squares = self._squares_about(share) + (weight * (extreme - share)) ** 2
        variance = squares / count**2 * (self.clusters + 1) / (self.clusters + 2)
        size = np.maximum(share * (1 - share) / variance - 1, 1)
        limit = betaincinv(size * share, size * (1 - share), level)
        return np.where(np.abs(share - extreme) < 1e-14, extreme, limit)[()]
