"""The results of a study: their analysis, and what can be done with them."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

import pandas as pd

from simstudy.analysis.searches import list_trials, write_search
from simstudy.analysis.study import Analysis
from simstudy.config.plan import Plan
from simstudy.config.validation import check_value
from simstudy.errors import StudyError
from simstudy.parameters import ALPHA, Proportion
from simstudy.store.files import Files, Folder, Memory
from simstudy.store.manifest import Manifest, read_manifest
from simstudy.store.outside import is_outside, store_outside_table
from simstudy.store.outside_columns import FileOptions, Truth, read_outside_table
from simstudy.store.spreadsheet import as_csv

if TYPE_CHECKING:
    from simstudy.engine.replay import Replay


def load(path: str | Path) -> Results:
    """Open the results of an earlier run.

    Nothing in the folder is run, so it may be someone else's.

    Parameters
    ----------
    path : str or Path
        The `output` of the run.

    Returns
    -------
    Results
        The same as the run returned.

    Examples
    --------
    >>> _ = simstudy.run(study="lasso_null", replications=50, output="mine", report=False)
    >>> simstudy.load("mine").methods
    ['naive', 'polyhedral']
    """
    folder = Folder(Path(path).expanduser())
    return Results(folder, read_manifest(folder, path), folder.path)


def from_table(
    table: pd.DataFrame | str | Path,
    *,
    by: str | Sequence[str] | None = None,
    alpha: float = ALPHA,
    method: str | None = None,
    parameter: str | None = None,
    replication: str | None = None,
    estimate: str | None = None,
    se: str | None = None,
    df: str | None = None,
    lower: str | None = None,
    upper: str | None = None,
    truth: str | Truth | None = None,
    **file_options: Unpack[FileOptions],
) -> Results:
    """Make results of replications that were run elsewhere, such as in R or Stata.

    They have the summary, verdicts, comparisons, figures and tables of a run.

    Parameters
    ----------
    table : DataFrame or path
        One row for each replication, method and parameter. A file is read as by `read_table`.
    by : str or list of str, optional
        The columns of the design, whose values make a cell.
    alpha : float
        One minus the level of the intervals.
    method, parameter, replication, estimate, se, df, lower, upper : str, optional
        The names of these columns, where they are not these words in some letter case, or usual
        ones such as ``rep``, ``std.error`` and ``conf.low``. Estimates or limits are needed.
        Without limits, intervals are estimate +- q se, for the normal quantile q, or Student's
        with `df`. Without `replication`, the order of the rows numbers them.
    truth : str, float or dict, optional
        The name of its column, or the true value, or that of each parameter.
    **file_options
        `delimiter`, `encoding`, `decimal`, `header`, `skip_rows` and `sheet` of `read_table`.

    Returns
    -------
    Results

    Notes
    -----
    A replication has failed if it lacks a value that its method gives in other rows. It has also
    failed if it has no row though another method's has, unless the method only stopped earlier.

    Examples
    --------
    >>> made = pd.DataFrame({"Estimate": [0.1, 0.9, None], "SE": [0.2, 0.2, None]})
    >>> from_table(made, truth=0).summary[["replications", "failed", "coverage"]]
       replications  failed  coverage
    0             3       1       0.5
    """
    columns = {"method": method, "parameter": parameter, "replication": replication}
    columns |= {"estimate": estimate, "se": se, "df": df, "lower": lower, "upper": upper}
    given = {role: name for role, name in (columns | {"truth": truth}).items() if name is not None}
    alpha = check_value("alpha", alpha, Proportion)
    outside = read_outside_table(table, given, [by] if isinstance(by, str) else by, file_options)
    files, name = Memory(), "table" if isinstance(table, pd.DataFrame) else Path(table).stem
    return Results(files, store_outside_table(files, outside, name, alpha), None)


def performance(
    estimates: pd.DataFrame | str | Path,
    *,
    by: str | Sequence[str] | None = None,
    alpha: float = ALPHA,
    reference: str | None = None,
    **columns: Any,
) -> pd.DataFrame:
    """Compute bias, standard errors, coverage and the other measures of a table of estimates.

    Parameters
    ----------
    estimates, by, alpha, **columns
        As for `from_table`.
    reference : str, optional
        A method. The gain in precision over it is then given too, from the replications in which
        both succeeded.

    Returns
    -------
    DataFrame
        The summary of ``from_table(estimates)``: each measure, with its Monte Carlo error.

    References
    ----------
    Morris, White and Crowther (2019), Statistics in Medicine 38, 2074-2102.

    Examples
    --------
    >>> made = pd.DataFrame({"estimate": [1.0, 2.0], "truth": 1.0})
    >>> performance(made)[["bias", "bias_se"]]
       bias  bias_se
    0   0.5      0.5
    """
    results = from_table(estimates, by=by, alpha=alpha, **columns)
    summary = results.summary
    if reference is not None:
        gains = ["relative_precision_pct", "relative_precision_pct_se"]
        summary = summary.join(results.compare(str(reference)).reindex(columns=gains))
        summary.loc[summary["method"] == str(reference), gains] = 0.0
    given = [*results.manifest.axes, *results.manifest.config["columns"]]
    return summary.drop(columns=[key for key in ("scenario", "method") if key not in given])


class Results(Analysis):
    """The results of a study, as `run`, `load` and `from_table` return them.

    Start from `summary`. It has one row for each cell of the design, method and named parameter.
    Where a member takes a `row`, that is a label of the summary's index.

    Attributes
    ----------
    path : Path or None
        The results folder, if there is one.
    manifest : Manifest
        The study's settings, and the versions and the command that ran it.
    is_restricted : bool
        Whether these results come from `where_all_succeeded`.

    Examples
    --------
    >>> results = simstudy.run(study="lasso_null", replications=50)
    >>> results.summary[["method", "replications", "failed"]]
           method  replications  failed
    0       naive            50       0
    1  polyhedral            50       0
    """

    def __init__(
        self, files: Files, manifest: Manifest, path: Path | None, plan: Plan | None = None
    ) -> None:
        super().__init__(files, manifest, path)
        self._plan = plan

    def replay(self, row: int, replication: int, config_dirs: Sequence[str] = ()) -> Replay:
        """Run one replication again in this process, where it can be inspected or debugged.

        An error of the method is raised. For results from `load`, this imports and runs the
        functions that the folder names.

        Parameters
        ----------
        row : int
            A row of the summary.
        replication : int
            Its number, from 0.
        config_dirs : list of str, optional
            Folders in which to look for the study's own files, if they have moved.

        Returns
        -------
        Replay
            Its attributes are `data`, `truth`, `answer` and `shared_seed`.

        Examples
        --------
        >>> results = simstudy.run("heteroscedastic", ["split"], n=50, replications=5)
        >>> results.replay(row=0, replication=3).data.y.shape
        (50,)
        """
        from simstudy.engine.replay import replay_arm, restore_arm

        if is_outside(self.manifest):
            raise StudyError("these replications were made elsewhere, so they cannot be run again")
        if self._plan is not None:
            return replay_arm(self._plan.rows[self.origins[row]].arm, replication)
        stored = self.manifest.rows[self.origins[row]]
        arm = restore_arm(self.manifest, stored, config_dirs)
        return replay_arm(arm, replication)

    def trials(self) -> pd.DataFrame:
        """List every point that `worst` or `solve` tried.

        Returns
        -------
        DataFrame
            Each point's stage and what was measured there. The extreme values among them are partly
            luck. Only the summary is free of that.

        Examples
        --------
        >>> over = {"n": (5, 50)}
        >>> results = simstudy.worst("positive_scores", "empirical_bound", over=over, budget=2000)
        >>> int(results.trials()["failed"].sum())
        0
        """
        return list_trials(self)

    def save_summary(self) -> None:
        """Write summary.csv into the results folder again.

        Examples
        --------
        >>> _ = simstudy.run(study="lasso_null", replications=50, output="mine", report=False)
        >>> simstudy.load("mine").save_summary()
        """
        self._store.files.write("summary.csv", as_csv(self.summary))

    def report(self, output: str | Path | None = None) -> Path:
        """Write the figures, the tables and report.html.

        Parameters
        ----------
        output : str or Path, optional
            The folder to write into. By default it is the results folder.

        Returns
        -------
        Path
            That of report.html.

        Examples
        --------
        >>> made = pd.DataFrame({"estimate": [0.1, -0.3, 0.4], "truth": 0.0})
        >>> simstudy.from_table(made).report("audit").name
        'report.html'
        """
        from simstudy.report.build import write_report

        return write_report(self, output)

    def __repr__(self) -> str:
        from simstudy.report.text import write_summary

        return "\n\n".join(filter(None, [write_summary(self), write_search(self)]))

    def _repr_html_(self) -> str:
        from simstudy.report.build import notebook_html

        return notebook_html(self)
