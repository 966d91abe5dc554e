"""Reading the measure that a search follows from a stage's summary."""

import math
from collections.abc import Iterator, Mapping
from statistics import NormalDist
from typing import TYPE_CHECKING, Any, NamedTuple

from simstudy.analysis.searches import ERROR_RATES
from simstudy.errors import StudyError, require_known
from simstudy.search.evidence import Reading
from simstudy.store.manifest import Question, Trial

if TYPE_CHECKING:
    from simstudy.analysis.study import Analysis

WORST_AT = {
    "min": ("coverage", "power"),
    "max": (
        *("mse", "rmse", "empirical_se", "interval_score", "infinite_share", "empty_set_share"),
        *("fdr", "fcr", "fwer", "size", "false_positive_rate", "missed_below", "missed_above"),
    ),
    "abs": ("bias", "relative_bias", "model_se_error_pct"),
}
ENDS = "lower", "upper"
# N answers that all agree are given the error AGREEMENT / N, since a share of 0 or 1 has none.
AGREEMENT = 2.5
COUNTS = ("replications", "failed", "empty")
NOTHING = Reading(math.nan, math.nan, 0, 0)

Record = Mapping[Any, Any]


class Measured(NamedTuple):
    """The trial lacks its stage and its point."""

    reading: Reading
    trial: Trial


def default_direction(measure: str) -> str:
    if measure.endswith(("_coverage", "_power")) or measure.startswith("coverage_by_"):
        return "min"
    if measure.startswith("length_"):
        return "max"
    for direction, names in WORST_AT.items():
        if measure in names:
            return direction
    raise StudyError(
        f"say whether measure={measure} is worst when it is low, high or far from 0, "
        "with direction=min, max or abs"
    )


def read_stage(results: "Analysis", question: Question) -> list[Measured]:
    """For each row of the manifest, the worst of its named parameters."""
    summary = results.summary
    names = sorted(set(filter(None, results.parameters)))
    if question.kind == "solve" and len(names) > 1 and not question.parameter:
        raise StudyError(f"say which parameter to solve for: parameter={' or '.join(names)}")
    errors: dict[int, str] = {}
    if summary[results.column("failed")].any():
        failures = results.failures.sort_values("count", kind="stable")
        origins = (results.origins[row] for row in failures["row"])
        errors = dict(zip(origins, failures["message"], strict=True))
    found: dict[int, list[Measured]] = {}
    for origin, is_chosen, record in _records(results, question):
        measured = _measure(record, is_chosen, question, errors.get(origin, ""))
        found.setdefault(origin, []).append(measured)
    return [max(own, key=_rank) for own in found.values()]


def _rank(measured: Measured) -> tuple[bool, float]:
    excess, se, *_ = measured.reading
    return (False, 0) if math.isnan(excess) else (True, excess - se if se > 0 else excess)


def _records(results: "Analysis", question: Question) -> Iterator[tuple[int, bool, Record]]:
    """Each row's measures under simstudy's own names, which a key may have taken in the summary."""
    measures = results.summary.loc[:, "alpha":]
    ours = {results.column(name): name for name in COUNTS}
    if question.measure and question.measure not in measures:
        names = question.measure, f"{question.measure}_se"
        ours |= {f"measured_{name}": name for name in names}
    records = measures.rename(columns=ours).to_dict("records")
    for origin, name, record in zip(results.origins, results.parameters, records, strict=True):
        yield origin, question.parameter in (None, name), record


def _measure(record: Record, is_chosen: bool, question: Question, error: str) -> Measured:
    counts = {name: record[name] for name in COUNTS}
    usable = counts["replications"] - counts["failed"] - counts["empty"]
    name, direction, reference = _choose_measure(record, question)
    value = record.get(name, math.nan) if is_chosen and usable else math.nan
    if not isinstance(value, int | float):
        raise StudyError(f"measure={name} is not a number")
    se = _standard_error(record, name, usable) if math.isfinite(value) else math.nan
    gap = value if math.isnan(reference) else value - reference
    excess = abs(gap) if direction == "abs" else -gap if direction == "min" else gap
    doubt = AGREEMENT / usable if se == 0 and value in (0, 1) else se
    trial = Trial.model_construct(
        measure=name, value=float(value), se=se, reference=reference, error=error, **counts
    )
    return Measured(Reading(excess, doubt, usable, counts["replications"]), trial)


def _choose_measure(record: Record, question: Question) -> tuple[str, str | None, float]:
    """The measure's name, the direction in which it is bad, and what it is compared with."""
    if question.measure:
        reference = math.nan if question.target is None else question.target
        if question.direction == "abs" and question.measure.endswith("coverage"):
            reference = 1 - record["alpha"]
        elif question.direction == "abs" and question.measure in ERROR_RATES:
            reference = record["alpha"]
        return question.measure, question.direction, reference
    if not isinstance(stated := record.get("guarantee"), str):
        return "", None, math.nan
    name, lower, upper = stated.partition(" ")[2], *(record[f"guarantee_{e}"] for e in ENDS)
    # An error rate that is promised from both sides is at fault when it is high.
    is_error_rate = upper < 1 and name.removeprefix("measured_") in ERROR_RATES
    return (name, "min", lower) if lower > 0 and not is_error_rate else (name, "max", upper)


def _standard_error(record: Record, name: str, usable: int) -> float:
    """The summary's own, or else one that is good enough to weigh points by."""
    if f"{name}_se" in record:
        return record[f"{name}_se"]
    if name == "infinite_share":
        return math.sqrt(record[name] * (1 - record[name]) / usable)
    if name == "length_median" or name.startswith("length_q"):
        level, normal = 0.5 if name == "length_median" else int(name[-2:]) / 100, NormalDist()
        spread = (record["length_q75"] - record["length_q25"]) / 1.349
        density = normal.pdf(normal.inv_cdf(level))
        return spread * math.sqrt(level * (1 - level) / usable) / density
    raise StudyError(f"measure={name} has no Monte Carlo error, so it cannot be searched")


def explain_nothing(results: "Analysis", question: Question) -> StudyError:
    """Why no point of a scan gave the measure. An unknown name is raised at once."""
    summary = results.summary
    count, failed, empty = (summary[results.column(name)] for name in COUNTS)
    if (failed == count).all():
        first = results.failures.iloc[0]
        return StudyError(f"every point fails: {first['message']}\n{first['traceback']}".rstrip())
    if question.parameter:
        require_known("parameter", question.parameter, among=filter(None, results.parameters))
    if question.measure:
        numbers = summary.loc[:, "alpha":].select_dtypes("number").dropna(axis=1, how="all")
        if (failed + empty < count).any():
            require_known("measure", question.measure, among=numbers)
    elif "guarantee" not in summary and not empty.any():
        return StudyError("no point has a guarantee to hold the methods to; give a measure")
    return StudyError("no point of the scan gave enough answers to measure")
