"""Conformal p-values and thresholds against a window of past scores, in O(log T) a step.

Neither depends on how the level is chosen, so every online method is a recursion on the p-values.
The window is a Fenwick tree of counts over the stream's distinct scores. Future scores have a
place in the tree but a count of zero, so they affect nothing.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from simstudy.contracts.sharing import shared
from simstudy.numerics.arrays import BoolArray, FloatArray, IntArray
from simstudy.numerics.compiled import compiled

# Levels are sums of decimals and often equal a p-value, which is a miss. Rounding must not hide it.
TIE = 1e-11
SLIDING = True

LevelRule = Callable[[FloatArray], FloatArray]


@dataclass(frozen=True, eq=False, slots=True)
class OnlineSets:
    """The prediction sets of a stream, with one entry for each step after the first window.

    Attributes
    ----------
    level : ndarray
        The chance of a miss that the method aimed at in each step.
    threshold : ndarray
        The largest score that the set admits. It is inf for the whole line and -inf for the empty
        set.
    lower, upper : ndarray
        The ends of the closed sets.
    miss : ndarray of bool
        Whether the outcome fell outside its set.
    prediction : ndarray or None
        The centres of the sets, or None if the stream was one of scores.

    Examples
    --------
    >>> sets = aci(np.random.default_rng(0).exponential(size=300), window=100)
    >>> sets.miss.shape
    (200,)
    """

    level: FloatArray
    threshold: FloatArray
    lower: FloatArray
    upper: FloatArray
    miss: BoolArray
    prediction: FloatArray | None = None


@dataclass(frozen=True, eq=False, slots=True)
class RankedStream:
    """Step t misses exactly when its level exceeds `beta[t]`, its p-value less `TIE`."""

    beta: FloatArray
    distinct: FloatArray
    place: IntArray


def predict_stream(
    y: FloatArray, prediction: FloatArray | None, window: int, sliding: bool, rule: LevelRule
) -> OnlineSets:
    """The sets at the levels that `rule` chooses from the stream's p-values."""
    window, sliding = int(window), bool(sliding)
    ranked = rank_stream(y, prediction, window, sliding)
    level = rule(ranked.beta)
    threshold = _find_thresholds(level, ranked.distinct, ranked.place, window, sliding)
    centre = None if prediction is None else prediction[window:]
    if centre is None:
        lower, upper = np.where(threshold == -np.inf, np.inf, -np.inf), threshold
    else:
        lower, upper = centre - threshold, centre + threshold
    return OnlineSets(level, threshold, lower, upper, level > ranked.beta, centre)


@shared
def rank_stream(
    y: FloatArray, prediction: FloatArray | None, window: int, sliding: bool
) -> RankedStream:
    """Rank |y - prediction|, or y itself, at each step after the first `window`."""
    two_sided = prediction is not None
    centre = np.zeros(len(y)) if prediction is None else np.array(prediction)
    scores = np.abs(y - centre) if two_sided else y
    if not np.isfinite(scores).all():
        raise ValueError("an outcome or a prediction of the stream is not finite")
    distinct, place = np.unique(scores, return_inverse=True)
    holding = _count_holding(np.array(y), centre, two_sided, distinct, place, window, sliding)
    return RankedStream((1 + holding) / (window + 1) - TIE, distinct, place)


@compiled
def _count_holding(
    y: FloatArray,
    centre: FloatArray,
    two_sided: bool,
    distinct: FloatArray,
    place: IntArray,
    window: int,
    sliding: bool,
) -> IntArray:
    """How many of the window's scores, taken as the threshold, give a set that holds y."""
    tree = np.zeros(len(distinct) + 1, np.intp)
    holding = np.zeros(len(y) - window, np.intp)
    for t in range(len(y)):
        if t >= window:
            # Rounding can part "score <= s" from "y within s of the centre". The feedback must be
            # about the set that was given, or ties would break the guarantee on realised misses.
            first = place[t]
            while first > 0 and _holds(y[t], centre[t], distinct[first - 1], two_sided):
                first -= 1
            while first < len(distinct) and not _holds(y[t], centre[t], distinct[first], two_sided):
                first += 1
            holding[t - window] = window - _count_before(tree, first)
        if t < window or sliding:
            _add(tree, place[t], 1)
        if t >= window and sliding:
            _add(tree, place[t - window], -1)
    return holding


@compiled
def _find_thresholds(
    level: FloatArray, distinct: FloatArray, place: IntArray, window: int, sliding: bool
) -> FloatArray:
    """Q+ of each step's window at that step's level: inf below 1 / (m + 1), -inf from 1 on."""
    tree = np.zeros(len(distinct) + 1, np.intp)
    for t in range(window):
        _add(tree, place[t], 1)
    top = 1
    while 2 * top <= len(distinct):
        top *= 2
    threshold = np.zeros(len(level))
    for t in range(len(level)):
        rank = window + 2 - np.ceil((level[t] + TIE) * (window + 1))
        if 1 <= rank <= window:
            threshold[t] = distinct[_select(tree, top, int(rank))]
        else:
            threshold[t] = np.inf if rank > window else -np.inf
        if sliding:
            _add(tree, place[window + t], 1)
            _add(tree, place[t], -1)
    return threshold


@compiled
def _holds(y: float, centre: float, threshold: float, two_sided: bool) -> bool:
    return y <= centre + threshold and (centre - threshold <= y or not two_sided)


@compiled
def _add(tree: IntArray, place: int, amount: int) -> None:
    node = place + 1
    while node < len(tree):
        tree[node] += amount
        node += node & -node


@compiled
def _count_before(tree: IntArray, place: int) -> int:
    total = 0
    while place > 0:
        total += tree[place]
        place &= place - 1
    return total


@compiled
def _select(tree: IntArray, top: int, rank: int) -> int:
    """The place of the rank-th smallest score. `top` is the largest power of two in the tree."""
    place = 0
    while top:
        if place + top < len(tree) and tree[place + top] < rank:
            place += top
            rank -= tree[place]
        top //= 2
    return place
