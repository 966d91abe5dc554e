"""A module's text, taken apart into what each name stands for and what that refers to."""

import ast
import contextlib
import functools
import hashlib
import importlib.util
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

Chain = tuple[str, ...]
Function = ast.FunctionDef | ast.AsyncFunctionDef
Definition = Function | ast.ClassDef
Scope = Definition | ast.Lambda
Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp
MUTATORS = {"append", "extend", "insert", "add", "update", "setdefault", "pop", "remove", "clear"}
NEVER_RUN = {"__name__ == '__main__'", "TYPE_CHECKING", "typing.TYPE_CHECKING"}


def digest(content: bytes) -> str:
    return hashlib.blake2b(content, digest_size=8).hexdigest()


class Import(NamedTuple):
    """A module, and the name that is taken from it, if any."""

    module: str
    names: Chain = ()


class Statement:
    """One statement at the top of a module."""

    def __init__(self, node: ast.stmt, label: str, package: str) -> None:
        self.node, self.label, self._package = node, label, package

    @functools.cached_property
    def text(self) -> str:
        """Without comments, docstrings, type hints and formatting."""
        for node in ast.walk(self.node):
            if isinstance(node, ast.arg):
                node.annotation = None
            elif isinstance(node, Definition):
                node.body = [each for each in node.body if not _is_inert(each)] or [ast.Pass()]
                if isinstance(node, Function):
                    node.returns = None
        return ast.unparse(self.node)

    @functools.cached_property
    def references(self) -> set[Chain]:
        """The dotted names that it reads from outside itself."""
        return set(_references(self.node, frozenset()))

    @functools.cached_property
    def changed_attributes(self) -> set[str]:
        """Each name after a dot in what it changes, since that may be another module's value."""
        changes = filter(_is_change, ast.walk(self.node))
        return {n.attr for each in changes for n in ast.walk(each) if isinstance(n, ast.Attribute)}

    @functools.cached_property
    def imports(self) -> dict[str, list[Import]]:
        return _bound_imports(ast.walk(self.node), self._package)


class Outline:
    """`effects` act when the module is imported, beyond giving its names their values."""

    def __init__(self, text: bytes, package: str) -> None:
        self.tree, self.package = ast.parse(text), package
        self.definitions: dict[str, list[Statement]] = defaultdict(list)
        self.effects: list[Statement] = []
        self.decorated: list[Statement] = []
        run = [each for node in self.tree.body for each in _as_run(node)]
        for node in run:
            if not isinstance(node, ast.Import | ast.ImportFrom) and not _is_inert(node):
                self._add(node)
        self.imports = _bound_imports((n for node in run for n in _in_scope(node)), package)

    def _add(self, node: ast.stmt) -> None:
        nodes = list(_in_scope(node))
        bound, changed = _bound_names(nodes), changed_names(nodes)
        statement = Statement(node, min(bound | changed, default="a statement"), self.package)
        for name in bound | changed:
            self.definitions[name].append(statement)
        calls = any(isinstance(each, ast.Expr) for each in nodes) and not changed
        # What it changes without having defined it belongs to another module.
        if calls or any(self.definitions[name] == [statement] for name in changed - bound):
            self.effects.append(statement)
        if isinstance(node, Definition) and node.decorator_list:
            self.decorated.append(statement)

    @functools.cached_property
    def all_imports(self) -> list[str]:
        """Every module that it may import, inside functions too."""
        found = _bound_imports(ast.walk(self.tree), self.package).values()
        plain = (node.names for node in ast.walk(self.tree) if isinstance(node, ast.Import))
        return [alias.name for aliases in plain for alias in aliases] + [
            name
            for own in found
            for module, names in own
            for name in (module, ".".join([module, *names]))
        ]

    @functools.cached_property
    def idle_imports(self) -> list[str]:
        """Modules that are imported and never named, so for what importing them does."""
        named = {node.id for node in ast.walk(self.tree) if isinstance(node, ast.Name)}
        idle = (own for name, own in self.imports.items() if name not in named)
        return [module for own in idle for module, names in own if not names]


parse_outline = functools.lru_cache(maxsize=1024)(Outline)


def dotted_name(node: ast.AST) -> Chain:
    """`a.b.c` as a chain, or an empty one for any other expression."""
    if isinstance(node, ast.Attribute) and (start := dotted_name(node.value)):
        return (*start, node.attr)
    return (node.id,) if isinstance(node, ast.Name) else ()


def changed_names(nodes: list[ast.AST]) -> set[str]:
    """The names whose values these nodes change in place, or from inside a function."""
    changed = set()
    for node in nodes:
        if isinstance(node, ast.Global):
            changed |= set(node.names)
        elif _is_change(node):
            owner = node
            while isinstance(owner, ast.Attribute | ast.Subscript):
                owner = owner.value
            changed |= set(dotted_name(owner))
    return changed


def _is_change(node: ast.AST) -> bool:
    return isinstance(node, ast.Attribute | ast.Subscript) and (
        not isinstance(node.ctx, ast.Load) or getattr(node, "attr", "") in MUTATORS
    )


def _is_inert(node: ast.stmt) -> bool:
    is_text = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    return is_text or isinstance(node, ast.Pass)


def _as_run(node: ast.stmt) -> list[ast.stmt]:
    is_skipped = isinstance(node, ast.If) and ast.unparse(node.test) in NEVER_RUN
    return node.orelse if isinstance(node, ast.If) and is_skipped else [node]


def _in_scope(node: ast.AST) -> Iterator[ast.AST]:
    """`node` and what is in it, short of the insides of functions, classes and comprehensions."""
    yield node
    if not isinstance(node, Scope | Comprehension):
        for child in ast.iter_child_nodes(node):
            yield from _in_scope(child)


def _bound_names(nodes: list[ast.AST]) -> set[str]:
    stored = {n.id for n in nodes if isinstance(n, ast.Name) and not isinstance(n.ctx, ast.Load)}
    return stored | {node.name for node in nodes if isinstance(node, Definition)}


def _references(node: ast.AST, local: frozenset[str]) -> Iterator[Chain]:
    if chain := dotted_name(node):
        if chain[0] not in local:
            yield chain
    elif isinstance(node, Function | ast.Lambda):
        body: list[ast.AST] = [node.body] if isinstance(node, ast.Lambda) else [*node.body]
        nodes = [each for part in body for each in _in_scope(part)]
        given = node.args
        arguments = [*given.posonlyargs, *given.args, *given.kwonlyargs, given.vararg, given.kwarg]
        own = _bound_names(nodes) | {argument.arg for argument in arguments if argument}
        outer = {name for each in nodes if isinstance(each, ast.Global) for name in each.names}
        for part in (*getattr(node, "decorator_list", ()), *given.defaults, *given.kw_defaults):
            yield from _references(part, local) if part else ()
        for part in body:
            yield from _references(part, (local | own) - outer)
    else:
        for child in ast.iter_child_nodes(node):
            if child is not getattr(node, "annotation", None):
                yield from _references(child, local)


def _bound_imports(nodes: Iterator[ast.AST], package: str) -> dict[str, list[Import]]:
    imports: dict[str, list[Import]] = {}
    for node in nodes:
        if isinstance(node, ast.Import):
            for alias in node.names:
                module = alias.name if alias.asname else alias.name.partition(".")[0]
                imports.setdefault(alias.asname or module, []).append(Import(module))
        elif isinstance(node, ast.ImportFrom):
            with contextlib.suppress(ImportError):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                for alias in node.names:
                    found = Import(base, (alias.name,))
                    imports.setdefault(alias.asname or alias.name, []).append(found)
    return imports
