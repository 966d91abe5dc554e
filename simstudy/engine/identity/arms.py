"""Making each distinct design and arm once, keyed on all that its results depend on."""

import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from simstudy.config.display import display
from simstudy.config.plan import Arm, Call, Design, Recipe
from simstudy.engine.identity.modules import Modules, digest
from simstudy.engine.identity.values import Fingerprint, content_of

Facts = dict[str, str]


class ArmFactory:
    def __init__(self) -> None:
        self._modules = Modules()
        self.sources = self._modules.sources
        self.inputs: dict[Path, str] = {}
        self._designs: dict[str, Design] = {}
        self._arms: dict[str, Arm] = {}
        self._objects: dict[int, tuple[Any, str, Facts]] = {}
        self._engine = self._modules.facts("simstudy") | self._modules.facts("numpy")

    def make_arms(self, scenario: Call, seed: int, methods: list[Call], alpha: float) -> list[Arm]:
        parameters, code = self._facts(scenario, "scenario")
        parameters |= {"scenario": scenario.name, "seed": str(seed)}
        code |= self._engine
        key = key_of(parameters, code)
        design = self._designs.setdefault(key, Design(key, scenario, seed))
        arms = []
        for method in methods:
            own, own_code = self._facts(method, f"methods.{method.name}")
            own |= parameters | {"method": method.name, "alpha": repr(alpha)}
            own_code |= code
            key = key_of(own, own_code)
            arms.append(self._arms.setdefault(key, Arm(key, design, method, alpha, own, own_code)))
        return arms

    def _facts(self, call: Call, prefix: str) -> tuple[Facts, Facts]:
        text, code = self.fingerprint(call.function)
        role = "scenario" if prefix == "scenario" else "method"
        code = code | {f"the function of {role} '{call.name}'": digest(text.encode())}
        parameters = {}
        for key, value in _flattened(call.parameters, prefix):
            # A scenario's input file counts whether or not its parameter is annotated as a path.
            if role == "scenario" and isinstance(value, str) and os.path.isfile(value):  # noqa: PTH113
                value = Path(value)
            if isinstance(value, Path) and value.is_file():
                self.inputs[value] = content_of(value)
            parameters[key], facts = self.fingerprint(value)
            facts = {
                f"{name} ({key})" if name.startswith("the content of") else name: fact
                for name, fact in facts.items()
            }
            if len(parameters[key]) > 60:
                short = str(display(value))[:40]
                parameters[key] = f"{short} ({digest(parameters[key].encode())})"
            code |= facts
        return parameters, code

    def fingerprint(self, value: Any) -> tuple[str, Facts]:
        if id(value) not in self._objects:
            fingerprint = Fingerprint(self._modules)
            is_folder = isinstance(value, Path) and value.is_dir()
            text = fingerprint.folder(value) if is_folder else fingerprint.of(value)
            self._objects[id(value)] = value, text, fingerprint.facts
        return self._objects[id(value)][1:]


def _flattened(parameters: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in parameters.items():
        if isinstance(value, Recipe) and not value.positional:
            yield f"{prefix}.{name}", value.factory
            yield from _flattened(value.arguments, f"{prefix}.{name}")
        else:
            yield f"{prefix}.{name}", value


def key_of(*facts: Facts) -> str:
    return digest(json.dumps(facts, sort_keys=True).encode())
