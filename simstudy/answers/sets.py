"""Prediction sets on the real line."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simstudy.answers.base import Answer
from simstudy.answers.outcomes import Law, Outcomes
from simstudy.answers.tallies import (
    Curve,
    Ragged,
    Tallies,
    interval_lengths,
    named_tallies,
    pivot_tallies,
    refuse_nan,
)
from simstudy.arrays import BoolArray, FloatArray, IntArray
from simstudy.draw import Target, value_of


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
    `other_targets` is reported under its name.
    """

    lower: FloatArray
    upper: FloatArray
    gaps: Gaps | None = None
    pivot: Callable[[FloatArray], ArrayLike] | None = None
    other_targets: Mapping[str, Target | str] | None = None

    def contains(self, y: ArrayLike) -> BoolArray:
        """Whether each point's set holds its value in `y`."""
        y = np.asarray(y)
        inside = (self.lower <= y) & (y <= self.upper)
        if self.gaps is not None:
            point, start, end = self.gaps
            inside[point[(start < y[point]) & (y[point] < end)]] = False
        return inside

    def lengths(self, low: ArrayLike = -np.inf, high: ArrayLike = np.inf) -> FloatArray:
        """The Lebesgue measure of each set, or of its part between `low` and `high`."""
        total = interval_lengths(np.maximum(self.lower, low), np.minimum(self.upper, high))
        if self.gaps is not None:
            point, start, end = self.gaps
            low, high = (np.broadcast_to(limit, total.shape)[point] for limit in (low, high))
            cut = interval_lengths(np.maximum(start, low), np.minimum(end, high))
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
        if self.gaps is None:
            return total
        point, start, end = self.gaps
        # A law takes one value per point, so gaps go in rounds: each point's first, second, ...
        rank = np.arange(len(point)) - np.searchsorted(point, point)
        for turn in range(rank.max(initial=-1) + 1):
            taken = rank == turn
            starts, ends = np.zeros((2, len(total)))
            starts[point[taken]], ends[point[taken]] = start[taken], end[taken]
            total -= law.cdf(ends) - law.cdf(starts)
        return total

    def score(self, truth: Any, alpha: float) -> tuple[Any, ...]:
        outcomes = self._outcomes(self.target, truth)
        coverage, length = self._coverage(outcomes), self.lengths()
        named: dict[str, float | Curve] = {}
        for name, target in (self.other_targets or {}).items():
            named[name] = float(self._coverage(self._outcomes(target, truth)).mean())
        for name, groups in (outcomes.groups or {}).items():
            size = np.size(groups.labels)
            count = np.bincount(groups.index, minlength=size)
            for measure, values in (("coverage", coverage), ("length", length)):
                total = np.bincount(groups.index, values, size)
                named[f"{measure}_by_{name}"] = Curve(groups.labels, total, count)
        if outcomes.law is not None:
            low, high = outcomes.law.quantile(alpha / 2), outcomes.law.quantile(1 - alpha / 2)
            difference = length + (high - low) - 2 * self.lengths(low, high)
            named["oracle_difference"] = float(difference.sum()) / len(length)
        pivot = None if self.pivot is None else self.pivot(outcomes.y)
        return self.lower, self.upper, outcomes.y, coverage, length, pivot, named

    def _outcomes(self, target: Target | str | None, truth: Any) -> Outcomes:
        value = value_of(target, truth)
        outcomes = value if isinstance(value, Outcomes) else Outcomes(np.asarray(value, float))
        shapes = np.shape(self.lower), np.shape(self.upper), np.shape(outcomes.y)
        if not shapes[0] == shapes[1] == shapes[2] or len(shapes[0]) != 1:
            raise ValueError(
                f"lower, upper and the outcomes must be vectors of one length, not {shapes}"
            )
        return outcomes

    def _coverage(self, outcomes: Outcomes) -> FloatArray | BoolArray:
        return self.contains(outcomes.y) if outcomes.law is None else self.probability(outcomes.law)

    @classmethod
    def tally(cls, scores: Sequence[Any], alpha: float) -> Tallies:
        *columns, pivots, named = zip(*scores, strict=True)
        points, *others = map(Ragged.of, columns)
        lower, (upper, y, coverage, length) = points.values, (other.values for other in others)
        refuse_nan(lower, "a lower limit")
        refuse_nan(upper, "an upper limit")
        refuse_nan(y + coverage, "an outcome or its coverage")
        # The interval score is that of the hull; an empty set pays for both of its ends.
        miss = np.maximum(lower - y, 0) + np.maximum(y - upper, 0)
        interval_score = interval_lengths(lower, upper) + 2 / alpha * miss
        filled = points.sizes > 0
        return {
            "count": points.sizes.astype(np.float64),
            "covered": points.sums(coverage),
            "infinite": points.sums(np.isinf(length)),
            "length": Ragged(points.means(length)[filled], filled.astype(np.intp)),
            "mean:empty_set_share": points.means(lower > upper),
            "mean:interval_score": points.means(interval_score),
            **named_tallies(named),
            **pivot_tallies(pivots),
        }
