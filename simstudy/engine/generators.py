"""The generators that code draws from without naming one: NumPy's, Python's and numba's."""

import functools
import random
import sys
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simstudy.contracts.streams import (
    global_generators_state,
    integer_seed,
    seed_global_generators,
    split_seed,
)


class _Numba(NamedTuple):
    seed: Callable[[int], None]
    peek: Callable[[], tuple[float, float]]


def seed_all_generators(seed: int, role: str) -> None:
    seed_global_generators(seed, role)
    if "numba" in sys.modules:
        study, replication = split_seed(seed)
        # It takes only 32 bits, so replications count upwards: hashes would collide.
        _numba().seed((integer_seed(study, role) + replication) % 2**32)


class Tripwire:
    """Tells whether any of the generators has been used since it was set."""

    def __init__(self) -> None:
        self.has_numba = "numba" in sys.modules
        seed_all_generators(0, "unused")
        self._untouched = self._look()
        if self.has_numba:
            seed_all_generators(0, "unused")

    def is_tripped(self) -> bool:
        """Ask once: looking at numba's generators moves them."""
        return self._look() != self._untouched

    def has_missed_numba(self) -> bool:
        """Whether numba has been imported since, so that its generators went unseeded."""
        return not self.has_numba and "numba" in sys.modules

    def _look(self) -> tuple[object, object]:
        return global_generators_state(), self.has_numba and _numba().peek()


def _seed(seed: int) -> None:
    np.random.seed(seed)  # noqa: NPY002
    random.seed(seed ^ 0x5A5A5A5A)


def _peek() -> tuple[float, float]:
    return np.random.random(), random.random()  # noqa: NPY002


@functools.cache
def _numba() -> _Numba:
    """Only compiled code reaches numba's generators."""
    from simstudy.numerics.compiled import compiled

    return _Numba(compiled(_seed), compiled(_peek))
