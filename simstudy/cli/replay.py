"""`simstudy replay DIR [row=N | method=NAME KEY=VALUE ...] [replication=N]`."""

import argparse
import traceback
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


def command(arguments: argparse.Namespace) -> int:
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
        stored = results.manifest.rows
        choices = "; ".join(
            f"row={at} is {describe(results.manifest, stored[at])}" for at in rows[:6]
        )
        raise StudyError(f"{len(rows)} rows of the summary match, so choose one: {choices}")
    print(f"{describe(results.manifest, results.manifest.rows[row])}, replication {replication}")
    try:
        replay = results.replay(row, replication, arguments.config_dir)
    except StudyError:
        raise
    except Exception as error:
        traceback.print_exc()
        if arguments.pdb:
            import pdb

            pdb.post_mortem(error.__traceback__)
        return 1
    rich.pretty.pprint(replay.answer)
    return 0


def _matching_rows(results: Results, where: dict[str, Any]) -> list[int]:
    described = [
        settings_of(row) | {"method": row.method, "row": at}
        for at, row in enumerate(results.manifest.rows)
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
    return rows
