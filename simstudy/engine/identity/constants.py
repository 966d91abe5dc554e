"""Workers import the user's files, so they would not see what was assigned to a module since."""

import ast
import builtins
import contextlib
import functools
import re
import reprlib
import sys

import numpy as np

from simstudy.engine.identity.source import Outline, changed_names
from simstudy.errors import StudyError

PURE_LIBRARIES = ("math", "numpy", "scipy")
PURE_BUILTINS = "abs bool dict float int len list max min pow range round sorted str sum tuple"
# The parts of those libraries that draw, read files or leave memory as they find it.
IMPURE = re.compile(r"random|rvs|qmc|sample|bootstrap|load|from|empty|memmap|ndarray|\bio\b")
PLAIN = (bool, int, float, complex, str, bytes, type(None), np.generic, np.ndarray)


class _Unknown(Exception):
    """The file alone does not say what the value is."""


def refuse_changed_value(module: str, outline: Outline, name: str) -> None:
    """`name` has one definition. Refuse if it can be seen not to be that one in this process."""
    loaded = vars(sys.modules[module]) if module in sys.modules else {}
    if name not in loaded or name in _changing(outline):
        return
    node, found = outline.definitions[name][0].node, loaded[name]
    if isinstance(node, ast.FunctionDef | ast.ClassDef) and not node.decorator_list:
        origin = getattr(found, "__module__", None), getattr(found, "__qualname__", None)
        if origin != (module, name):
            raise _refusal(f"{module}.{name} has been replaced here, but not")
    with contextlib.suppress(_Unknown):
        written = _evaluate(outline, name, loaded)
        if _is_plain(written) and not _is_equal(found, written):
            raise _refusal(
                f"{module}.{name} is {reprlib.repr(found)} here but {reprlib.repr(written)}"
            )


def _refusal(what: str) -> StudyError:
    return StudyError(
        f"{what} in its file, which is what workers run; "
        "reload the module, or make the value a parameter"
    )


@functools.lru_cache(maxsize=64)
def _changing(outline: Outline) -> set[str]:
    return changed_names(list(ast.walk(outline.tree)))


@functools.lru_cache(maxsize=64)
def _acted_on(outline: Outline) -> set[str]:
    """The names in calls that are made for their effect, such as `np.fill_diagonal(a, 1)`."""
    acts = (
        node
        for node in ast.walk(outline.tree)
        if isinstance(node, ast.Expr) or (isinstance(node, ast.keyword) and node.arg == "out")
    )
    return {node.id for act in acts for node in ast.walk(act) if isinstance(node, ast.Name)}


def _evaluate(outline: Outline, name: str, loaded: dict[str, object]) -> object:
    """The value of a name that is computed from literals, mathematics and other such names."""
    statements = outline.definitions.get(name, [])
    if not statements:
        sources = {source.partition(".")[0] for source, _ in outline.imports.get(name, ())}
        is_pure = name in loaded and not IMPURE.search(str(outline.imports.get(name)))
        if sources and sources <= set(PURE_LIBRARIES) and is_pure:
            return loaded[name]
        if not sources and name in PURE_BUILTINS.split():
            return getattr(builtins, name)
    if len(statements) != 1 or name in _changing(outline):
        raise _Unknown
    match statements[0].node:
        case ast.Assign([ast.Name()], value) | ast.AnnAssign(ast.Name(), _, ast.expr() as value):
            nodes = list(ast.walk(value))
        case _:
            raise _Unknown
    if any(isinstance(node, ast.Attribute) and IMPURE.search(node.attr) for node in nodes):
        raise _Unknown
    try:
        used = {node.id for node in nodes if isinstance(node, ast.Name)}
        values = {other: _evaluate(outline, other, loaded) for other in used}
        written = eval(compile(ast.Expression(value), name, "eval"), values)
    except Exception:
        raise _Unknown from None
    if isinstance(written, np.ndarray | list | dict) and name in _acted_on(outline):
        raise _Unknown
    return written


def _is_plain(value: object) -> bool:
    if isinstance(value, dict | list | tuple):
        # An empty one is there to be filled, perhaps under another name.
        items = value.values() if isinstance(value, dict) else value
        return bool(value) and all(map(_is_plain, items))
    return isinstance(value, PLAIN)


def _is_equal(found: object, written: object) -> bool:
    if type(found) is not type(written):
        return (
            isinstance(found, int | float) and isinstance(written, int | float) and found == written
        )
    if isinstance(found, dict) and isinstance(written, dict):
        return _is_equal(list(found.items()), list(written.items()))
    if isinstance(found, list | tuple) and isinstance(written, list | tuple):
        return len(found) == len(written) and all(map(_is_equal, found, written))
    if isinstance(found, np.ndarray) and isinstance(written, np.ndarray):
        return np.array_equal(found, written, equal_nan=written.dtype.kind in "fc")
    return repr(found) == repr(written)
