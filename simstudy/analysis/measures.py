"""The sums behind a whole summary, gathered in two passes over the stored replications."""

import functools
import json
from array import array
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from simstudy.analysis.curves import PivotSums, PointSums, curve_columns
from simstudy.analysis.quantiles import quantiles
from simstudy.analysis.ratio import Grouping, Ratio, RatioSums
from simstudy.analysis.sample import Lines, Sample, Series, number_texts
from simstudy.analysis.scores import PER_PARAMETER, Scores, Units
from simstudy.answers.tallies import Ragged
from simstudy.contracts.guarantee import Guarantee
from simstudy.numerics.arrays import FloatArray, IntArray
from simstudy.store.columns import succeeded
from simstudy.store.replications import ReplicationStore

LENGTH_QUANTILES = {"median": 0.5, "q05": 0.05, "q25": 0.25, "q75": 0.75, "q95": 0.95}
PIVOT_CLAIMS = ("none", "conservative", "uniform")
# In interquartile ranges of the first errors: how far off a wild estimate is, and how large a
# wild standard error.
WILD_ERROR, WILD_SE = 10, 100
FEWEST_FOR_QUARTILES, MOST_FOR_QUARTILES = 20, 1000


class GroupShares(NamedTuple):
    """Each point of a curve that a guarantee bounds: its line, its label and its share."""

    lines: IntArray
    labels: list[str]
    shares: Ratio


class Quantiles:
    """Exact quantiles of each line's values, or of its `first` ones, at 8 bytes a value."""

    def __init__(self, levels: Sequence[float], first: int | None = None) -> None:
        self._levels, self._first = levels, first
        # An array grows in place, without a second copy.
        self.held: dict[int, array[float]] = defaultdict(lambda: array("d"))
        self._found: dict[int, list[float]] = {}

    def add(self, units: Units, values: Ragged) -> None:
        is_single = len(values.values) == len(values.sizes) and values.sizes.all()
        grouping = units.grouping if is_single else Grouping(np.repeat(units.lines, values.sizes))
        content = np.ascontiguousarray(grouping.sort(values.values), np.float64)
        runs = grouping.present.tolist(), grouping.starts.tolist(), grouping.sizes.tolist()
        for line, start, size in zip(*runs, strict=True):
            held = self.held[line]
            size = size if self._first is None else min(size, self._first - len(held))
            held.frombytes(content[start : start + size].view(np.uint8).data)

    def close(self, lines: Sequence[int]) -> None:
        """Let go of lines that will get no more values."""
        for line in lines:
            self._found[line] = quantiles(np.frombuffer(self.held.pop(line)), self._levels)

    def finish(self, lines: int) -> FloatArray:
        """One row for each level, and one column for each line."""
        self.close(list(self.held))
        found = np.full((lines, len(self._levels)), np.nan)
        if self._found:
            found[list(self._found)] = list(self._found.values())
        return found.T


class Survey:
    """The first pass finds the lines, and where the errors of each one's estimates lie.

    `shown` lists the lines of each series that get a row, and `series` is each line's series.
    """

    def __init__(self, sample: Sample) -> None:
        self.lines = lines = Lines(sample)
        errors, quartiles = RatioSums(), Quantiles([0.25, 0.5, 0.75], MOST_FOR_QUARTILES)
        has_unnamed = np.zeros(len(sample.series), bool)
        for piece in sample.read({"parameter", "estimate", "truth"}.__contains__):
            scores = Scores(piece, lines)
            present = scores.units.grouping.present
            has_unnamed[present[present < len(has_unnamed)]] = True
            if "estimate" in scores.columns:
                _, units, totals, counts = scores.term("bias", scores.errors)
                errors.add(units.grouping, totals, counts)
                quartiles.add(*scores.estimate_errors())
        self.bias = errors.finish(len(lines))
        low, self.median, high = quartiles.finish(len(lines))
        can_tell = self.bias.is_single & (self.bias.count >= FEWEST_FOR_QUARTILES) & (low < high)
        self.spread = np.where(can_tell, high - low, np.inf)
        self.series = np.array([series for series, _ in lines.keys], np.intp)
        self.shown: list[list[int]] = [[] for _ in sample.series]
        for line in range(len(sample.series), len(lines)):
            self.shown[lines.keys[line][0]].append(line)
        for series, own in enumerate(self.shown):
            if has_unnamed[series] or not own:
                own.append(series)


