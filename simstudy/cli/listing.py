"""`simstudy list`: what the registry holds, read from its files alone."""

import argparse
import shutil
import textwrap

from simstudy.config.catalogue import Catalogue
from simstudy.errors import unknown

HEADINGS = {"study": "Studies", "scenario": "Scenarios", "methods": "Methods"}
ALIASES = {"studies": "study", "scenarios": "scenario", "method": "methods", "learners": "learner"}


def command(arguments: argparse.Namespace) -> int:
    catalogue = Catalogue.find(arguments.config_dir)
    groups = [*HEADINGS, *sorted(catalogue.groups() - HEADINGS.keys())]
    name = ALIASES.get(arguments.name, arguments.name)
    if name is None or name in groups:
        for group in [name] if name else groups:
            print(f"{HEADINGS.get(group, f'{group.capitalize()}s')} ({group}=...)")
            names = catalogue.files(group)
            _print_pairs({each: catalogue.about(group, each).get("summary", "") for each in names})
        return 0
    found = [group for group in groups if name in catalogue.files(group)]
    if not found:
        raise unknown(
            "name", name, [*groups, *(each for g in groups for each in catalogue.files(g))]
        )
    for group in found:
        print(f"{group}={name}")
        _print_pairs(catalogue.about(group, name) | _parameters(catalogue, group, name))
    return 0


def _parameters(catalogue: Catalogue, group: str, name: str) -> dict[str, str]:
    from simstudy.config.binding import parameters_of

    parameters = parameters_of(catalogue, group, name)
    described = {"parameters": ", ".join(parameters)} if parameters else {}
    return described | {"file": str(catalogue.require(group, name))}


def _print_pairs(pairs: dict[str, str]) -> None:
    width = max(map(len, pairs), default=0) + 4
    columns = max(shutil.get_terminal_size((100, 24)).columns, width + 30)
    for name, text in pairs.items():
        lines = textwrap.wrap(text, columns - width, break_long_words=False, break_on_hyphens=False)
        print(f"  {name:{width - 2}}" + f"\n{' ' * width}".join(lines))
    print()
