"""Pivots and intervals for the mean of a normal law that is truncated to a union of intervals.

The truncation set is held as offsets from the estimate in standard deviations, never as absolute
limits. An estimate 1e-6 sd from a limit has an interval end 1e6 sd away, and the distance to the
limit would be lost in subtracting that trial mean. Masses are in logs and relative to the density
at the estimate, so nothing underflows.
"""

import functools
import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from simstudy.numerics.arrays import FloatArray
from simstudy.numerics.compiled import compiled

ROOT_HALF = math.sqrt(0.5)
ROOT_HALF_PI = math.sqrt(math.pi / 2)


class Truncated(NamedTuple):
    """Estimate k is N(mean, sd[k]^2) given that it lies in `estimate[k] + sd[k] * offsets[k]`.

    `offsets[k]` has one row (low, high) for each piece, in order. Rows of zeros are padding.
    """

    estimate: FloatArray
    sd: FloatArray
    offsets: FloatArray

    def cdf(self, mean: FloatArray) -> FloatArray:
        """P(draw <= estimate) for each target: uniform at the true means."""
        return _tail(self.estimate - mean, self.sd, self.offsets, 1.0)

    def sf(self, mean: FloatArray) -> FloatArray:
        """1 - cdf, to full relative precision."""
        return _tail(self.estimate - mean, self.sd, self.offsets, -1.0)

    def interval(self, alpha: float) -> tuple[FloatArray, FloatArray]:
        """The means at which the cdf is 1 - alpha / 2 and alpha / 2."""
        return _interval_ends(self.estimate, self.sd, self.offsets, alpha / 2, _normal_point(alpha))

    def pieces(self) -> list[list[tuple[float, float]]]:
        """Each target's truncation set, as sorted intervals that do not touch."""
        sets = []
        for estimate, sd, offsets in zip(*(part.tolist() for part in self), strict=True):
            merged: list[list[float]] = []
            for low, high in offsets:
                if high > low and merged and merged[-1][1] == low:
                    merged[-1][1] = high
                elif high > low:
                    merged.append([low, high])
            sets.append([(estimate + sd * low, estimate + sd * high) for low, high in merged])
        return sets


@functools.lru_cache(maxsize=256)
def _normal_point(alpha: float) -> float:
    """Half the length, in sd, of the interval without truncation."""
    return -NormalDist().inv_cdf(alpha / 2)


@compiled
def _mills_ratio(x: float) -> float:
    """P(Z > x) / density(x), for x >= 0."""
    if x < 25:
        return ROOT_HALF_PI * math.erfc(x * ROOT_HALF) * math.exp(x * x / 2)
    s = 1 / (x * x)
    return (1 - s * (1 - 3 * s * (1 - 5 * s * (1 - 7 * s * (1 - 9 * s * (1 - 11 * s)))))) / x


@compiled
def _log_mass(low: float, high: float, z: float) -> float:
    """The log of the integral of exp(-z u - u^2 / 2) from `low`, which is finite, to `high`."""
    width = high - low
    if width * (1 + abs(z + low)) < 0.03:
        # The difference of two tails would cancel: expand about the middle instead.
        middle = low + width / 2
        w, m = width * width, (width * (z + middle)) ** 2
        series = 1 + (m - w) / 24 + (m * m - 6 * m * w + 3 * w * w) / 1920
        return math.log(width * series) - middle * (z + middle / 2)
    if z + low < 0 < z + high:
        mass = math.erf((z + high) * ROOT_HALF) - math.erf((z + low) * ROOT_HALF)
        return math.log(ROOT_HALF_PI * mass) + z * z / 2
    nearer = low if z + low >= 0 else high
    x = abs(z + nearer)
    mass, decay = _mills_ratio(x), width * (x + width / 2)
    if decay < 40:
        mass -= math.exp(-decay) * _mills_ratio(x + width)
    return math.log(mass) - nearer * (z + nearer / 2)


@compiled
def _log_add(total: float, term: float) -> float:
    if total == -math.inf:
        return term
    return max(total, term) + math.log1p(math.exp(-abs(total - term)))


@compiled
def _log_odds(offsets: FloatArray, z: float) -> float:
    """logit P(draw <= estimate) when the estimate is z sd above the mean. It increases with z."""
    below = above = -math.inf
    for piece in range(len(offsets)):
        low, high = offsets[piece, 0], offsets[piece, 1]
        if low < 0 and low < high:
            below = _log_add(below, _log_mass(max(-high, 0.0), -low, -z))
        if high > 0 and low < high:
            above = _log_add(above, _log_mass(max(low, 0.0), high, z))
    return below - above


@compiled
def _tail(error: FloatArray, sd: FloatArray, offsets: FloatArray, side: float) -> FloatArray:
    tails = np.empty(len(sd))
    for k in range(len(sd)):
        tails[k] = 1 / (1 + math.exp(-side * _log_odds(offsets[k], error[k] / sd[k])))
    return tails


@compiled
def _root(offsets: FloatArray, goal: float, z: float, slope: float) -> float:
    """Solve log odds = goal by secant steps inside a bracket that is unbounded at first."""
    low, high, last_z, last_miss = -math.inf, math.inf, z, math.inf
    for steps in range(2000):
        miss = _log_odds(offsets, z) - goal
        if not math.isfinite(miss):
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


@compiled
def _interval_ends(
    estimate: FloatArray, sd: FloatArray, offsets: FloatArray, tail: float, point: float
) -> tuple[FloatArray, FloatArray]:
    lower, upper = np.empty(len(sd)), np.empty(len(sd))
    far, near = -math.log(tail), -math.log1p(-tail)
    for k in range(len(sd)):
        below = above = 0.0
        for piece in range(offsets.shape[1]):
            low, high = offsets[k, piece, 0], offsets[k, piece, 1]
            below += min(high, 0.0) - min(low, 0.0)
            above += max(high, 0.0) - max(low, 0.0)
        if not (below > 0 and above > 0):
            raise ValueError(
                "an estimate lies exactly on its truncation limit, where no interval exists: "
                "the data are tied with the selection rule"
            )
        # Beside a limit the law is nearly exponential, which gives the starting points.
        slope = min(below, above, 2.0)
        z = max(point, far / below) - near / above
        lower[k] = estimate[k] - sd[k] * _root(offsets[k], far - near, z, slope + 1 / (2 + abs(z)))
        z = near / below - max(point, far / above)
        upper[k] = estimate[k] - sd[k] * _root(offsets[k], near - far, z, slope + 1 / (2 + abs(z)))
    return lower, upper