class Measures:
    """The second pass. Every attribute has one entry for each line.

    `ratios` is by the name of the term. What belongs to a whole series repeats on its lines.
    """

    @np.errstate(all="ignore")
    def __init__(self, sample: Sample, survey: Survey, timed: bool = False) -> None:
        self._survey, self._bias, self._timed = survey, survey.bias.value, timed
        self._counts = np.zeros((4, len(sample.series)), np.intp)
        self._sums: dict[str, RatioSums] = defaultdict(RatioSums)
        self._pivots = PivotSums(len(survey.lines))
        self._lengths = Quantiles(list(LENGTH_QUANTILES.values()))
        self._guarantees: dict[int, set[str]] = defaultdict(set)
        self.wild = np.zeros(len(survey.lines), np.intp)
        for piece in sample.read(self.is_read):
            self._add(Scores(piece, survey.lines))
            held = np.array(list(self._lengths.held), np.intp)
            self._lengths.close(
                held[(self._counts[0] >= sample.stop)[survey.series[held]]].tolist()
            )

        series, lines = survey.series, len(survey.lines)
        self.alpha = sample.alpha[series]
        self.replications, self.failed, empty, self.warned = self._counts[:, series]
        self.left_out = sample.count_left_out()[series]
        self.ratios: dict[str, Ratio] = defaultdict(lambda: RatioSums().finish(lines))
        for name, sums in sorted(self._sums.items()):
            is_of_series = name.startswith("mean:") or name == "seconds"
            self.ratios[name] = sums.finish(lines)[series if is_of_series else slice(None)]
        self.ratios["bias"] = survey.bias
        self.means = [
            name.removeprefix("mean:") for name in self.ratios if name.startswith("mean:")
        ]
        answered = np.maximum(self.ratios["coverage"].clusters, survey.bias.clusters).astype(
            np.intp
        )
        is_named = np.arange(lines) != series
        self.empty = np.where(is_named, self.replications - self.failed - answered, empty)
        self.pivot_ecdf = self._pivots.finish()
        self.lengths = dict(zip(LENGTH_QUANTILES, self._lengths.finish(lines), strict=True))
        self.guarantees = [_weakest(frozenset(self._guarantees[at])) for at in series.tolist()]
        self.groups = _sum_groups(sample, self.guarantees)
        del self._pivots, self._lengths, self._sums, self._guarantees

    def is_read(self, column: str) -> bool:
        return self._timed if column == "seconds" else not column.startswith("curve:")

    def _add(self, scores: Scores) -> None:
        table, grouping = scores.table, scores.replications.grouping
        warned = table["warnings"].is_valid().to_numpy() if "warnings" in scores.columns else []
        self._counts[0, grouping.present] += grouping.sizes
        for counts, flags in zip(
            self._counts[1:], (~succeeded(table), scores.is_empty, warned), strict=True
        ):
            np.add.at(counts, scores.series[flags], 1)
        if "guarantee" in scores.columns:
            self._add_guarantees(scores)
        terms = [term for term in scores.terms() if term.name != "bias"]
        if "estimate" in scores.columns:
            terms += [scores.covers(scores.units.look_up(self._bias))]
            self._count_wild(scores)
        for name, units, totals, counts in terms:
            self._sums[name].add(units.grouping, totals, counts)
        for units, pivots in scores.pivots():
            self._pivots.add(units.lines, pivots)
        for units, lengths in scores.lengths():
            self._lengths.add(units, lengths)

    def _add_guarantees(self, scores: Scores) -> None:
        def note(series: int, text: str) -> int:
            self._guarantees[series].add(text)
            return 0

        texts, series = scores.table["guarantee"].combine_chunks(), scores.series
        if texts.null_count:
            texts, series = texts.drop_null(), series[texts.is_valid().to_numpy(False)]
        number_texts(series, texts, note)

    def _count_wild(self, scores: Scores) -> None:
        spread, median = (
            scores.spread(scores.units.look_up(each))
            for each in (self._survey.spread, self._survey.median)
        )
        is_wild = np.abs(scores.errors - median) > WILD_ERROR * spread
        if "se" in scores.columns:
            is_wild |= scores.parameter("se") > WILD_SE * spread
        np.add.at(self.wild, scores.spread(scores.units.lines)[is_wild], 1)


def _sum_groups(sample: Sample, guarantees: list[Guarantee | None]) -> GroupShares:
    """Curves are read only where a guarantee names one."""
    by_curve: dict[str, list[int]] = defaultdict(list)
    for series, guarantee in enumerate(guarantees[: len(sample.series)]):
        if guarantee and "_by_" in guarantee.measure:
            by_curve[guarantee.measure].append(series)
    sums = PointSums()
    for name, numbers in by_curve.items():
        for piece in sample.read(curve_columns(name).__contains__, numbers):
            sums.add(piece, name)
    lines = np.array([series for series, _ in sums.points], np.intp)
    return GroupShares(lines, [label for _, label in sums.points], sums.finish())


@np.errstate(all="ignore")
def coverage_precision(store: ReplicationStore, arm: str, stop: int, alpha: float) -> float:
    """A quarter of the width of the 95% interval for coverage, or for a test's rejection rate.

    Of named parameters the least precise counts. It is NaN for answers that have neither.
    """
    sample, sums = Sample(store, [Series(arm, stop, alpha)]), RatioSums()
    lines = Lines(sample)
    wanted = {*PER_PARAMETER, "parameter", "count", "covered", "p_value", "rejected"}
    for piece in sample.read(wanted.__contains__):
        for name, units, totals, counts in Scores(piece, lines).terms():
            if name in ("coverage", "rejection_rate"):
                sums.add(units.grouping, totals, counts)
    low, high = sums.finish(len(lines)).interval()
    return float(np.fmax.reduce(high - low)) / 4


@functools.lru_cache(maxsize=4096)
def _weakest(texts: frozenset[str]) -> Guarantee | None:
    """What holds across replications whose own guarantees differ, as with random sizes or ties."""
    stated = [Guarantee(**json.loads(text)) for text in sorted(texts)]
    if not stated or len({guarantee.measure for guarantee in stated}) > 1:
        return None
    return Guarantee(
        lower=min(guarantee.lower for guarantee in stated),
        upper=max(guarantee.upper for guarantee in stated),
        exact=all(guarantee.exact for guarantee in stated),
        measure=stated[0].measure,
        every_replication=all(guarantee.every_replication for guarantee in stated),
        pivots=min((guarantee.pivots for guarantee in stated), key=PIVOT_CLAIMS.index),
        beta=stated[0].beta if all(each.beta == stated[0].beta for each in stated) else None,
        mean_length=all(guarantee.mean_length for guarantee in stated),
    )
