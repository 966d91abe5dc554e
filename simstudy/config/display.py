"""Parameter values as they appear in the summary and the resolved config."""

import functools
import re
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.config.plan import Call, Recipe


def as_config(value: Any) -> Any:
    """`value` in plain YAML types. Objects that have none are described in words."""
    if isinstance(value, np.generic):
        return value.item()
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, Call):
        return {"_target_": as_config(value.function), **as_config(value.parameters)}
    if isinstance(value, Recipe):
        positional = {"_args_": as_config(value.positional)} if value.positional else {}
        return {"_target_": as_config(value.factory), **positional, **as_config(value.arguments)}
    if isinstance(value, dict):
        return {str(key): as_config(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [as_config(item) for item in value]
    if isinstance(value, functools.partial):
        return as_config(value.func)
    if _is_named(value):
        return f"{value.__module__}.{value.__qualname__}"
    if isinstance(value, Path):
        return str(value)
    return re.sub(r" at 0x[0-9a-fA-F]+", "", " ".join(repr(value).split()))


def display(value: Any) -> bool | int | float | str:
    """One cell of a table."""
    if isinstance(value, functools.partial):
        return _call(display(value.func), value.args, value.keywords)
    if _is_named(value):
        return value.__name__.strip("<>")
    if hasattr(value, "dist") and hasattr(value, "kwds"):
        return _call(value.dist.name, value.args, value.kwds)  # One of SciPy's frozen laws.
    plain = as_config(value)
    if isinstance(plain, dict):
        return "{" + ", ".join(f"{key}: {display(item)}" for key, item in plain.items()) + "}"
    if isinstance(plain, list):
        return "[" + ", ".join(str(display(item)) for item in plain) + "]"
    return "null" if plain is None else plain


def _is_named(value: Any) -> bool:
    return callable(value) and hasattr(value, "__qualname__") and hasattr(value, "__module__")


def _call(name: Any, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> str:
    given = [*map(display, arguments), *(f"{k}={display(v)}" for k, v in keywords.items())]
    return f"{name}({', '.join(map(str, given))})"
