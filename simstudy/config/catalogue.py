"""The files of the config groups, found without importing Hydra or any method."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from simstudy.errors import StudyError, unknown


@dataclass(frozen=True)
class Catalogue:
    """Config folders in order of precedence: the user's, then the packaged one."""

    folders: tuple[Path, ...]

    @classmethod
    def find(cls, config_dirs: Sequence[str | Path] = ()) -> "Catalogue":
        from simstudy import conf  # type: ignore[attr-defined]

        given = [Path(folder).expanduser() for folder in config_dirs]
        for folder in given:
            if not folder.is_dir():
                raise StudyError(f"the config folder '{folder}' does not exist")
        folders = [*given, Path("conf"), Path(conf.__file__).parent]
        return cls(tuple(dict.fromkeys(folder.resolve() for folder in folders if folder.is_dir())))

    @classmethod
    def packaged(cls) -> "Catalogue":
        return cls(cls.find().folders[-1:])

    def groups(self) -> set[str]:
        return {path.parent.name for folder in self.folders for path in folder.glob("*/*.yaml")}

    def files(self, group: str) -> dict[str, Path]:
        found = {
            path.stem: path
            for folder in reversed(self.folders)
            for path in (folder / group).glob("*.yaml")
        }
        return dict(sorted(found.items()))

    def require(self, group: str, name: object) -> Path:
        files = self.files(group)
        if isinstance(name, str) and name in files:
            return files[name]
        for folder in self.folders:
            if (misnamed := folder / group / f"{name}.yml").exists():
                raise StudyError(f"Hydra reads only .yaml files; rename {misnamed}")
        raise unknown_entry(group, name, files)

    def about(self, group: str, name: str) -> dict[str, str]:
        """What a file says of itself: a `summary`, and for methods a `guarantee` and more."""
        entry = self._read(group, name)
        return {"summary": str(entry.get("about", ""))} if group == "study" else about_of(entry)

    def targets(self, group: str) -> dict[str, str]:
        """The function or class behind each name."""
        return {name: str(self._read(group, name).get("_target_")) for name in self.files(group)}

    def _read(self, group: str, name: str) -> dict[str, Any]:
        path = self.require(group, name)
        try:
            entry = yaml.load(path.read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        except yaml.YAMLError as error:
            raise StudyError(f"{path}: {yaml_problem(error)}") from None
        if group == "methods" and isinstance(entry, dict):
            entry = entry.get(name)
        return entry if isinstance(entry, dict) else {}


def unknown_entry(group: str, name: object, valid: Iterable[str]) -> StudyError:
    """The error for a name that has no file. One like `module.function` is told how to get one."""
    kind = "method" if group == "methods" else group
    dotted = re.fullmatch(r"(?:\w+\.)+(?!(?:ya?ml|py)$)(\w+)", str(name))
    if dotted is None or group not in ("methods", "scenario"):
        return unknown(kind, name, valid)
    short, target = dotted[1], f"_target_: {name}"
    line = f"{short}: {{{target}}}" if group == "methods" else target
    return StudyError(
        f"unknown {kind} '{name}'; to use a function of yours, put the line `{line}` "
        f"into conf/{group}/{short}.yaml, and call it '{short}'"
    )


def about_of(entry: dict[str, Any]) -> dict[str, str]:
    about = entry.get("_about_") or {}
    if not isinstance(about, dict):
        about = {"summary": about}
    return {str(key): str(text).strip() for key, text in about.items()}


def yaml_problem(error: yaml.YAMLError) -> str:
    """One line for a YAML error."""
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        return " ".join(str(error).split())
    hint = (
        "; indent with spaces, not tabs" if "cannot start any token" in str(error.problem) else ""
    )
    return f"line {error.problem_mark.line + 1}: {error.problem}{hint}"
