"""Ratios of sums over replications, with errors that allow for dependence within each.

Everything here works on many ratios at once. Sums are taken one replication after another, so no
bit of them depends on how the replications were cut into chunks or on their neighbours in a read.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv

from simstudy.numerics.arrays import BoolArray, FloatArray, IntArray

Numbers = FloatArray | BoolArray


@dataclass(frozen=True, eq=False)
class Ratio:
    """sum(totals) / sum(counts), over the `clusters` replications whose count is not 0.

    `squares` and `products` are the sums of r^2 and of r * count, for the residuals
    r = total - value * count. `least` and `greatest` are the extremes of total / count.
    """

    clusters: FloatArray
    count: FloatArray
    count_squares: FloatArray
    total: FloatArray
    squares: FloatArray
    products: FloatArray
    least: FloatArray
    greatest: FloatArray

    @classmethod
    def of(cls, totals: Numbers, counts: Numbers | None = None) -> "Ratio":
        """One ratio, from each replication's total and count."""
        sums = RatioSums()
        sums.add(Grouping(np.zeros(len(totals), np.intp)), totals, counts)
        return sums.finish(1)[0]

    def __getitem__(self, index: Any) -> "Ratio":
        return Ratio(*(moment[index] for moment in vars(self).values()))

    def where(self, kept: BoolArray, other: "Ratio") -> "Ratio":
        """These ratios where `kept`, and the `other` ones elsewhere."""
        pairs = zip(vars(self).values(), vars(other).values(), strict=True)
        return Ratio(*(np.where(kept, *pair) for pair in pairs))

    @property
    @np.errstate(all="ignore")
    def value(self) -> FloatArray:
        return self.total / self.count

    @property
    @np.errstate(all="ignore")
    def share_se(self) -> FloatArray:
        """The error under cluster sampling. For single intervals it is sqrt(p (1 - p) / K)."""
        return np.where(self.clusters > 1, np.sqrt(self.squares) / self.count, np.nan)

    @property
    @np.errstate(all="ignore")
    def se(self) -> FloatArray:
        """For one value per replication this is sd / sqrt(K), with K - 1 in the variance."""
        return self.share_se * np.sqrt(self.clusters / (self.clusters - 1))

    @property
    def is_single(self) -> BoolArray:
        """Whether there are values, and never more than one in a replication."""
        return (self.count > 0) & (self.count_squares == self.count)

    @np.errstate(all="ignore")
    def pad(self, replications: ArrayLike, share: ArrayLike) -> "Ratio":
        """With more replications of the typical size, each of which has this `share`."""
        added, share = np.asarray(replications), np.asarray(share)
        weight = self.count_squares / self.count
        count, total = self.count + added * weight, self.total + added * weight * share
        shift, residual = total / count - self.value, weight * (share - total / count)
        squares = self.squares - 2 * shift * self.products + shift**2 * self.count_squares
        return Ratio(
            self.clusters + added,
            count,
            self.count_squares + added * weight**2,
            total,
            np.maximum(squares, 0) + added * residual**2,
            self.products - shift * self.count_squares + added * residual * weight,
            np.where(added > 0, np.minimum(self.least, share), self.least),
            np.where(added > 0, np.maximum(self.greatest, share), self.greatest),
        )

    def interval(self, tail: float = 0.025) -> tuple[FloatArray, FloatArray]:
        """The safe interval for a share, each end meant to be wrong with chance `tail`.

        Each end is computed as if one more replication had gone wholly the other way, from the
        Beta law that has the range, mean and variance of the Dirichlet-weighted share. That
        approximates Gaffke's (2005) bound. For single intervals it is Clopper and Pearson's.
        """
        return self.lower_limit(tail), self.upper_limit(tail)

    def lower_limit(self, tail: float) -> FloatArray:
        return self.pad(1, 0.0)._quantile(tail)

    def upper_limit(self, tail: float) -> FloatArray:
        return self.pad(1, 1.0)._quantile(1 - tail)

    @np.errstate(all="ignore")
    def _quantile(self, level: float) -> FloatArray:
        span = self.greatest - self.least
        mean = np.clip((self.value - self.least) / span, 0, 1)
        variance = self.squares / (span * self.count) ** 2 * self.clusters / (self.clusters + 1)
        size = np.maximum(mean * (1 - mean) / variance - 1, 1)
        found = self.least + span * betaincinv(size * mean, size * (1 - mean), level)
        return np.clip(np.where(span < 1e-14, self.value, found), 0, 1)


