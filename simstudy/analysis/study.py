"""All that can be said of a study from its stored tallies alone."""

import dataclasses
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from simstudy.analysis.audit import audit_study
from simstudy.analysis.curves import PIVOT_GRID, pivot_band, pool_curve
from simstudy.analysis.incidents import Incident, count_incidents
from simstudy.analysis.measures import Measures, is_curve_axis
from simstudy.analysis.paired import compare_pair, is_compared
from simstudy.analysis.summary import summarise
from simstudy.errors import unknown
from simstudy.numerics.arrays import FloatArray
from simstudy.store.columns import lists
from simstudy.store.files import Files
from simstudy.store.manifest import Manifest
from simstudy.store.replications import ReplicationStore, Wanted

PER_INTERVAL = ("lower", "upper", "truth", "estimate", "se", "pivot")


class Analysis:
    """`summary` has one row per cell and method; a `row` below is a label of its index."""

    def __init__(self, files: Files, manifest: Manifest, path: Path | None) -> None:
        self.manifest, self.path = manifest, path
        self._store = ReplicationStore(files)

    @cached_property
    def summary(self) -> pd.DataFrame:
        return summarise(self.manifest.rows, self._measures)

    @property
    def methods(self) -> list[str]:
        return list(dict.fromkeys(row.method for row in self.manifest.rows))

    @cached_property
    def failures(self) -> pd.DataFrame:
        """Each kind of error in each row: `message`, `count`, `first_replication`, `traceback`."""
        return self._incidents("error")

    @cached_property
    def warnings(self) -> pd.DataFrame:
        """Each kind of warning in each row, and in how many replications it arose."""
        return self._incidents("warnings").drop(columns="traceback")

    def check(self) -> list[str]:
        """The verdicts that are not as the study expects. The list is empty if all is well."""
        return audit_study(self.manifest, self.summary)

    def compare(self, reference: str | None = None) -> pd.DataFrame:
        """Each method less `reference` (by default the first), paired within each cell."""
        reference = reference or self.methods[0]
        if reference not in self.methods:
            raise unknown("method", reference, self.methods)
        rows = self.manifest.rows
        bases = {row.cell: at for at, row in enumerate(rows) if row.method == reference}
        others = [at for at, row in enumerate(rows) if row.method != reference]
        records = [
            {"reference": reference}
            | compare_pair(*(self._table(i, is_compared) for i in (at, bases[rows[at].cell])))
            for at in others
        ]
        labels = self.summary.loc[others, :"alpha"]
        return labels.join(pd.DataFrame(records, index=others))

    def measures(self, row: int) -> Measures:
        """The running sums behind one row of the summary."""
        return self._measures[self.manifest.rows[row].arm]

    def replications(self, row: int) -> pd.DataFrame:
        """One line per replication: `coverage`, its mean `length`, each other measure, `error`."""
        names = ("count", "covered", "infinite", "length", "error")
        table = self._table(row, lambda name: name in names or name.startswith("mean:"))
        frame = table.select([name for name in table.column_names if name != "length"]).to_pandas()
        if "count" in frame:
            length = lists(table, "length")
            frame["coverage"] = frame["covered"] / frame["count"]
            frame["length"] = length.means(length.values)
        return frame.rename(columns=lambda name: name.removeprefix("mean:"))

    def intervals(self, row: int) -> pd.DataFrame:
        """One line per parameter interval or estimate, with its truth and what else was given."""
        table = self._table(row, PER_INTERVAL.__contains__)
        layout = lists(table, "truth").sizes
        columns = {"replication": np.repeat(table["replication"].to_numpy(), layout)}
        for name in PER_INTERVAL:
            column = lists(table, name)
            if name in table.column_names and np.array_equal(column.sizes, layout):
                columns[name] = column.values
        return pd.DataFrame(columns)

    def lengths(self, row: int) -> FloatArray:
        """The lengths that `length_median` pools."""
        return lists(self._table(row, "length".__eq__), "length").values

    def pivot_ecdf(self, row: int) -> pd.DataFrame:
        """P(pivot <= `t`) as `ecdf`, within a simultaneous 95% band `low` to `high`."""
        ecdf = self.measures(row).pivot_ecdf
        if not ecdf.count:
            return pd.DataFrame(columns=["t", "ecdf", "low", "high"], dtype=float)
        low, high = pivot_band(ecdf)
        return pd.DataFrame({"t": PIVOT_GRID, "ecdf": ecdf.value, "low": low, "high": high})

    def curve_names(self, row: int) -> list[str]:
        columns = self.measures(row).columns
        return [name[len("curve:") : -len(":x")] for name in columns if is_curve_axis(name)]

    def curve(self, row: int, name: str) -> pd.DataFrame:
        """A curve such as `coverage_by_x`, pooled over replications, with its errors."""
        if name not in self.curve_names(row):
            raise unknown("curve", name, self.curve_names(row))
        blocks = self._blocks(row, lambda column: column.startswith(f"curve:{name}:"))
        return pool_curve(blocks, name)

    def example(self, row: int) -> dict[str, Any]:
        """The first replication's arrays: `data.X`, `answer.lower`, `truth.y` and so on."""
        stored = self.manifest.rows[row]
        arrays = self._store.example(stored.design) | self._store.example(stored.arm)
        if "kind" in arrays:
            # Version 0.1.0 stored the answer's class in place of its picture.
            sets = "steps" if "data.history" in arrays else "sets"
            pictures = {"PredictionSets": sets, "Bands": "band"}
            arrays["picture"] = np.array(pictures.get(str(arrays["kind"]), ""))
        return arrays

    def __repr__(self) -> str:
        return self.summary.loc[:, :"pivot_verdict"].to_string(index=False)

    @cached_property
    def _measures(self) -> dict[str, Measures]:
        rows = {row.arm: row for row in self.manifest.rows}
        return {
            arm: Measures(self._store, arm, row.replications, row.alpha)
            for arm, row in rows.items()
        }

    def _incidents(self, column: str) -> pd.DataFrame:
        firsts: dict[str, int] = {}
        for at, row in enumerate(self.manifest.rows):
            firsts.setdefault(row.arm, at)
        records = [
            {"row": at, "method": self.manifest.rows[at].method, **dataclasses.asdict(incident)}
            for arm, at in firsts.items()
            if column in self._measures[arm].columns
            for incident in count_incidents(self._blocks(at, column.__eq__), column)
        ]
        fields = [field.name for field in dataclasses.fields(Incident)]
        return pd.DataFrame(records, columns=["row", "method", *fields])

    def _blocks(self, row: int, wanted: Wanted) -> Iterator[pa.Table]:
        stored = self.manifest.rows[row]
        return self._store.blocks(stored.arm, stored.replications, wanted)

    def _table(self, row: int, wanted: Wanted) -> pa.Table:
        stored = self.manifest.rows[row]
        return self._store.table(stored.arm, stored.replications, wanted)
