"""Prediction sets on the real line."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simstudy.answers.base import Answer, Picture
from simstudy.answers.outcomes import Groups, Law, Outcomes
from simstudy.answers.tallies import (
    Curve,
    Ragged,
    Tallies,
    interval_lengths,
    named_tallies,
    pivot_tallies,
    refuse_nan,
)
from simstudy.contracts.data import Stream
from simstudy.contracts.draw import Target, value_of
from simstudy.numerics.arrays import BoolArray, FloatArray, IntArray
from simstudy.numerics.compiled import compiled

# The rows of the table that one replication's measures are summed from.
ROWS = (
    "a lower limit",
    "an upper limit",
    "an outcome",
    "a set's coverage",
    "a set's length",
    "the law's lower quantile",
    "the law's upper quantile",
)


class Gaps(NamedTuple):
    """Disjoint open intervals (start, end) cut out of the set of test point `point`, in order."""

    point: IntArray
    start: FloatArray
    end: FloatArray


@dataclass(frozen=True, eq=False, slots=True)
class PredictionSets(Answer):
    """One closed set per test point: [lower, upper], less any `gaps`.

    Ends may be infinite, and a set with lower > upper is empty. `pivot` takes all the outcomes
    and returns p-values for as many of the points as it likes. The coverage of each of
    `other_targets` is reported under its name. Each of the method's own `groups` of test points
    adds a curve of coverage and one of length.
    """

    lower: FloatArray
    upper: FloatArray
    gaps: Gaps | None = None
    pivot: Callable[[FloatArray], ArrayLike] | None = None
    other_targets: Mapping[str, Target | str] | None = None
    groups: Mapping[str, Groups] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if type(self.lower) is not np.ndarray or type(self.upper) is not np.ndarray:
            # A Series would align on its index, and lists would compare as wholes.
            object.__setattr__(self, "lower", np.asarray(self.lower, np.float64))
            object.__setattr__(self, "upper", np.asarray(self.upper, np.float64))

    def contains(self, y: ArrayLike) -> BoolArray:
        """Whether each point's set holds its value in `y`."""
        y = np.asarray(y)
        inside = (self.lower <= y) & (y <= self.upper)
        if self.gaps is not None:
            point, start, end = self.gaps
            inside[point[(start < y[point]) & (y[point] < end)]] = False
        return inside

    def lengths(self, low: ArrayLike | None = None, high: ArrayLike | None = None) -> FloatArray:
        """The Lebesgue measure of each set, or of its part between `low` and `high`."""
        lower = self.lower if low is None else np.maximum(self.lower, low)
        upper = self.upper if high is None else np.minimum(self.upper, high)
        total = interval_lengths(lower, upper)
        if self.gaps is not None:
            point, start, end = self.gaps
            cut = interval_lengths(np.maximum(start, lower[point]), np.minimum(end, upper[point]))
            np.subtract.at(total, point, cut)
        return total

    def pieces(self, point: int) -> list[tuple[float, float]]:
        """The closed intervals that make up one point's set."""
        if self.lower[point] > self.upper[point]:
            return []
        ends = [self.lower[point], self.upper[point]]
        if self.gaps is not None:
            own = self.gaps.point == point
            ends[1:1] = np.column_stack([self.gaps.start[own], self.gaps.end[own]]).ravel()
        return [(float(a), float(b)) for a, b in zip(ends[::2], ends[1::2], strict=True)]

    def probability(self, law: Law) -> FloatArray:
        """The chance that each set holds an outcome drawn from `law`."""
        total = np.maximum(law.cdf(self.upper) - law.cdf(self.lower), 0)
        if self.gaps is None or len(self.gaps.point) == 0:
            return total
        point, start, end = self.gaps
        order = np.argsort(point, kind="stable")
        point, start, end = point[order], start[order], end[order]
        # A law takes one value per point, so gaps go in rounds: each point's first, second, ...
        rank = np.arange(len(point)) - np.searchsorted(point, point)
        for turn in range(rank.max() + 1):
            taken = rank == turn
            starts, ends = np.zeros((2, len(total)))
            starts[point[taken]], ends[point[taken]] = start[taken], end[taken]
            total -= law.cdf(ends) - law.cdf(starts)
        return total

    def score(self, truth: object, alpha: float) -> tuple[Any, ...]:
        outcomes = self._outcomes(self.target, truth)
        coverage, length = self._coverage(outcomes), self.lengths()
        rows = [self.lower, self.upper, outcomes.y, coverage, length]
        if outcomes.law is not None:
            rows += outcomes.law.quantile(alpha / 2), outcomes.law.quantile(1 - alpha / 2)
        table = np.array(rows, np.float64)
        *totals, difference, has_nan = _totals(table, alpha)
        if has_nan:
            for values, what in zip(table, ROWS, strict=False):
                refuse_nan(values, what)
        named = self._named(truth, outcomes, coverage, length)
        if outcomes.law is not None and len(length):
            if self.gaps is not None:
                hull = PredictionSets(self.lower, self.upper)
                difference += 2 * (hull.lengths(*rows[5:]) - self.lengths(*rows[5:])).sum()
            named["oracle_difference"] = difference / len(length)
        pivot = self.pivot(outcomes.y) if self.pivot is not None and len(length) else None
        return (len(length), *totals), pivot, named

    def picture(self, data: object) -> Picture:
        return "steps" if isinstance(data, Stream) else "sets"

    def _named(
        self, truth: object, outcomes: Outcomes, coverage: ArrayLike, length: FloatArray
    ) -> dict[str, float | Curve]:
        named: dict[str, float | Curve] = {}
        for name, target in (self.other_targets or {}).items():
            other = self._outcomes(target, truth)
            refuse_nan(other.y, f"an outcome of '{name}'")
            named[name] = float(self._coverage(other).mean()) if len(length) else np.nan
        for name, groups in {**(outcomes.groups or {}), **(self.groups or {})}.items():
            named |= groups.curves(name, coverage, length)
        return named

    def _outcomes(self, target: Target | str | None, truth: object) -> Outcomes:
        value = value_of(target, truth)
        outcomes = value if isinstance(value, Outcomes) else Outcomes(np.asarray(value, float))
        shapes = self.lower.shape, self.upper.shape, np.shape(outcomes.y)
        if not shapes[0] == shapes[1] == shapes[2] or len(shapes[0]) != 1:
            raise ValueError(
                f"lower, upper and the outcomes must be vectors of one length, not {shapes}"
            )
        return outcomes

    def _coverage(self, outcomes: Outcomes) -> FloatArray | BoolArray:
        return self.contains(outcomes.y) if outcomes.law is None else self.probability(outcomes.law)

    @classmethod
    def tally(cls, scores: Sequence[Any], alpha: float) -> Tallies:
        totals, pivots, named = zip(*scores, strict=True)
        count, covered, infinite, length, empty, interval_score = np.array(totals).T.copy()
        filled = count > 0
        points = np.where(filled, count, np.nan)
        return {
            "count": count,
            "covered": covered,
            "infinite": infinite,
            "length": Ragged((length / points)[filled], filled.astype(np.intp)),
            "mean:empty_set_share": empty / points,
            "mean:interval_score": interval_score / points,
            **named_tallies(named),
            **pivot_tallies(pivots),
        }


@compiled
def _totals(table: FloatArray, alpha: float) -> tuple[float, ...]:
    """Sums over the test points, which are the columns of `table`, and whether any value is NaN."""
    covered = infinite = length = empty = interval_score = difference = has_nan = 0.0
    for i in range(table.shape[1]):
        for row in range(len(table)):
            has_nan += math.isnan(table[row, i])
        lower, upper, y, size = table[0, i], table[1, i], table[2, i], table[4, i]
        covered += table[3, i]
        infinite += size == math.inf
        length += size
        empty += lower > upper
        # The interval score is that of the hull; an empty set pays for both of its ends.
        miss = (lower - y if y < lower else 0.0) + (y - upper if y > upper else 0.0)
        interval_score += (upper - lower if upper > lower else 0.0) + 2 / alpha * miss
        if len(table) > 5:
            low, high = table[5, i], table[6, i]
            difference += size + (high - low) - 2 * max(min(upper, high) - max(lower, low), 0.0)
    return covered, infinite, length, empty, interval_score, difference, has_nan
