"""Making each distinct design and arm once, keyed on all that its results depend on."""

import json
import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from simstudy.config.display import display
from simstudy.config.plan import Arm, Call, Code, Design, Recipe
from simstudy.engine.identity.modules import Modules
from simstudy.engine.identity.source import digest
from simstudy.engine.identity.values import Fingerprint, content_of, plain_text
from simstudy.engine.replicate import Replicator

Facts = dict[str, str]


class Described(NamedTuple):
    """A call's parameters as text, and the values among them that stand on code or on files."""

    parameters: Facts
    objects: tuple[tuple[str, int], ...]


class ArmFactory:
    """`stored` has the texts that parameters had in a run whose arms are made again singly."""

    def __init__(self, stored: Mapping[str, list[str]] | None = None) -> None:
        self._stored = stored or {}
        self._modules = Modules()
        self.sources = self._modules.sources
        self.inputs: dict[Path, str] = {}
        self._designs: dict[str, Design] = {}
        self._arms: dict[str, Arm] = {}
        self._objects: dict[int, tuple[object, str, list[str]]] = {}
        self._first_folders: dict[tuple[str, str], list[str]] = {}
        self._codes: dict[tuple[tuple[str, int], ...], Code] = {}
        self._paths: dict[str, Path | str] = {}

    def make_arms(
        self, scenario: Call, seed: int, methods: list[Call], alpha: float, cell: object = None
    ) -> list[Arm]:
        shared = self._describe(scenario, "scenario", "scenario")
        parameters = shared.parameters | {"scenario": scenario.name, "seed": str(seed)}
        stream_seed = seed
        if cell is not None:
            parameters["seed"] += " with independent cells"
            parameters["cell"] = self.fingerprint(cell)
            stream_seed = int(key_of(parameters), 16)
        key = f"{key_of(parameters)}-{self._code(shared.objects).key}"
        design = self._designs.setdefault(key, Design(key, scenario, seed, stream_seed))
        arms = []
        for method in methods:
            own = self._describe(method, f"methods.{method.name}", "method")
            texts = own.parameters | parameters | {"method": method.name, "alpha": repr(alpha)}
            code = self._code(shared.objects + own.objects)
            key = f"{key_of(texts)}-{code.key}"
            arms.append(self._arms.setdefault(key, Arm(key, design, method, alpha, texts, code)))
        return arms

    def fingerprint(self, value: object) -> str:
        if (text := plain_text(value)) is not None:
            return text
        if id(value) not in self._objects:
            fingerprint = Fingerprint(self._modules, follows=False)
            self._objects[id(value)] = value, fingerprint.of(value), fingerprint.folders
        return self._objects[id(value)][1]

    def _describe(self, call: Call, prefix: str, role: str) -> Described:
        self.fingerprint(call.function)
        objects = [(f"the function of {role} '{call.name}'", id(call.function))]
        parameters = {}
        for key, value in _flatten(call.parameters, prefix):
            # A scenario's input file counts whether or not its parameter is annotated as a path.
            if role == "scenario" and isinstance(value, str) and os.path.isfile(value):  # noqa: PTH113
                value = Path(value)
            if isinstance(value, Path):
                value = self._paths.setdefault(str(value), value)
            parameters[key] = text = self.fingerprint(value)
            if len(text) > 60:
                parameters[key] = f"{str(display(value))[:40]} ({digest(text.encode())})"
            if not _is_literal(value):
                objects.append((key, id(value)))
                parameters[key] = self._tell_apart(key, parameters[key], value)
        return Described(parameters, tuple(objects))

    def _tell_apart(self, key: str, text: str, value: object) -> str:
        """A sweep may take inputs of one name from several folders. All but the first say which."""
        folders = self._objects[id(value)][2]
        placed = f"{text} in {', '.join(folders)}"
        is_first = self._first_folders.setdefault((key, text), folders) == folders
        return text if is_first and placed not in self._stored.get(key, ()) else placed

    def _code(self, objects: tuple[tuple[str, int], ...]) -> Code:
        """All that these objects and the runner can reach. Most cells of a sweep share it."""
        if objects not in self._codes:
            fingerprint = Fingerprint(self._modules)
            fingerprint.of(Replicator)
            for key, identity in objects:
                value = self._objects[identity][0]
                if key.startswith("the function"):
                    fingerprint.add_function(key, value)
                else:
                    fingerprint.add_parameter(key, value)
                if isinstance(value, Path) and value.is_file():
                    self.inputs[value] = content_of(value)
            facts = fingerprint.facts()
            self._codes[objects] = Code(key_of(facts), facts)
        return self._codes[objects]


def _is_literal(value: object) -> bool:
    if type(value) in (list, tuple):
        return all(map(_is_literal, value))  # type: ignore[call-overload]
    return plain_text(value) is not None


def _flatten(parameters: dict[str, object], prefix: str) -> Iterator[tuple[str, object]]:
    for name, value in parameters.items():
        if isinstance(value, Recipe) and not value.positional:
            yield f"{prefix}.{name}", value.factory
            yield from _flatten(value.arguments, f"{prefix}.{name}")
        else:
            yield f"{prefix}.{name}", value


def key_of(*facts: Facts) -> str:
    return digest(json.dumps(facts, sort_keys=True).encode())
