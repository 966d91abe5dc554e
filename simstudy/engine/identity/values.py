"""Fingerprints of Python values, functions included."""

import bisect
import copyreg
import dis
import functools
import itertools
import sys
import types
import uuid
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.contracts.batches import batch_size_of
from simstudy.contracts.streams import GLOBAL_GENERATOR, PYTHON_GENERATOR
from simstudy.engine.identity.modules import Modules
from simstudy.engine.identity.reach import Reach
from simstudy.engine.identity.source import digest

UNKNOWABLE = "cannot be fingerprinted"
PADDING = ("NOP", "EXTENDED_ARG")
ATTRIBUTES = ("LOAD_ATTR", "LOAD_METHOD")
CLASS_NOISE = (
    "__dict__",
    "__weakref__",
    "__doc__",
    "_abc_impl",
    "__firstlineno__",
    "__slotnames__",
)


def plain_text(value: object) -> str | None:
    """The fingerprint of a number, a text or None."""
    if isinstance(value, float) and value.is_integer() and abs(value) < 2**53:
        return repr(int(value))
    return repr(value) if value is None or type(value) in (bool, int, float, complex, str) else None


class Fingerprint:
    """Describes values as text, and if it `follows` them gathers the code that they stand on.

    What a worker imports by name is known by its source. What it is sent by value, such as a
    notebook's function, is known by its instructions and the values that it captures.
    """

    def __init__(self, modules: Modules, *, follows: bool = True) -> None:
        self._reach = Reach(modules) if follows else None
        self._facts: dict[str, str] = {}
        self._open: list[int] = []
        self._key = ""
        # Where the inputs lie, which their descriptions leave out.
        self.folders: list[str] = []

    def facts(self) -> dict[str, str]:
        return self._facts | (self._reach.facts() if self._reach else {})

    def add_function(self, name: str, function: Any) -> None:
        self._key = ""
        if (module := _importable_from(function)) is not None:
            # A user's own installed package can change without a new version.
            self._follow(module, function.__qualname__.split("."), into_library=True)
        self._facts[name] = digest(f"{self.of(function)} {batch_size_of(function)}".encode())

    def add_parameter(self, key: str, value: Any) -> None:
        self._key = f" ({key})"
        if isinstance(value, Path) and value.is_dir():
            files = sorted(file for file in value.rglob("*") if file.is_file())
            listing = [f"{file.relative_to(value)} {content_of(file)}" for file in files]
            self._add_input(value, digest("\n".join(listing).encode()))
        self.of(value)

    def _follow(self, module: str, chain: Sequence[str] = (), into_library: bool = False) -> None:
        if self._reach is not None:
            self._reach.follow(module, tuple(chain), into_library=into_library)

    def of(self, value: Any) -> str:
        if (text := plain_text(value)) is not None:
            return text
        if id(value) in self._open:
            return f"<cycle {self._open.index(id(value))}>"
        self._open.append(id(value))
        try:
            return self._compound(value)
        except (TypeError, RecursionError, AttributeError, OSError):
            self._facts[f"a {type(value).__name__} that it uses"] = f"{UNKNOWABLE} {uuid.uuid4()}"
            return UNKNOWABLE
        finally:
            self._open.pop()

    def _add_input(self, path: Path, content: str) -> None:
        fact = f"the content of {path.name}{self._key}"
        # Several inputs may have one name.
        self._facts[fact] = self._facts.get(fact, "") + content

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
            if value.is_file():
                self._add_input(value, content_of(value))
            elif not (value.is_dir() and len(self._open) == 1):
                return str(value)
            # An input is known by its content, so a moved copy is the same input.
            self.folders.append(str(value.parent))
            return value.name
        if isinstance(value, types.ModuleType):
            self._follow(value.__name__)
            return value.__name__
        return self._object(value)

    def _object(self, value: Any) -> str:
        if (module := _importable_from(value)) is not None:
            self._follow(module, value.__qualname__.split("."))
            return f"{module}.{value.__qualname__}"
        if isinstance(value, types.FunctionType):
            return self._function(value)
        if isinstance(value, types.CodeType):
            arguments = value.co_argcount, value.co_kwonlyargcount, value.co_varnames
            return self.of([arguments, _steps(value)])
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
        # As pickle does. SciPy's ufuncs and compiled patterns are reduced by the table alone.
        reduce = copyreg.dispatch_table.get(type(value))
        state: Any = reduce(value) if reduce else value.__reduce_ex__(4)
        if isinstance(state, str):
            return state
        return self.of([list(part) if hasattr(part, "__next__") else part for part in state])

    def _function(self, function: types.FunctionType) -> str:
        captured, instructions = _captured_values(function), _instructions(function.__code__)
        chains = _attribute_chains(instructions)
        is_reflective = any(
            each.argval in ("getattr", "vars")
            for each in instructions
            if each.opname == "LOAD_GLOBAL"
        )
        for name, value in captured.items():
            if isinstance(value, types.ModuleType):
                captured[name] = value.__name__
                used = [rest for first, *rest in chains if first == name]
                for chain in used if used and not is_reflective else [[]]:
                    self._follow(value.__name__, chain)
        for module, names in _imported_inside(instructions):
            self._follow(module, names)
        defaults = function.__defaults__, function.__kwdefaults__
        return self.of([function.__code__, defaults, captured])


def _steps(code: types.CodeType) -> list[object]:
    """The instructions, free of what docstrings, line breaks and moving a cell would change."""
    steps = [each for each in dis.get_instructions(code) if each.opname not in PADDING]
    offsets = [step.offset for step in steps]
    described: list[object] = []
    for step in steps:
        argument = step.argval
        if step.opcode in dis.hasconst:
            constant = code.co_consts[step.arg or 0]
            argument = constant if isinstance(constant, types.CodeType) else _spell(constant)
        elif step.opcode in dis.hasjrel:
            argument = bisect.bisect_left(offsets, step.argval)
        elif not isinstance(argument, str | tuple):
            argument = step.arg
        described.append([step.opname, argument])
    return described


def _spell(constant: object) -> str:
    return str(sorted(map(repr, constant))) if type(constant) is frozenset else repr(constant)


def _attribute_chains(instructions: list[dis.Instruction]) -> list[list[str]]:
    """Each `a.b.c` that the instructions read."""
    chains: list[list[str]] = []
    for before, step in itertools.pairwise(instructions):
        if step.opname in ATTRIBUTES and before.opname in ATTRIBUTES:
            chains[-1].append(step.argval)
        elif step.opname in ATTRIBUTES:
            chains.append([str(before.argval), step.argval])
    return chains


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
    own = [each for each in dis.get_instructions(code) if each.opname not in PADDING]
    return own + [each for inner in nested for each in _instructions(inner)]


def _imported_inside(instructions: list[dis.Instruction]) -> list[tuple[str, tuple[str, ...]]]:
    """Each module that a function imports itself, with the name that it takes from it, if any."""
    found: list[tuple[str, tuple[str, ...]]] = []
    for before, step in itertools.pairwise(instructions):
        if step.opname == "IMPORT_NAME" and step.argval:
            found += [(step.argval, (name,)) for name in before.argval or ()] or [(step.argval, ())]
    return found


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
