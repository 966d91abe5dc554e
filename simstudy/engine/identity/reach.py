"""The code and the libraries that a name can reach, found by reading and not by running."""

import ast
from collections import defaultdict
from collections.abc import Iterator

from simstudy.engine.identity.constants import refuse_changed_value
from simstudy.engine.identity.modules import Module, Modules, library_versions
from simstudy.engine.identity.source import (
    Chain,
    Definition,
    Import,
    Outline,
    Statement,
    changed_names,
    digest,
    dotted_name,
)

OWN_CODE = "simstudy's own code"
# With these, code can reach any name of its module.
REFLECTIVE = {"globals", "eval", "exec"}
# Libraries that compute nothing.
PLUMBING = {"annotated_types", "cloudpickle", "filelock", "psutil", "rich", "tqdm"}


class Reach:
    """Gathers statements as names are followed. `facts` then has a digest for each definition."""

    def __init__(self, modules: Modules) -> None:
        self._modules = modules
        self._versions: dict[str, str] = {}
        self._texts: dict[str, set[str]] = defaultdict(set)
        self._pending: list[tuple[str, Chain]] = []
        self._seen: set[object] = set()
        self._read_libraries: set[str] = set()
        self._constants: dict[tuple[str, str], Outline] = {}
        self._assigned: set[str] = set()

    def follow(self, module: str, chain: Chain = (), *, into_library: bool = False) -> None:
        """Add what `module.chain` reaches. Without a chain that is all of the module.

        With `into_library`, the package of `module` is read even if it is installed.
        """
        if into_library:
            self._read_libraries.add(module.partition(".")[0])
        self._pending.append((module, chain))
        while self._pending:
            if self._is_new(step := self._pending.pop()):
                self._resolve(*step)

    def facts(self) -> dict[str, str]:
        """Refuses if a value that was reached is not in this process what its file says."""
        for (module, name), outline in self._constants.items():
            if name not in self._assigned:
                refuse_changed_value(module, outline, name)
        code = {name: digest("\n".join(sorted(own)).encode()) for name, own in self._texts.items()}
        return code | self._versions

    def _is_new(self, thing: object) -> bool:
        is_new = thing not in self._seen
        self._seen.add(thing)
        return is_new

    def _resolve(self, name: str, chain: Chain) -> None:
        top = name.partition(".")[0]
        if (package := self._modules.find(top)) is not None and package.kind == "library":
            self._versions |= {} if top in PLUMBING else library_versions(top)
            if top not in self._read_libraries:
                return
        if (module := self._modules.find(name)) is None:
            return
        outline = self._enter(module)
        if outline is None or not (chain and self._look_up(module, outline, chain)):
            if chain and module.is_package:
                self._pending.append((f"{name}.{chain[0]}", chain[1:]))
            elif not chain and outline is not None and module.kind == "project":
                self._pending += [(name, (each,)) for each in outline.definitions | outline.imports]

    def _enter(self, module: Module) -> Outline | None:
        """Add what importing `module` does."""
        outline = self._modules.outline(module)
        if not self._is_new(module):
            return outline
        self._modules.keep_sources(module.name)
        if outline is None:
            if module.path.is_file():
                self._texts[f"the module {module.name}"].add(digest(module.path.read_bytes()))
            return None
        for statement in outline.effects:
            self._add(module, outline, statement)
        if module.kind == "project":
            for statement in outline.decorated:
                if self._is_registered(module, statement):
                    self._add(module, outline, statement)
            for other in [module.name.rpartition(".")[0], *outline.idle_imports]:
                if other and (found := self._modules.find(other)) and found.kind == "project":
                    self._enter(found)
        return outline

    def _look_up(self, module: Module, outline: Outline, chain: Chain) -> bool:
        name, *rest = chain
        statements, imports = outline.definitions.get(name, []), outline.imports.get(name, [])
        if module.kind == "project" and len(statements) == 1 and not imports:
            self._constants[module.name, name] = outline
        for statement in statements:
            self._add(module, outline, statement)
        # In `from . import name`, a package takes the name from itself.
        own = Import(module.name, (name,))
        self._pending += [(source, (*names, *rest)) for source, names in imports]
        if imports and module.kind != "own":
            self._texts[f"the import of {name} in {module.file}"] |= set(map(str, imports))
        if not statements and not imports:
            self._pending += [(source, chain) for source, _ in outline.imports.get("*", ())]
        return bool(statements) or any(each != own for each in imports)

    def _add(self, module: Module, outline: Outline, statement: Statement) -> None:
        if not self._is_new(statement):
            return
        where = f"the code of {statement.label} in {module.file}"
        # Numbered, because the order of a name's assignments matters.
        order = outline.definitions.get(statement.label, outline.effects).index(statement)
        self._texts[OWN_CODE if module.kind == "own" else where].add(f"{order} {statement.text}")
        if module.kind == "project":
            self._assigned |= statement.changed_attributes
        for name, *rest in statement.references:
            self._pending.append((module.name, () if name in REFLECTIVE else (name, *rest)))
            inner = statement.imports.get(name, ())
            self._pending += [(source, (*names, *rest)) for source, names in inner]

    def _is_registered(self, module: Module, statement: Statement) -> bool:
        """Whether a decorator may keep the definition where code finds it without its name."""
        assert isinstance(statement.node, Definition)
        for decorator in statement.node.decorator_list:
            chain = dotted_name(decorator.func if isinstance(decorator, ast.Call) else decorator)
            for found, rest in self._definitions(module.name, chain):
                nodes = list(ast.walk(found.node))
                shared = {each[0] for each in found.references}
                if (
                    rest
                    or not isinstance(found.node, ast.FunctionDef)
                    or changed_names(nodes) & shared
                ):
                    return True
        return False

    def _definitions(
        self, name: str, chain: Chain, depth: int = 8
    ) -> Iterator[tuple[Statement, Chain]]:
        """The project's statements that define the start of `chain`, with the rest of it."""
        module = self._modules.find(name)
        if not (chain and depth and module and module.kind == "project"):
            return
        if (outline := self._modules.outline(module)) is not None:
            yield from ((each, chain[1:]) for each in outline.definitions.get(chain[0], ()))
            for source, names in outline.imports.get(chain[0], ()):
                yield from self._definitions(source, (*names, *chain[1:]), depth - 1)
        yield from self._definitions(f"{name}.{chain[0]}", chain[1:], depth - 1)
