"""All that can be said of a study from its stored tallies alone."""

import copy
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd

from simstudy.analysis.audit import audit_study
from simstudy.analysis.comparison import compare_rows
from simstudy.analysis.curves import PIVOT_GRID, curve_columns, pivot_band, pool_curve
from simstudy.analysis.frames import ReplicationTables, interval_table, pivot_series
from simstudy.analysis.incidents import count_incidents
from simstudy.analysis.resampling import AddedMeasure, with_spread
from simstudy.analysis.sample import Sample
from simstudy.analysis.scores import Scores
from simstudy.analysis.summary import Summary
from simstudy.analysis.verdicts import FALSE_ALARM, judge
from simstudy.contracts.guarantee import Guarantee
from simstudy.errors import StudyError, require_known
from simstudy.numerics.arrays import as_level
from simstudy.store.files import Files
from simstudy.store.manifest import Manifest, StoredRow
from simstudy.store.replications import ReplicationStore


class Analysis:
    """The summary of a study, and the replications behind it.

    `summary` has one row for each cell, method and named parameter. A `row` below is a label of
    its index, and `origins`, `stored_rows` and `parameters` are lists with an entry for each.
    """

    def __init__(self, files: Files, manifest: Manifest, path: Path | None) -> None:
        self.manifest, self.path = manifest, path
        self.is_restricted = self._is_timed = False
        self._store = ReplicationStore(files)
        self._added: tuple[AddedMeasure, ...] = ()
        self._most: int | None = None

    @cached_property
    def summary(self) -> pd.DataFrame:
        """A table of every measure, with its Monte Carlo error in ``NAME_se``, and the verdicts.

        It has one row for each cell, method and named parameter. A verdict says whether the method
        kept its guarantee: it is "consistent", "violated", "below" or "inconclusive".
        """
        table = self._summary.table
        for measure in self._added:
            if measure.name not in self._added_columns:
                tables = self._tables_of(measure)
                values = (measure.evaluate(*tables[row]) for row in table.index)
                records = [with_spread(measure.name, each) for each in values]
                self._added_columns[measure.name] = pd.DataFrame(records)
        return pd.concat([table, *self._added_columns.values()], axis=1)

    @property
    def methods(self) -> list[str]:
        """The labels of the methods, in the order in which they were given."""
        return list(dict.fromkeys(row.method for row in self.manifest.rows))

    @property
    def origins(self) -> list[int]:
        """Each row's place in the manifest, which has one for all the parameters of a method."""
        return self._summary.origins

    @property
    def parameters(self) -> list[str | None]:
        """The name of each row's parameter, or None where it has no name."""
        return self._summary.parameters

    @cached_property
    def stored_rows(self) -> list[StoredRow]:
        """Each row's entry of the manifest, with the name of its parameter among the `values`."""
        rows = [self.manifest.rows[at] for at in self.origins]
        key = self.column("parameter") if any(self.parameters) else ""
        return [
            row.model_copy(update={"values": row.values | {key: name}}) if name else row
            for row, name in zip(rows, self.parameters, strict=True)
        ]

    @property
    def added_measures(self) -> list[str]:
        """The names of the measures that `with_measure` has added."""
        return [measure.name for measure in self._added]

    def column(self, name: str) -> str:
        """Find the column of the summary that holds one of simstudy's own measures.

        Parameters
        ----------
        name : str
            The usual name of the measure.

        Returns
        -------
        str
            That name, or ``measured_NAME`` if a swept key or an extra of yours has taken it.

        Examples
        --------
        >>> made = pd.DataFrame({"bias": [0, 0, 1, 1], "estimate": [0, 1, 1, 2], "truth": 0})
        >>> simstudy.from_table(made, by="bias").column("bias")
        'measured_bias'
        """
        return self._summary.free_names([name])[name]

    @cached_property
    def failures(self) -> pd.DataFrame:
        """Each kind of error in each row: `message`, `count`, `first_replication`, `traceback`.

        An answer about several named parameters fails once, in the first of their rows.
        """
        return self._incidents("error", self._summary.measures.failed)

    @cached_property
    def warnings(self) -> pd.DataFrame:
        """Each kind of warning in each row, and in how many replications it arose."""
        return self._incidents("warnings", self._summary.measures.warned).drop(columns="traceback")

    def check(self) -> list[str]:
        """Audit the study, which is to compare its verdicts with those that it expects.

        Returns
        -------
        list of str
            A sentence for each problem, as ``simstudy check`` prints them. It is empty if all is
            well.

        Examples
        --------
        This study expects its naive intervals to undercover, and they do.

        >>> simstudy.run(study="lasso_null", replications=200).check()
        []
        """
        stops = self._summary.sample.stop[self._summary.sample.of_row[self.origins]]
        is_unfinished = (self.summary[self.column("replications")] < stops) & (
            not self.is_restricted
        )
        return audit_study(self.manifest, self.stored_rows, self.summary, list(is_unfinished))

    def verdicts(self, false_alarm: float = FALSE_ALARM) -> pd.DataFrame:
        """Judge every row again, with another chance of a false alarm.

        Parameters
        ----------
        false_alarm : float, default 0.001
            The greatest chance that any method which keeps its guarantee is said not to.

        Returns
        -------
        DataFrame
            Each row's `verdict`, `pivot_verdict` and `remark`.

        Examples
        --------
        >>> results = simstudy.run(study="lasso_null", replications=200)
        >>> results.verdicts(false_alarm=0.05).loc[0, "verdict"]
        'violated'
        """
        found = judge(self._summary.measures, as_level(false_alarm, "false_alarm"))._asdict()
        names = "verdict", "pivot_verdict", "remark"
        return pd.DataFrame(
            {name: found[name][self._summary.lines] for name in names}, dtype=object
        )

    def guarantee(self, row: int) -> Guarantee | None:
        """Give the guarantee that a row's verdict tested.

        Parameters
        ----------
        row : int
            A row of the summary.

        Returns
        -------
        Guarantee or None
            The weakest of those that the row's answers stated.

        Examples
        --------
        >>> results = simstudy.run("heteroscedastic", ["split"], alpha=0.1, replications=5)
        >>> round(results.guarantee(0).lower, 2)
        0.9
        """
        return self._summary.measures.guarantees[self._line(row)]

    def partners(self, reference: str) -> dict[int, int]:
        """Find the rows that `compare` pairs.

        Parameters
        ----------
        reference : str
            The label of a method.

        Returns
        -------
        dict of int
            For each row, the reference's row with the same cell and parameter.

        Examples
        --------
        >>> simstudy.run(study="lasso_null", replications=50).partners("naive")
        {0: 0, 1: 0}
        """
        require_known("method", reference, among=self.methods)
        rows = self.stored_rows
        places = [(row.cell, name) for row, name in zip(rows, self.parameters, strict=True)]
        bases = {place: at for at, place in enumerate(places) if rows[at].method == reference}
        return {at: bases[place] for at, place in enumerate(places) if place in bases}

    def compare(self, reference: str | None = None) -> pd.DataFrame:
        """Compare each method with a reference on the same data sets.

        Methods are paired within each cell and parameter, on the replications in which both
        succeeded. Pairing usually makes a difference more precise than either measure.

        Parameters
        ----------
        reference : str, optional
            The label of a method, by default the first.

        Returns
        -------
        DataFrame
            The other methods' rows. ``NAME_difference`` is a measure less that of the reference,
            and ``NAME_difference_se`` is its Monte Carlo error.

        Examples
        --------
        >>> made = pd.DataFrame({"method": [*"aabb"], "estimate": [1, 2, 2, 4], "truth": 1})
        >>> simstudy.from_table(made).compare("a")[["method", "bias_difference"]]
          method  bias_difference
        1      b              1.5
        """
        reference = reference or self.methods[0]
        others = [at for at, row in enumerate(self.stored_rows) if row.method != reference]
        partners = {at: base for at, base in self.partners(reference).items() if at != base}
        records = compare_rows(self._summary, partners)
        for measure in self._added:
            tables = self._tables_of(measure)
            for row, base in partners.items():
                common = np.intersect1d(tables[row][1], tables[base][1])
                own, other = (measure.evaluate(tables[at][0], common) for at in (row, base))
                records[row] |= with_spread(f"{measure.name}_difference", own - other)
        labels = self._summary.labels.loc[others].assign(**{self.column("reference"): reference})
        return labels.join(pd.DataFrame(list(records.values()), index=list(records)))

    def with_measure(
        self,
        name: str,
        function: Callable[[pd.DataFrame], float],
        *,
        of: Literal["replications", "intervals"] = "replications",
        resamples: int = 200,
    ) -> Self:
        """These results with one more measure, which works in every table, plot and comparison.

        Parameters
        ----------
        name : str
            Its column in the summary. Its Monte Carlo error is `NAME_se`.
        function : callable
            Takes the successful replications of one row, as they are in `replications()`, and
            returns a number.
        of : {"replications", "intervals"}
            With "intervals" it takes the row's `intervals`, which suits pooled parameters.
        resamples : int
            The error is the standard deviation over this many resamples of whole replications.

        Returns
        -------
        Results
            The results that were given are not changed.

        Examples
        --------
        >>> def median_error(table):
        ...     return (table["estimate"] - table["truth"]).median()
        >>> results = simstudy.from_table(pd.DataFrame({"estimate": [1, 2, 9], "truth": 0}))
        >>> results.with_measure("median_bias", median_error).summary["median_bias"].item()
        2.0
        """
        require_known("table", of, among=("replications", "intervals"))
        if not isinstance(name, str) or not name or {name, f"{name}_se"} & set(self.summary):
            raise StudyError(f"{name!r} is not a free name for a measure; give it another")
        if not isinstance(resamples, int) or resamples < 2:
            raise StudyError(f"resamples must be a whole number of at least 2, not {resamples!r}")
        added = *self._added, AddedMeasure(name, function, of, resamples)
        extended = self._vary(
            _added=added, _added_columns=dict(self._added_columns), _summary=self._summary
        )
        extended.summary  # noqa: B018 - an error in the function belongs to this call
        return extended

    def with_seconds(self) -> Self:
        """Add each method's time per replication, as the measure `seconds`.

        It is otherwise left out of the summary, because no seed reproduces it.

        Returns
        -------
        Results
            The results that were given are not changed.

        Examples
        --------
        >>> results = simstudy.run(study="lasso_null", replications=50)
        >>> "seconds" in results.with_seconds().summary
        True
        """
        timed = self._vary(_is_timed=True)
        if timed.summary[timed.column("seconds")].isna().all():
            raise StudyError("these results hold no timings")
        return timed

    def where_all_succeeded(self) -> Self:
        """Keep only the replications in which every method of the cell succeeded.

        Returns
        -------
        Results
            `failed` still counts a row's own failures, and `left_out` its unused successes.

        Examples
        --------
        >>> made = pd.DataFrame({"method": [*"aaabbb"], "estimate": [1, 2, 9, 1, 2, None]})
        >>> simstudy.from_table(made, truth=0).where_all_succeeded().summary["bias"].tolist()
        [1.5, 1.5]
        """
        cells = [row.cell for row in self.manifest.rows]
        return self._vary(_sample=self._sample.restrict(cells), is_restricted=True)

    def first(self, replications: int) -> Self:
        """Shorten the tables of single replications, for a quick look at a large study.

        Parameters
        ----------
        replications : int
            How many of each row to read.

        Returns
        -------
        Results
            Their summary is still that of all the replications.

        Examples
        --------
        >>> made = pd.DataFrame({"estimate": [0.1, -0.3, 0.4], "truth": 0.0})
        >>> len(simstudy.from_table(made).first(2).replications())
        2
        """
        shortened = copy.copy(self)
        shortened._most = replications
        return shortened

    def replications(self, row: int | None = None) -> pd.DataFrame:
        """List the replications, one to a line.

        Parameters
        ----------
        row : int, optional
            A row of the summary. By default all rows are listed, each beside its keys.

        Returns
        -------
        DataFrame
            A line holds `coverage`, the mean `length`, the extras and any `error`. Unless
            parameters are pooled, it also holds `estimate`, `se`, `lower`, `upper` and `truth`.

        Examples
        --------
        >>> made = pd.DataFrame({"estimate": [0.1, 0.9], "se": 0.2, "truth": 0.0})
        >>> simstudy.from_table(made).replications()[["replication", "estimate", "coverage"]]
           replication  estimate  coverage
        0            0       0.1       1.0
        1            1       0.9       0.0
        """
        if row is not None:
            table = self._tables.make(self._scores(row))
            return table[table.index == self._line(row)].reset_index(drop=True)
        summary = self._summary
        pieces = summary.sample.read(summary.measures.is_read, most=self._most)
        tables = [self._tables.make(Scores(piece, summary.survey.lines)) for piece in pieces]
        table = pd.concat(tables or [pd.DataFrame({"replication": []})])
        table = table.reindex(columns=[*table.columns.drop("error", errors="ignore"), "error"])
        labels = (
            summary.labels.rename_axis(self.column("row")).reset_index().set_axis(summary.lines)
        )
        return labels.join(table, how="inner").sort_values(
            [self.column("row"), "replication"], ignore_index=True
        )

    def intervals(self, row: int) -> pd.DataFrame:
        """List a row's parameter intervals or estimates, one to a line.

        Parameters
        ----------
        row : int
            A row of the summary.

        Returns
        -------
        DataFrame
            Each interval's replication, limits and truth, and what else the method gave.

        Examples
        --------
        >>> made = pd.DataFrame({"estimate": [0.1, 0.9], "se": 0.2, "truth": 0.0})
        >>> simstudy.from_table(made).intervals(0)[["lower", "upper"]].round(2)
           lower  upper
        0  -0.29   0.49
        1   0.51   1.29
        """
        return interval_table(self._scores(row), self._line(row))

    def pivots(self, row: int) -> pd.Series:
        """Give a row's pivots, which are uniform if the method is right.

        Parameters
        ----------
        row : int
            A row of the summary.

        Returns
        -------
        Series
            The pivots at the truth, or the p-values of true hypotheses, indexed by replication.

        Examples
        --------
        >>> made = pd.DataFrame({"estimate": [0.0, 1.96], "se": 1.0, "truth": 0.0})
        >>> simstudy.from_table(made).pivots(0).round(3).tolist()
        [0.5, 0.975]
        """
        return pivot_series(self._scores(row), self._line(row))

    def pivot_ecdf(self, row: int) -> pd.DataFrame:
        """Estimate the distribution function of a row's pivots.

        Parameters
        ----------
        row : int
            A row of the summary.

        Returns
        -------
        DataFrame
            `ecdf` is P(pivot <= t), within a simultaneous 95% band from `low` to `high`. The table
            is empty if the row has no pivots.

        Examples
        --------
        >>> made = pd.DataFrame({"estimate": [0.0, 1.96], "se": 1.0, "truth": 0.0})
        >>> list(simstudy.from_table(made).pivot_ecdf(0))
        ['t', 'ecdf', 'low', 'high']
        """
        ecdf = self._summary.measures.pivot_ecdf[self._line(row)]
        if not ecdf.count.any():
            return pd.DataFrame(columns=["t", "ecdf", "low", "high"], dtype=float)
        low, high = pivot_band(ecdf)
        return pd.DataFrame({"t": PIVOT_GRID, "ecdf": ecdf.value, "low": low, "high": high})

    def curve_names(self, row: int) -> list[str]:
        """Name the curves that a row has.

        Parameters
        ----------
        row : int
            A row of the summary.

        Returns
        -------
        list of str
            The names, for `curve` and `simstudy.plot.curve`.

        Examples
        --------
        >>> results = simstudy.run("heteroscedastic", ["split"], replications=5)
        >>> "coverage_by_x" in results.curve_names(0)
        True
        """

        def is_axis(column: str) -> bool:
            return column.startswith("curve:") and column.endswith(":x")

        names = {
            name[len("curve:") : -len(":x")]: None
            for _, table in self._sample.read(is_axis, [self._series(row)])
            for name in filter(is_axis, table.column_names)
            if table[name].null_count < len(table)
        }
        return list(names)

    def curve(self, row: int, name: str) -> pd.DataFrame:
        """Pool a curve, such as coverage along a feature, over the replications.

        Parameters
        ----------
        row : int
            A row of the summary.
        name : str
            One of its `curve_names`.

        Returns
        -------
        DataFrame
            At each `x`, the `value`, its error `se` and the `count` of points behind it.

        Examples
        --------
        >>> results = simstudy.run("heteroscedastic", ["split"], replications=5)
        >>> list(results.curve(0, "coverage_by_x"))
        ['x', 'value', 'se', 'count']
        """
        pieces = self._sample.read(curve_columns(name).__contains__, [self._series(row)])
        curve = pool_curve(pieces, name)
        if curve.empty:
            require_known("curve", name, among=self.curve_names(row))
        return curve

    def example(self, row: int) -> dict[str, Any]:
        """Give the stored arrays of a row's first replication.

        Parameters
        ----------
        row : int
            A row of the summary.

        Returns
        -------
        dict of ndarray
            The keys are ``"data.X"``, ``"answer.lower"``, ``"truth.y"`` and the like.

        Examples
        --------
        >>> results = simstudy.run("heteroscedastic", ["split"], n=50, replications=5)
        >>> results.example(0)["data.y"].shape
        (50,)
        """
        stored = self.manifest.rows[self.origins[row]]
        arrays = self._store.example(stored.design) | self._store.example(stored.arm)
        if "kind" in arrays:
            # Version 0.1.0 stored the answer's class in place of its picture.
            sets = "steps" if "data.history" in arrays else "sets"
            pictures = {"PredictionSets": sets, "Bands": "band"}
            arrays["picture"] = np.array(pictures.get(str(arrays["kind"]), ""))
        return arrays

    @cached_property
    def _sample(self) -> Sample:
        return Sample.of(self._store, self.manifest.rows)

    @cached_property
    def _summary(self) -> Summary:
        # A solution holds for one parameter, so the others' rows would misstate it.
        search = self.manifest.search
        only = search.question.parameter if search and search.question.kind == "solve" else None
        return Summary(self.manifest.rows, self._sample, self._is_timed, only)

    @cached_property
    def _tables(self) -> ReplicationTables:
        return ReplicationTables(self._summary)

    @cached_property
    def _added_columns(self) -> dict[str, pd.DataFrame]:
        return {}

    def _vary(self, **changes: object) -> Self:
        """A copy that keeps the sample, and nothing else that has been worked out."""
        varied = copy.copy(self)
        for name in vars(self):
            if isinstance(getattr(type(self), name, None), cached_property) and name != "_sample":
                delattr(varied, name)
        vars(varied).update(changes, _most=None)
        return varied

    def _line(self, row: int) -> int:
        if not isinstance(row, int | np.integer) or not -len(self.origins) <= row < len(
            self.origins
        ):
            raise StudyError(f"row={row!r}: the summary has rows 0 to {len(self.origins) - 1}")
        return int(self._summary.lines[row])

    def _series(self, row: int) -> int:
        return int(self._summary.survey.series[self._line(row)])

    def _scores(self, row: int) -> Scores:
        piece = self._sample.read_whole(
            self._summary.measures.is_read, self._series(row), self._most
        )
        return Scores(piece, self._summary.survey.lines)

    def _tables_of(self, measure: AddedMeasure) -> dict[int, tuple[pd.DataFrame, np.ndarray]]:
        """For each row, the table that the measure takes and the replications that succeeded."""
        everything, key = self.replications(), self.column("row")
        successes = everything[everything["error"].isna()].drop(columns="error")
        rows = range(len(self.origins))
        tables = dict.fromkeys(rows, successes[:0]) | dict(iter(successes.groupby(key)))
        numbers = [tables[row]["replication"].to_numpy() for row in rows]
        if measure.of == "intervals":
            tables = {row: self.intervals(row) for row in rows}
            columns = list(dict.fromkeys(name for table in tables.values() for name in table))
            tables = {row: table.reindex(columns=columns) for row, table in tables.items()}
        return {row: (tables[row], numbers[row]) for row in rows}

    def _incidents(self, column: str, counts: np.ndarray) -> pd.DataFrame:
        summary = self._summary
        series = summary.survey.series[summary.lines]
        firsts = {int(series[row]): row for row in np.flatnonzero(counts[series])[::-1].tolist()}
        found = count_incidents(self._sample.read(column.__eq__, firsts), column)
        rows = found.pop("series").map(firsts).astype(np.intp)
        found.insert(0, "row", rows)
        found.insert(1, "method", [self.stored_rows[row].method for row in rows])
        return found.sort_values("row", kind="stable", ignore_index=True)
