"""One-line assertions for a method's own tests."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

from simstudy.analysis.audit import VERDICTS, describe, evidence
from simstudy.analysis.verdicts import FALSE_ALARM, SHORTFALL
from simstudy.api import Choice, run
from simstudy.numerics.arrays import as_level
from simstudy.search.api import worst

if TYPE_CHECKING:
    from simstudy.results import Results

__all__ = ["assert_coverage", "assert_uniform"]
__tracebackhide__ = True
REPLICATIONS, BUDGET = 10_000, 100_000


def assert_coverage(
    scenario: Choice,
    method: Choice,
    *,
    over: Mapping[str, Iterable[object]] | None = None,
    false_alarm: float = FALSE_ALARM,
    **settings: Any,
) -> None:
    """Fail unless the method keeps its guarantee, in every cell and for every named parameter.

    A method that states no guarantee must cover about 1 - alpha, and a test must have about size
    alpha. The assertion also fails if a replication does, or if the verdict is inconclusive.

    Parameters
    ----------
    scenario, method : function or str
        Functions, or registered names.
    over : dict, optional
        Ranges and choices, as `simstudy.worst` takes them. The guarantee is then tested at the
        worst point that a search finds, with its `budget`, which is 100,000 by default.
    false_alarm : float
        The greatest chance of calling a method violated that keeps its guarantee.
    **settings
        The keywords of `simstudy.run`, `grid` among them. There are 10,000 replications by default.

    Examples
    --------
    >>> assert_coverage("lasso_null", "polyhedral", alpha=0.1, replications=2000)
    >>> assert_coverage("positive_scores", "rank_bound", over={"n": (50, 500)}, budget=3000)
    """
    false_alarm = as_level(false_alarm, "false_alarm")
    if over is None:
        settings.setdefault("replications", REPLICATIONS)
        results = run(scenario, [method], **settings)
    else:
        settings.setdefault("budget", BUDGET)
        results = worst(scenario, [method], over=over, **settings)
        _assert_none_failed_in_search(results)
    _assert_consistent("guarantee", results, false_alarm)


def assert_uniform(
    scenario: Choice, method: Choice, *, false_alarm: float = FALSE_ALARM, **settings: Any
) -> None:
    """Fail unless the method's pivots at the truth, or its null p-values, have their promised law.

    Parameters
    ----------
    scenario, method, false_alarm, **settings
        As for `assert_coverage`.

    Examples
    --------
    >>> assert_uniform("lasso_null", "polyhedral", replications=4000)
    """
    false_alarm = as_level(false_alarm, "false_alarm")
    settings.setdefault("replications", REPLICATIONS)
    _assert_consistent("pivots", run(scenario, [method], **settings), false_alarm)


def _assert_none_failed_in_search(results: Results) -> None:
    if results.trials()["failed"].any():
        raise AssertionError(f"replications failed during the search\n{results!r}")


def _assert_consistent(subject: str, results: Results, false_alarm: float) -> None:
    if len(failures := results.failures):
        first = failures.iloc[0]
        raise AssertionError(
            f"{failures['count'].sum()} replications failed, first with {first['message']}\n"
            f"{first['traceback']}"
        )
    judged, records, problems = (
        results.verdicts(false_alarm),
        results.summary.to_dict("records"),
        [],
    )
    # A test promises nothing where its hypothesis is false, if it is true somewhere.
    null_shares = [record.get(results.column("null_share")) for record in records]
    for at, record in enumerate(records):
        where = describe(results.manifest, results.stored_rows[at])
        verdict, remark = judged.loc[at, [VERDICTS[subject], "remark"]]
        if verdict is None and not (null_shares[at] == 0 and any(null_shares)):
            problems.append(f"{where} has no {subject} to test")
        elif verdict == "violated":
            problems.append(f"{where}: {subject} violated{evidence(subject, record)}")
        elif verdict == "inconclusive" or (verdict == "below" and _is_far_below(record)):
            is_short = subject == "pivots" or verdict == "below" or "needed" in remark
            advice = "; use more replications" * is_short + f" ({remark})" * bool(
                remark and subject != "pivots"
            )
            problems.append(f"{where}: {subject} {verdict}{evidence(subject, record)}{advice}")
    if problems:
        search = results.manifest.search
        problems += [f"see it: {each.command}" for each in (search.findings if search else ())]
        raise AssertionError("\n".join(problems))


def _is_far_below(record: dict[Any, Any]) -> bool:
    """A short run can prove a gross shortfall, and yet not prove that it exceeds the margin."""
    value = record[record["guarantee"].partition(" ")[2]]
    gap = max(record["guarantee_lower"] - value, value - record["guarantee_upper"])
    return gap > SHORTFALL * record["alpha"]