class Grouping:
    """Values that belong to numbered groups, put in order so that each group is one run."""

    def __init__(self, groups: IntArray) -> None:
        is_sorted = bool((groups[1:] >= groups[:-1]).all())
        self._order = None if is_sorted else np.argsort(groups, kind="stable")
        self.groups = groups = self.sort(groups)
        self.starts = np.flatnonzero(np.append(len(groups) > 0, groups[1:] != groups[:-1]))
        self.present = groups[self.starts]
        self.sizes = np.diff(self.starts, append=len(groups))

    def sort(self, values: NDArray[Any]) -> NDArray[Any]:
        return values if self._order is None else values[self._order]


class RatioSums:
    """The running sums behind the ratios of groups 0, 1, 2 and so on."""

    # Residuals are taken about each group's first share, so that no digits cancel.
    _START = np.array(
        (np.nan, 0, 0, 0, 0, 0, np.inf, -np.inf),
        [
            ("centre", float),
            ("clusters", float),
            ("count", float),
            ("count_squares", float),
            # The sums of r and r^2 as one complex number, which halves the cost of adding them.
            ("residuals", complex),
            ("excess_products", float),
            ("least", float),
            ("greatest", float),
        ],
    )

    def __init__(self) -> None:
        self._sums = np.full(0, self._START)

    @np.errstate(all="ignore")
    def add(self, grouping: Grouping, totals: Numbers, counts: Numbers | None = None) -> None:
        """A replication's total and count, by default 1, for each member of `grouping`."""
        totals = grouping.sort(totals)
        if counts is not None:
            counts = grouping.sort(counts)
            if not counts.all():
                kept = counts.astype(bool)
                grouping, totals, counts = (
                    Grouping(grouping.groups[kept]),
                    totals[kept],
                    counts[kept],
                )
            counts = None if counts.dtype == bool else counts
        if not len(totals):
            return
        present, starts, sizes = grouping.present, grouping.starts, grouping.sizes
        sums = self._reserve(present[-1] + 1)
        shares = totals if counts is None else totals / counts
        centres = self._find_centres(present, totals[starts], shares[starts])
        if counts is None and totals.dtype == bool:
            # Whole numbers add up exactly in any order.
            hits = np.add.reduceat(totals, starts, dtype=np.int32)
            squares = hits * (1 - centres) ** 2 + (sizes - hits) * centres**2
            sums["residuals"][present] += hits - sizes * centres + 1j * squares
            least, greatest = hits == sizes, hits > 0
        else:
            expected = centres if len(centres) == 1 else np.repeat(centres, sizes)
            both = np.empty(len(totals), complex)
            residuals = totals - (expected if counts is None else expected * counts)
            both.real, both.imag = residuals, residuals**2
            np.add.at(sums["residuals"], grouping.groups, both)
            least, greatest = (
                np.minimum.reduceat(shares, starts),
                np.maximum.reduceat(shares, starts),
            )
        if counts is None:
            sums["count"][present] += sizes
            sums["count_squares"][present] += sizes
        else:
            np.add.at(sums["count"], grouping.groups, counts)
            np.add.at(sums["count_squares"], grouping.groups, counts**2)
            np.add.at(sums["excess_products"], grouping.groups, residuals * (counts - 1))
        sums["clusters"][present] += sizes
        sums["least"][present] = np.minimum(sums["least"][present], least)
        sums["greatest"][present] = np.maximum(sums["greatest"][present], greatest)

    @np.errstate(all="ignore")
    def finish(self, groups: int) -> Ratio:
        """The ratios of the first `groups` groups."""
        sums = self._reserve(groups)[:groups]
        count, count_squares, residuals = sums["count"], sums["count_squares"], sums["residuals"]
        shift, products = residuals.real / count, residuals.real + sums["excess_products"]
        return Ratio(
            sums["clusters"],
            count,
            count_squares,
            sums["centre"] * count + residuals.real,
            np.maximum(residuals.imag - 2 * shift * products + shift**2 * count_squares, 0),
            products - shift * count_squares,
            sums["least"],
            sums["greatest"],
        )

    def _find_centres(self, groups: IntArray, totals: Numbers, shares: Numbers) -> FloatArray:
        centres = self._sums["centre"][groups]
        if (new := np.isnan(centres)).any():
            first = np.nan_to_num(shares.astype(np.float64), posinf=0, neginf=0)
            # A whole centre keeps the sums of whole numbers exact.
            first = np.where(totals == np.floor(totals, dtype=np.float64), first.round(), first)
            self._sums["centre"][groups] = centres = np.where(new, first, centres)
        return centres

    def _reserve(self, groups: int) -> NDArray[np.void]:
        if groups > len(self._sums):
            self._sums = np.concatenate([self._sums, np.repeat(self._START, groups)])
        return self._sums
