"""Fingerprints of modules: the user's files by content, libraries by version."""

import ast
import contextlib
import functools
import hashlib
import importlib.metadata
import importlib.util
import sys
from collections import Counter
from collections.abc import Iterator
from importlib.machinery import PathFinder
from pathlib import Path

from simstudy.config.plan import Source
from simstudy.errors import StudyError

# The parts of simstudy itself that decide a replication's numbers.
SCORING = (
    *("answers/*.py", "contracts/*.py", "numerics/*.py"),
    *("engine/calls.py", "engine/records.py", "engine/replicate.py"),
)
CATALOGUES = ("simstudy.methods", "simstudy.scenarios")


def digest(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=8).hexdigest()


class Modules:
    """Follows imports, and keeps the text of each project file so that workers run that text."""

    def __init__(self) -> None:
        self.sources: dict[str, Source] = {}
        self.facts = functools.cache(self._facts)
        self._own = functools.cache(self._own_facts)

    def _facts(self, module: str) -> dict[str, str]:
        """A digest or a version for `module` and for all that it imports from the project."""
        facts: dict[str, str] = {}
        seen, pending = set(), [module]
        while pending:
            if (name := pending.pop()) not in seen:
                seen.add(name)
                own, imports = self._own(name)
                facts |= own
                pending += imports
        return facts

    def _own_facts(self, name: str) -> tuple[dict[str, str], list[str]]:
        top = name.partition(".")[0]
        if top == "simstudy":
            return _packaged_facts(name), []
        path = None if top in sys.stdlib_module_names else _location(name)
        if path is None:
            return {}, []
        if is_installed(path):
            return {f"the version of {top}": _version(top)}, []
        parents = [name.rpartition(".")[0]] if "." in name else []
        if not path.is_file():
            return {}, parents
        text = path.read_bytes()
        if path.suffix != ".py":
            return {f"the module {name}": digest(text)}, parents
        self.sources[name] = Source(str(path), text)
        package = name if path.stem == "__init__" else name.rpartition(".")[0]
        # Line ends differ between checkouts of the same code.
        fact = {f"the code of {name.replace('.', '/')}.py": digest(text.replace(b"\r\n", b"\n"))}
        with contextlib.suppress(SyntaxError):
            tree = ast.parse(text)
            _refuse_changed_constants(name, tree)
            parents += _imports(tree, package)
        return fact, parents


def is_installed(path: Path) -> bool:
    return not {"site-packages", "dist-packages"}.isdisjoint(path.parts)


def _location(name: str) -> Path | None:
    """The file of a module, or the folder of a namespace package, without importing anything."""
    if (file := getattr(sys.modules.get(name), "__file__", None)) is not None:
        return Path(file)
    parent = name.rpartition(".")[0]
    if not parent:
        spec = None if name in sys.modules else importlib.util.find_spec(name)
        spec = spec or PathFinder.find_spec(name)
    elif (above := _location(parent)) is None or is_installed(above):
        return above
    elif above.is_dir() or above.stem == "__init__":
        folder = above if above.is_dir() else above.parent
        spec = PathFinder.find_spec(name.rpartition(".")[2], [str(folder)])
    else:
        return None
    places = (
        [spec.origin] if spec and spec.has_location else spec and spec.submodule_search_locations
    )
    return Path(str(next(iter(places)))) if places else None


def _refuse_changed_constants(name: str, tree: ast.Module) -> None:
    """Workers import the file, and would not see what was assigned to the module since."""
    stores = Counter(
        node.id
        for node in ast.walk(tree)
        if isinstance(node, ast.Name) and type(node.ctx) is ast.Store
    )
    loaded = vars(sys.modules[name]) if name in sys.modules else {}
    for statement in tree.body:
        match statement:
            case ast.Assign([ast.Name(key)], ast.Constant(written)) | ast.AnnAssign(
                ast.Name(key), _, ast.Constant(written)
            ) if stores[key] == 1 and repr(loaded.get(key, written)) != repr(written):
                raise StudyError(
                    f"{name}.{key} is {loaded[key]!r} here but {written!r} in its file, which is "
                    "what workers run; reload the module, or make the value a parameter"
                )


def _imports(tree: ast.Module, package: str) -> Iterator[str]:
    """Every module that the source may import, inside functions too."""
    with contextlib.suppress(ImportError):
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                yield base
                yield from (f"{base}.{alias.name}" for alias in node.names)


def _packaged_facts(name: str) -> dict[str, str]:
    facts = {"simstudy's scoring code": _files_digest("simstudy", SCORING)}
    for package in CATALOGUES:
        if name.startswith(package):
            facts[f"the code of {package}"] = _files_digest(package, ("**/*.py",))
    if name.startswith("simstudy.methods"):
        for library in ("scipy", "scikit-learn", "lightgbm", "quantile-forest"):
            facts[f"the version of {library}"] = importlib.metadata.version(library)
    return facts


@functools.cache
def _files_digest(package: str, patterns: tuple[str, ...]) -> str:
    folder = Path(str(importlib.import_module(package).__file__)).parent
    files = []
    for pattern in patterns:
        if not (found := sorted(folder.glob(pattern))):
            raise FileNotFoundError(f"{package} has no {pattern}, which its fingerprint must cover")
        files += found
    return digest(b"".join(path.read_bytes() for path in files))


@functools.cache
def _version(top: str) -> str:
    try:
        return importlib.metadata.version(top)
    except importlib.metadata.PackageNotFoundError:
        # The distribution has another name, as with sklearn. Finding it means reading them all.
        names = _distributions().get(top, [])
        return ", ".join(sorted({importlib.metadata.version(name) for name in names}))


_distributions = functools.cache(importlib.metadata.packages_distributions)


def installation() -> dict[str, str]:
    """What must agree between machines that share a run."""
    facts = {"the version of numpy": _version("numpy")}
    for package in CATALOGUES:
        facts |= _packaged_facts(package)
    return facts
