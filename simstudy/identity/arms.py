"""Making each distinct design and arm once, keyed on all that its results depend on."""

import functools
import inspect
import json
import os
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.errors import StudyError
from simstudy.identity.display import displayed
from simstudy.identity.modules import Modules, digest
from simstudy.identity.values import Fingerprint, captured_values
from simstudy.plan import Arm, Call, Design, Part

Facts = dict[str, str]
GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)


class ArmFactory:
    def __init__(self) -> None:
        self._modules = Modules()
        self.sources = self._modules.sources
        self._designs: dict[str, Design] = {}
        self._arms: dict[str, Arm] = {}
        self._objects: dict[int, tuple[Any, str, Facts]] = {}
        self._engine = self._modules.facts("simstudy") | self._modules.facts("numpy")

    def arms(self, scenario: Call, seed: int, methods: list[Call], alpha: float) -> list[Arm]:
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
        text, code = self._described(call.function, call.name)
        role = "scenario" if prefix == "scenario" else "method"
        code = code | {f"the function of {role} '{call.name}'": digest(text.encode())}
        parameters = {}
        for key, value in _flattened(call.parameters, prefix):
            # A scenario's input file counts whether or not its parameter is annotated as a path.
            if role == "scenario" and isinstance(value, str) and os.path.isfile(value):  # noqa: PTH113
                value = Path(value)
            parameters[key], facts = self._described(value, key)
            if len(parameters[key]) > 60:
                short = str(displayed(value))[:40]
                parameters[key] = f"{short} ({digest(parameters[key].encode())})"
            code |= facts
        return parameters, code

    def _described(self, value: Any, owner: str) -> tuple[str, Facts]:
        if id(value) not in self._objects:
            _refuse_own_generator(value, owner)
            fingerprint = Fingerprint(self._modules)
            self._objects[id(value)] = value, fingerprint.of(value), fingerprint.facts
        return self._objects[id(value)][1:]


def _flattened(parameters: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in parameters.items():
        if isinstance(value, Part) and not value.positional:
            yield f"{prefix}.{name}", value.factory
            yield from _flattened(value.arguments, f"{prefix}.{name}")
        else:
            yield f"{prefix}.{name}", value


def key_of(*facts: Facts) -> str:
    return digest(json.dumps(facts, sort_keys=True).encode())


def _refuse_own_generator(value: Any, owner: str, seen: tuple[Any, ...] = ()) -> None:
    """Every worker would get a copy of such a generator, and repeat the others' numbers."""
    if isinstance(value, GENERATORS):
        raise StudyError(
            f"'{owner}' draws from a generator made outside it, so workers would repeat "
            "each other's replications; use its `rng` parameter instead"
        )
    if isinstance(value, functools.partial):
        value = value.func
    if inspect.isfunction(value) and value not in seen:
        for captured in captured_values(value).values():
            if not inspect.isfunction(captured) or captured.__module__ == value.__module__:
                _refuse_own_generator(captured, owner, (*seen, value))
