"""Which rows of the summary a figure shows, and in which panel, colour and place."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from simstudy.analysis.audit import settings_of
from simstudy.analysis.study import Analysis
from simstudy.config.tree import matches
from simstudy.errors import StudyError, require_known
from simstudy.figures.options import Layout, read_layout
from simstudy.figures.style import Look
from simstudy.figures.words import SWEPT, Words
from simstudy.numerics.arrays import IntArray

MOST_PANELS, MOST_DETAILED_PANELS = 12, 6
# A figure of single replications reads no more than this many of each row.
MOST_REPLICATIONS = 50_000


@dataclass
class View:
    """`rows` is part of the summary, with each row's `panel` number.

    Swept keys bear the prefix SWEPT there and in `layout`. `notes` go under the figure, and
    `remarks` after the names of their series.
    """

    results: Analysis
    layout: Layout
    words: Words
    rows: pd.DataFrame
    x: str | None = None
    panels: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    remarks: dict[Hashable, str] = field(default_factory=dict)

    @classmethod
    def of(cls, results: Analysis, options: Mapping[str, object]) -> "View":
        if not hasattr(results, "manifest"):
            raise StudyError(
                f"pass the results of simstudy.run or simstudy.load, not a {type(results).__name__}"
            )
        layout = read_layout(options)
        stored = results.stored_rows
        placed = {
            "x": layout.x and key_column(results, layout.x),
            "colour": key_column(results, layout.colour),
            "panels": layout.panels and [key_column(results, key) for key in layout.panels],
        }
        require_known("method", *(layout.methods or []), among=results.methods)
        if layout.where:
            require_known(
                "key", *layout.where, among={key for row in stored for key in settings_of(row)}
            )
        kept = [
            row.method in (layout.methods or [row.method])
            and (not layout.where or matches(settings_of(row), layout.where))
            for row in stored
        ]
        if not any(kept):
            raise StudyError(f"no cell matches where={layout.where}")
        rows = results.summary[kept].rename(columns=_key_columns(results))
        words = Words(results.manifest, layout.labels)
        return cls(results, layout.model_copy(update=placed), words, rows)

    def keep(self, wanted: Iterable[bool], what: str) -> None:
        """Drop the methods that have `what` in no cell."""
        methods = self.rows["method"][list(wanted)]
        if methods.empty:
            raise StudyError(f"these results have no {what}")
        is_kept = self.rows["method"].isin(methods)
        dropped, self.rows = self.rows[~is_kept], self.rows[is_kept]
        broken = (dropped["failed"] == dropped["replications"]).groupby(dropped["method"]).all()
        if broken.any():
            names = ", ".join(self.words.value("method", name) for name in broken.index[broken])
            self.notes.append(f"No results from {names}.")

    def varying(self) -> list[str]:
        """The independent swept keys that take several values here."""
        return [key for key in self._axes() if self.rows[key].nunique(dropna=False) > 1]

    def numeric(self) -> list[str]:
        """Those that suit an axis, the best first."""
        keys = [key for key in self.varying() if is_numeric(self.rows[key])]
        keys = [key for key in keys if key != f"{SWEPT}seed"]
        return sorted(keys, key=lambda key: (key == "alpha", -self.rows[key].nunique()))

    def choose_x(self) -> None:
        """A numeric key, or else the series' names."""
        taken = [self.layout.colour, *(self.layout.panels or [])]
        free = [key for key in self.numeric() if key not in taken]
        self.x = self.layout.x or (free[0] if free else self.layout.colour)

    def arrange(self, *, apart: bool = False, most: int = MOST_PANELS, y: str = "") -> None:
        """Give a panel to whatever no axis or colour shows; with `apart`, to each series too."""
        colour = self.layout.colour
        self.panels = list(self.layout.panels or [])
        shown = [key for key in (self.x, y, colour) if key]
        for key in [*self.varying(), *self.rows.filter([f"{SWEPT}parameter"]), "method"]:
            # A derived key, such as p = n / 2, can stand for the key that it follows.
            if _is_hidden(self.rows, key, [*shown, *self.panels]):
                self.panels.append(key)
        if apart and colour not in self.panels:
            self.panels.append(colour)
        self.rows = self.rows.assign(panel=_number_groups(self.rows, self.panels))
        self._thin(self.layout.max_panels or most)

    def _thin(self, most: int) -> None:
        """Keep cells spread evenly over the sweep, each with all its methods."""
        total = self.rows["panel"].nunique()
        if total <= most:
            return
        cells = _number_groups(self.rows, [key for key in self.panels if key != "method"])
        count = cells.max() + 1
        wanted = max(most * count // total, 1)
        rows = self.rows[np.isin(cells, np.linspace(0, count - 1, wanted).round())]
        rows = rows.assign(panel=_number_groups(rows, self.panels))
        varied = [key for key in self.panels if self.rows[key].nunique(dropna=False) > 1]
        self.rows = rows[rows["panel"] < (self.layout.max_panels or MOST_PANELS)]
        shown = self.rows["panel"].nunique()
        if shown == total:
            return
        common = [key for key in varied if self.rows[key].nunique(dropna=False) == 1]
        self.panels = [key for key in self.panels if key not in common]
        settings = "".join(f", {self.words.setting(k, self.rows[k].iloc[0])}" for k in common)
        self.notes.append(f"{shown} of {total} panels are shown{settings.replace(',', ':', 1)}.")

    def titles(self) -> list[list[str]]:
        firsts = self.rows.drop_duplicates("panel")[[*self.panels, "panel"]]
        return [
            [self.words.setting(key, row[key]) for key in self.panels]
            for row in firsts.sort_values("panel").to_dict("records")
        ]

    def looks(self) -> dict[Hashable, Look]:
        """By place in the whole study, so that leaving out one series changes no other."""
        colour = self.layout.colour
        in_study = self.results.summary[colour.removeprefix(SWEPT)].unique()
        everything = list(dict.fromkeys([*self.layout.order, *in_study]))
        shown = set(self.rows[colour])
        return {value: Look.at(at) for at, value in enumerate(everything) if value in shown}

    def series_name(self, value: Hashable) -> str:
        name = self.words.setting(self.layout.colour, value)
        return f"{name} ({self.remarks[value]})" if value in self.remarks else name

    def keys(self) -> pd.DataFrame:
        """The columns that say which row is which."""
        named = [*self._axes(), self.x, self.layout.colour, *self.panels, "method"]
        return self.rows[[key for key in dict.fromkeys([*named, "panel"]) if key in self.rows]]

    def gather(self, frame_of: Callable[[int], pd.DataFrame]) -> pd.DataFrame:
        """Each row's own table, labelled and stacked."""
        frames = {row: frame for row in self.rows.index if len(frame := frame_of(row))}
        if not frames:
            raise StudyError("the cells chosen hold nothing to draw")
        stacked = pd.concat(frames).droplevel(1)
        return pd.concat([self.keys().loc[stacked.index], stacked], axis=1)

    def first_replications(self, most: int = MOST_REPLICATIONS) -> Analysis:
        """The results cut short, so that a figure's memory does not grow with the run."""
        if self.rows["replications"].max() <= most:
            return self.results
        self.notes.append(f"From the first {most:,} replications.")
        return self.results.first(most)

    def _axes(self) -> list[str]:
        return [key_column(self.results, key) for key in self.results.manifest.axes]


def key_column(results: Analysis, key: str) -> str:
    """The name of a key's column in `View.rows`."""
    columns = _key_columns(results)
    require_known("key", key, among=columns)
    return columns[key]


def _key_columns(results: Analysis) -> dict[str, str]:
    fixed = ("scenario", "method", "alpha")
    return {key: key if key in fixed else SWEPT + key for key in results.summary.loc[:, :"alpha"]}


def is_numeric(values: pd.Series) -> bool:
    return values.dtype.kind in "iuf" and bool(np.isfinite(values).all())


def _number_groups(rows: pd.DataFrame, keys: list[str]) -> IntArray:
    if not keys:
        return np.zeros(len(rows), np.intp)
    return rows.groupby(keys, sort=False, dropna=False).ngroup().to_numpy()


def _is_hidden(rows: pd.DataFrame, key: str, shown: list[str]) -> bool:
    """Whether rows that differ in `key` would be drawn in one place."""
    return (
        key not in shown
        and _number_groups(rows, [*shown, key]).max() > _number_groups(rows, shown).max()
    )
