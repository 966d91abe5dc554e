"""Fingerprints of Python values, functions included."""

import dis
import functools
import sys
import types
import uuid
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.contracts.streams import GLOBAL_GENERATOR, PYTHON_GENERATOR
from simstudy.engine.identity.modules import Modules, digest, is_installed

UNKNOWABLE = "cannot be fingerprinted"
CLASS_NOISE = (
    "__dict__",
    "__weakref__",
    "__doc__",
    "_abc_impl",
    "__firstlineno__",
    "__slotnames__",
)


class Fingerprint:
    """Describes values as text. `facts` gathers the files and versions that they stand on.

    What a worker imports by name is known by its module. What it is sent by value, such as a
    notebook's function, is known by its code and the values that it captures.
    """

    def __init__(self, modules: Modules) -> None:
        self.modules = modules
        self.facts: dict[str, str] = {}
        self._open: list[int] = []

    def of(self, value: Any) -> str:
        if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
            return repr(int(value))
        if value is None or type(value) in (bool, int, float, complex, str):
            return repr(value)
        if id(value) in self._open:
            return f"<cycle {self._open.index(id(value))}>"
        self._open.append(id(value))
        try:
            return self._compound(value)
        except (TypeError, RecursionError, AttributeError, OSError):
            self.facts[f"a {type(value).__name__} that it uses"] = f"{UNKNOWABLE} {uuid.uuid4()}"
            return UNKNOWABLE
        finally:
            self._open.pop()

    def folder(self, path: Path) -> str:
        files = sorted(file for file in path.rglob("*") if file.is_file())
        listing = [f"{file.relative_to(path)} {content_of(file)}" for file in files]
        return self._input(path, digest("\n".join(listing).encode()))

    def _input(self, path: Path, content: str) -> str:
        """An input is known by its content, so a moved copy is the same input."""
        fact = f"the content of {path.name}"
        # Several inputs may have one name.
        self.facts[fact] = self.facts.get(fact, "") + content
        return path.name

    def _compound(self, value: Any) -> str:
        if type(value) in (list, tuple):
            return f"[{', '.join(map(self.of, value))}]"
        if type(value) in (set, frozenset):
            return f"{{{', '.join(sorted(map(self.of, value)))}}}"
        if type(value) in (dict, types.MappingProxyType):
            return f"{{{', '.join(f'{self.of(k)}: {self.of(v)}' for k, v in value.items())}}}"
        if isinstance(value, bytes | bytearray | memoryview):
            return digest(bytes(value))
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return f"array({value.dtype}, {value.shape}, {digest(value.tobytes())})"
        if value is GLOBAL_GENERATOR or value is PYTHON_GENERATOR:
            return "a global generator"
        if isinstance(value, Path):
            return self._input(value, content_of(value)) if value.is_file() else str(value)
        if isinstance(value, types.ModuleType):
            self.facts |= self.modules.facts(value.__name__)
            return value.__name__
        return self._object(value)

    def _object(self, value: Any) -> str:
        if (module := _importable_from(value)) is not None:
            self.facts |= self.modules.facts(module)
            file = Path(getattr(sys.modules[module], "__file__", None) or "")
            if isinstance(value, types.FunctionType) and is_installed(file):
                # A user's own installed package can change without a new version.
                self.facts[f"the code of {module}"] = digest(file.read_bytes())
            return f"{module}.{value.__qualname__}"
        if isinstance(value, types.FunctionType):
            return self._function(value)
        if isinstance(value, types.CodeType):
            # Without line numbers and file names, so that moving a cell changes nothing.
            kinds = [type(constant).__name__ for constant in value.co_consts]
            return self.of(
                [value.co_code, value.co_consts, kinds, value.co_names, value.co_varnames]
            )
        if isinstance(value, type):
            body = {key: item for key, item in vars(value).items() if key not in CLASS_NOISE}
            return self.of([value.__name__, value.__bases__, body])
        if isinstance(value, property):
            return self.of([value.fget, value.fset])
        if isinstance(value, types.MemberDescriptorType | types.GetSetDescriptorType):
            return value.__name__
        # Static methods, cached functions and numba's dispatchers all wrap a function.
        if (callable(value) and hasattr(value, "__wrapped__")) or isinstance(value, classmethod):
            return self.of(value.__wrapped__)
        state = value.__reduce_ex__(4)
        if isinstance(state, str):
            return state
        return self.of([list(part) if hasattr(part, "__next__") else part for part in state])

    def _function(self, function: types.FunctionType) -> str:
        captured = _captured_values(function)
        for module in _imported_inside(function.__code__):
            self.facts |= self.modules.facts(module)
        defaults = function.__defaults__, function.__kwdefaults__
        return self.of([function.__code__, defaults, captured])


def _captured_values(function: types.FunctionType) -> dict[str, Any]:
    """The globals and the enclosing variables that a function reads."""
    names = {
        instruction.argval
        for instruction in _instructions(function.__code__)
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME")
    }
    captured = {
        name: function.__globals__[name] for name in sorted(names & {*function.__globals__})
    }
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        if cell != types.CellType():
            captured[name] = cell.cell_contents
    return captured


def _instructions(code: types.CodeType) -> list[dis.Instruction]:
    nested = [constant for constant in code.co_consts if isinstance(constant, types.CodeType)]
    return [*dis.get_instructions(code), *(i for inner in nested for i in _instructions(inner))]


def _imported_inside(code: types.CodeType) -> list[str]:
    modules, module = [], ""
    for instruction in _instructions(code):
        if instruction.opname == "IMPORT_NAME" and (module := instruction.argval):
            modules.append(module)
        elif instruction.opname == "IMPORT_FROM" and module:
            modules.append(f"{module}.{instruction.argval}")
    return modules


def _importable_from(value: Any) -> str | None:
    """The module that holds `value` under its own name, which is when pickle sends only that."""
    module, name = getattr(value, "__module__", None), getattr(value, "__qualname__", None)
    if not isinstance(module, str) or not isinstance(name, str) or module == "__main__":
        return None
    found: Any = sys.modules.get(module)
    for attribute in name.split("."):
        found = getattr(found, attribute, None)
    return module if found is value or (module == "builtins" and isinstance(value, type)) else None


def content_of(path: Path) -> str:
    return _file_digest(path, path.stat().st_mtime_ns, path.stat().st_size)


@functools.lru_cache(maxsize=64)
def _file_digest(path: Path, modified: int, size: int) -> str:
    return digest(path.read_bytes())
