"""Holding each method to its guarantee."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from simstudy.analysis.curves import PIVOT_GRID
from simstudy.analysis.estimators import is_one_test
from simstudy.analysis.measures import Measures
from simstudy.analysis.ratio import Ratio
from simstudy.contracts.guarantee import Guarantee
from simstudy.numerics.arrays import BoolArray, FloatArray, IntArray

FALSE_ALARM = 0.001
# In units of alpha: the slack of an approximate bound, and the shortfall that must be ruled out.
MARGIN, SHORTFALL = 0.1, 0.3
# The departure from the diagonal that must be ruled out for pivots to be called consistent.
PIVOT_DEPARTURE = 0.05
ROUNDING = 1e-9
# A smaller share of failures is remarked on only where it costs the verdict.
NOTABLE_FAILURES = 0.05
# What a guarantee may call the chance that one test rejects a true hypothesis.
NAMES_OF_SIZE = ("rejection_rate", "size", "fdr", "fwer", "false_positive_rate")
OWN_SHARES = ("coverage", "missed_below", "missed_above", "bias_eliminated_coverage", "power")
WORST_FIRST = ("violated", "below", "inconclusive", "consistent")

Words = NDArray[np.object_]


class Bounds(NamedTuple):
    """The guarantees of many lines. An error rate is a share whose `lower` bound is 0."""

    lower: FloatArray
    upper: FloatArray
    margin: FloatArray
    shortfall: FloatArray
    every_replication: BoolArray

    @classmethod
    def of(cls, guarantees: Sequence[Guarantee], alpha: FloatArray) -> "Bounds":
        fields = [
            (each.lower, each.upper, each.exact, each.every_replication) for each in guarantees
        ]
        lower, upper, exact, every = np.array(fields, np.float64).reshape(-1, 4).T
        margin = ROUNDING + (1 - exact) * MARGIN * alpha
        return cls(lower, upper, margin, SHORTFALL * alpha, every == 1)


class Verdicts(NamedTuple):
    """For each line. `measure` is the one that was tested, if any, and `share` is its value.

    On the lines that are `grouped`, that is the value of the weakest group.
    """

    verdict: Words
    pivot_verdict: Words
    remark: Words
    measure: Words
    share: Ratio
    grouped: list[int]


@np.errstate(all="ignore")
def judge(measures: Measures, false_alarm: float = FALSE_ALARM) -> Verdicts:
    """`false_alarm` is the chance of any false `violated` among all the lines."""
    guarantees = [each or Guarantee(measure="", pivots="none") for each in measures.guarantees]
    bounds, failed = Bounds.of(guarantees, measures.alpha), measures.failed
    share, measure, has_none = _find_shares(measures, guarantees)
    claims = np.array([each.pivots for each in guarantees])
    has_pivots = (claims != "none") & (measures.pivot_ecdf.count[:, 0] > 0)
    tests = np.count_nonzero(share.count) + np.count_nonzero(measures.groups.shares.count)
    level = false_alarm / max(tests + has_pivots.sum(), 1)
    share, weakest = _find_weakest_groups(measures, share, bounds, level)

    found = judge_shares(share, bounds, level)
    at_worst = judge_shares(share.pad(failed, bounds.lower <= 0), bounds, level)
    run = measures.replications + measures.left_out
    whole, failures = _whole_share(measures), failed / run
    is_fragile = (found == "consistent") & (at_worst != "consistent")
    verdict = np.where(
        is_fragile | ((found == "consistent") & (whole > 0.5)), "inconclusive", found
    )
    verdict[has_none] = measure[has_none] = None

    pivot_verdict = np.full(len(verdict), None)
    pivot_verdict[has_pivots] = _judge_pivots(
        measures.pivot_ecdf[has_pivots],
        (claims == "uniform")[has_pivots],
        bounds.margin[has_pivots],
        failures[has_pivots],
        level,
    )

    is_earnable = ~(whole > 0.5)
    # More replications do not make up for failures that use up the shortfall themselves.
    is_open = is_earnable & (found == "inconclusive") & (share.count > 0)
    is_blocked = is_open & (failures > bounds.shortfall)
    needed = _replications_needed(share, bounds, run)
    unbounded = np.where(measures.ratios["infinite_share"].total > 0, "unbounded", "full sets")
    remark = _join_remarks(
        (
            np.isin(range(len(verdict)), list(weakest)),
            lambda at: f"weakest {measure[at].rpartition('_by_')[2]}: {weakest[at]}",
        ),
        (
            is_fragile | is_blocked | (failures >= NOTABLE_FAILURES),
            lambda at: f"{_per_cent(failures[at])} failed",
        ),
        (
            (found == "below") & _may_be_violated(share, bounds),
            lambda at: "violation not ruled out",
        ),
        (~is_earnable, lambda at: f"{_per_cent(whole[at])} {unbounded[at]}"),
        (is_earnable & _is_conservative(share, bounds, measures.alpha), lambda at: "conservative"),
        (
            is_open & ~is_blocked,
            lambda at: f"about {_round_up(needed[at]):,} replications needed",
        ),
        (measures.wild == 1, lambda at: "1 wild estimate"),
        (measures.wild > 1, lambda at: f"{measures.wild[at]:,} wild estimates"),
        (is_pooled(measures), lambda at: "pooled"),
    )
    return Verdicts(verdict, pivot_verdict, remark, measure, share, list(weakest))


@np.errstate(all="ignore")
def judge_shares(share: Ratio, bounds: Bounds, false_alarm: float) -> Words:
    """`false_alarm` is the chance of calling any one guarantee violated when it holds."""
    lower, upper, margin, shortfall, every = bounds
    is_rate = lower <= 0
    low, high = np.where(every, (share.least, share.greatest), share.interval(false_alarm / 2))
    is_violated = np.where(
        every,
        (low < lower - margin) | (high > upper + margin),
        (high < lower - margin) | (low > upper + margin),
    )
    is_below = ~every & np.where(is_rate, low > upper + ROUNDING, high < lower - ROUNDING)
    low, high = share.interval()
    is_close = every | np.where(is_rate, high < upper + shortfall, low > lower - shortfall)
    cases = [share.count == 0, is_violated, is_below, is_close]
    words = ["inconclusive", "violated", "below", "consistent"]
    return np.select(cases, words, "inconclusive").astype(object)


def is_pooled(measures: Measures) -> BoolArray:
    """The lines that pool several parameters of one replication."""
    pooled = (measures.ratios[name] for name in ("bias", "missed_below"))
    return np.logical_or(*(ratio.count_squares > ratio.count for ratio in pooled))


def _find_shares(measures: Measures, guarantees: list[Guarantee]) -> tuple[Ratio, Words, BoolArray]:
    """The share that each guarantee bounds, its name, and the lines that promise nothing."""
    ratios, stated = measures.ratios, np.array([each.measure for each in guarantees], object)
    share = ratios[""]
    for name in set(stated):
        for term in [name] * (name in OWN_SHARES) + [f"mean:{name}"] * (name in measures.means):
            share = ratios[term].where((stated == name) & (ratios[term].count > 0), share)
    is_test = is_one_test(measures) & np.isin(stated, NAMES_OF_SIZE)
    share = ratios["size"].where(is_test, share)
    size = np.where(ratios["null_share"].value == 1, "rejection_rate", "size")
    # Estimates without errors promise nothing, and neither does a test of a false hypothesis.
    has_none = (share.count == 0) & (
        is_test | ((ratios["bias"].count > 0) & (stated == "coverage"))
    )
    return share, np.where(is_test, size, stated), has_none


def _find_weakest_groups(
    measures: Measures, share: Ratio, bounds: Bounds, level: float
) -> tuple[Ratio, dict[int, str]]:
    """A guarantee on a curve holds at each point, so the one with the worst verdict stands for it.

    Of several, that is the one with the least share. Its label is returned by line.
    """
    lines, labels, shares = measures.groups
    if not shares.count.any():
        return share, {}
    own = Bounds._make(each[lines] for each in bounds)
    padded = shares.pad(measures.failed[lines], own.lower <= 0)
    found, at_worst = (judge_shares(each, own, level) for each in (shares, padded))
    ranks = np.array([WORST_FIRST.index(each) for each in found])
    order = np.lexsort((shares.value, at_worst == "consistent", ranks))
    order = order[shares.count[order] > 0]
    grouped, firsts = np.unique(lines[order], return_index=True)
    point = np.full(len(share.count), -1)
    point[grouped] = order[firsts]
    weakest = {line: labels[point[line]] for line in grouped.tolist()}
    return shares[point].where(point >= 0, share), weakest


def _whole_share(measures: Measures) -> FloatArray:
    """The share of sets that exclude nothing: as stored, or else infinite and never missing."""
    whole, infinite = measures.ratios["whole_share"], measures.ratios["infinite_share"]
    never_misses = measures.ratios["coverage"].least >= 1
    return np.where(whole.count > 0, whole.value, infinite.value * never_misses)


def _may_be_violated(share: Ratio, bounds: Bounds) -> BoolArray:
    """Whether the 95% interval reaches past the margin."""
    low, high = share.interval()
    return np.where(bounds.lower <= 0, high - bounds.upper, bounds.lower - low) > bounds.margin


def _is_conservative(share: Ratio, bounds: Bounds, alpha: FloatArray) -> BoolArray:
    low, high = share.interval()
    beyond = np.where(
        bounds.lower <= 0,
        np.minimum(bounds.upper, alpha) - high,
        low - np.maximum(bounds.lower, 1 - alpha),
    )
    return beyond > MARGIN * alpha


def _replications_needed(share: Ratio, bounds: Bounds, replications: IntArray) -> FloatArray:
    """For a method that sits on its bound to be called consistent nine times in ten."""
    is_rate = bounds.lower <= 0
    bound, worst = np.where(is_rate, bounds.upper, bounds.lower), share.pad(1, is_rate)
    variance = np.minimum(worst.share_se**2 * worst.clusters, bound * (1 - bound))
    for_spread = (1.96 + 1.28) ** 2 * variance / bounds.shortfall**2
    # The safe interval needs this many even where no replication differs from another.
    weight = share.count_squares * share.clusters / share.count**2
    clusters = for_spread - math.log(0.025) * weight / bounds.shortfall
    return np.maximum(clusters * replications / share.clusters, 1.5 * replications)


def _judge_pivots(
    ecdf: Ratio, two_sided: BoolArray, margin: FloatArray, failures: FloatArray, false_alarm: float
) -> Words:
    is_violated = np.zeros(len(margin), bool)
    tail, gap = false_alarm / (2 * len(PIVOT_GRID)), ecdf.value - PIVOT_GRID
    # Limits are dear, so each is found only where it could settle something. At these levels a
    # limit lies well over half a standard error from its estimate.
    reach = margin[:, None] + np.nan_to_num(ecdf.share_se) / 2
    lines, points = np.nonzero(gap > reach)
    low = ecdf[lines, points].lower_limit(tail)
    is_violated[lines[low > PIVOT_GRID[points] + margin[lines]]] = True
    lines, points = np.nonzero((gap < -reach) & two_sided[:, None])
    high = ecdf[lines, points].upper_limit(tail)
    is_violated[lines[high < PIVOT_GRID[points] - margin[lines]]] = True
    # Every point must pass, so this intersection-union test needs no correction for their number.
    lines = np.flatnonzero(~is_violated)
    for some in (slice(len(PIVOT_GRID) // 2, len(PIVOT_GRID) // 2 + 1), slice(None)):
        low, high = ecdf[lines, some].interval(0.05)
        # Failed replications could have had any pivots.
        lost, grid = failures[lines, None], PIVOT_GRID[some]
        over, under = high + lost * (1 - high) - grid, grid - low * (1 - lost)
        departure = np.maximum(over, under * two_sided[lines, None])
        lines = lines[(departure < PIVOT_DEPARTURE).all(axis=1)]
    verdicts = np.where(is_violated, "violated", "inconclusive").astype(object)
    verdicts[lines] = "consistent"
    return verdicts


def _join_remarks(*kinds: tuple[BoolArray, Callable[[int], str]]) -> Words:
    """From the lines that each kind of remark applies to, and its words for a line."""
    remarks: list[list[str]] = [[] for _ in kinds[0][0]]
    for applies, word in kinds:
        for line in np.flatnonzero(applies).tolist():
            remarks[line].append(word(line))
    return np.array(["; ".join(own) for own in remarks], object)


def _per_cent(share: float) -> str:
    return "all" if share == 1 else f"{min(100 * share, 99):.2g}%"


def _round_up(number: float) -> int:
    """To one significant digit."""
    unit = 10 ** math.floor(math.log10(number))
    return math.ceil(number / unit) * unit
