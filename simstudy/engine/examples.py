"""The arrays of the first replication, kept for figures."""

import contextlib
import dataclasses
import io
from collections.abc import Iterator
from typing import Any

import numpy as np

from simstudy.answers.base import Answer
from simstudy.contracts.draw import Draw, value_of

MAX_VALUES = 100_000


def data_example(draw: Draw) -> bytes:
    return _saved(dict(_arrays("data", draw.data)))


def answer_example(answer: Answer, draw: Draw) -> bytes:
    arrays = {
        "picture": np.array(answer.picture(draw.data) or ""),
        **dict(_arrays("answer", answer)),
    }
    with contextlib.suppress(LookupError):
        arrays |= _arrays("truth", value_of(answer.target, draw.truth))
    return _saved(arrays)


def has_fractions(data: Any) -> bool:
    return any(array.dtype.kind == "f" and (array % 1).any() for _, array in _arrays("", data))


def _arrays(name: str, value: Any, depth: int = 3) -> Iterator[tuple[str, Any]]:
    if isinstance(value, np.ndarray | np.number | float | int | list):
        with contextlib.suppress(ValueError):
            array = np.asarray(value)
            if not array.dtype.hasobject and array.size <= MAX_VALUES:
                yield name, array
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


def _saved(arrays: dict[str, Any]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    return buffer.getvalue()
