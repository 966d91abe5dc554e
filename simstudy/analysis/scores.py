"""What each replication adds to each measure, derived from its stored tallies."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri, stdtr, stdtrit

from simstudy.analysis.ratio import Grouping, Numbers
from simstudy.analysis.sample import Lines, Piece
from simstudy.answers.tallies import Ragged
from simstudy.numerics.arrays import BoolArray, FloatArray, IntArray
from simstudy.store.columns import lists, numbers, succeeded

PER_PARAMETER = ("truth", "estimate", "se", "df", "lower", "upper")


class Units:
    """Replications, or the named parameters within them: the piece's `rows`, and their `lines`."""

    def __init__(self, rows: IntArray, lines: IntArray) -> None:
        self.rows, self.lines = rows, lines

    @cached_property
    def grouping(self) -> Grouping:
        return Grouping(self.lines)

    def look_up(self, of_lines: FloatArray) -> FloatArray:
        """Each unit's value, from that of each line."""
        if len(self.grouping.present) == 1:
            return np.broadcast_to(of_lines[self.lines[0]], len(self.lines))
        return of_lines[self.lines]


class Term(NamedTuple):
    """Each unit's share of a measure, which is sum(totals) / sum(counts).

    A name that starts with `mean:` is a measure of the whole answer, whatever its parameters.
    """

    name: str
    units: Units
    totals: Numbers
    counts: Numbers


