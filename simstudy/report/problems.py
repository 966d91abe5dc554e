"""Results in words, for the end of a run."""

import shlex

import pandas as pd

from simstudy.analysis.audit import describe
from simstudy.analysis.incidents import NUMBER
from simstudy.analysis.study import Analysis

MOST_LINES = 10


def problem_lines(results: Analysis) -> list[str]:
    """Each kind of failure and of warning once, however many cells and workers met it."""
    rows, lines = results.stored_rows, []
    for (method, _), alike in _group_alike(results.failures):
        first = alike.iloc[0]
        skipped = [at for at in alike["row"] if rows[at].skipped]
        if skipped:
            others = f" (and in {len(skipped) - 1} more cells)" if len(skipped) > 1 else ""
            where = describe(results.manifest, rows[skipped[0]]) + others
            text = first["traceback"].rstrip() or first["message"]
            lines.append(
                f"{where} failed on each of its first replications and was skipped:\n{text}"
            )
        else:
            lines.append(
                f"{method} failed {alike['count'].sum()} times: {first['message']}"
                + _replay_hint(results, first["row"], first["first_replication"])
            )
    for (method, _), alike in _group_alike(results.warnings):
        message = alike["message"].iloc[0]
        lines.append(f"{method} warned in {alike['count'].sum()} replications: {message}")
    if len(lines) > MOST_LINES:
        lines[MOST_LINES:] = [f"{len(lines) - MOST_LINES} more kinds of problem are in the report."]
    return lines


def _group_alike(incidents: pd.DataFrame) -> list[tuple[tuple[object, ...], pd.DataFrame]]:
    kinds = incidents["message"].map(lambda message: NUMBER.sub("", message))
    return list(incidents.groupby(["method", kinds], sort=False))


def _replay_hint(results: Analysis, row: int, replication: int) -> str:
    if results.path is None:
        return f" (first in row {row}, replication {replication})"
    folder = shlex.quote(str(results.path))
    return f"\n  see it again: simstudy replay {folder} row={row} replication={replication}"
