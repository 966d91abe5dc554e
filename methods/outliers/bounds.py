"""Upper bounds b_1 <= ... <= b_n that hold for all n sorted uniforms at once with chance 1 - delta.

The chance that an inlier outscores the r-th most unusual of n calibration points is the r-th
smallest of n uniforms, so b_r is a p-value that is valid given the calibration set.
Bates, Candes, Lei, Romano and Sesia (2021).
"""

from __future__ import annotations

import functools
import math
from numbers import Integral
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln, xlogy

from simstudy.errors import require_known
from simstudy.numerics.arrays import FloatArray, as_level, as_vector

Adjustment = Literal["simes", "dkwm", "asymptotic", "monte_carlo"]

DELTA = 0.05
# The part of delta that the Monte Carlo adjustment spends on its Simes half.
SIMES_SHARE = 0.9


def uniform_bounds(n: int, *, delta: float, adjustment: Adjustment) -> FloatArray:
    """Bound all the order statistics of n uniforms from above at once.

    These bounds make conformal p-values valid given the calibration set.

    Parameters
    ----------
    n : int
        The number of calibration scores.
    delta : float
        The chance that any order statistic exceeds its bound.
    adjustment : {"simes", "dkwm", "asymptotic", "monte_carlo"}
        - ``simes``: ``1 - (delta C(n + 1 - i, k) / C(n, k))^(1 / k)`` with k = floor(n / 2). It is
          exact.
        - ``dkwm``: ``i / n + sqrt(log(2 / delta) / (2 n))``. It is conservative.
        - ``asymptotic``: ``i / n + c sqrt(i (n - i)) / n^1.5``, with c from the limit law. It has
          no proof for finite n.
        - ``monte_carlo``: the smaller of Simes at 0.9 delta and the asymptotic shape, with the
          least c for which the chance is delta. That chance is computed, and not simulated.

    Returns
    -------
    ndarray
        The bound on the i-th smallest, for i from 1 to n. None exceeds 1.

    References
    ----------
    Bates, Candes, Lei, Romano and Sesia (2021). Testing for outliers with conformal p-values.

    Examples
    --------
    >>> uniform_bounds(100, delta=0.1, adjustment="dkwm")[:2].round(3)
    array([0.132, 0.142])
    """
    require_known("adjustment", adjustment, among=get_args(Adjustment))
    return _cached_bounds(_as_size(n), as_level(delta, "delta"), adjustment)


def hybrid_bounds(n: int, *, delta: float, delta_hat: float) -> FloatArray:
    """Compute the Monte Carlo bounds as Bates et al. define them.

    They are the smaller of the Simes bounds and the asymptotic ones. The Simes bounds alone fail
    with chance delta, so these fail slightly more often. `uniform_bounds` makes up for that.

    Parameters
    ----------
    n : int
        The number of calibration scores.
    delta, delta_hat : float
        The levels of the Simes bounds and of the asymptotic ones.

    Returns
    -------
    ndarray
        The bound on each order statistic.

    References
    ----------
    Bates, Candes, Lei, Romano and Sesia (2021). Testing for outliers with conformal p-values.

    Examples
    --------
    >>> probability_valid(hybrid_bounds(100, delta=0.1, delta_hat=0.01)) < 0.9
    True
    """
    simes = _simes(_as_size(n), as_level(delta, "delta"))
    return _hybrid(simes, _limit_constant(n, as_level(delta_hat, "delta_hat")))


