"""Everything the summary says about one arm, gathered in one pass over its blocks."""

import json
import math
from array import array
from collections import defaultdict

import numpy as np
import pyarrow as pa

from simstudy.analysis.curves import PIVOT_GRID, add_pivots
from simstudy.analysis.estimators import EstimatorMeasures
from simstudy.analysis.quantiles import quantiles
from simstudy.analysis.ratio import Ratio
from simstudy.contracts.guarantee import Guarantee
from simstudy.numerics.arrays import FloatArray
from simstudy.store.columns import lists, numbers, succeeded
from simstudy.store.replications import ReplicationStore

LENGTH_QUANTILES = {"median": 0.5, "q05": 0.05, "q25": 0.25, "q75": 0.75, "q95": 0.95}
PIVOT_CLAIMS = ("none", "conservative", "uniform")


def is_curve_axis(column: str) -> bool:
    return column.startswith("curve:") and column.endswith(":x")


class Measures:
    """`shares` holds coverage and each mean by name, and `extremes` their least and greatest.

    `columns` names all that is stored, also what the summary does not read.
    """

    def __init__(self, store: ReplicationStore, arm: str, stop: int, alpha: float) -> None:
        self.alpha = alpha
        self.columns: dict[str, None] = {}
        self.replications = self.failed = self.empty = 0
        self.shares: dict[str, Ratio] = defaultdict(Ratio)
        self.extremes: dict[str, tuple[float, float]] = {}
        self.pivot_ecdf = Ratio()
        self._infinite, self._length = 0.0, Ratio()
        self._estimator = EstimatorMeasures(alpha)
        self._guarantees: set[str] = set()
        # Exact quantiles need every length. An array grows in place, without a second copy.
        self._lengths = array("d")
        for block in store.blocks(arm, stop, self._is_read):
            self._add(block)
        self.guarantee = _weakest(self._guarantees)
        self.values = self._values()
        del self._lengths

    def _is_read(self, column: str) -> bool:
        self.columns[column] = None
        return column not in ("lower", "upper", "warnings") and not column.startswith("curve:")

    @np.errstate(all="ignore")
    def _add(self, block: pa.Table) -> None:
        names = block.column_names
        self.replications += len(block)
        self.failed += len(block) - int(succeeded(block).sum())
        if "guarantee" in names:
            self._guarantees.update(block["guarantee"].unique().drop_null().to_pylist())
        if "count" in names:
            self._add_intervals(block)
        for name in names:
            if name.startswith("mean:"):
                values = numbers(block, name)
                self.shares[name.removeprefix("mean:")].add_values(values)
                self._note_extremes(name.removeprefix("mean:"), values)
        if "pivot" in names:
            add_pivots(self.pivot_ecdf, lists(block, "pivot"))
        if "estimate" in names:
            self._estimator.add(*(lists(block, name) for name in ("estimate", "truth", "se")))

    def _add_intervals(self, block: pa.Table) -> None:
        count, covered = numbers(block, "count"), numbers(block, "covered")
        self.empty += int((count == 0).sum())
        self.shares["coverage"].add(np.nan_to_num(covered), np.nan_to_num(count))
        self._note_extremes("coverage", covered / count)
        self._infinite += np.nansum(numbers(block, "infinite"))
        length = lists(block, "length")
        self._length.add(length.sums(length.values), length.sizes.astype(np.float64))
        self._lengths.frombytes(length.values.tobytes())

    def _note_extremes(self, name: str, values: FloatArray) -> None:
        least, greatest = self.extremes.get(name, (math.inf, -math.inf))
        self.extremes[name] = (
            float(np.fmin.reduce(values, initial=least)),
            float(np.fmax.reduce(values, initial=greatest)),
        )

    @np.errstate(all="ignore")
    def _values(self) -> dict[str, float]:
        values: dict[str, float] = {}
        if (coverage := self.shares.get("coverage")) is not None and coverage.count:
            low, high = coverage.interval()
            found = quantiles(np.frombuffer(self._lengths), list(LENGTH_QUANTILES.values()))
            values = {
                "coverage": coverage.value,
                "coverage_se": coverage.share_se,
                "coverage_low": low,
                "coverage_high": high,
                **{f"length_{name}": q for name, q in zip(LENGTH_QUANTILES, found, strict=True)},
                "length_mean": self._length.value,
                "length_mean_se": self._length.se,
                "infinite_share": self._infinite / coverage.count,
                "intervals_per_replication": coverage.count / (self.replications - self.failed),
            }
        values |= self._estimator.values()
        # These come last, so that a method's own `power` replaces that of the z test.
        for name, mean in sorted(self.shares.items()):
            if name != "coverage":
                values |= {name: mean.value, f"{name}_se": mean.se}
        if self.pivot_ecdf.count:
            values["pivot_distance"] = np.abs(self.pivot_ecdf.value - PIVOT_GRID).max()
        return {name: float(value) for name, value in values.items()}


def coverage_precision(store: ReplicationStore, arm: str, stop: int) -> float:
    """A quarter of the width of the 95% interval, or NaN for answers that have no coverage."""
    coverage = Ratio()
    for block in store.blocks(arm, stop, {"count", "covered"}.__contains__):
        coverage.add(*(np.nan_to_num(numbers(block, name)) for name in ("covered", "count")))
    low, high = coverage.interval()
    return float(high - low) / 4


def _weakest(texts: set[str]) -> Guarantee | None:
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
    )
