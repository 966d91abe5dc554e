"""Generators that outlive a replication. Every worker has a copy, and would repeat the others."""

import functools
import gc
import pickle
import random
from collections.abc import Iterator
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from simstudy.contracts.streams import GLOBAL_GENERATOR, PYTHON_GENERATOR
from simstudy.errors import StudyError

GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)
SEARCH_DEPTH, SEARCH_WIDTH = 3, 1000


@functools.cache
def _watched() -> list[tuple[Any, str, bytes]]:
    """Those of this run, each with where it lives and its state when it was first seen."""
    return []


def is_outside(value: Any) -> bool:
    """The two global generators are seeded for each replication, and the system's has no state."""
    is_global = value is GLOBAL_GENERATOR or value is PYTHON_GENERATOR
    return (
        isinstance(value, GENERATORS) and not is_global and type(value) is not random.SystemRandom
    )


def watched_copy(state: bytes) -> Any:
    return watched(pickle.loads(state), "a captured variable or a parameter")


def watched(generator: Any, place: str) -> Any:
    _watched().append((generator, place, pickle.dumps(generator)))
    return generator


def watch_module(module: ModuleType) -> None:
    for name, value in vars(module).items():
        for generator in () if name.startswith("__") else _within(value, SEARCH_DEPTH):
            watched(generator, f"{module.__name__}.{name}")


def refuse_if_drawn_from() -> None:
    """One that only made constants, or that scikit-learn clones, stays as it was."""
    for generator, place, state in _watched():
        if pickle.dumps(generator) != state:
            raise StudyError(
                f"the study draws from a generator that is kept in {place}, so workers would "
                "repeat each other's replications; use the function's `rng` parameter instead"
            )


def _within(value: Any, depth: int) -> Iterator[Any]:
    if is_outside(value):
        yield value
    elif depth and not isinstance(value, ModuleType | type | FunctionType | MethodType):
        for part in gc.get_referents(value)[:SEARCH_WIDTH]:
            yield from _within(part, depth - 1)
