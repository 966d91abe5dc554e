"""Stored replications as tidy tables."""

import numpy as np
import pandas as pd

from simstudy.analysis.estimators import SHARED_NAMES
from simstudy.analysis.scores import PER_PARAMETER, Scores, Units
from simstudy.analysis.summary import Summary
from simstudy.analysis.verdicts import is_pooled
from simstudy.numerics.arrays import FloatArray
from simstudy.store.columns import succeeded

# The column of a replication that each term's totals go to.
TOTALS = {"coverage": "covered", "infinite_share": "infinite", "length_mean": "length"}


class ReplicationTables:
    """Makes tables with an entry for each replication and each line that its series shows."""

    def __init__(self, summary: Summary) -> None:
        self._summary, shown = summary, summary.survey.shown
        self._widths = np.array([len(lines) for lines in shown])
        self._firsts = np.cumsum(self._widths) - self._widths
        self._shown = np.concatenate(shown)
        self._ranks = np.zeros(len(summary.survey.lines), np.intp)
        self._ranks[self._shown] = np.arange(len(self._shown)) - np.repeat(
            self._firsts, self._widths
        )
        self._is_pooled = is_pooled(summary.measures)
        self._has_intervals = summary.measures.ratios["coverage"].count > 0

    @np.errstate(all="ignore")
    def make(self, scores: Scores) -> pd.DataFrame:
        """The table of one piece, indexed by line."""
        widths = self._widths[scores.series]
        starts, rows = np.cumsum(widths) - widths, np.repeat(scores.replications.rows, widths)
        lines = self._shown[self._firsts[scores.series][rows] + np.arange(len(rows)) - starts[rows]]
        own: dict[str, np.ndarray] = {"replication": scores.table["replication"].to_numpy()[rows]}
        extras: dict[str, FloatArray] = {}

        def put(name: str, units: Units, values: np.ndarray, kept: np.ndarray) -> None:
            if kept.any():
                places = starts[units.rows] + self._ranks[units.lines]
                own.setdefault(name, np.full(len(rows), np.nan))[places[kept]] = values[kept]

        owners = scores.spread(np.arange(len(scores.units.rows)))
        firsts = np.searchsorted(owners, np.arange(len(scores.units.rows)))
        for name, values in parameter_columns(scores).items():
            kept = ~self._is_pooled[scores.units.lines] & ~np.isnan(values[firsts])
            put(name, scores.units, values[firsts], kept)
        for name, units, totals, counts in scores.terms():
            if name == "coverage":
                put("count", units, counts, counts != 0)
            if name in TOTALS:
                put(
                    TOTALS[name],
                    units,
                    totals / (counts if name == "length_mean" else 1),
                    counts != 0,
                )
            elif name == "rejection_rate":
                put("rejected", units, totals, (counts != 0) & ~np.isnan(scores.number("p_value")))
            elif name.startswith("mean:") or name == "seconds":
                measure = name.removeprefix("mean:")
                columns = extras if measure not in (name, *SHARED_NAMES) else own
                column = columns.setdefault(measure, np.full(len(rows), np.nan))
                np.copyto(column, totals[rows], where=counts[rows] != 0)
        own |= {n: scores.number(n)[rows] for n in ("p_value", "null") if n in scores.columns}
        is_counted = succeeded(scores.table)[rows] & self._has_intervals[lines]
        if (is_counted := is_counted | scores.is_empty[rows]).any():
            for name in ("count", "covered", "infinite"):
                column = own.get(name, np.full(len(rows), np.nan))
                own[name] = np.where(is_counted & np.isnan(column), 0, column)
            own["coverage"] = own["covered"] / own["count"]
            own.setdefault("length", np.full(len(rows), np.nan))
        names = self._summary.free_names(own)
        frame = pd.DataFrame(
            {names[name]: values for name, values in own.items()}
            | {self._summary.extra_names[name]: values for name, values in extras.items()}
        )
        if "error" in scores.columns:
            frame["error"] = scores.table["error"].take(rows).to_pandas().astype(object)
        return frame.set_axis(lines)


@np.errstate(all="ignore")
def parameter_columns(scores: Scores) -> dict[str, FloatArray]:
    """Everything that is stored or derived for each parameter, with NaN where it is not."""
    columns = {name: scores.parameter(name) for name in (*PER_PARAMETER, "pivot")}
    columns["lower"], columns["upper"] = scores.limits
    columns["pivot"] = np.where(np.isnan(columns["pivot"]), scores.wald_pivots(), columns["pivot"])
    return columns


def interval_table(scores: Scores, line: int) -> pd.DataFrame:
    """One entry for each interval or estimate of a line."""
    kept = scores.spread(scores.units.lines == line)
    replications = scores.table["replication"].to_numpy()[scores.spread(scores.units.rows)]
    columns = {name: values[kept] for name, values in parameter_columns(scores).items()}
    given = {name: values for name, values in columns.items() if not np.isnan(values).all()}
    return pd.DataFrame({"replication": replications[kept], **given})


@np.errstate(all="ignore")
def pivot_series(scores: Scores, line: int) -> pd.Series:
    """A line's pivots, indexed by replication."""
    found, replications = (
        [pd.Series([], pd.Index([], np.int64), np.float64)],
        scores.table["replication"].to_numpy(),
    )
    for units, pivots in scores.pivots():
        own = pivots.select(kept := units.lines == line)
        found.append(pd.Series(own.values, np.repeat(replications[units.rows[kept]], own.sizes)))
    return pd.concat(found).sort_index(kind="stable").rename("pivot").rename_axis("replication")
