"""One-line assertions for a method's own tests."""

from typing import Any

from simstudy.analysis.audit import describe, evidence
from simstudy.analysis.verdicts import FALSE_ALARM, judge_guarantee, judge_pivots
from simstudy.api import Choice, run
from simstudy.numerics.arrays import as_level

__tracebackhide__ = True


def assert_coverage(
    scenario: Choice, method: Choice, *, false_alarm: float = FALSE_ALARM, **settings: Any
) -> None:
    """Fail unless the method keeps its guarantee, or covers about 1 - alpha if it states none.

    A method that keeps it is called violated with chance `false_alarm` at most. The assertion
    also fails if a replication does, or if the run is too short to rule out a shortfall of
    0.3 alpha. `settings` are those of `simstudy.run`, `grid` among them.
    """
    _assert_consistent("guarantee", scenario, method, false_alarm, settings)


def assert_uniform(
    scenario: Choice, method: Choice, *, false_alarm: float = FALSE_ALARM, **settings: Any
) -> None:
    """As `assert_coverage`, for the uniformity of the method's pivots at the truth."""
    _assert_consistent("pivots", scenario, method, false_alarm, settings)


def _assert_consistent(
    subject: str, scenario: Choice, method: Choice, false_alarm: float, settings: dict[str, Any]
) -> None:
    false_alarm = as_level(false_alarm, "false_alarm")
    settings.setdefault("replications", 10_000)
    results = run(scenario, [method], **settings)
    if len(failures := results.failures):
        first = failures.iloc[0]
        raise AssertionError(
            f"{failures['count'].sum()} replications failed, first with {first['message']}\n"
            f"{first['traceback']}"
        )
    judge = judge_guarantee if subject == "guarantee" else judge_pivots
    rows, problems = results.manifest.rows, []
    for at, row in enumerate(rows):
        verdict = judge(results.measures(at), false_alarm / len(rows))
        found = evidence(subject, results.summary.loc[at].to_dict())
        if verdict is None:
            problems.append(f"{describe(results.manifest, row)} has no {subject} to test")
        elif verdict != "consistent":
            advice = "; use more replications" if verdict == "inconclusive" else ""
            problems.append(
                f"{describe(results.manifest, row)}: {subject} {verdict}{found}{advice}"
            )
    if problems:
        raise AssertionError("\n".join(problems))
