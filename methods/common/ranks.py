"""Conformal ranks and quantiles, in exact arithmetic, and what they guarantee.

For m scores, k = ceil((m + 1)(1 - alpha)). Q+ is the k-th smallest score and Q- the k-th largest.
Nothing is interpolated, and too few scores give an infinite quantile.
"""

import functools
import math
from fractions import Fraction
from typing import cast

import numpy as np

from simstudy.contracts.guarantee import Guarantee
from simstudy.numerics.arrays import EPSILON, FloatArray


@functools.lru_cache(maxsize=1024)
def upper_rank(m: int, alpha: float) -> int:
    """k = ceil((m + 1)(1 - alpha)), reading `alpha` as the decimal it was written as."""
    return math.ceil((int(m) + 1) * (1 - Fraction(str(alpha))))


def lower_rank(m: int, alpha: float) -> int:
    """floor((m + 1) alpha), the rank of Q-."""
    return m + 1 - upper_rank(m, alpha)


def upper_quantile(scores: FloatArray, alpha: float) -> FloatArray:
    """Q+ along the last axis: +inf if k > m."""
    return order_statistic(scores, upper_rank(scores.shape[-1], alpha))


def lower_quantile(scores: FloatArray, alpha: float) -> FloatArray:
    """Q- along the last axis: -inf if k > m."""
    return order_statistic(scores, lower_rank(scores.shape[-1], alpha))


def order_statistic(scores: FloatArray, rank: int) -> FloatArray:
    """The `rank`-th smallest along the last axis; -inf below rank 1 and +inf above the last."""
    if np.count_nonzero(np.isnan(scores)):
        raise ValueError("a conformity score is NaN")
    if not 1 <= rank <= scores.shape[-1]:
        return np.full(scores.shape[:-1], np.inf if rank > 0 else -np.inf)[()]
    ordered = scores.copy()
    ordered.partition(rank - 1)
    return cast(FloatArray, ordered.take(rank - 1, axis=-1))


def weighted_upper_quantile(
    scores: FloatArray, weights: FloatArray, test_weights: FloatArray, alpha: float
) -> FloatArray:
    """The weighted Q+ for each test weight w, in O((m + n_test) log m).

    It is the smallest score whose cumulative weight reaches (1 - alpha)(sum(weights) + w), and
    +inf if none does. A sum that misses by no more than its own rounding error counts as reaching.
    """
    m = len(scores)
    least, most = weights.min(initial=np.inf), weights.max(initial=0.0)
    if not (least >= 0 and most < np.inf and test_weights.min(initial=0.0) >= 0):
        raise ValueError("weights must not be negative or NaN, nor calibration weights infinite")
    if most == 0:
        return np.full(len(test_weights), np.inf)
    if least == most and (test_weights == most).all():
        return np.full(len(test_weights), upper_quantile(scores, alpha))
    order = scores.argsort()
    candidates = np.empty(m + 1)
    candidates[:m], candidates[m] = scores[order], np.inf
    if math.isnan(candidates[m - 1]):
        raise ValueError("a conformity score is NaN")
    cumulative = (weights[order] / most).cumsum()
    share = _complement(alpha) * (1 - (m + 4) * EPSILON)
    return candidates[cumulative.searchsorted(share * (cumulative[-1] + test_weights / most))]


@functools.lru_cache(maxsize=1024)
def _complement(alpha: float) -> float:
    return float(1 - Fraction(str(alpha)))


def effective_sample_size(weights: FloatArray) -> float:
    """(sum w)^2 / sum w^2: how many equally weighted scores carry as much information."""
    most = weights.max(initial=0.0)
    if most == 0:
        return 0.0
    relative = weights / most
    return float(relative.sum() ** 2 / (relative @ relative))


def has_ties(scores: FloatArray) -> bool:
    """Whether two scores are equal."""
    ordered = np.sort(scores)
    return bool(np.count_nonzero(ordered[1:] == ordered[:-1]))


@functools.lru_cache(maxsize=1024)
def rank_guarantee(m: int, alpha: float, upper: bool = True) -> Guarantee:
    """1 - alpha <= coverage <= 1 - alpha + 1 / (m + 1), for Q+ of m exchangeable scores.

    Pass `upper=False` where only the lower bound holds: with ties, weights or a shift.
    """
    lower = _complement(alpha)
    return Guarantee(lower, min(lower + 1 / (m + 1), 1.0) if upper else 1.0)
