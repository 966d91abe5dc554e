"""Pivots and intervals for the mean of an estimate that a selection has confined to a set."""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy import special

from simstudy.numerics.arrays import FloatArray
from simstudy.numerics.compiled import compiled

from .masses import log_odds


class Truncated(NamedTuple):
    """Estimate k is N(mean, sd[k]^2) given that it lies in `estimate[k] + sd[k] * offsets[k]`.

    `offsets[k]` has one row (low, high) for each piece, in order. Rows of zeros are padding.
    If `df` is finite, `sd` rests on an independent estimate of sigma, and the law is a truncated
    t. If `bound` is, the estimate is also given to lie within so many sd of its mean.
    """

    estimate: FloatArray
    sd: FloatArray
    offsets: FloatArray
    df: float = math.inf
    bound: float = math.inf

    def cdf(self, mean: FloatArray) -> FloatArray:
        """P(draw <= estimate) for each target: uniform at the true means."""
        return special.expit(_odds(self.estimate - mean, self.sd, self.offsets, *self._shape()))

    def sf(self, mean: FloatArray) -> FloatArray:
        """1 - cdf, to full relative precision."""
        return special.expit(-_odds(self.estimate - mean, self.sd, self.offsets, *self._shape()))

    def interval(self, alpha: float) -> tuple[FloatArray, FloatArray]:
        """The means at which the cdf is 1 - alpha / 2 and alpha / 2."""
        point, far = t_point(self.df, alpha), -math.log(alpha / 2)
        return _ends(self.estimate, self.sd, self.offsets, far, point, *self._shape())

    def pieces(self) -> list[list[tuple[float, float]]]:
        """Each target's truncation set, as sorted intervals that do not touch."""
        sets = []
        for estimate, sd, offsets in zip(*(part.tolist() for part in self[:3]), strict=True):
            merged: list[list[float]] = []
            for low, high in offsets:
                if high > low and merged and merged[-1][1] == low:
                    merged[-1][1] = high
                elif high > low:
                    merged.append([low, high])
            sets.append([(estimate + sd * low, estimate + sd * high) for low, high in merged])
        return sets

    def _shape(self) -> tuple[float | None, float, None]:
        return None if self.df == math.inf else float(self.df), self.bound, None


class Carved(NamedTuple):
    """Estimate k pools a truncated normal estimate, which has `share` of the information, with an
    independent normal one.

    `offsets[k]` is the first one's truncation set less the pooled estimate, in its own sd. If `df`
    is finite, the pivot's normal score is referred to a t law. That is exact without truncation.
    """

    estimate: FloatArray
    sd: FloatArray
    offsets: FloatArray
    share: float
    df: float

    def cdf(self, mean: FloatArray) -> FloatArray:
        return self._tail(mean, 1.0)

    def sf(self, mean: FloatArray) -> FloatArray:
        return self._tail(mean, -1.0)

    def interval(self, alpha: float) -> tuple[FloatArray, FloatArray]:
        point = t_point(self.df, alpha)
        far = _depth_of_tail(point)
        return _ends(self.estimate, self.sd, self.offsets, far, point, None, math.inf, self.share)

    def _tail(self, mean: FloatArray, side: float) -> FloatArray:
        odds = side * _odds(self.estimate - mean, self.sd, self.offsets, None, math.inf, self.share)
        if self.df == math.inf:
            return special.expit(odds)
        # In logs, since a normal tail underflows long before a t tail is small.
        size = -special.ndtri_exp(special.log_expit(-abs(odds)))
        return special.stdtr(self.df, np.copysign(size, odds))


@functools.lru_cache(maxsize=1024)
def t_point(df: float, alpha: float) -> float:
    """Half the length, in sd, of the interval without truncation."""
    return -float(special.ndtri(alpha / 2) if df == math.inf else special.stdtrit(df, alpha / 2))


@functools.lru_cache(maxsize=1024)
def _depth_of_tail(point: float) -> float:
    return -float(special.log_ndtr(-point))


@compiled
def _odds(
    error: FloatArray,
    sd: FloatArray,
    offsets: FloatArray,
    df: float | None,
    bound: float,
    share: float | None,
) -> FloatArray:
    odds = np.empty(len(sd))
    for k in range(len(sd)):
        odds[k] = log_odds(offsets[k], error[k] / sd[k], df, bound, share)
    return odds


@compiled
def _ends(
    estimate: FloatArray,
    sd: FloatArray,
    offsets: FloatArray,
    far: float,
    point: float,
    df: float | None,
    bound: float,
    share: float | None,
) -> tuple[FloatArray, FloatArray]:
    """Each end leaves the probability exp(-far) in its tail."""
    lower, upper = np.empty(len(sd)), np.empty(len(sd))
    near = -math.log1p(-math.exp(-far))
    for k in range(len(sd)):
        below = above = 0.0
        for piece in range(offsets.shape[1]):
            low, high = offsets[k, piece, 0], offsets[k, piece, 1]
            below += min(high, 0.0) - min(low, 0.0)
            above += max(high, 0.0) - max(low, 0.0)
        if share is not None:
            # The held-out information blurs each limit by about this much.
            below, above = (
                math.hypot(below, 2 * math.sqrt(1 - share)),
                math.hypot(above, 2 * math.sqrt(1 - share)),
            )
        if not (below > 0 and above > 0):
            raise ValueError(
                "an estimate lies exactly on its truncation limit, where no interval exists: "
                "the data are tied with the selection rule"
            )
        # Beside a limit the law is nearly exponential, which gives the starting points.
        slope = min(below, above, 2.0)
        z = max(point, far / below) - near / above
        lower[k] = estimate[k] - sd[k] * _root(offsets[k], far - near, z, slope, df, bound, share)
        z = near / below - max(point, far / above)
        upper[k] = estimate[k] - sd[k] * _root(offsets[k], near - far, z, slope, df, bound, share)
    return lower, upper


@compiled
def _root(
    offsets: FloatArray,
    goal: float,
    z: float,
    slope: float,
    df: float | None,
    bound: float,
    share: float | None,
) -> float:
    """Solve log odds = goal by secant steps inside a bracket that is +/- `bound` at first."""
    z = min(max(z, -0.9 * bound), 0.9 * bound)
    slope += 1 / (2 + abs(z))
    low, high, last_z, last_miss = -bound, bound, z, math.inf
    for steps in range(2000):
        miss = log_odds(offsets, z, df, bound, share) - goal
        if math.isnan(miss) or math.isinf(z):
            break
        low, high = (z, high) if miss < 0 else (low, z)
        if steps > 0:
            slope = (miss - last_miss) / (z - last_z)
        # The error after a secant step is of the order of the product of the last two misses.
        settled = abs(miss) < 1e-6 and abs(miss * last_miss) < 1e-11
        last_z, last_miss = z, miss
        z -= miss / slope
        inside = low <= z <= high and math.isfinite(z)
        if (settled and inside) or abs(miss) < 1e-11 or high - low < 1e-13 * (1 + abs(last_z)):
            return z if inside else last_z
        # Secant steps can creep along a sharp bend, so late in the search every other one halves.
        if inside and z != last_z and (steps < 12 or steps % 2 == 0):
            continue
        if high - low == math.inf:
            z = last_z - math.copysign(2 + 2 * abs(last_z), miss)
        else:
            z = math.sinh((math.asinh(low) + math.asinh(high)) / 2)
    raise ValueError("an end of the selective interval is beyond the range of doubles")
