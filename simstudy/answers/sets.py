"""Prediction sets on the real line."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from simstudy.answers.base import Answer, Picture
from simstudy.answers.batches import Index, as_rows, named_batch_tallies, require_batch, restrict
from simstudy.answers.outcomes import Groups, Law, Outcomes
from simstudy.answers.tallies import (
    Curve,
    Ragged,
    Tallies,
    check_pivots,
    interval_lengths,
    named_tallies,
    pivot_tallies,
    refuse_nan,
)
from simstudy.contracts.data import Stream
from simstudy.contracts.draw import Target, value_of
from simstudy.numerics.arrays import BoolArray, FloatArray, IntArray, require_index
from simstudy.numerics.compiled import compiled

if TYPE_CHECKING:
    import pandas as pd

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
# The columns of `_sum_points`.
COUNT, COVERED, INFINITE, WHOLE, HITS, LENGTH, MEDIAN, EMPTY, SCORE, DIFFERENCE = range(10)


class Gaps(NamedTuple):
    """Open intervals that are cut out of `PredictionSets`. They are disjoint and in order.

    Parameters
    ----------
    point : ndarray of int
        The test point from whose set each gap is cut, counted from 0.
    start, end : ndarray
        The ends of each gap.

    Examples
    --------
    The union of [0, 1] and [2, 3] does not hold 1.5.

    >>> gaps = Gaps(np.array([0]), np.array([1.0]), np.array([2.0]))
    >>> simstudy.PredictionSets([0.0], [3.0], gaps).contains([1.5])
    array([False])
    """

    point: IntArray
    start: FloatArray
    end: FloatArray


@dataclass(frozen=True, eq=False, slots=True)
class PredictionSets(Answer):
    """One closed set per test point: [lower, upper], less any `gaps`.

    Parameters
    ----------
    lower, upper : vector
        The ends, which may be infinite. A set with lower > upper is empty. One of the two may be
        a single number.
    gaps : Gaps, optional
        Open intervals that are cut out of the sets.
    pivot : callable, optional
        Takes all the outcomes and returns p-values for as many of the points as it likes.
    other_targets : dict, optional
        Other parts of the truth, whose coverage is reported under these names.
    groups : dict of Groups, optional
        The method's own groups of test points. Each adds a curve of coverage and one of length.
    index : pandas.Index, optional
        The labels of the test points. `contains` refuses a Series that has others.
    target, guarantee, extras
        As for every `Answer`.

    Examples
    --------
    >>> PredictionSets([0.0, 2.0], [1.0, 5.0]).contains([1.0, 1.0])
    array([ True, False])
    """

    lower: FloatArray
    upper: FloatArray
    gaps: Gaps | None = None
    pivot: Callable[[FloatArray], ArrayLike] | None = None
    other_targets: Mapping[str, Target | str] | None = None
    groups: Mapping[str, Groups] | None = field(default=None, kw_only=True)
    index: pd.Index | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        if type(self.lower) is not np.ndarray or type(self.upper) is not np.ndarray:
            # A Series would align on its index, and lists would compare as wholes.
            object.__setattr__(self, "lower", np.asarray(self.lower, np.float64))
            object.__setattr__(self, "upper", np.asarray(self.upper, np.float64))
        if bool(self.lower.ndim) != bool(self.upper.ndim):
            lower, upper = np.broadcast_arrays(self.lower, self.upper)
            object.__setattr__(self, "lower", lower.copy())
            object.__setattr__(self, "upper", upper.copy())

    def contains(self, y: ArrayLike) -> BoolArray:
        """Whether each point's set holds its value in `y`, of which none may be missing."""
        require_index(self.index, y)
        y = np.asarray(y, np.float64)
        if y.shape == (*self.lower.shape, 1):
            # A single column would be compared with every set.
            y = y[..., 0]
        if (missing := np.isnan(y)).any():
            raise ValueError(
                f"y[{missing.argmax()}] is missing, so it is neither in its set nor outside; "
                "leave out the test points that have no outcome"
            )
        return self._holds(y)

    def _holds(self, y: FloatArray) -> BoolArray:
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

    def to_frame(self) -> pd.DataFrame:
        """Make a table with a row for each test point.

        Returns
        -------
        DataFrame
            `lower`, `upper` and `length`, under the index of the test points. If any set has a
            gap, `pieces` lists the intervals of each set.

        Examples
        --------
        >>> PredictionSets([0.0, 2.0], [1.0, 5.0]).to_frame()
           lower  upper  length
        0    0.0    1.0     1.0
        1    2.0    5.0     3.0
        """
        import pandas as pd

        columns = {"lower": self.lower, "upper": self.upper, "length": self.lengths()}
        table = pd.DataFrame(columns, self.index)
        if self.gaps is not None and len(self.gaps.point):
            table["pieces"] = pd.Series(map(self.pieces, range(len(table))), table.index, object)
        return table

    def probability(self, law: Law) -> FloatArray:
        """The chance that each set holds an outcome drawn from `law`."""
        below = law.cdf(_just_below(self.lower, self.upper))
        total = np.maximum(law.cdf(self.upper) - below, 0)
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
            total -= np.maximum(law.cdf(_just_below(ends, starts)) - law.cdf(starts), 0)
        return total

    def score(self, truth: object, alpha: float) -> tuple[Any, ...]:
        if self.lower.ndim > 1:
            raise ValueError(
                f"lower and upper must be vectors of one length, not {self.lower.shape}"
            )
        return self._score(truth, alpha, ())

    @classmethod
    def tally(cls, scores: Sequence[Any], alpha: float) -> Tallies:
        totals, pivots, named = zip(*scores, strict=True)
        return _tally_totals(np.array(totals)) | named_tallies(named) | pivot_tallies(pivots)

    def _tally_batch(self, truth: object, size: int, alpha: float) -> Tallies:
        if self.gaps is not None:
            raise TypeError("prediction sets with gaps cannot be batched")
        require_batch(self.lower, size, "the limits")
        totals, pivots, named = self._score(truth, alpha, (size,))
        tallies = _tally_totals(totals) | named_batch_tallies(named, size)
        if pivots is not None:
            tallies["pivot"] = check_pivots(as_rows(pivots, size, "the pivots"))
        return tallies

    def at(self, index: Index, size: int) -> Self:
        answer = Answer.at(self, index, size)
        return replace(answer, pivot=self.pivot and restrict(self.pivot, self.lower.shape, index))

    def picture(self, data: object) -> Picture:
        return "steps" if isinstance(data, Stream) else "sets"

    def _score(self, truth: object, alpha: float, lead: tuple[int, ...]) -> tuple[Any, ...]:
        """Totals, pivots and named measures. `lead` holds the size of a batch."""
        outcomes = self._outcomes(self.target, truth)
        law, replications = outcomes.law, math.prod(lead)
        rows = [self.lower, self.upper, outcomes.y, self._coverage(outcomes), self.lengths()]
        if law is not None:
            rows += law.quantile(alpha / 2), law.quantile(1 - alpha / 2)
        table = np.empty((len(rows), *self.lower.shape))
        for at, row in enumerate(rows):
            table[at] = row
        points = self.lower.size // replications
        table = table.reshape(len(rows), replications, points)
        totals, has_nan, has_infinite = _sum_points(table, alpha)
        if has_nan:
            for values, what in zip(table, ROWS, strict=False):
                refuse_nan(values, what)
        if has_infinite:
            some = totals[:, INFINITE] > 0
            totals[some, MEDIAN] = np.median(table[4, some], axis=1)
        if not lead:
            totals, table = totals[0], table[:, 0]
        named = self._named(truth, outcomes, table[3], table[4])
        if law is not None and points:
            if self.gaps is not None:
                hull = PredictionSets(self.lower, self.upper)
                totals[DIFFERENCE] += 2 * (hull.lengths(*rows[5:]) - self.lengths(*rows[5:])).sum()
                totals[HITS] = self._holds(outcomes.y).sum()
            named["oracle_difference"] = totals.T[DIFFERENCE] / points
        pivot = self.pivot(outcomes.y) if self.pivot is not None and points else None
        return totals, pivot, named

    def _named(
        self, truth: object, outcomes: Outcomes, coverage: FloatArray, length: FloatArray
    ) -> dict[str, ArrayLike | Curve]:
        named: dict[str, ArrayLike | Curve] = {}
        for name, target in (self.other_targets or {}).items():
            other = self._outcomes(target, truth)
            refuse_nan(other.y, f"an outcome of '{name}'")
            covered = np.reshape(self._coverage(other), length.shape)
            named[name] = covered.mean(axis=-1) if length.size else np.nan
        for name, groups in {**(outcomes.groups or {}), **(self.groups or {})}.items():
            named |= groups.curves(name, coverage, length)
        return named

    def _outcomes(self, target: Target | str | None, truth: object) -> Outcomes:
        value = value_of(target, truth)
        outcomes = value if isinstance(value, Outcomes) else Outcomes(np.asarray(value, float))
        shapes = self.lower.shape, self.upper.shape, outcomes.y.shape
        if not shapes[0] == shapes[1] == shapes[2]:
            raise ValueError(
                f"lower, upper and the outcomes must be vectors of one length, not {shapes}"
            )
        return outcomes

    def _coverage(self, outcomes: Outcomes) -> FloatArray | BoolArray:
        return self._holds(outcomes.y) if outcomes.law is None else self.probability(outcomes.law)


