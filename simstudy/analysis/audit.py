"""Comparing a study's verdicts with the violations that it means to show."""

from typing import Any

import pandas as pd

from simstudy.config.options import Expectation
from simstudy.config.tree import matches
from simstudy.store.manifest import Manifest, StoredRow

VERDICTS = {"guarantee": "verdict", "pivots": "pivot_verdict"}


def audit_study(
    manifest: Manifest, rows: list[StoredRow], summary: pd.DataFrame, unfinished: list[bool]
) -> list[str]:
    """One line for each thing that is not as the study says. None means that the check passes."""
    found = []
    for row, record, is_unfinished in zip(
        rows, summary.to_dict("records"), unfinished, strict=True
    ):
        where = describe(manifest, row)
        if row.skipped or 0 < record["replications"] == record["failed"]:
            found.append(f"{where}: failed on every replication")
            continue
        if record["failed"] and record["failed"] + record["empty"] == record["replications"]:
            found.append(f"{where}: failed on every replication in which it gave an interval")
        if is_unfinished:
            found.append(f"{where}: the run is unfinished")
        if (
            isinstance(stated := record.get("guarantee"), str)
            and stated.partition(" ")[2] not in record
        ):
            found.append(f"{where}: its guarantee, '{stated}', names no measure of the summary")
        for subject, column in VERDICTS.items():
            expected = [each for each in manifest.expect if _applies(each, subject, row)]
            what = f"{subject} {record[column]}{evidence(subject, record)}"
            if record[column] == "violated" and not expected:
                found.append(f"{where}: {what}")
            elif record[column] == "consistent" and not all(each.optional for each in expected):
                found.append(f"{where}: {what}, but the study expects a violation")
    return found


def settings_of(row: StoredRow) -> dict[str, Any]:
    """What `where` can select on: the scenario's parameters, the swept values and the level."""
    fixed = {f"scenario.{key}": value for key, value in row.scenario_config.items()}
    return fixed | row.values | {"scenario": row.scenario, "alpha": row.alpha}


def describe(manifest: Manifest, row: StoredRow) -> str:
    keys = dict.fromkeys([*manifest.axes, "parameter"])
    cell = " ".join(f"{key}={row.values[key]}" for key in keys if key in row.values)
    return f"{row.method} at {cell}" if cell else row.method


def _applies(expectation: Expectation, subject: str, row: StoredRow) -> bool:
    return (
        expectation.method == row.method
        and subject in expectation.of
        and matches(settings_of(row), expectation.where)
    )


def evidence(subject: str, record: dict[Any, Any]) -> str:
    if subject == "pivots":
        return f" (distance from the diagonal {record.get('pivot_distance', 0):.3f})"
    measure = str(record.get("guarantee")).partition(" ")[2]
    if measure not in record:
        return ""
    lower, upper = record["guarantee_lower"], record["guarantee_upper"]
    bounds = f"{lower:.4g}" if lower == upper else f"[{lower:.4g}, {upper:.4g}]"
    return f" ({measure} {record[measure]:.4f}, se {record[f'{measure}_se']:.4f}, against {bounds})"
