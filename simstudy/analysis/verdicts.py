"""Holding each method to its guarantee."""

from simstudy.analysis.curves import PIVOT_GRID, pivot_band
from simstudy.analysis.measures import Measures

FALSE_ALARM = 0.001
# In units of alpha: the slack of an approximate bound, and the shortfall that must be ruled out.
MARGIN, SHORTFALL = 0.1, 0.3
# The departure from the diagonal that must be ruled out for pivots to be called consistent.
PIVOT_DEPARTURE = 0.05
ROUNDING = 1e-9


def audits(measures: Measures) -> tuple[bool, bool]:
    """Whether there is a guarantee to test, and whether there are pivots to test."""
    guarantee = measures.guarantee
    if guarantee is None:
        return False, False
    has_bounds = guarantee.measure in measures.shares
    return has_bounds, guarantee.pivots != "none" and bool(measures.pivot_ecdf.count)


def judge_guarantee(measures: Measures, false_alarm: float) -> str | None:
    """`false_alarm` is the chance of calling this one guarantee violated when it holds."""
    guarantee = measures.guarantee
    if guarantee is None or not audits(measures)[0]:
        # Estimates without errors promise nothing; anything else has not been shown.
        return None if "bias" in measures.values else "inconclusive"
    share = measures.shares[guarantee.measure]
    if not share.count:
        return "inconclusive"
    margin = ROUNDING + (0 if guarantee.exact else MARGIN * measures.alpha)
    if guarantee.every_replication:
        least, greatest = measures.extremes[guarantee.measure]
        inside = guarantee.lower - margin <= least and greatest <= guarantee.upper + margin
        return "consistent" if inside else "violated"
    low, high = share.safe_interval(false_alarm / 2)
    if high < guarantee.lower - margin or low > guarantee.upper + margin:
        return "violated"
    low, high = share.interval()
    shortfall = SHORTFALL * measures.alpha
    if guarantee.lower > 0:
        return "consistent" if low > guarantee.lower - shortfall else "inconclusive"
    # An error rate, such as the FDR, falls short by being too high.
    return "consistent" if high < guarantee.upper + shortfall else "inconclusive"


def judge_pivots(measures: Measures, false_alarm: float) -> str | None:
    guarantee = measures.guarantee
    if guarantee is None or not audits(measures)[1]:
        return None
    margin = ROUNDING + (0 if guarantee.exact else MARGIN * measures.alpha)
    two_sided = guarantee.pivots == "uniform"
    low, high = pivot_band(measures.pivot_ecdf, false_alarm)
    if (low > PIVOT_GRID + margin).any() or (two_sided and (high < PIVOT_GRID - margin).any()):
        return "violated"
    low, high = pivot_band(measures.pivot_ecdf)
    departure = max((high - PIVOT_GRID).max(), (PIVOT_GRID - low).max() if two_sided else 0)
    return "consistent" if departure < PIVOT_DEPARTURE else "inconclusive"