def _tally_totals(totals: FloatArray) -> Tallies:
    columns = totals.T.copy()
    filled = columns[COUNT] > 0
    points = np.where(filled, columns[COUNT], np.nan)
    optional = {"hits": columns[HITS], "median_length": columns[MEDIAN]}
    return {
        "count": columns[COUNT],
        "covered": columns[COVERED],
        "infinite": columns[INFINITE],
        "whole": columns[WHOLE],
        **{name: column for name, column in optional.items() if not np.isnan(column).all()},
        "length": Ragged((columns[LENGTH] / points)[filled], filled.astype(np.intp)),
        "mean:empty_set_share": columns[EMPTY] / points,
        "mean:interval_score": columns[SCORE] / points,
    }


def _just_below(ends: FloatArray, others: FloatArray) -> FloatArray:
    """Points at which a distribution function leaves out any atom at `ends`."""
    return _step_down(ends.ravel(), others.ravel()).reshape(ends.shape)


@compiled
def _step_down(ends: FloatArray, others: FloatArray) -> FloatArray:
    """The next double would not do: a law that subtracts its location rounds it back up."""
    moved = np.empty(len(ends))
    for i in range(len(ends)):
        span = abs(others[i] - ends[i])
        step = 1e-15 * abs(ends[i]) + 1e-13 * (span if (span > 0) & (span < math.inf) else 1.0)
        moved[i] = ends[i] - (step if step < math.inf else 0.0)
    return moved


