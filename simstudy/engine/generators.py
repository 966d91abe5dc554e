"""The generators that code draws from without naming one: NumPy's, Python's and numba's."""

import sys
from types import ModuleType

from simstudy.contracts.streams import (
    global_generators_state,
    integer_seed,
    seed_global_generators,
    split_seed,
)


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


def _numba() -> ModuleType:
    """Imported late, so that a study without numba never loads it."""
    from simstudy.engine import numba_generators

    return numba_generators
