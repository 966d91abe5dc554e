"""Which rows of the summary a figure shows, and in which panel, colour and place."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from simstudy.analysis.study import Analysis
from simstudy.errors import StudyError, require_known
from simstudy.figures.keys import SWEPT, Keys
from simstudy.figures.options import Layout, read_layout
from simstudy.figures.style import Look
from simstudy.figures.words import Words, format_percent, format_value
from simstudy.numerics.arrays import IntArray
from simstudy.store.manifest import StoredRow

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
    keys: Keys
    words: Words
    rows: pd.DataFrame
    x: str | None = None
    panels: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    remarks: dict[Hashable, str] = field(default_factory=dict)
    _unnamed: list[int] = field(default_factory=list)

    @classmethod
    def of(
        cls, results: Analysis, options: Mapping[str, object], measures: Iterable[str] = ()
    ) -> "View":
        """`measures` are those that will be shown, as some are only computed on request."""
        if not hasattr(results, "manifest"):
            raise StudyError(
                f"pass the results of simstudy.run or simstudy.load, not a {type(results).__name__}"
            )
        layout = read_layout(options)
        if "seconds" in measures and "seconds" not in results.summary:
            results = results.with_seconds()
        keys = Keys(results)
        placed = {
            "x": layout.x and keys.column(layout.x),
            "colour": keys.column(layout.colour),
            "panels": layout.panels and [keys.column(key) for key in layout.panels],
        }
        require_known("method", *(layout.methods or []), among=results.methods)
        is_kept = keys.select(layout.where) & results.summary["method"].isin(
            layout.methods or results.methods
        )
        if not is_kept.any():
            raise StudyError(f"no cell matches where={layout.where}")
        rows = results.summary[is_kept].rename(columns=keys.columns)
        labels = {keys.spellings.get(name, name): label for name, label in layout.labels.items()}
        # A method or a measure may have the name that is short for a key.
        words = Words(results.manifest, labels | layout.labels)
        return cls(results, layout.model_copy(update=placed), keys, words, rows)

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

    def keep_rows(self, measure: str, what: str) -> None:
        """Keep the rows that have this measure, for plots that give each a curve or a panel."""
        measure = measure if measure in self.rows else self.results.column(measure)
        has_measure = self.rows.reindex(columns=[measure])[measure].notna()
        self.keep(has_measure, what)
        is_broken = self.rows["failed"] == self.rows["replications"]
        self.rows = self.rows[has_measure[self.rows.index] | is_broken]

    def varying(self) -> list[str]:
        """The independent swept keys that take several values here."""
        return [key for key in self._axes() if self.rows[key].nunique(dropna=False) > 1]

    def numeric(self) -> list[str]:
        """Those that suit an axis, the best first."""
        keys = [key for key in self.varying() if is_numeric(self.rows[key])]
        keys = [key for key in keys if key != f"{SWEPT}seed"]
        return sorted(keys, key=lambda key: (key == "alpha", -self.rows[key].nunique()))

    def choose_x(self) -> None:
        """A numeric key, or else the parameters, or else the series' names."""
        taken = [self.layout.colour, *(self.layout.panels or [])]
        suitable = [*self.numeric(), *{"parameter"} & set(self.varying())]
        free = [key for key in suitable if key not in taken]
        self.x = self.layout.x or (free[0] if free else self.layout.colour)

    def arrange(
        self,
        *,
        apart: bool = False,
        most: int = MOST_PANELS,
        along: Sequence[str] = (),
        unit: str = "panels",
    ) -> None:
        """Give a panel to whatever no axis or colour shows; with `apart`, to each series too.

        The plot shows the keys `along` by itself.
        """
        colour = self.layout.colour
        if "parameter" in self._axes():
            # A fit that always failed has named no parameter. The note on failures counts it.
            rows = self.rows
            is_lost = (rows["parameter"] == "") & (rows["failed"] == rows["replications"])
            if not is_lost.all():
                self._unnamed, self.rows = list(rows.index[is_lost]), rows[~is_lost]
        self.panels = list(self.layout.panels or [])
        shown = [key for key in (self.x, *along, colour) if key]
        for key in [*self.varying(), "method"]:
            # A derived key, such as p = n / 2, can stand for the key that it follows.
            if _is_hidden(self.rows, key, [*shown, *self.panels]):
                self.panels.append(key)
        if apart and colour not in self.panels:
            self.panels.append(colour)
        self.rows = self.rows.assign(panel=number_groups(self.rows, self.panels))
        self._thin(self.layout.max_panels or most, unit)

    def _thin(self, most: int, unit: str) -> None:
        """Keep cells spread evenly over the sweep, each with all its methods and parameters."""
        total = self.rows["panel"].nunique()
        if total <= most:
            return
        cells = number_groups(
            self.rows, [key for key in self.panels if key not in ("method", "parameter")]
        )
        count = cells.max() + 1
        wanted = max(most * count // total, 1)
        rows = self.rows[np.isin(cells, np.linspace(0, count - 1, wanted).round())]
        rows = rows.assign(panel=number_groups(rows, self.panels))
        varied = [key for key in self.panels if self.rows[key].nunique(dropna=False) > 1]
        self.rows = rows[rows["panel"] < (self.layout.max_panels or MOST_PANELS)]
        shown = self.rows["panel"].nunique()
        if shown == total:
            return
        common = [key for key in varied if self.rows[key].nunique(dropna=False) == 1]
        self.panels = [key for key in self.panels if key not in common]
        settings = "".join(f", {self.words.setting(k, self.rows[k].iloc[0])}" for k in common)
        self.notes.append(f"{shown} of {total} {unit} are shown{settings.replace(',', ':', 1)}.")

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

    def identify_rows(self) -> pd.DataFrame:
        """The columns that say which row is which."""
        named = [*self._axes(), self.x, self.layout.colour, *self.panels, "method"]
        return self.rows[[key for key in dict.fromkeys([*named, "panel"]) if key in self.rows]]

    def gather(self, frame_of: Callable[[int], pd.DataFrame]) -> pd.DataFrame:
        """Each row's own table, labelled and stacked."""
        frames = {row: frame for row in self.rows.index if len(frame := frame_of(row))}
        if not frames:
            raise StudyError("the cells chosen hold nothing to draw")
        stacked = pd.concat(frames).droplevel(1)
        return pd.concat([self.identify_rows().loc[stacked.index], stacked], axis=1)

    def take_alike(self, data: pd.DataFrame, part: pd.DataFrame) -> pd.DataFrame:
        """The lines of `data` in the units of one panel's `part`: those of its parameter."""
        if "parameter" not in self.panels or part.empty:
            return data
        return data[data["parameter"] == part["parameter"].iloc[0]]

    def first_replications(self, most: int = MOST_REPLICATIONS) -> Analysis:
        """The results cut short, so that a figure's memory does not grow with the run."""
        if self.rows["replications"].max() <= most:
            return self.results
        self.notes.append(f"From the first {most:,} replications.")
        return self.results.first(most)

    def write_notes(self) -> str:
        """What a reader must know to judge the figure."""
        stored = [self.results.stored_rows[row] for row in self.rows.index]
        sentences = list(self.notes)
        # Parameters repeat their fit's failures, and so do cells that a method does not tell apart.
        fits = self.results.summary.loc[sorted({*self.rows.index, *self._unnamed})]
        fits = fits[~pd.Index([self.results.stored_rows[at].arm for at in fits.index]).duplicated()]
        counts = [
            _count_failures(self.words.value("method", method), own)
            for method, own in fits.groupby("method", sort=False)
            if own["failed"].any()
        ]
        if counts:
            sentences.append(f"Failed replications are left out: {'; '.join(counts)}.")
        if self.results.is_restricted:
            sentences.append("Only replications in which every method succeeded are used.")
        if self._shares_random_numbers(stored):
            sentences.append(
                "Cells share random numbers, so their Monte Carlo errors are correlated."
            )
        return " ".join(sentences)

    def _shares_random_numbers(self, stored: list[StoredRow]) -> bool:
        if self.results.manifest.search:
            return False
        if self.results.manifest.config.get("independent_cells"):
            return False
        cells = {row.cell: row.seed for row in stored}
        return len(set(cells.values())) < len(cells)

    def check_labels(self, others: Iterable[str] = ()) -> None:
        """One set of labels may serve every figure and table of a study, but no other name."""
        if not self.layout.labels:
            return
        summary = self.results.summary
        values = [
            format_value(value) for key in self.keys.columns for value in summary[key].unique()
        ]
        firsts = summary.drop_duplicates("method").index
        curves = [name for row in firsts for name in self.results.curve_names(row)]
        along = [part for name in curves for part in name.split("_by_")]
        paired = [f"{name}_difference" for name in summary]
        self.words.check_labels(
            [*self.keys.spellings, *summary, *values, *along, *paired, *others, "length"]
        )

    def _axes(self) -> list[str]:
        named = ["parameter"] if "parameter" in self.keys.columns.values() else []
        return [*map(self.keys.column, self.results.manifest.axes), *named]


def _count_failures(method: str, rows: pd.DataFrame) -> str:
    text = f"{method}, {rows['failed'].sum():,} of {rows['replications'].sum():,}"
    worst = (rows["failed"] / rows["replications"]).max()
    return text if len(rows) == 1 else f"{text} (up to {format_percent(worst)} in a cell)"


def is_numeric(values: pd.Series) -> bool:
    return values.dtype.kind in "iuf" and bool(np.isfinite(values).all())


def number_groups(rows: pd.DataFrame, keys: list[str]) -> IntArray:
    """Number the combinations of these keys as nested loops would, the first key outermost.

    Numbers rise unless the sweep has them fall, and other values keep their order of appearance.
    """
    numbers = np.zeros(len(rows), np.intp)
    for key in keys:
        is_sorted = (
            is_numeric(rows[key]) and not rows[key].drop_duplicates().is_monotonic_decreasing
        )
        codes, values = pd.factorize(rows[key], sort=is_sorted, use_na_sentinel=False)
        numbers = np.unique(numbers * len(values) + codes, return_inverse=True)[1]
    return numbers


def _is_hidden(rows: pd.DataFrame, key: str, shown: list[str]) -> bool:
    """Whether rows that differ in `key` would be drawn in one place."""
    return (
        key not in shown
        and number_groups(rows, [*shown, key]).max() > number_groups(rows, shown).max()
    )
