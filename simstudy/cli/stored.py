"""The commands that open a results folder."""

import argparse
import traceback
from bisect import bisect_left
from collections import Counter
from typing import Any

import rich.pretty

from simstudy.analysis.audit import describe, settings_of
from simstudy.config.catalogue import Catalogue
from simstudy.config.overrides import parse_overrides
from simstudy.config.tree import matches
from simstudy.config.validation import check_value
from simstudy.errors import StudyError, unknown
from simstudy.parameters import Count
from simstudy.results import Results, load
from simstudy.store.output import lock_folder


def check(arguments: argparse.Namespace) -> int:
    results = load(arguments.folder)
    findings = results.check()
    verdicts = results.summary[["verdict", "pivot_verdict"]].to_numpy().ravel()
    counts = Counter(verdict for verdict in verdicts if isinstance(verdict, str))
    tally = ", ".join(f"{count} {verdict}" for verdict, count in sorted(counts.items()))
    failed = results.failures["count"].sum()
    print(*findings, sep="\n", end="\n" * bool(findings))
    outcome = "Check failed" if findings else "Check passed, with any violation expected"
    print(f"{outcome}: {tally or 'no verdicts'}" + (f"; {failed} failures" if failed else ""))
    return int(bool(findings))


def report(arguments: argparse.Namespace) -> int:
    results = load(arguments.folder)
    assert results.path is not None
    with lock_folder(results.path):
        results.save_summary()
        print(f"Report: {results.report()}")
    return 0


def replay(arguments: argparse.Namespace) -> int:
    results = load(arguments.folder)
    where = parse_overrides(arguments.overrides, Catalogue.find(arguments.config_dir))
    replication = check_value("replication", where.pop("replication", None), Count | None)
    rows = _matching_rows(results, where)
    failures = results.failures[results.failures["row"].isin(rows)]
    if replication is None and len(failures):
        row, replication = map(int, failures.iloc[0][["row", "first_replication"]])
    elif len(rows) == 1:
        row, replication = rows[0], replication or 0
    else:
        stored = results.stored_rows
        choices = "; ".join(
            f"row={at} is {describe(results.manifest, stored[at])}" for at in rows[:6]
        )
        raise StudyError(f"{len(rows)} rows of the summary match, so choose one: {choices}")
    print(f"{describe(results.manifest, results.stored_rows[row])}, replication {replication}")
    try:
        again = results.replay(row, replication, arguments.config_dir)
    except StudyError:
        raise
    except Exception as error:
        traceback.print_exc()
        if arguments.pdb:
            import pdb

            pdb.post_mortem(error.__traceback__)
        return 1
    rich.pretty.pprint(again.answer)
    return 0


def _matching_rows(results: Results, where: dict[str, Any]) -> list[int]:
    described = [
        settings_of(row) | {"method": row.method, "row": at}
        for at, row in enumerate(results.stored_rows)
    ]
    for key, value in where.items():
        values = [own[key] for own in described if key in own]
        if not values:
            raise unknown("key", key, [*described[0], "replication"])
        if value not in values:
            raise unknown(key, value, map(str, values))
    rows = [at for at, own in enumerate(described) if matches(own, where)]
    if not rows:
        raise StudyError("no row of the summary has all of these values")
    # The rows of one answer's parameters replay alike, and its failures are listed in the first.
    return list(dict.fromkeys(bisect_left(results.origins, results.origins[at]) for at in rows))
