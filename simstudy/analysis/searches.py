"""What a search tried and found, as a table and in words."""

import math
import re
import textwrap
from typing import Any

import pandas as pd

from simstudy.analysis.rounding import with_error
from simstudy.analysis.study import Analysis
from simstudy.analysis.summary import free_names
from simstudy.errors import StudyError
from simstudy.store.manifest import Finding, Question, Search, Trial

MOST_FINDINGS, MOST_LETTERS = 40, 120
CAVEAT = (
    "Each point was measured on fresh replications, so its numbers owe nothing to the luck of the "
    "search.\nFinding nothing proves nothing: a search can miss a narrow failure, and it sees none "
    "outside its ranges."
)
EXTREMES = {"min": "lowest", "max": "highest", "abs": "furthest from 0"}

ERROR_RATES = ("size", "rejection_rate", "fdr", "fcr", "fwer", "false_positive_rate")
SHARES = re.compile(
    r"(\w+_)?(coverage|power)|coverage_by_\w+|(rejection|false_positive)_rate|fdr|fcr|fwer|size"
    r"|missed_(below|above)|(infinite|empty_set)_share"
)


def is_share(measure: str) -> bool:
    """Whether a measure's name tells that it lies between 0 and 1."""
    return SHARES.fullmatch(measure) is not None


def search_of(results: Analysis) -> Search:
    search = results.manifest.search
    if search is None:
        raise StudyError("these results are not those of simstudy.worst or simstudy.solve")
    if len(search.findings) != len(results.manifest.rows):
        raise StudyError("manifest.json is damaged at 'search'")
    return search


def list_trials(results: Analysis) -> pd.DataFrame:
    tables = []
    for row, finding in zip(results.manifest.rows, search_of(results).findings, strict=True):
        keys = pd.DataFrame([finding.cell | trial.values for trial in finding.trials])
        own = pd.DataFrame(map(dict, finding.trials), columns=list(Trial.model_fields))
        own = own.drop(columns="values")
        own.insert(0, "method", row.method)
        tables.append(keys.join(own.rename(columns=free_names(own.columns, keys.columns))))
    return pd.concat(tables, ignore_index=True)


def describe_search(results: Analysis) -> list[tuple[str, str]]:
    """Paragraphs, each with the command that goes with it, if any. A plain run has none."""
    if results.manifest.search is None:
        return []
    search = search_of(results)
    question, records = search.question, results.summary.to_dict("records")
    ranges = "; ".join(
        f"{key}, {textwrap.shorten(words, MOST_LETTERS, placeholder=' and others')}"
        for key, words in question.over.items()
    )
    paragraphs = [(f"Searched with a budget of {question.budget:,} replications: {ranges}.", "")]
    for at, finding in enumerate(search.findings[:MOST_FINDINGS]):
        own = [
            record | {"name": name}
            for origin, name, record in zip(
                results.origins, results.parameters, records, strict=True
            )
            if origin == at and question.parameter in (None, name)
        ]
        who = results.manifest.rows[at].method + " at " * bool(finding.cell) + _spell(finding.cell)
        describe = _describe_worst if question.kind == "worst" else _describe_solution
        text = describe(question, finding, own)
        paragraphs.append((" ".join([f"{who}: {text}.", *finding.remarks]), finding.command))
    if len(search.findings) > MOST_FINDINGS:
        paragraphs.append((f"The summary has {len(search.findings) - MOST_FINDINGS} more.", ""))
    return paragraphs + [(CAVEAT, "")] * (question.kind == "worst")


def write_search(results: Analysis) -> str:
    paragraphs = describe_search(results)
    return "\n".join(text + f"\n  {command}" * bool(command) for text, command in paragraphs)


def measure_of(finding: Finding) -> str:
    """The measure that the search followed nearest to its end."""
    return next((trial.measure for trial in finding.trials[::-1] if trial.measure), "")


def _describe_worst(question: Question, finding: Finding, records: list[dict[Any, Any]]) -> str:
    if finding.outcome != "found":
        return "no point gave enough answers to measure"
    name = measure_of(finding)
    values = [
        "{} (se {})".format(*with_error(own[name], own.get(f"{name}_se", math.nan))).removesuffix(
            " (se )"
        )
        + f" for {own['name']}" * bool(own["name"])
        for own in records
        if isinstance(own.get(name), float) and not math.isnan(own[name])
    ]
    extreme = EXTREMES.get(question.direction or "", "worst")
    if question.direction == "abs" and any(trial.reference > 0 for trial in finding.trials):
        extreme = "furthest from its nominal level"
    there = f", where it is {', '.join(values[:6])}" if values else ""
    if not finding.point:
        return f"it takes none of the searched keys, and {name} is {', '.join(values[:6])}"
    return f"{name} was {extreme} at {_spell(finding.point)}{there}"


def _describe_solution(question: Question, finding: Finding, records: list[dict[Any, Any]]) -> str:
    (key,), (low, high) = finding.point, finding.limits
    name = " for ".join(filter(None, [question.measure, question.parameter]))
    target, point = f"{question.target:g}", _spell(finding.point)
    if finding.outcome == "reached":
        return f"{name} reaches {target} at {point} (95% interval {low:.12g} to {high:.12g})"
    if finding.outcome.startswith("always"):
        side = finding.outcome.removeprefix("always ")
        verb = "reach" if side == "below" else "fall to"
        return f"{name} does not {verb} {target} in the range. It stays {side}, nearest at {point}"
    if finding.outcome == "crossed several times":
        return f"{name} crosses {target} several times, {_span(key, low, high)}"
    if finding.outcome == "undecided":
        return (
            f"it is undecided whether {name} crosses {target}. "
            f"It may do so {_span(key, low, high)}. Raise the budget, or widen the range"
        )
    return "too few points gave enough answers to measure"


def _span(key: str, low: float, high: float) -> str:
    ends = [
        f"{word} {end:.12g}"
        for word, end in (("from", low), ("up to", high))
        if abs(end) < math.inf
    ]
    return f"for {key} {' '.join(ends)}" if ends else "anywhere in the range"


def _spell(values: dict[str, bool | int | float | str]) -> str:
    return " ".join(f"{key}={value}" for key, value in values.items())
