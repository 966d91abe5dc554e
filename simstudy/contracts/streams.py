"""Random streams keyed by name, so that order, workers and chunks change no number."""

import functools
import random
from collections.abc import Callable
from hashlib import blake2b, shake_128
from typing import Any

import numpy as np
from numpy.random import SFC64, Generator
from numpy.random.bit_generator import ISpawnableSeedSequence

# What np.random.normal and its kin draw from. SciPy's frozen distributions hold it too.
GLOBAL_GENERATOR = np.random.normal.__self__  # type: ignore[attr-defined]
PYTHON_GENERATOR = random.random.__self__  # type: ignore[attr-defined]


class _Key(ISpawnableSeedSequence):
    """Seeds a generator from a hash of its key, several times faster than `SeedSequence`."""

    def __init__(self, key: bytes) -> None:
        self.key = key
        self.children = 0

    def generate_state(self, n_words: int, dtype: Any = np.uint32) -> Any:
        return np.frombuffer(shake_128(self.key).digest(8 * n_words), dtype, n_words)

    def spawn(self, n_children: int) -> Any:
        first = self.children
        self.children += n_children
        return [_Key(b"%b\0%d" % (self.key, child)) for child in range(first, self.children)]


def stream(seed: int, role: str) -> Generator:
    """Make the random generator for one purpose, such as splitting the data.

    Parameters
    ----------
    seed : int
        Usually a method's `shared_seed`, which all methods of a replication have in common.
    role : str
        The name of the purpose. Different roles give independent streams.

    Returns
    -------
    numpy.random.Generator
        The same seed and role always give the same numbers.

    Examples
    --------
    >>> stream(7, "split").random() == stream(7, "split").random()
    True
    """
    return Generator(SFC64(_Key(f"{seed}/{role}".encode())))  # type: ignore[arg-type]


def prepare_streams(role: str) -> Callable[[int], Generator]:
    """`stream` for one role and for seeds that mostly come in order.

    The streams are made several at a time, which takes a quarter as long as between replications.
    """
    ahead: dict[int, Generator] = {}

    def take(seed: int) -> Generator:
        if seed not in ahead:
            ahead.clear()
            ahead.update({each: stream(each, role) for each in range(seed, seed + 16)})
        return ahead.pop(seed)

    return take


def integer_seed(seed: int, role: str) -> int:
    """A 31-bit seed for one role, for libraries that take an integer."""
    return int.from_bytes(blake2b(f"{seed}/{role}".encode(), digest_size=4).digest()) >> 1


def replication_seed(seed: int, replication: int) -> int:
    """The seed from which every stream of one replication is derived."""
    return (seed << 40) + replication


def split_seed(seed: int) -> tuple[int, int]:
    """The study's seed and the replication, from a replication's seed."""
    return divmod(seed, 1 << 40)


def shared_seed_of(seed: int) -> int:
    """A replication's seed in the 31 bits that every library takes. A study's do not repeat."""
    study, replication = split_seed(seed)
    return ((study and _first_shared_seed(study)) + replication) % 2**31


@functools.lru_cache(maxsize=16)
def _first_shared_seed(study: int) -> int:
    return integer_seed(study, "shared")


def seed_global_generators(seed: int, role: str) -> None:
    """Key NumPy's and Python's global generators, for user code that draws from them."""
    key = shake_128(f"{seed}/global/{role}".encode()).digest(16)
    GLOBAL_GENERATOR.seed(np.frombuffer(key, np.uint32))
    random.seed(key)


def global_generators_state() -> tuple[Any, ...]:
    _, words, *position = GLOBAL_GENERATOR.get_state()
    return np.asarray(words).tobytes(), position, random.getstate()