class Scores:
    """One piece of stored replications. Arrays of parameters are laid out like `truth`."""

    def __init__(self, piece: Piece, lines: Lines) -> None:
        self.series, self.table = piece
        self.columns = [
            name
            for name in self.table.column_names
            if self.table[name].null_count < len(self.table)
        ]
        self.replications = Units(np.arange(len(self.table)), self.series)
        self.truth = lists(self.table, "truth")
        self._lines = lines
        self._parameters: dict[str, FloatArray] = {"truth": self.truth.values}
        self.units, self._layout = self._find_units()
        self._is_single = len(self._layout.sizes) == len(self.truth.values)

    def _find_units(self) -> tuple[Units, Ragged]:
        """A named parameter is a unit of its own, and the others of a replication are one."""
        sizes = self.truth.sizes
        if "parameter" not in self.columns:
            if sizes.all():
                return self.replications, self.truth
            rows = np.flatnonzero(sizes)
            return Units(rows, self.series[rows]), Ragged(self.truth.values, sizes[rows])
        names = self.table["parameter"].combine_chunks()
        is_named = names.value_lengths().fill_null(0).to_numpy() > 0
        rows = np.repeat(self.replications.rows, np.where(is_named, sizes, sizes > 0))
        lines, is_named = self.series[rows], is_named[rows]
        lines[is_named] = self._lines.find(lines[is_named], names.flatten())
        return Units(rows, lines), Ragged(self.truth.values, np.where(is_named, 1, sizes[rows]))

    def number(self, name: str) -> FloatArray:
        """A stored number for each replication, or NaN."""
        return numbers(self.table, name)

    def parameter(self, name: str) -> FloatArray:
        """A stored value for each parameter, or NaN."""
        if name not in self._parameters:
            column, sizes = lists(self.table, name), self.truth.sizes
            values = column.values
            if not np.array_equal(column.sizes, sizes):
                fits = column.sizes == sizes
                values = np.full(len(self.truth.values), np.nan)
                values[np.repeat(fits, sizes)] = column.select(fits).values
            self._parameters[name] = values
        return self._parameters[name]

    def spread(self, of_units: np.ndarray) -> np.ndarray:
        """Each unit's value, for each of its parameters."""
        return of_units if self._is_single else np.repeat(of_units, self._layout.sizes)

    @cached_property
    def errors(self) -> FloatArray:
        return self.parameter("estimate") - self.truth.values

    @cached_property
    def is_counted(self) -> BoolArray:
        """The replications whose coverage and lengths are stored, and so are not derived."""
        return ~np.isnan(self.number("count"))

    @cached_property
    def _is_wald(self) -> BoolArray:
        """The parameters whose limits and pivots follow from their standard errors."""
        if "se" not in self.columns:
            return np.zeros(len(self.truth.values), bool)
        is_wald = ~np.isnan(self.parameter("se")) & self._is_derived
        return is_wald & np.isnan(self.parameter("lower")) if "lower" in self.columns else is_wald

    @cached_property
    def _is_derived(self) -> BoolArray:
        if "count" not in self.columns:
            return np.ones(len(self.truth.values), bool)
        return self.spread(~self.is_counted[self.units.rows])

    @cached_property
    def limits(self) -> tuple[FloatArray, FloatArray]:
        if not self._is_wald.any():
            return self.parameter("lower"), self.parameter("upper")
        alpha = self.spread(self.units.look_up(self._lines.alpha))
        df = self.parameter("df") if "df" in self.columns else None
        half = _critical_values(alpha, df) * self.parameter("se")
        lower, upper = self.parameter("estimate") - half, self.parameter("estimate") + half
        if self._is_wald.all():
            return lower, upper
        given = self.parameter("lower"), self.parameter("upper")
        lower, upper = np.where(self._is_wald, (lower, upper), given)
        return lower, upper

    @cached_property
    def _has_limits(self) -> BoolArray:
        return ~np.isnan(self.limits[0])

    @cached_property
    def _lengths(self) -> FloatArray:
        """An interval whose ends are out of order is empty, and so is one from inf to inf."""
        return np.fmax(self.limits[1] - self.limits[0], 0)

    def wald_pivots(self) -> FloatArray:
        """The pivot of each estimate whose limits come from its standard error, or NaN."""
        z = self.errors / self.parameter("se")
        z[self.errors == 0] = 0
        z[~self._is_wald] = np.nan
        if "df" not in self.columns:
            return ndtr(z)
        df = self.parameter("df")
        pivots = stdtr(df, z)
        is_normal = ~np.isfinite(df)
        pivots[is_normal] = ndtr(z[is_normal])
        return pivots

    def pivots(self) -> Iterator[tuple[Units, Ragged]]:
        """Each unit's pivots: stored ones, those of estimates, and the p-values of true nulls."""
        if "pivot" in self.columns:
            stored = lists(self.table, "pivot")
            if "parameter" not in self.columns:
                yield self.replications, stored
            else:
                is_named = self.units.lines != self.series[self.units.rows]
                is_pooled = np.ones(len(self.table), bool)
                is_pooled[self.units.rows[is_named]] = False
                pooled = stored.select(is_pooled).values
                yield self.replications, Ragged(pooled, stored.sizes * is_pooled)
                yield self._known(np.where(self.spread(is_named), self.parameter("pivot"), np.nan))
        if self._is_wald.any():
            yield self._known(self.wald_pivots())
        if "p_value" in self.columns:
            is_null = self.number("null") == 1
            yield (
                self.replications,
                Ragged(self.number("p_value")[is_null], is_null.astype(np.intp)),
            )

    def lengths(self) -> Iterator[tuple[Units, Ragged]]:
        """Each unit's lengths, as the quantiles pool them."""
        if "length" in self.columns:
            stored = lists(self.table, "length")
            if "median_length" in self.columns:
                medians = np.repeat(self.number("median_length"), stored.sizes)
                stored = Ragged(np.where(np.isnan(medians), stored.values, medians), stored.sizes)
            yield self.replications, stored
        if (known := self._has_limits & self._is_derived).any():
            yield self._known(self._lengths, known)

    def estimate_errors(self) -> tuple[Units, Ragged]:
        return self._known(self.errors)

    def _known(self, values: FloatArray, known: BoolArray | None = None) -> tuple[Units, Ragged]:
        known = ~np.isnan(values) if known is None else known
        if known.all():
            return self.units, Ragged(values, self._layout.sizes)
        return self.units, Ragged(values[known], self._layout.sums(known).astype(np.intp))

    def term(self, name: str, values: Numbers, known: BoolArray | None = None) -> Term:
        """The term of a mean over parameters, of those `known` or else those that are not NaN."""
        known = ~np.isnan(values) if known is None else known
        if self._is_single:
            return Term(name, self.units, values, known)
        values = values if known.all() else np.where(known, values, 0)
        return Term(name, self.units, self._layout.sums(values), self._layout.sums(known))

    def covers(self, shift: FloatArray) -> Term:
        """Coverage of the truth plus each unit's `shift`."""
        aim, (lower, upper) = self.truth.values + self.spread(shift), self.limits
        known = self._has_limits & ~np.isnan(aim)
        return self.term("bias_eliminated_coverage", (lower <= aim) & (aim <= upper), known)

    def terms(self) -> Iterator[Term]:
        """Every term that needs nothing from the other replications."""
        if "count" in self.columns:
            yield from self._counted_terms()
        if "lower" in self.columns or "se" in self.columns:
            yield from self._interval_terms()
        if "estimate" in self.columns:
            known = ~np.isnan(self.errors)
            yield self.term("bias", self.errors, known)
            yield self.term("mse", self.errors**2, known)
            yield self.term("mean_estimate", self.parameter("estimate"), known)
            relative = self.errors / self.truth.values
            yield self.term("relative_bias", relative, known & (self.truth.values != 0))
            if "se" in self.columns:
                yield self.term("model_variance", self.parameter("se") ** 2)
        if "p_value" in self.columns or "mean:rejections" in self.columns:
            yield from self._test_terms()
        for name in self.columns:
            if name.startswith("mean:") or name == "seconds":
                values = self.number(name)
                yield Term(name, self.replications, values, ~np.isnan(values))

    def _counted_terms(self) -> Iterator[Term]:
        count, covered = np.nan_to_num(self.number("count")), self.number("covered")
        yield Term("coverage", self.replications, covered, count)
        yield Term(
            "infinite_share", self.replications, np.nan_to_num(self.number("infinite")), count
        )
        length = lists(self.table, "length")
        sizes = length.sizes.astype(np.float64)
        yield Term("length_mean", self.replications, length.sums(length.values), sizes)
        if "whole" in self.columns:
            whole = self.number("whole")
            yield Term("whole_share", self.replications, whole, count * ~np.isnan(whole))
        if "hits" in self.columns:
            # A share, which is 1/2 on average if the law is right.
            agreement = (self.number("hits") - covered + count) / 2
            yield Term("agreement", self.replications, agreement, count * ~np.isnan(agreement))

    def _interval_terms(self) -> Iterator[Term]:
        (lower, upper), truth, known = self.limits, self.truth.values, self._has_limits
        below = upper < truth
        above = (lower > truth) & ~below
        yield self.term("missed_below", below, known)
        yield self.term("missed_above", above, known)
        yield self.term("power", (lower > 0) | (upper < 0), known)
        yield self.term("whole_share", (lower == -np.inf) & (upper == np.inf), known)
        known, missed = known & self._is_derived, below | above
        yield self.term("coverage", ~missed, known)
        yield self.term("infinite_share", self._lengths == np.inf, known)
        yield self.term("length_mean", self._lengths, known)
        count, misses = self.truth.sums(known), self.truth.sums(missed & known)
        counted = (count > 0) | (self.is_empty & self._is_about_intervals())
        yield Term("mean:fcr", self.replications, misses / np.maximum(count, 1), counted)
        yield Term("mean:simultaneous_coverage", self.replications, misses == 0, counted)

    def _is_about_intervals(self) -> BoolArray:
        found = np.zeros(len(self.table), bool)
        for name in {"lower", "se"}.intersection(self.columns):
            found |= self._is_given(name)
        return found & ~self.is_counted if "count" in self.columns else found

    def _is_given(self, name: str) -> BoolArray:
        if not self.table[name].null_count:
            return np.ones(len(self.table), bool)
        return self.table[name].is_valid().to_numpy()

    @cached_property
    def is_empty(self) -> BoolArray:
        """The replications that succeeded and gave nothing, as when nothing was selected."""
        found = self.number("count") == 0
        if "truth" in self.columns:
            found = found | (self._is_given("truth") & (self.truth.sizes == 0))
        return found & succeeded(self.table)

    def _test_terms(self) -> Iterator[Term]:
        p, null, decided = (self.number(name) for name in ("p_value", "null", "rejected"))
        rejected = (decided == 1) | (np.isnan(decided) & (p <= self._lines.alpha[self.series]))
        known, is_null = ~np.isnan(p), null == 1
        if "mean:rejections" in self.columns:
            # A family of one hypothesis is one test.
            made, false, power = (self.number(f"mean:{n}") for n in ("rejections", "fdr", "power"))
            nulls = lists(self.table, "pivot").sizes
            lone = (nulls + ~np.isnan(power) == 1) & (made == false + np.nan_to_num(power))
            lone &= (made == 0) | (made == 1)
            known, is_null = known | lone, is_null | (lone & (nulls == 1))
            rejected |= made == 1
        yield Term("rejection_rate", self.replications, rejected, known)
        yield Term("null_share", self.replications, is_null, known)
        yield Term("size", self.replications, rejected, known & is_null)
        yield Term("power", self.replications, rejected, known & ~is_null)


def _critical_values(alpha: FloatArray, df: FloatArray | None) -> FloatArray:
    """Two-sided t quantiles, or normal ones where df is NaN. Each run of equals costs one."""
    changes = alpha[1:] != alpha[:-1]
    if df is not None:
        df = np.fmin(df, np.inf)
        changes |= df[1:] != df[:-1]
    starts = np.flatnonzero(np.append(True, changes))
    found = -ndtri(alpha[starts] / 2)
    if df is not None:
        found = np.where(df[starts] < np.inf, -stdtrit(df[starts], alpha[starts] / 2), found)
    return np.repeat(found, np.diff(starts, append=len(alpha)))
