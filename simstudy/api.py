"""Running a study from Python."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from simstudy.config.catalogue import Catalogue
from simstudy.config.overrides import MAX_CELLS, Sweep
from simstudy.config.registry import Registry
from simstudy.engine.progress import note
from simstudy.engine.session import Session, open_session
from simstudy.engine.shards import merge_shards
from simstudy.errors import StudyError
from simstudy.numerics.arrays import is_pandas
from simstudy.store.files import Folder
from simstudy.store.output import replace_report
from simstudy.store.spreadsheet import as_csv

if TYPE_CHECKING:
    import pandas as pd

    from simstudy.results import Results

Choice = str | Callable[..., Any]
Grid: TypeAlias = "Mapping[str, Iterable[Any]] | Sequence[Mapping[str, Any]] | pd.DataFrame"


def run(
    scenario: Choice | None = None,
    methods: Choice | Sequence[Choice] | Mapping[str, Choice | dict[str, Any]] | None = None,
    *,
    study: str | None = None,
    grid: Grid | None = None,
    output: str | Path | None = None,
    config_dir: str | Path | None = None,
    **settings: Any,
) -> Results:
    """Run a Monte Carlo study and return its results.

    In each replication the scenario draws one data set, and every method answers on it. The answers
    are scored against the truth. Each combination of the values in `grid` is called a *cell*.

    Parameters
    ----------
    scenario : function or str
        A function ``scenario(rng, ...)`` that returns a `Draw`, or a registered name.
    methods : list or dict
        Functions ``method(data, alpha, ...)`` that return an `Answer`, or registered names. The
        keys of a dict are labels, and a value ``{"use": method, "parameter": value}`` changes a
        method's parameters.
    study : str, optional
        The name of a study file, which the other arguments override.
    grid : dict of list, DataFrame or list of dict, optional
        The values to sweep. A key is a parameter of the scenario or of the methods, ``"alpha"`` or
        ``"seed"``. The lists of a dict are crossed, whereas a table has one row for each cell.
    output : str or Path, optional
        The results folder. An earlier run in it is resumed. By default nothing is written.
    config_dir : str or Path, optional
        A folder of registered names, which is searched before ``conf/``.
    **settings
        The options below, and single values for parameters of the scenario or of the methods, such
        as ``n=50`` or ``**{"methods.split.train_share": 0.8}``.

    Returns
    -------
    Results
        Its `~Results.summary` has each measure with its Monte Carlo error, and the verdicts.

    Other Parameters
    ----------------
    replications : int, default 1000
        How many there are in each cell.
    alpha : float, default 0.05
        One minus the level of the intervals, or the level of the tests.
    seed : int, default 0
        All random numbers derive from it.
    precision : float, optional
        Stop a method early in a cell, once the error of its coverage or rejection rate is so small.
    zip : list of str, optional
        Keys of `grid` that move together and are not crossed.
    exclude : list of dict, optional
        Cells to leave out, each given by some of its values.
    independent_cells : bool, default False
        Whether each cell has random numbers of its own.
    workers : int, optional
        The number of processes, by default one for each core. It changes no number.
    runner : str or dict, default "local"
        ``"dask"``, or ``{"use": "dask", "address": ...}`` for a running cluster.
    shard : str, optional
        ``"I/N"`` computes one of N shares of the replications, for `merge` to join.
    timeout : float, optional
        The seconds that one method may take on one replication.
    memory_gb : float, default 8
        The memory that one worker may use, in GiB.
    share : bool, default True
        Whether `shared` functions are computed once for all methods. It changes no number.
    recompute : list of str, optional
        The methods whose results in `output` are to be replaced, or ``"all"``.
    vouch : list of str, optional
        The methods whose results in `output` are to be kept although their code has changed.
    report : bool, default True
        Whether to write figures, tables and report.html into `output`.
    about : str, optional
        A sentence for the top of the report.
    expect, published, figures : list of dict, optional
        As in a study file: the violations that the study means to show, other people's numbers,
        and the figures for the report.

    Notes
    -----
    A replication on which a method raises an error is counted as failed, and is not drawn again.
    The errors are listed in `Results.failures`.

    Examples
    --------
    >>> def normal(rng, n=10):
    ...     return simstudy.Draw(data=rng.normal(size=n), truth=0.0)
    >>> def wald(data):
    ...     return simstudy.Estimates(data.mean(), se=data.std(ddof=1) / len(data) ** 0.5)
    >>> results = simstudy.run(normal, [wald], grid={"n": [3, 100]}, replications=5000)
    >>> results.summary[["n", "method", "verdict"]]
         n method     verdict
    0    3   wald    violated
    1  100   wald  consistent
    """
    overrides = study_overrides(scenario, methods, study, grid, settings)
    if output is not None:
        overrides["output"] = output
    with open_session(overrides, registry_of(config_dir), bare_names=True) as session:
        if session.options.dry_run:
            raise StudyError("dry_run is for the command line")
        check_session(session)
        results = complete_run(session, None if output is None else Path(output).expanduser())
    from simstudy.report.problems import problem_lines

    for line in [*problem_lines(results), *session.advice()]:
        note(line)
    return results


def check_session(session: Session) -> None:
    """Refuse a study that could only fail, before it has a folder."""
    if session.options.figures:
        from simstudy.figures.requests import check_figures

        check_figures(session.options.figures)
    session.dispatcher.check()


def complete_run(session: Session, output: Path | None, command: str | None = None) -> Results:
    """Compute what `output` lacks, and write its summary and its report."""
    from simstudy.results import Results

    with session.compute(output, command) as (files, manifest):
        results = Results(files, manifest, output, session.plan)
        if isinstance(files, Folder):
            publish(results, files, report=session.options.report and not session.options.shard)
    return results


def merge(folders: Iterable[str | Path], output: str | Path, *, report: bool = True) -> Results:
    """Join the folders that the shards of a job array wrote into the folder of one run.

    The result equals that of the same study run without `shard`. Missing, repeated, unfinished and
    foreign shards are refused by name. The shards' folders are left as they are.

    Parameters
    ----------
    folders : iterable of str or Path
        The `output` of each shard, in any order.
    output : str or Path
        A new folder.
    report : bool, default True
        Whether to write the figures, the tables and report.html.

    Returns
    -------
    Results
        The whole study.

    Examples
    --------
    >>> import simstudy
    >>> for i in (1, 2):
    ...     _ = simstudy.run(study="lasso_null", replications=50, shard=f"{i}/2", output=f"{i}")
    >>> results = simstudy.merge(["1", "2"], "whole", report=False)
    >>> results.summary["replications"].tolist()
    [50, 50]
    """
    from simstudy.results import Results

    paths, output = [Path(each).expanduser() for each in folders], Path(output).expanduser()
    with merge_shards(paths, output) as (folder, manifest):
        results = Results(folder, manifest, output)
        publish(results, folder, report=report)
    return results


def publish(results: Results, folder: Folder, *, report: bool) -> None:
    """Write the summary and, if asked, the report."""
    summary, path = as_csv(results.summary), folder.path / "summary.csv"
    if not (path.is_file() and path.read_bytes() == summary):
        if not report and path.exists():
            # It describes other results, and must not pass for these.
            replace_report(folder, {})
        folder.write(path.name, summary)
    if report:
        results.report()


def registry_of(config_dir: str | Path | None) -> Registry:
    return Registry(Catalogue.find([] if config_dir is None else [config_dir]))


def study_overrides(
    scenario: Any,
    methods: Any,
    study: Any,
    grid: Any,
    settings: dict[str, Any],
) -> dict[str, Any]:
    chosen = {"scenario": scenario, "methods": methods, "study": study}
    overrides = {key: value for key, value in chosen.items() if value is not None} | settings
    if is_pandas(grid) or (isinstance(grid, list) and any(isinstance(c, Mapping) for c in grid)):
        if "zip" in overrides:
            raise StudyError("a table as grid already lists the cells, so leave out zip")
        grid = _list_columns(grid)
        overrides["zip"] = list(grid)
    swept = dict(grid or {})
    for key in overrides.keys() & swept.keys():
        raise StudyError(f"'{key}' is given both as a value and in the grid")
    for key in ("alpha", "scenario"):
        if isinstance(overrides.get(key), list | tuple | np.ndarray):
            swept[key] = overrides.pop(key)
    return overrides | {key: _sweep(key, values) for key, values in swept.items()}


def _list_columns(table: Any) -> dict[str, list[Any]]:
    """The values of each key, from a DataFrame or a list of dicts with one row for each cell."""
    import pandas as pd

    # As objects, whole numbers stay whole beside real ones, and None stays apart from a gap.
    cells = pd.DataFrame(table, dtype=object)
    for key in cells.columns[cells.columns.duplicated()]:
        raise StudyError(f"the grid has two columns called '{key}'")
    columns = {str(key): values.tolist() for key, values in cells.items()}
    for key, values in columns.items():
        if any(value is not None and pd.isna(value) is True for value in values):
            raise StudyError(f"the grid's column '{key}' has a missing value")
    return columns


def _sweep(key: str, values: Any) -> Sweep:
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise StudyError(f"grid['{key}'] must be a list of values, not {values!r}")
    taken = [value for _, value in zip(range(MAX_CELLS + 1), values, strict=False)]
    if len(taken) > MAX_CELLS:
        raise StudyError(f"grid['{key}'] has more than {MAX_CELLS:,} values, which is the limit")
    return Sweep([value.item() if isinstance(value, np.generic) else value for value in taken])