def probability_valid(bounds: ArrayLike) -> float:
    """Compute the exact chance that every order statistic of n uniforms lies within its bound.

    Parameters
    ----------
    bounds : array_like
        The upper bound on each order statistic, from the smallest.

    Returns
    -------
    float
        The chance that none is exceeded.

    Notes
    -----
    The uniforms are a Poisson process of rate n given n points in all. This carries the law of its
    count from bound to bound, dropping the paths with fewer than i points by the i-th.

    Examples
    --------
    >>> round(probability_valid([0.5, 1.0]), 6)
    0.75
    """
    bounds = as_vector(bounds, "bounds")
    n = _as_size(len(bounds))
    # A low bound on one order statistic also binds the smaller ones.
    binding = np.minimum.accumulate(bounds.clip(0, 1)[::-1])[::-1]
    log_factorial = gammaln(np.arange(n + 1) + 1)
    # Before step i, surplus[j] is the chance of i + j points so far and no bound crossed.
    surplus = np.ones(1)
    for i, mean in enumerate(n * np.diff(binding, prepend=0.0, append=1.0)):
        counts = np.arange(min(int(mean + 10 * math.sqrt(mean)) + 15, n) + 1)
        arrivals = np.exp(xlogy(counts, mean) - mean - log_factorial[: len(counts)])
        surplus = np.convolve(surplus, arrivals)[: n - i + 1]
        if i < n:
            likely = np.flatnonzero(surplus > 1e-25)
            if not likely.any():
                return 0.0
            surplus = surplus[1 : likely[-1] + 1]
    return min(float(surplus[0]) / math.exp(n * math.log(n) - n - log_factorial[n]), 1.0)


def _as_size(n: int) -> int:
    if not isinstance(n, Integral) or n < 1:
        raise ValueError(f"the number of calibration points must be at least 1, not {n!r}")
    return int(n)


@functools.lru_cache(maxsize=64)
def _cached_bounds(n: int, delta: float, adjustment: Adjustment) -> FloatArray:
    if adjustment == "simes":
        bounds = _simes(n, delta)
    elif adjustment == "dkwm":
        bounds = np.arange(1, n + 1) / n + math.sqrt(math.log(2 / delta) / (2 * n))
    elif adjustment == "asymptotic":
        bounds = _standardised(n, _limit_constant(n, delta))[1:]
    else:
        bounds = _tightest_hybrid(n, delta)
    bounds = bounds.clip(0, 1)
    bounds.flags.writeable = False
    return bounds


def _simes(n: int, delta: float) -> FloatArray:
    k = max(n // 2, 1)
    top = np.arange(n, k - 1, -1)
    log_choose = gammaln(top + 1) - gammaln(top - k + 1)
    bounds = np.ones(n)
    bounds[: len(top)] = -np.expm1((math.log(delta) + log_choose - log_choose[0]) / k)
    return bounds


def _limit_constant(n: int, delta: float) -> float:
    if n < 3:
        raise ValueError(f"the asymptotic bound needs at least 3 calibration points, not {n}")
    loglog = math.log(math.log(n))
    gumbel = -math.log(-math.log1p(-delta))
    return (gumbel + 2 * loglog + math.log(loglog / math.pi) / 2) / math.sqrt(2 * loglog)


def _standardised(n: int, c: float) -> FloatArray:
    """The mean of the empirical distribution plus c standard errors, for i from 0 to n."""
    share = np.arange(n + 1) / n
    return share + c * np.sqrt(share * (1 - share) / n)


def _hybrid(simes: FloatArray, c: float) -> FloatArray:
    n = len(simes)
    curve, half = _standardised(n, c), max(n // 2, 1)
    curve[half:] = curve[half] + (curve[half] - curve[half - 1]) * np.arange(n + 1 - half)
    return np.minimum(simes, curve[1:]).clip(0, 1)


def _tightest_hybrid(n: int, delta: float) -> FloatArray:
    """Bisect on c, keeping only bounds that are known to hold."""
    valid = simes = _simes(n, SIMES_SHARE * delta)
    low, high = 0.0, 16.0
    while high - low > 0.005:
        middle = (low + high) / 2
        bounds = _hybrid(simes, middle)
        if probability_valid(bounds) >= 1 - delta:
            valid, high = bounds, middle
        else:
            low = middle
    return valid
