"""`simstudy run`."""

import argparse
import shlex

import yaml

from simstudy.api import check_session, complete_run
from simstudy.config.catalogue import Catalogue
from simstudy.config.overrides import parse_overrides
from simstudy.config.planner import make_plan
from simstudy.config.registry import Registry
from simstudy.config.request import make_request
from simstudy.engine.identity.arms import ArmFactory
from simstudy.engine.progress import note
from simstudy.engine.session import open_session
from simstudy.store.output import new_folder


def command(arguments: argparse.Namespace) -> int:
    registry = Registry(Catalogue.find(arguments.config_dir))
    overrides = parse_overrides(arguments.overrides, registry.catalogue)
    if arguments.cfg:
        config = make_plan(make_request(overrides, registry), registry, ArmFactory()).config
        print(yaml.safe_dump(config, sort_keys=False, allow_unicode=True), end="")
        return 0
    words = [*(f"--config-dir={folder}" for folder in arguments.config_dir), *arguments.overrides]
    with open_session(overrides, registry) as session:
        if arguments.dry_run or session.options.dry_run:
            from simstudy.cli.dry_run import print_dry_run

            print_dry_run(session)
            return 0
        check_session(session)
        name = session.plan.config["study"] or session.plan.rows[0].arm.design.scenario.name
        output = (session.options.output or new_folder(name)).expanduser()
        try:
            results = complete_run(session, output, shlex.join(["simstudy", "run", *words]))
        except KeyboardInterrupt:
            word = shlex.quote(f"output={output}")
            rest = " and without recompute" if session.options.recompute else ""
            note(f"Finished work is stored. To resume, run again with {word}{rest}")
            raise
    from simstudy.cli.terminal import print_results

    print_results(results)
    return int(any(row.skipped for row in results.manifest.rows))
