"""The commands that open a results folder, or a table of replications."""

import argparse
import contextlib
import traceback
from bisect import bisect_left
from collections import Counter
from pathlib import Path
from typing import Any

import rich.pretty

from simstudy.analysis.audit import describe, settings_of
from simstudy.cli.terminal import print_results
from simstudy.config.catalogue import Catalogue
from simstudy.config.overrides import parse_overrides
from simstudy.config.tree import matches
from simstudy.config.validation import check_value
from simstudy.errors import StudyError, require_known, unknown
from simstudy.parameters import Count
from simstudy.results import Results, from_table, load
from simstudy.store.files import Folder
from simstudy.store.output import lock_folder, new_folder, require_report_folder
from simstudy.store.spreadsheet import as_csv


def check(arguments: argparse.Namespace) -> int:
    results = _open_results(arguments.folder, _read_table_keys(arguments.overrides))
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
    keys = _read_table_keys(arguments.overrides)
    output = keys.pop("output", None)
    results = _open_results(arguments.folder, keys)
    if results.path is not None and output is None:
        with lock_folder(results.path):
            results.save_summary()
            print(f"Report: {results.report()}")
        return 0
    path = Path(output).expanduser() if output else new_folder(results.manifest.study or "table")
    require_report_folder(path)
    page = results.report(path)
    Folder(path).write("summary.csv", as_csv(results.summary))
    if results.path is None:
        print_results(results)
    print(f"Report: {page}")
    return 0


def _open_results(place: str, keys: dict[str, Any]) -> Results:
    """A results folder, or a file of replications that were made elsewhere."""
    path = Path(place).expanduser()
    if path.is_file() or (path.suffix and not path.exists()):
        return from_table(path, **keys)
    for key in keys:
        raise StudyError(f"{key}= is for a table of replications, and {place} is not a file")
    return load(place)


def _read_table_keys(words: list[str]) -> dict[str, Any]:
    """Columns may have any name, so a value is text unless its key takes something else."""
    keys: dict[str, Any] = {}
    for word in words:
        key, is_pair, text = word.partition("=")
        if not is_pair:
            raise StudyError(f"'{word}' is not KEY=VALUE")
        keys[key] = text
        if key == "by":
            keys[key] = [name.strip() for name in text.strip("[]").split(",") if name.strip()]
        elif key == "truth" and text.startswith("{"):
            pairs = (pair.rpartition(":") for pair in text.strip("{}").split(","))
            keys[key] = {name.strip(): _read_number(value) for name, _, value in pairs}
        elif key in ("alpha", "truth", "skip_rows"):
            keys[key] = _read_number(text)
        elif key == "header":
            require_known("value of header", text.lower(), among=["true", "false"])
            keys[key] = text.lower() == "true"
    return keys


def _read_number(text: str) -> int | float | str:
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return kind(text)
    return text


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
