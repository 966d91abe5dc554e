"""Tallies: the columns, one row per replication, that every kind of answer is reduced to.

The store and the summary know these names and nothing about the answers behind them.

    truth, estimate, se, df,    lists: one value per parameter. Without limits, `se` and `df` give
    lower, upper, parameter     them. Coverage and length are derived, unless `count` is stored
    count, covered, infinite    sets given, covered (may be fractional) and unbounded
    whole                       sets that exclude nothing
    hits                        sets that held their outcome, where `covered` comes from a law
    length                      list: the lengths to pool
    median_length               stands for an infinite mean length in the quantiles
    pivot                       list: pivots at the truth
    p_value, null, rejected     one test; without `rejected`, it rejects at p <= alpha
    mean:NAME                   a number to average over replications; NaN means undefined
    curve:NAME:x, :total,
    :count                      lists: the curve at x is the sum of totals over the sum of counts
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from simstudy.numerics.arrays import FloatArray, IntArray


@dataclass(frozen=True, eq=False, slots=True)
class Ragged:
    """A list of values for each replication, laid end to end."""

    values: NDArray[Any]
    sizes: IntArray

    @classmethod
    def of(cls, lists: Sequence[Any], dtype: Any = np.float64) -> Ragged:
        """From one number, vector or None (no values) per replication."""
        if all(isinstance(item, float) for item in lists):
            return cls(np.array(lists, dtype), np.ones(len(lists), np.intp))
        vectors = [
            item if type(item) is np.ndarray and item.ndim == 1 else _vector(item, dtype)
            for item in lists
        ]
        sizes = np.fromiter(map(len, vectors), np.intp, len(vectors))
        return cls(np.concatenate([v for v in vectors if len(v)] or vectors, dtype=dtype), sizes)

    def sums(self, values: ArrayLike) -> FloatArray:
        """Each replication's sum of `values`, which are laid out like this list's own."""
        filled = self.sizes > 0
        if np.size(values) == len(filled) and filled.all():
            return np.asarray(values, np.float64)
        totals = np.zeros(len(self.sizes))
        starts = (np.cumsum(self.sizes) - self.sizes)[filled]
        totals[filled] = np.add.reduceat(values, starts, dtype=np.float64)
        return totals

    def means(self, values: ArrayLike) -> FloatArray:
        """Each replication's mean of `values`, or NaN where it has none."""
        return self.sums(values) / np.where(self.sizes > 0, self.sizes, np.nan)

    def select(self, rows: NDArray[np.bool_]) -> Ragged:
        return Ragged(self.values[np.repeat(rows, self.sizes)], self.sizes[rows])


def _vector(item: Any, dtype: Any) -> NDArray[Any]:
    return np.empty(0) if item is None else np.ravel(np.asarray(item, dtype))


# Names that no extra may take. An extra with any other name of the summary's keeps that name.
SUMMARY_COLUMN = re.compile(
    r"scenario|method|alpha|replications?|failed|empty|error|count|covered|bias|mse"
    r"|coverage(_low|_high)?|length(_median|_mean|_q\d\d)?|infinite(_share)?|pivot_distance"
    r"|(pivot_)?verdict|guarantee(_lower|_upper)?|intervals_per_replication|model_se_error_pct|.*_se"
)

Column = NDArray[Any] | Ragged
Tallies = dict[str, Column]


@dataclass(frozen=True, eq=False, slots=True)
class Curve:
    """One replication's contribution to a curve, for an answer's `extras`.

    The study's curve is the sum of the totals over the sum of the counts, at each point.

    Parameters
    ----------
    x : array_like
        The points. They are labels, or else numbers that are the same in every replication.
    total : array_like
        The sum of the values at each point.
    count : array_like, optional
        How many values each total holds, by default 1.

    Examples
    --------
    >>> loss = Curve(x=[1, 2, 3], total=[0.9, 0.4, 0.3])
    >>> answer = simstudy.Estimates(1.2, extras={"loss_by_step": loss})
    """

    x: ArrayLike
    total: ArrayLike
    count: ArrayLike | None = None


def named_tallies(rows: Sequence[Any]) -> Tallies:
    """Columns from one mapping (or None) per replication of names to numbers and curves."""
    tallies: Tallies = {}
    for name in dict.fromkeys(name for row in rows if row for name in row):
        values = [row.get(name) if row else None for row in rows]
        if not any(isinstance(value, Curve) for value in values):
            tallies |= measure_tallies(name, np.array(values, np.float64))
            continue
        x = Ragged.of([curve and curve.x for curve in values], dtype=None)
        total = Ragged.of([curve and curve.total for curve in values])
        count = Ragged.of([curve and _counts(curve) for curve in values])
        tallies |= measure_tallies(name, (x, total, count))
    return tallies


def measure_tallies(name: str, values: FloatArray | tuple[Ragged, Ragged, Ragged]) -> Tallies:
    """The columns of one named number, or of a curve's x, totals and counts."""
    if SUMMARY_COLUMN.fullmatch(name):
        raise ValueError(f"'{name}' is a name that the summary uses; give the measure another")
    if not isinstance(values, tuple):
        return {f"mean:{name}": values}
    if not all(np.array_equal(values[0].sizes, part.sizes) for part in values):
        raise ValueError(f"curve '{name}' needs one total and one count for each x")
    return {
        f"curve:{name}:{role}": Ragged(part.values.astype(np.float64), part.sizes)
        if part.values.dtype.kind in "iub"
        else part
        for role, part in zip(("x", "total", "count"), values, strict=True)
    }


def join_tallies(own: Tallies, added: Tallies) -> Tallies:
    """An answer's own columns and those of its extras, which may not replace them."""
    for name in own.keys() & added.keys():
        raise ValueError(f"'{name.split(':')[1]}' is already a measure of this answer")
    return own | added


def _counts(curve: Curve) -> ArrayLike:
    return np.ones(np.size(curve.x)) if curve.count is None else curve.count


def refuse_nan(values: FloatArray, what: str) -> None:
    """A NaN in an answer fails that replication; it is never counted as a miss."""
    if np.isnan(values).any():
        raise ValueError(f"{what} is NaN")


def pivot_tallies(pivots: Sequence[Any]) -> Tallies:
    """The `pivot` column, if any replication has pivots."""
    if all(pivot is None for pivot in pivots):
        return {}
    return {"pivot": check_pivots(Ragged.of(pivots))}


def check_pivots(pivots: Ragged) -> Ragged:
    if not ((pivots.values >= 0) & (pivots.values <= 1)).all():
        raise ValueError("a pivot is NaN or outside [0, 1]")
    return pivots


def interval_lengths(lower: FloatArray, upper: FloatArray) -> FloatArray:
    """Lengths of closed intervals; one whose lower end exceeds its upper end is empty."""
    return np.subtract(upper, lower, out=np.zeros(np.shape(lower)), where=upper > lower)
