"""`simstudy run` and `simstudy merge`."""

import argparse
import contextlib
import shlex
from collections.abc import Iterator
from pathlib import Path

import yaml

from simstudy.api import check_session, complete_run, merge
from simstudy.config.catalogue import Catalogue
from simstudy.config.options import Options
from simstudy.config.overrides import parse_overrides
from simstudy.config.planner import make_plan
from simstudy.config.registry import Registry
from simstudy.config.request import make_request
from simstudy.config.validation import check_value
from simstudy.engine.estimate import estimated_cost
from simstudy.engine.identity.arms import ArmFactory
from simstudy.engine.progress import note
from simstudy.engine.session import Session, open_session
from simstudy.errors import StudyError, require_known
from simstudy.store.output import new_folder


def command(arguments: argparse.Namespace) -> int:
    registry = Registry(Catalogue.find(arguments.config_dir))
    overrides = parse_overrides(arguments.overrides, registry.catalogue)
    if arguments.cfg:
        config = make_plan(make_request(overrides, registry), registry, ArmFactory()).config
        print(yaml.safe_dump(config, sort_keys=False, allow_unicode=True), end="")
        return 0
    with open_session(overrides, registry) as session:
        if arguments.dry_run or session.options.dry_run:
            _print_dry_run(session)
            return 0
        check_session(session)
        name = session.plan.config["study"] or session.plan.rows[0].arm.design.scenario.name
        output = (session.options.output or new_folder(name)).expanduser()
        with advise_resuming(output, session.options):
            results = complete_run(session, output, spell_command("run", arguments))
    from simstudy.cli.terminal import print_results

    print_results(results)
    for line in session.advice():
        note(line)
    return int(any(row.skipped for row in results.manifest.rows))


def spell_command(name: str, arguments: argparse.Namespace) -> str:
    folders = (f"--config-dir={folder}" for folder in arguments.config_dir)
    return shlex.join(["simstudy", name, *folders, *arguments.overrides])


@contextlib.contextmanager
def advise_resuming(output: Path, options: Options) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        word = shlex.quote(f"output={output}")
        rest = " and without recompute" if options.recompute else ""
        note(f"Finished work is stored. To resume, run again with {word}{rest}")
        raise


def merge_command(arguments: argparse.Namespace) -> int:
    from simstudy.cli.terminal import print_results

    words = [word for word in arguments.words if not Path(word).exists() and "=" in word]
    values = parse_overrides(words, Catalogue.find())
    require_known("key of merge", *values, among=("output", "report"))
    if "output" not in values:
        raise StudyError("say where the merged results go, with output=DIR")
    report = check_value("report", values.get("report", True), bool)
    folders = [word for word in arguments.words if word not in words]
    results = merge(folders, values["output"], report=report)
    print_results(results)
    return int(any(row.skipped for row in results.manifest.rows))


def _print_dry_run(session: Session) -> None:
    from simstudy.cli.terminal import print_table
    from simstudy.report.text import MOST_ROWS

    rows = session.plan.rows
    cells = list({row.cell: row for row in rows}.values())
    shown = cells[:MOST_ROWS]
    columns = {"scenario": [row.arm.design.scenario.name for row in shown]}
    for key in dict.fromkeys(key for row in shown for key in row.values):
        columns[key] = [str(row.values.get(key, "")) for row in shown]
    print_table(columns | {"alpha": [row.arm.alpha for row in shown]})
    if len(cells) > MOST_ROWS:
        print(f"... and {len(cells) - MOST_ROWS:,} more cells")
    methods = ", ".join(dict.fromkeys(row.arm.method.name for row in rows))
    replications = session.options.replications
    at_most = "at most " if session.options.precision else ""
    print(f"Cells: {len(cells):,}. Methods: {methods}. Replications: {at_most}{replications:,}.")
    cost, workers = estimated_cost(session), session.dispatcher.pool.size()
    time, disk = _duration(cost.seconds / workers), max(cost.bytes / 1e6, 0.1)
    print(
        f"Still to compute: {at_most}about {time} with workers={workers}, "
        f"and {disk:,.1f} MB of disk, from a trial of {cost.sampled} of the cells."
    )


def _duration(seconds: float) -> str:
    for unit, length in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.1f} {unit}"
    return f"{max(seconds, 0.1):.1f} seconds"
