"""The arrays of the first replication, kept for figures, and the digest of a draw."""

import contextlib
import dataclasses
import hashlib
import pickle
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from simstudy.answers.base import Answer
from simstudy.contracts.draw import Draw, value_of

MAX_VALUES = 100_000

Example = dict[str, NDArray[Any]]


def data_example(draw: Draw) -> Example:
    return dict(_arrays("data", draw.data))


def answer_example(answer: Answer, draw: Draw) -> Example:
    arrays = {
        "picture": np.array(answer.picture(draw.data) or ""),
        **dict(_arrays("answer", answer)),
    }
    with contextlib.suppress(LookupError):
        arrays |= _arrays("truth", value_of(answer.target, draw.truth))
    return arrays


def has_fractions(example: Example) -> bool:
    return any(array.dtype.kind == "f" and (array % 1).any() for array in example.values())


def digest_data(data: object) -> int:
    """The same for all data that cannot be pickled."""
    try:
        return int.from_bytes(hashlib.blake2b(pickle.dumps(data), digest_size=7).digest())
    except (pickle.PicklingError, TypeError, AttributeError):
        return 0


def _arrays(name: str, value: Any, depth: int = 3) -> Iterator[tuple[str, Any]]:
    if isinstance(value, np.ndarray | np.number | float | int | list):
        with contextlib.suppress(ValueError):
            array = np.asarray(value)
            if array.dtype.kind not in "OVT" and array.size <= MAX_VALUES:
                yield name, array.copy()
    elif depth and not callable(value):
        for key, item in _members(value).items():
            if key not in ("guarantee", "target"):
                yield from _arrays(f"{name}.{key}", item, depth - 1)


def _members(value: Any) -> dict[Any, Any]:
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, tuple):
        return dict(zip(getattr(value, "_fields", range(len(value))), value, strict=True))
    return value if isinstance(value, dict) else {}
