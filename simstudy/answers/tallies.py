"""Tallies: the columns, one row per replication, that every kind of answer is reduced to.

The store and the summary know these names and nothing about the answers behind them.

    count, covered, infinite    intervals given, covered (may be fractional) and unbounded
    length                      list: the lengths to pool
    pivot                       list: pivots at the truth
    lower, upper, truth,
    estimate, se                lists: one value per parameter interval
    mean:NAME                   a number to average over replications; NaN means undefined
    curve:NAME:x, :total,
    :count                      lists: the curve at x is the sum of totals over the sum of counts
"""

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
    def of(cls, lists: Sequence[Any], dtype: Any = np.float64) -> "Ragged":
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
        totals = np.zeros(len(self.sizes))
        filled = self.sizes > 0
        starts = (np.cumsum(self.sizes) - self.sizes)[filled]
        totals[filled] = np.add.reduceat(values, starts, dtype=np.float64)
        return totals

    def means(self, values: ArrayLike) -> FloatArray:
        """Each replication's mean of `values`, or NaN where it has none."""
        return self.sums(values) / np.where(self.sizes > 0, self.sizes, np.nan)

    def select(self, rows: NDArray[np.bool_]) -> "Ragged":
        return Ragged(self.values[np.repeat(rows, self.sizes)], self.sizes[rows])


def _vector(item: Any, dtype: Any) -> NDArray[Any]:
    return np.empty(0) if item is None else np.ravel(np.asarray(item, dtype))


# The summary's and the per-replication table's own names, and that of every Monte Carlo error.
SUMMARY_COLUMN = re.compile(
    r"scenario|method|alpha|replications?|failed|empty|error|count|covered|bias|mse"
    r"|coverage(_low|_high)?|length(_median|_mean|_q\d\d)?|infinite(_share)?|pivot_distance"
    r"|(pivot_)?verdict|guarantee(_lower|_upper)?|intervals_per_replication|model_se_error_pct|.*_se"
)

Column = NDArray[Any] | Ragged
Tallies = dict[str, Column]


@dataclass(frozen=True, eq=False, slots=True)
class Curve:
    """One replication's share of a curve over `x`, which may be numbers or labels."""

    x: ArrayLike
    total: ArrayLike
    count: ArrayLike | None = None


def named_tallies(rows: Sequence[Any]) -> Tallies:
    """Columns from one mapping (or None) per replication of names to numbers and curves."""
    tallies: Tallies = {}
    for name in dict.fromkeys(name for row in rows if row for name in row):
        if SUMMARY_COLUMN.fullmatch(name):
            raise ValueError(f"'{name}' is a name that the summary uses; give the measure another")
        values = [row.get(name) if row else None for row in rows]
        if not any(isinstance(value, Curve) for value in values):
            tallies[f"mean:{name}"] = np.array(values, np.float64)
            continue
        x = Ragged.of([curve and curve.x for curve in values], dtype=None)
        total = Ragged.of([curve and curve.total for curve in values])
        count = Ragged.of([curve and _counts(curve) for curve in values])
        if not (np.array_equal(x.sizes, total.sizes) and np.array_equal(x.sizes, count.sizes)):
            raise ValueError(f"curve '{name}' needs one total and one count for each x")
        if x.values.dtype.kind in "iub":
            x = Ragged(x.values.astype(np.float64), x.sizes)
        prefix = f"curve:{name}"
        tallies |= {f"{prefix}:x": x, f"{prefix}:total": total, f"{prefix}:count": count}
    return tallies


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
    column = Ragged.of(pivots)
    if not ((column.values >= 0) & (column.values <= 1)).all():
        raise ValueError("a pivot is NaN or outside [0, 1]")
    return {"pivot": column}


def interval_lengths(lower: FloatArray, upper: FloatArray) -> FloatArray:
    """Lengths of closed intervals; one whose lower end exceeds its upper end is empty."""
    return np.subtract(upper, lower, out=np.zeros(np.shape(lower)), where=upper > lower)
