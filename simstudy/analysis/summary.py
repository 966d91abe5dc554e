"""The summary table: one row for each cell, method and named parameter."""

import re
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from simstudy.analysis.curves import PIVOT_GRID
from simstudy.analysis.estimators import estimate_extras, estimate_measures
from simstudy.analysis.measures import Measures, Survey
from simstudy.analysis.power import adjust_powers, match_null_rows
from simstudy.analysis.sample import Sample
from simstudy.analysis.verdicts import Verdicts, is_pooled, judge
from simstudy.errors import StudyError
from simstudy.store.manifest import StoredRow

ALWAYS = ("coverage", "coverage_se", "length_median", "infinite_share")
# The chance that a right law is refused, in a whole study.
LAW_LEVEL = 1e-6


def free_names(names: Collection[str], taken: Collection[str]) -> dict[str, str]:
    """Each name, prefixed while a key or an extra has it. Errors follow their measure."""
    found = {}
    for name in names:
        stem, prefix = re.sub("_(se|low|high)$", "", name), ""
        while prefix + name in taken or (stem in names and prefix + stem in taken):
            prefix += "measured_"
        found[name] = prefix + name
    return found


class Summary:
    """Row i shows line `lines[i]` of the manifest's row `origins[i]`.

    Where a row has a parameter with the name `only`, its other parameters are not shown.
    """

    def __init__(
        self, rows: list[StoredRow], sample: Sample, timed: bool = False, only: str | None = None
    ) -> None:
        self.rows, self.sample, self.timed = rows, sample, timed
        self.survey = Survey(sample)
        shown = [self.survey.shown[series] for series in sample.of_row.tolist()]
        if only:
            keys = self.survey.lines.keys
            shown = [[at for at in lines if keys[at][1] == only] or lines for lines in shown]
        self.origins = [at for at, lines in enumerate(shown) for _ in lines]
        self.lines = np.array([line for lines in shown for line in lines], np.intp)
        self.parameters = [self.survey.lines.keys[line][1] for line in self.lines.tolist()]
        self.keys = list(dict.fromkeys(key for row in rows for key in row.values))

    @cached_property
    def measures(self) -> Measures:
        return Measures(self.sample, self.survey, self.timed)

    @cached_property
    def null_rows(self) -> dict[int, int]:
        """The row that calibrates each test of a false hypothesis."""
        null_share = self.measures.ratios["null_share"].value[self.lines]
        return match_null_rows([self.rows[at] for at in self.origins], null_share)

    def free_names(self, names: Collection[str]) -> dict[str, str]:
        """The columns under which simstudy's own `names` are shown."""
        return free_names(names, {*self.keys, *self.extra_names.values()})

    @cached_property
    def extra_names(self) -> dict[str, str]:
        return free_names(estimate_extras(self.measures), self.keys)

    @cached_property
    def labels(self) -> pd.DataFrame:
        """The columns that say which row is which."""
        swept = [key for key in self.keys if key not in ("scenario", "alpha")]
        records = [
            (row.scenario, *map(row.values.get, swept), row.method, row.alpha) for row in self.rows
        ]
        labels = pd.DataFrame.from_records(records, columns=["scenario", *swept, "method", "alpha"])
        if not any(self.parameters):
            return labels
        labels = labels.take(self.origins).reset_index(drop=True)
        unnamed = np.where(is_pooled(self.measures)[self.lines], "pooled", "").tolist()
        names = [name or other for name, other in zip(self.parameters, unnamed, strict=True)]
        labels.insert(len(swept) + 2, self.free_names(["parameter"])["parameter"], names)
        return labels

    @cached_property
    def table(self) -> pd.DataFrame:
        measures = self.measures
        self._check_laws()
        estimates, verdicts = estimate_measures(measures), judge(measures)
        own: dict[str, Any] = {
            "replications": measures.replications + measures.left_out,
            "failed": measures.failed,
            **({"left_out": measures.left_out} if measures.left_out.any() else {}),
            "empty": measures.empty,
            **{name: np.full(len(measures.failed), np.nan) for name in ALWAYS},
            "verdict": verdicts.verdict,
            "pivot_verdict": verdicts.pivot_verdict,
            "remark": verdicts.remark,
            **estimates,
        }
        if "empirical_se" in estimates:
            own["wild"] = measures.wild
        if not np.isnan(distance := self._pivot_distance()).all():
            own["pivot_distance"] = distance
        if self.timed:
            seconds = measures.ratios["seconds"]
            own |= {"seconds": seconds.value, "seconds_se": seconds.se}
        own = self._by_row(own | self._guarantees(verdicts)) | self._size_adjusted_power()
        extras = self._by_row(estimate_extras(measures))
        names = self.free_names(own)
        columns = {names[name]: values for name, values in own.items()}
        columns |= {self.extra_names[name]: values for name, values in extras.items()}
        return pd.concat([self.labels, pd.DataFrame(columns)], axis=1)

    def _by_row(self, columns: Mapping[str, np.ndarray]) -> dict[str, Iterable[object]]:
        taken = {name: values[self.lines] for name, values in columns.items()}
        return {k: v.tolist() if v.dtype == object else v for k, v in taken.items()}

    def _pivot_distance(self) -> np.ndarray:
        return np.abs(self.measures.pivot_ecdf.value - PIVOT_GRID).max(axis=1)

    def _guarantees(self, verdicts: Verdicts) -> dict[str, np.ndarray]:
        size, lines = self.free_names(["rejection_rate", "size"]), len(verdicts.measure)
        texts, bounds = np.full(lines, None), np.full((2, lines), np.nan)
        for line, measure in enumerate(verdicts.measure):
            if measure and (stated := self.measures.guarantees[line]):
                is_size = self.measures.ratios["size"].count[line] > 0
                column = size.get(measure, measure) if is_size else measure
                texts[line] = f"{'exact' if stated.exact else 'approximate'} {column}"
                bounds[:, line] = stated.lower, stated.upper
        columns = {"guarantee": texts, "guarantee_lower": bounds[0], "guarantee_upper": bounds[1]}
        for line in verdicts.grouped:
            name, share = verdicts.measure[line], verdicts.share[line]
            for column, value in ((name, share.value), (f"{name}_se", share.se)):
                columns.setdefault(column, np.full(lines, np.nan))[line] = value
        return columns if texts.any() else {}

    def _size_adjusted_power(self) -> dict[str, np.ndarray]:
        power, error = found = np.full((2, len(self.lines)), np.nan)
        pairs = [(self.lines[row], self.lines[null]) for row, null in self.null_rows.items()]
        for row, (value, influence) in zip(
            self.null_rows, adjust_powers(self.sample, pairs), strict=True
        ):
            found[:, row] = value, np.linalg.norm(influence)
        if np.isnan(power).all():
            return {}
        return {"size_adjusted_power": power, "size_adjusted_power_se": error}

    def _check_laws(self) -> None:
        """Coverage that is computed from a law must agree with the hits that were counted."""
        agreement = self.measures.ratios["agreement"]
        low, high = agreement.interval(
            LAW_LEVEL / (2 * max(int(np.count_nonzero(agreement.count)), 1))
        )
        for row in np.flatnonzero(((low > 0.5) | (high < 0.5))[self.lines]):
            stored, line = self.rows[self.origins[row]], self.lines[row]
            by_law = self.measures.ratios["coverage"].value[line]
            cell = "".join(f" {key}={value}" for key, value in stored.values.items())
            raise StudyError(
                f"the outcomes of {stored.scenario}{cell} do not follow their `law`: "
                f"by it the sets of {stored.method} cover {by_law:.3f}, but they held "
                f"{by_law + 2 * agreement.value[line] - 1:.3f} of the outcomes. Mend the law, or "
                "leave it out if a method can see the noise of the test points"
            )