@compiled
def _sum_points(table: FloatArray, alpha: float) -> tuple[FloatArray, bool, bool]:
    """Each replication's sums over its test points, and whether any value is NaN or unbounded.

    The axes of `table` are ROWS, the replication and the test point.
    """
    rows, replications, points = table.shape
    totals, has_law = np.zeros((replications, DIFFERENCE + 1)), rows > 5
    has_nan = has_infinite = False
    for value in table.ravel():
        has_nan |= math.isnan(value)
    for at in range(replications):
        covered = infinite = whole = hits = length = empty = score = difference = 0.0
        for i in range(points):
            lower, upper, y = table[0, at, i], table[1, at, i], table[2, at, i]
            chance, size = table[3, at, i], table[4, at, i]
            covered += chance
            if size == math.inf:
                has_infinite = True
                infinite += 1
                whole += (lower == -math.inf and upper == math.inf) or (has_law and chance == 1)
            hits += (lower <= y) & (y <= upper)
            length += size
            empty += lower > upper
            # The interval score is that of the hull; an empty set pays for both of its ends.
            miss = (lower - y if y < lower else 0.0) + (y - upper if y > upper else 0.0)
            score += (upper - lower if upper > lower else 0.0) + 2 / alpha * miss
            if has_law:
                low, high = table[5, at, i], table[6, at, i]
                difference += size + (high - low) - 2 * max(min(upper, high) - max(lower, low), 0.0)
        own = totals[at]
        own[COUNT], own[COVERED], own[INFINITE], own[WHOLE] = points, covered, infinite, whole
        own[HITS], own[LENGTH], own[MEDIAN] = hits if has_law else math.nan, length, math.nan
        own[EMPTY], own[SCORE], own[DIFFERENCE] = empty, score, difference
    return totals, has_nan, has_infinite
