"""`simstudy worst` and `simstudy solve`."""

import argparse

from simstudy.cli.run import advise_resuming, spell_command
from simstudy.cli.terminal import print_results
from simstudy.config.catalogue import Catalogue
from simstudy.config.options import Options
from simstudy.config.overrides import Span, Sweep, parse_overrides
from simstudy.config.registry import Registry
from simstudy.errors import StudyError
from simstudy.search.answering import answer
from simstudy.search.asking import Inquiry, read_question
from simstudy.store.output import new_folder

SHARED_KEYS = ("budget", "measure", "parameter")


def worst(arguments: argparse.Namespace) -> int:
    return _search("worst", arguments, (*SHARED_KEYS, "direction"), (Span, Sweep))


def solve(arguments: argparse.Namespace) -> int:
    return _search("solve", arguments, (*SHARED_KEYS, "target"), (Span,))


def _search(
    kind: str, arguments: argparse.Namespace, own_keys: tuple[str, ...], domains: tuple[type, ...]
) -> int:
    registry = Registry(Catalogue.find(arguments.config_dir))
    overrides = parse_overrides(arguments.overrides, registry.catalogue)
    question = read_question(kind, {k: overrides.pop(k) for k in own_keys if k in overrides})
    searched = [
        key
        for key, value in overrides.items()
        if isinstance(value, domains) and key not in ("methods", "study", *Options.model_fields)
    ]
    if not searched:
        raise StudyError("say what to search, as in 'scenario.n=interval(20,2000)' with the quotes")
    over = {key: overrides.pop(key) for key in searched}
    inquiry = Inquiry(question, over, overrides, registry, config_dirs=arguments.config_dir)
    output = (inquiry.options.output or new_folder(f"{inquiry.name}-{kind}")).expanduser()
    with advise_resuming(output, inquiry.options):
        results = answer(inquiry, output, spell_command(kind, arguments))
    print_results(results)
    return int(any(row.skipped for row in results.manifest.rows))
