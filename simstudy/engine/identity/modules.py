"""Where modules are, whose they are, and the text of the project's own."""

import contextlib
import functools
import importlib.metadata
import importlib.util
import sys
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Literal, NamedTuple

from simstudy.config.plan import Source
from simstudy.engine.identity.source import Outline, digest, parse_outline

# A library's numbers depend on these too.
COMPANIONS = {"numba": ["llvmlite"], "sklearn": ["scipy"]}


class Module(NamedTuple):
    """`own` is simstudy. A `library` is installed and known by its version."""

    name: str
    kind: Literal["own", "project", "library"]
    path: Path

    @property
    def is_package(self) -> bool:
        return self.path.stem == "__init__" or self.path.is_dir()

    @property
    def file(self) -> str:
        return "/".join(
            self.path.parts[-self.name.count(".") - 1 - (self.path.stem == "__init__") :]
        )


class Modules:
    """Reads each file once, and keeps the project's text so that workers run that text."""

    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}
        self.find = functools.cache(_find)
        self.outline = functools.cache(self._outline)
        self._seen: set[str] = set()

    def _outline(self, module: Module) -> Outline | None:
        if module.path.suffix != ".py":
            return None
        text = module.path.read_bytes()
        if module.kind == "project":
            self.sources[module.name] = Source(str(module.path), text)
        # A package that imports lazily lists its names in a stub.
        if b"attach_stub" in text and (stub := module.path.with_suffix(".pyi")).exists():
            text = stub.read_bytes()
        package = module.name if module.is_package else module.name.rpartition(".")[0]
        with contextlib.suppress(SyntaxError):
            return parse_outline(text, package)
        return None

    def keep_sources(self, name: str) -> None:
        """Keep the text of a project's module and of all that it imports from the project."""
        if name in self._seen or not name:
            return
        self._seen.add(name)
        if (module := self.find(name)) is not None and module.kind == "project":
            outline = self.outline(module)
            for other in [name.rpartition(".")[0], *(outline.all_imports if outline else ())]:
                self.keep_sources(other)


def _find(name: str) -> Module | None:
    top = name.partition(".")[0]
    path = None if top in sys.stdlib_module_names else _locate(name)
    if path is None:
        return None
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(path.parts)
    return Module(
        name, "own" if top == "simstudy" else "library" if is_installed else "project", path
    )


def _locate(name: str) -> Path | None:
    """The file of a module, or the folder of a namespace package, without importing the user's."""
    if (file := getattr(sys.modules.get(name), "__file__", None)) is not None:
        return Path(file)
    parent, _, last = name.rpartition(".")
    if parent in ("", "simstudy"):
        spec = None if name in sys.modules else importlib.util.find_spec(name)
        spec = spec or PathFinder.find_spec(name)
    elif (above := _locate(parent)) is not None and (above.is_dir() or above.stem == "__init__"):
        spec = PathFinder.find_spec(last, [str(above if above.is_dir() else above.parent)])
    else:
        return None
    places = (
        [spec.origin] if spec and spec.has_location else spec and spec.submodule_search_locations
    )
    return Path(str(next(iter(places)))) if places else None


def library_versions(module: str) -> dict[str, str]:
    top = module.partition(".")[0]
    return {f"the version of {name}": _version(name) for name in [top, *COMPANIONS.get(top, ())]}


@functools.cache
def _version(top: str) -> str:
    try:
        return importlib.metadata.version("scikit-learn" if top == "sklearn" else top)
    except importlib.metadata.PackageNotFoundError:
        # The distribution has another name. Finding it means reading them all.
        names = _distributions().get(top, [])
        return ", ".join(sorted({importlib.metadata.version(name) for name in names}))


_distributions = functools.cache(importlib.metadata.packages_distributions)


@functools.cache
def installation() -> dict[str, str]:
    """What must agree between machines that share a run."""
    facts = {}
    for package in ("simstudy", "simstudy.methods", "simstudy.scenarios"):
        folder = Path(str(importlib.import_module(package).__file__)).parent
        # In a wheel the other packages lie inside the first, and in a clone they do not.
        files = [
            path
            for path in sorted(folder.rglob("*.py"))
            if path.relative_to(folder).parts[0] not in ("methods", "scenarios", "conf")
        ]
        facts[f"the code of {package}"] = digest(b"".join(path.read_bytes() for path in files))
    for library in ("numpy", "numba", "sklearn", "lightgbm", "quantile_forest"):
        facts |= library_versions(library)
    return facts
