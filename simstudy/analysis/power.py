"""Size-adjusted power: that of a test whose critical value gives it a size of exactly alpha."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from simstudy.analysis.sample import Sample
from simstudy.numerics.arrays import FloatArray
from simstudy.store.columns import numbers
from simstudy.store.manifest import StoredRow

# The p-values that are held at one time, unless one test has more.
MOST_HELD = 4_000_000


def match_null_rows(rows: Sequence[StoredRow], null_share: FloatArray) -> dict[int, int]:
    """For each row of a false hypothesis, the one null row that differs only in the effect.

    The keys that make the effect are those that never have the same value in both kinds of row.
    """
    nulls, others = (np.flatnonzero(null_share == share).tolist() for share in (1, 0))
    settings = {at: rows[at].values | {"scenario": rows[at].scenario} for at in nulls + others}
    seen = [{item for at in kind for item in settings[at].items()} for kind in (nulls, others)]
    shared = sorted({key for key, _ in seen[0] & seen[1]})

    def place(at: int) -> tuple[object, ...]:
        return rows[at].method, rows[at].alpha, *(settings[at].get(key) for key in shared)

    candidates: dict[tuple[object, ...], dict[str, int]] = defaultdict(dict)
    for at in nulls:
        candidates[place(at)][rows[at].arm] = at
    found = {at: list(candidates[place(at)].values()) for at in others}
    return {at: own[0] for at, own in found.items() if len(own) == 1}


def adjust_powers(
    sample: Sample, pairs: Sequence[tuple[int, int]]
) -> Iterator[tuple[float, FloatArray]]:
    """`adjust_power` for each pair of a series and its null series."""
    step = max(MOST_HELD // (2 * int(sample.stop.max(initial=1))), 1)
    for first in range(0, len(pairs), step):
        some = pairs[first : first + step]
        p = {series: np.full(sample.stop[series], np.nan) for pair in some for series in pair}
        for series, table in sample.read("p_value".__eq__, p):
            cuts = np.flatnonzero(np.diff(series)) + 1
            columns = series, table["replication"].to_numpy(), numbers(table, "p_value")
            for own, at, values in zip(*(np.split(each, cuts) for each in columns), strict=True):
                p[own[0]][at] = values
        yield from (adjust_power(p[own], p[null], sample.alpha[own]) for own, null in some)


def adjust_power(p: FloatArray, null_p: FloatArray, alpha: float) -> tuple[float, FloatArray]:
    """The power at the null p-values' alpha quantile, and each replication's influence on it.

    P-values are indexed by replication, with NaN for a failure. Those tied with the quantile are
    rejected in part, so that a discrete test has size alpha too. The norm of the influences is
    the Monte Carlo error, which so includes that of the quantile.
    """
    ordered, count = np.sort(null_p[~np.isnan(null_p)]), np.count_nonzero(~np.isnan(p))
    influence = np.zeros(max(len(p), len(null_p)))
    if not count or alpha * len(ordered) < 1:
        return math.nan, influence + math.nan

    def reject(values: FloatArray, level: float) -> FloatArray:
        rank = level * len(ordered)
        critical = ordered[math.ceil(rank - 1e-9) - 1]
        below, up_to = ordered.searchsorted(critical), ordered.searchsorted(critical, "right")
        return (values < critical) + (values == critical) * ((rank - below) / (up_to - below))

    # The slope of power against size, over the range in which the quantile is uncertain.
    reach = min(2 * math.sqrt(alpha * (1 - alpha) / len(ordered)), 0.9 * min(alpha, 1 - alpha))
    slope = (reject(p, alpha + reach).sum() - reject(p, alpha - reach).sum()) / (2 * reach * count)
    rejected = reject(p, alpha)
    power = rejected.sum() / count
    influence[: len(p)] += (rejected - power) * ~np.isnan(p) / count
    excess = (reject(null_p, alpha) - alpha) * ~np.isnan(null_p)
    influence[: len(null_p)] -= slope * excess / len(ordered)
    return power, influence
