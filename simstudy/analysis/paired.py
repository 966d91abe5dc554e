"""Differences between two methods, on the replications where both succeeded."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from simstudy.analysis.quantiles import median_interval
from simstudy.analysis.sample import Lines, Piece
from simstudy.analysis.scores import Scores, Term
from simstudy.numerics.arrays import BoolArray, FloatArray
from simstudy.store.columns import succeeded

SHARES = ("coverage", "missed_below", "missed_above", "infinite_share", "rejection_rate", "size")
OF_ONE_PARAMETER = ("mean_estimate", "relative_bias")


class Linear(NamedTuple):
    """An estimate, and each replication's influence on it. Their norm is its error."""

    value: float
    influence: FloatArray

    def __sub__(self, other: "Linear") -> "Linear":
        size = max(len(self.influence), len(other.influence))
        first, second = (np.pad(e.influence, (0, size - len(e.influence))) for e in (self, other))
        return Linear(self.value - other.value, first - second)

    def root(self) -> "Linear":
        root = np.sqrt(self.value)
        return Linear(root, self.influence / (2 * root) if root else self.influence)

    def columns(self, name: str) -> dict[str, float]:
        error = np.linalg.norm(self.influence) if len(self.influence) > 1 else np.nan
        return {name: self.value, f"{name}_se": float(error)}


class Pair:
    """Two series, cut to the replications in which both succeeded."""

    @np.errstate(all="ignore")
    def __init__(self, method: Piece, reference: Piece, lines: Lines) -> None:
        pieces = method, reference
        rows = [np.flatnonzero(succeeded(piece.table)) for piece in pieces]
        numbers = (
            p.table["replication"].to_numpy()[at] for p, at in zip(pieces, rows, strict=True)
        )
        self.replications, *places = np.intersect1d(*numbers, return_indices=True)
        self._sides = [
            _Side(Scores(Piece(piece.series[at[common]], piece.table.take(at[common])), lines))
            for piece, at, common in zip(pieces, rows, places, strict=True)
        ]

    @np.errstate(all="ignore")
    def compare(self, line: int, reference: int, has_mean_length: bool) -> dict[str, float]:
        """The method's measures less the reference's. Those of extras start with `mean:`."""
        own, other = self._sides
        found: dict[str, float] = {"replications": len(self.replications)}
        estimates = own.estimate(line), other.estimate(reference)
        for name in filter(estimates[1].__contains__, estimates[0]):
            found |= (estimates[0][name] - estimates[1][name]).columns(f"{name}_difference")
        if "coverage_difference" in found:
            found |= _compare_lengths(own.typical_lengths(line), other.typical_lengths(reference))
            means = own.means("length_mean", line), other.means("length_mean", reference)
            difference = np.where(means[0] == means[1], 0, means[0] - means[1])
            found |= _mean(difference if has_mean_length else difference * np.nan).columns(
                "length_difference_mean"
            )
        for name in filter(other.terms.__contains__, own.terms):
            if name.startswith("mean:") or name == "seconds":
                found |= _mean(own.means(name) - other.means(name)).columns(f"{name}_difference")
        if "empirical_se_difference" in found:
            errors = np.array([own.means("bias", line), other.means("bias", reference)])
            found |= _relative_precision(*errors[:, ~np.isnan(errors).any(axis=0)])
        return found


