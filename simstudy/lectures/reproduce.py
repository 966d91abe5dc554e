"""`simstudy reproduce`."""

import argparse
import shlex
from pathlib import Path
from typing import Any

from simstudy.api import check_session, complete_run
from simstudy.config.catalogue import Catalogue
from simstudy.config.overrides import Sweep, parse_overrides
from simstudy.config.registry import Registry
from simstudy.config.request import make_request
from simstudy.engine.progress import note
from simstudy.engine.session import open_session
from simstudy.errors import StudyError, require_known
from simstudy.lectures.gallery import RUNS, Entry, entry_of, require_gallery_folder, write_gallery
from simstudy.report.problems import problem_lines

DEFAULT_OUTPUT = "results/reproduction"
# The one study whose data are not ours to ship, and the key that gives it their file.
AIRFOIL, PATH = "airfoil", "scenario.path"
OWN_KEYS = ("output", "studies", AIRFOIL, PATH)
# These change how a study runs. A change to its design would void the published numbers.
RUN_KEYS = (
    *("replications", "precision", "seed", "report", "recompute", "vouch", "share"),
    *("workers", "runner", "runner.address", "timeout", "memory_gb"),
)


def command(arguments: argparse.Namespace) -> int:
    registry = Registry(Catalogue.packaged())
    words = [_with_path_key(word) for word in arguments.overrides]
    overrides = parse_overrides(words, registry.catalogue)
    require_known("key of reproduce", *overrides, among=[*OWN_KEYS, *RUN_KEYS])
    output = Path(overrides.pop("output", DEFAULT_OUTPUT)).expanduser()
    studies = _studies(overrides, registry.catalogue)
    make_request(
        {key: overrides[key] for key in RUN_KEYS if key in overrides} | {"study": studies[0]},
        registry,
    )
    require_gallery_folder(output)
    entries, is_sound = [], True
    for number, study in enumerate(studies, 1):
        about = registry.catalogue.about("study", study).get("summary", "")
        if study == AIRFOIL and PATH not in overrides:
            entries.append(Entry(study, about, f"It needs its data: give {AIRFOIL}=FILE."))
            continue
        note(f"[{number}/{len(studies)}] {study}")
        try:
            entries.append(_run(study, overrides, words, output, registry))
        except StudyError as error:
            entries.append(Entry(study, about, str(error)))
        except KeyboardInterrupt:
            note("Finished work is stored. The same command resumes.")
            raise
        for line in filter(None, [entries[-1].problem, *entries[-1].findings]):
            note(f"{study}: {line}")
            is_sound = False
    index = write_gallery(entries, output)
    for entry in entries:
        agreed = f"; {entry.outcomes['agrees']} of {entry.outcomes.total()} published numbers agree"
        print(f"{entry.study}: audit {entry.audit}{agreed if entry.outcomes else ''}")
    print(f"Index: {index}")
    return int(not is_sound)


def _with_path_key(word: str) -> str:
    key, _, value = word.partition("=")
    return f"{PATH}={value}" if key == AIRFOIL else word


def _studies(overrides: dict[str, Any], catalogue: Catalogue) -> list[str]:
    """Take `studies` out of `overrides`. A wrong name or file is refused before anything runs."""
    chosen = overrides.pop("studies", list(catalogue.files("study")))
    chosen = chosen.values if isinstance(chosen, Sweep) else chosen
    chosen = chosen if isinstance(chosen, list) else [chosen]
    if not chosen:
        raise StudyError("studies=[] leaves nothing to run")
    for name in chosen:
        catalogue.require("study", name)
    if isinstance(overrides.get("seed"), Sweep):
        raise StudyError("reproduce takes one seed")
    if PATH in overrides and not Path(str(overrides[PATH])).expanduser().is_file():
        raise StudyError(f"the airfoil file '{overrides[PATH]}' does not exist")
    return list(dict.fromkeys(chosen))


def _run(
    study: str, overrides: dict[str, Any], words: list[str], output: Path, registry: Registry
) -> Entry:
    keys = [*RUN_KEYS, PATH] if study == AIRFOIL else RUN_KEYS
    own = {key: value for key, value in overrides.items() if key in keys}
    words = [word for word in words if word.partition("=")[0] in keys]
    with open_session(own | {"study": study}, registry) as session:
        check_session(session)
        typed = shlex.join(["simstudy", "run", f"study={study}", *words])
        results = complete_run(session, output / RUNS / study, typed)
    for line in problem_lines(results):
        note(line)
    return entry_of(study, results)
