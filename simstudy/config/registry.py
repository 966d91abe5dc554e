"""Hydra composes the group choices, once each; plain values are applied afterwards."""

import contextlib
import copy
import functools
import json
import os
import pkgutil
import re
import sys
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException, MissingConfigException
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from simstudy.config.catalogue import Catalogue, yaml_problem
from simstudy.errors import StudyError

ROOT = "simstudy_root"
NO_CHOICES = [{"scenario": None}, {"methods": []}, {"runner": "local"}]
# Loading these parts of Hydra's own config would take half of the time.
UNUSED_BY_COMPOSE = (
    *("help", "hydra_help", "hydra_logging", "job_logging"),
    *("launcher", "sweeper", "output", "env"),
)

_composing = threading.Lock()


class Registry:
    """The scenarios, methods, studies and parts that can be asked for by name."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = catalogue
        self.part_groups = catalogue.groups() - {"study", "scenario", "methods", "runner"}
        self.entry = functools.cache(self._entry)
        self.study = functools.cache(self._study)
        # The user's Python files lie beside their conf/ folder or in the working directory.
        for folder in [Path.cwd(), *(folder.parent for folder in catalogue.folders[:-1])]:
            if str(folder) not in sys.path:
                sys.path.insert(0, str(folder))

    def part_group(self, parameter: str) -> str | None:
        """The group whose names a parameter takes: `learner` for `scale_learner`, say."""
        candidates = (parameter, parameter.rpartition("_")[2])
        return next((name for name in candidates if name in self.part_groups), None)

    def _study(self, study: str | None, scenario: str | None) -> tuple[dict[str, Any], str | None]:
        """A study's config, with `scenario` for its own if given, and the scenario's name."""
        for group, name in (("study", study), ("scenario", scenario)):
            if name is not None:
                self.catalogue.require(group, name)
        # Placed at the top level from here, a study needs no `# @package _global_` line.
        defaults = [*NO_CHOICES, {"study@_global_": study}]
        config, chosen = self._compose(defaults, [f"scenario='{scenario}'"] if scenario else [])
        return config, chosen.get("scenario")

    def _entry(self, group: str, name: str) -> dict[str, Any]:
        """The content of one group file."""
        path = self.catalogue.require(group, name)
        entry = self._compose([{group: name}], [])[0].get(group, {})
        if group != "methods":
            return entry
        if not isinstance(entry.get(name), dict):
            raise StudyError(f"{path} must hold its keys, `_target_` among them, under '{name}:'")
        return entry[name]

    def _compose(self, defaults: list[Any], overrides: list[str]) -> tuple[Any, dict[str, Any]]:
        request = self.catalogue.folders, json.dumps(defaults), tuple(overrides)
        try:
            return copy.deepcopy(_compose_once(*request, self._version))
        except (HydraException, OmegaConfBaseException, yaml.YAMLError, OSError, ValueError) as e:
            raise self._explain(e) from None

    @functools.cached_property
    def _version(self) -> int:
        """Changes with the text of any config file, and with the environment if one reads it."""
        texts = []
        for top in self.catalogue.folders:
            for folder, _, names in os.walk(top, followlinks=True):
                for path in (Path(folder, name) for name in names if name.endswith(".yaml")):
                    with contextlib.suppress(OSError):
                        texts.append((path, path.read_bytes()))
        reads_environment = any(b"oc.env" in text for _, text in texts)
        return hash((*texts, *(os.environ.items() if reads_environment else ())))

    def _explain(self, error: Exception) -> StudyError:
        if isinstance(error, yaml.MarkedYAMLError) and error.problem_mark is not None:
            return StudyError(f"{error.problem_mark.name}: {yaml_problem(error)}")
        if isinstance(error, UnicodeDecodeError):
            return StudyError("a config file is not UTF-8 text; save it as UTF-8")
        if isinstance(error, MissingConfigException) and "/" in (error.missing_cfg_file or ""):
            group, _, name = str(error.missing_cfg_file).rpartition("/")
            self.catalogue.require(group, name)
        first_paragraph = re.split(r"\n\s*\n", str(error).strip())[0]
        return StudyError(f"cannot compose the config: {' '.join(first_paragraph.split())}")


@functools.lru_cache(maxsize=256)
def _compose_once(
    folders: tuple[Path, ...], defaults: str, overrides: tuple[str, ...], version: int
) -> tuple[Any, dict[str, Any]]:
    """A config and its group choices. Composing takes longer than a small study does."""
    first, *rest = folders
    search = {"searchpath": [f"file://{folder}" for folder in rest]}
    unused = [{f"override hydra/{group}": None} for group in UNUSED_BY_COMPOSE]
    root = {"defaults": ["_self_", *json.loads(defaults), *unused], "hydra": search}
    # Hydra allows one instance at a time, and the caller may be a Hydra application.
    with _composing:
        ConfigStore.instance().store(ROOT, root)
        outer, GlobalHydra.instance().hydra = GlobalHydra.instance().hydra, None
        try:
            with initialize_config_dir(str(first), version_base="1.3"):
                config = compose(ROOT, list(overrides), return_hydra_config=True)
        finally:
            GlobalHydra.instance().hydra = outer
    own = OmegaConf.masked_copy(config, [str(key) for key in config if key != "hydra"])
    return OmegaConf.to_container(own), dict(config.hydra.runtime.choices)


def import_target(target: Any) -> Callable[..., Any]:
    """The function or class that a `_target_` names."""
    if not isinstance(target, str):
        found = target
    else:
        try:
            found = pkgutil.resolve_name(":".join(target.rsplit(".", 1)))
        except Exception as error:
            problem = f"{type(error).__name__}: {error}"
            raise StudyError(f"cannot import _target_ '{target}': {problem}") from None
    if not callable(found):
        raise StudyError(f"_target_ {target!r} is not a function or a class")
    return found