class _Side:
    def __init__(self, scores: Scores) -> None:
        self.scores = scores
        self.terms: dict[str, list[Term]] = defaultdict(list)
        for term in scores.terms():
            self.terms[term.name].append(term)

    def means(self, name: str, line: int | None = None) -> FloatArray:
        """Each replication's own value of a measure, or NaN."""
        return np.divide(*self._sum(self.terms.get(name, []), line))

    def typical_lengths(self, line: int) -> FloatArray:
        terms = [
            Term("length", units, lengths.sums(lengths.values), lengths.sizes.astype(np.float64))
            for units, lengths in self.scores.lengths()
        ]
        return np.divide(*self._sum(terms, line))

    def estimate(self, line: int) -> dict[str, Linear]:
        sums = {name: self._sum(terms, line) for name, terms in self.terms.items()}
        sums = {name: pair for name, pair in sums.items() if pair[1].any()}
        found = {name: _ratio(*sums[name], is_share=True) for name in SHARES if name in sums}
        if "power" in sums and sums["power"][1].max() == 1:
            found["power"] = _ratio(*sums["power"], is_share=True)
        if "bias" not in sums:
            return found
        bias, mse = _ratio(*sums["bias"]), _ratio(*sums["mse"])
        found |= {"bias": bias, "mse": mse, "rmse": mse.root()}
        errors, counts = sums["bias"]
        if counts.max() > 1:
            return found
        for name in filter(sums.__contains__, OF_ONE_PARAMETER):
            if np.array_equal(sums[name][1], counts):
                found[name] = _ratio(*sums[name])
        squares = (errors - bias.value) ** 2 * counts * (counts.sum() / (counts.sum() - 1))
        found["empirical_se"] = spread = _ratio(squares, counts).root()
        if "model_variance" in sums:
            found["model_se"] = model = _ratio(*sums["model_variance"]).root()
            ratio = 100 * model.value / spread.value
            influence = ratio * (model.influence / model.value - spread.influence / spread.value)
            found["model_se_error_pct"] = Linear(ratio - 100, influence)
        if "missed_below" in sums:
            term = self.scores.covers(np.full(len(self.scores.units.rows), bias.value))
            found[term.name] = _ratio(*self._sum([term], line), is_share=True)
        return found

    def _sum(self, terms: list[Term], line: int | None) -> tuple[FloatArray, FloatArray]:
        totals, counts = np.zeros((2, len(self.scores.table)))
        for term in terms:
            kept: BoolArray = (term.counts != 0) & (line is None or term.units.lines == line)
            totals[term.units.rows[kept]] += term.totals[kept]
            counts[term.units.rows[kept]] += term.counts[kept]
        return totals, counts


def _ratio(totals: FloatArray, counts: FloatArray, is_share: bool = False) -> Linear:
    """As in the summary, a mean has K - 1 in its variance and a share has K."""
    value, clusters = totals.sum() / counts.sum(), np.float64(np.count_nonzero(counts))
    scale = 1 if is_share else np.sqrt(clusters / (clusters - 1))
    return Linear(value, scale * (totals - value * counts) / counts.sum())


def _mean(values: FloatArray) -> Linear:
    values = values[~np.isnan(values)]
    return _ratio(values, np.ones(len(values)))


def _compare_lengths(own: FloatArray, other: FloatArray) -> dict[str, float]:
    """Medians lead, as lengths may have no mean. Two infinite lengths count as equal."""
    both = ~np.isnan(own) & ~np.isnan(other)
    own, other = own[both], other[both]
    found: dict[str, float] = {}
    for name, values in {
        "length_difference": np.where(own == other, 0, own - other),
        "length_ratio": np.where(own == other, 1, own / other),
    }.items():
        names = f"{name}_median", f"{name}_low", f"{name}_high"
        found |= dict(zip(names, median_interval(values), strict=True))
    return found


def _relative_precision(errors: FloatArray, reference: FloatArray) -> dict[str, float]:
    """The gain in precision in per cent, from paired errors (Morris et al. 2019)."""
    if len(errors) < 2:
        return {}
    (own, covariance), (_, other) = np.cov(errors, reference)
    unexplained = 0 if np.array_equal(errors, reference) else 1 - covariance**2 / (own * other)
    error = 200 * other / own * np.sqrt(max(unexplained, 0) / (len(errors) - 1))
    return {"relative_precision_pct": 100 * (other / own - 1), "relative_precision_pct_se": error}
