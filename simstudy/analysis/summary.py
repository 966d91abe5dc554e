"""The summary table: one row per cell and method."""

import math
from typing import Any

import pandas as pd

from simstudy.analysis.measures import Measures
from simstudy.analysis.verdicts import FALSE_ALARM, audits, judge_guarantee, judge_pivots
from simstudy.store.manifest import StoredRow

ALWAYS = ("coverage", "coverage_se", "length_median", "infinite_share")


def summarise(rows: list[StoredRow], measures: dict[str, Measures]) -> pd.DataFrame:
    """`measures` is by arm. Rows that share an arm are one test, not several."""
    tests = sum(sum(audits(own)) for own in measures.values())
    columns = {arm: _arm_columns(own, FALSE_ALARM / max(tests, 1)) for arm, own in measures.items()}
    keys = dict.fromkeys(key for row in rows for key in row.values)
    records = []
    for row in rows:
        swept = {key: row.values.get(key) for key in keys if key not in ("scenario", "alpha")}
        record = {"scenario": row.scenario, **swept, "method": row.method, "alpha": row.alpha}
        # A swept key keeps the name it was given, even if a measure has it too.
        own = {f"measured_{k}" if k in swept else k: v for k, v in columns[row.arm].items()}
        records.append(record | own)
    return pd.DataFrame.from_records(records)


def _arm_columns(measures: Measures, false_alarm: float) -> dict[str, Any]:
    columns: dict[str, Any] = {
        "replications": measures.replications,
        "failed": measures.failed,
        "empty": measures.empty,
        **{name: measures.values.get(name, math.nan) for name in ALWAYS},
        "verdict": judge_guarantee(measures, false_alarm),
        "pivot_verdict": judge_pivots(measures, false_alarm),
    }
    columns |= measures.values
    if (guarantee := measures.guarantee) is not None and columns["verdict"] is not None:
        columns |= {
            "guarantee": f"{'exact' if guarantee.exact else 'approximate'} {guarantee.measure}",
            "guarantee_lower": float(guarantee.lower),
            "guarantee_upper": float(guarantee.upper),
        }
    return columns
