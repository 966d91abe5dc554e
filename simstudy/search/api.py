"""Asking a study a question from Python."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from simstudy.api import Choice, Grid, registry_of, study_overrides
from simstudy.engine.progress import note
from simstudy.search.asking import BUDGETS, Inquiry, read_question
from simstudy.store.manifest import Question

if TYPE_CHECKING:
    from simstudy.results import Results

Methods = Choice | Sequence[Choice] | Mapping[str, Choice | dict[str, Any]]


def worst(
    scenario: Choice | None = None,
    methods: Methods | None = None,
    *,
    over: Mapping[str, Iterable[object]],
    budget: int = BUDGETS["worst"],
    measure: str | None = None,
    direction: Literal["min", "max", "abs"] | None = None,
    parameter: str | None = None,
    **settings: Any,
) -> Results:
    """Search for the point at which each method is worst, and measure it there afresh.

    A search that finds no failure does not prove that there is none. It can miss a narrow failure,
    and it sees none outside `over`.

    Parameters
    ----------
    scenario, methods
        As for `run`.
    over : dict
        For each key, a range ``(low, high)`` or a list of choices. A range is whole or real as
        the parameter's annotation or default says, or else as its ends are.
    budget : int
        The replications of each method, all stages together.
    measure : str, optional
        A column of the summary. By default the search follows the shortfall from each method's
        own guarantee, which is one of coverage unless the method states another or is a test.
    direction : {"min", "max", "abs"}, optional
        Whether the measure is bad when low, high or far from 0, if its name does not tell. For
        coverage and error rates, "abs" means far from the nominal level.
    parameter : str, optional
        One of several named parameters. By default the worst of them counts.
    **settings
        The other keywords of `run`. Each cell of a `grid` is searched by itself. `replications`
        is the part of the budget that measures the point found, 12% by default.

    Returns
    -------
    Results
        The summary has a row for each method, with a column for each searched key. Its numbers and
        verdicts come from replications that had no part in choosing the point. Printing the
        results shows the run that gives them again, and any region that could not be measured.

    See Also
    --------
    solve, plot.profile, testing.assert_coverage

    Examples
    --------
    >>> import simstudy
    >>> @simstudy.batched
    ... def normal(rng, size, n=30):
    ...     return simstudy.Draw(data=rng.normal(size=(size, n)), truth=0.0)
    >>> @simstudy.batched
    ... def wald(data):
    ...     return simstudy.Estimates(data.mean(-1), data.std(-1) / data.shape[-1] ** 0.5)
    >>> results = simstudy.worst(normal, wald, over={"n": (3, 100)}, budget=20_000)
    >>> results.summary[["n", "verdict"]]
       n   verdict
    0  3  violated
    """
    given = {"budget": budget, "measure": measure, "direction": direction, "parameter": parameter}
    return _ask(read_question("worst", given), scenario, methods, over, **settings)


def solve(
    scenario: Choice | None = None,
    methods: Methods | None = None,
    *,
    over: Mapping[str, tuple[float, float]],
    target: float,
    measure: str = "coverage",
    budget: int = BUDGETS["solve"],
    parameter: str | None = None,
    **settings: Any,
) -> Results:
    """Find the value of one key at which a measure reaches a target, with a 95% interval.

    For a whole key, the solution is the first value past the crossing. The interval assumes that
    the measure is smooth near the crossing, unless the replications show that it is not.

    Parameters
    ----------
    scenario, methods
        As for `run`.
    over : dict
        One key with its range ``(low, high)``, which is whole or real as in `worst`.
    target : float
        What the measure is to reach, from below or from above.
    measure : str
        A column of the summary, such as "rejection_rate" for the power of a test.
    budget : int
        The replications of each method in each cell, all stages together.
    parameter : str, optional
        Which one, if the answers have several named parameters.
    **settings
        The other keywords of `run`. There is a solution for each cell of a `grid`. `replications`
        is the part of the budget that measures the method at its solution, 5% by default.

    Returns
    -------
    Results
        The summary has the solution under the key's name, its interval as `KEY_low` and
        `KEY_high`, and an `outcome`. Unless that is "reached" the solution is NaN, and the row's
        measures are those at `measured_at`.

    See Also
    --------
    worst, plot.profile

    Examples
    --------
    >>> import simstudy
    >>> @simstudy.batched
    ... def shifted(rng, size, n=30):
    ...     return simstudy.Draw(data=rng.normal(1, size=(size, n)), truth=1.0)
    >>> @simstudy.batched
    ... def z(data):
    ...     return simstudy.Estimates(data.mean(-1), data.shape[-1] ** -0.5)
    >>> results = simstudy.solve(shifted, z, over={"n": (2, 100)}, measure="power", target=0.9)
    >>> results.summary[["n", "n_low", "n_high", "outcome"]]
        n  n_low  n_high  outcome
    0  11     11      11  reached
    """
    given = {"budget": budget, "measure": measure, "target": target, "parameter": parameter}
    return _ask(read_question("solve", given), scenario, methods, over, **settings)


def _ask(
    question: Question,
    scenario: Choice | None,
    methods: Methods | None,
    over: object,
    /,
    *,
    study: str | None = None,
    grid: Grid | None = None,
    output: str | Path | None = None,
    config_dir: str | Path | None = None,
    **settings: object,
) -> Results:
    overrides = study_overrides(scenario, methods, study, grid, settings)
    folders = [] if config_dir is None else [config_dir]
    inquiry = Inquiry(
        question, over, overrides, registry_of(config_dir), bare_names=True, config_dirs=folders
    )
    from simstudy.report.problems import problem_lines
    from simstudy.search.answering import answer

    results = answer(inquiry, None if output is None else Path(output).expanduser())
    search = results.manifest.search
    rows = zip(results.manifest.rows, search.findings if search else (), strict=True)
    remarks = [f"{row.method}: {text}" for row, finding in rows for text in finding.remarks]
    for line in [*dict.fromkeys(remarks), *problem_lines(results)]:
        note(line)
    return results
