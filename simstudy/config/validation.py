"""Checking one value against its annotation."""

import contextlib
import functools
import math
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import SchemaError

from simstudy.errors import StudyError, unknown

SWEEP_HINT = "; to sweep it, leave out the brackets, or put it under `sweep` or in `grid`"
PLAIN = (bool, int, float, str, list, tuple, dict, Path, type(None))


def check_value(key: str, value: Any, annotation: Any, default: Any = None) -> Any:
    """`value` converted to its annotation. Without one, a numeric default asks for a number."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, float) and math.isnan(value):
        raise StudyError(f"{key}={value}: should be a number")
    adapter = _adapter(annotation) if isinstance(value, PLAIN) else None
    if adapter is None:
        return _like_default(key, value, default)
    try:
        converted = adapter.validate_python(value)
    except ValidationError as error:
        raise explain(error, f"{key}={spell(value)}", value) from None
    if isinstance(value, bool) and not isinstance(converted, bool):
        raise StudyError(f"{key}={spell(value)}: should not be true or false")
    if isinstance(converted, float) and not math.isfinite(converted):
        raise StudyError(f"{key}={value}: should be a finite number")
    return _existing_file(key, converted) if isinstance(converted, Path) else converted


def explain(error: ValidationError, subject: str, value: Any) -> StudyError:
    problems = error.errors()
    if isinstance(value, str) and [problem["type"] for problem in problems] == ["literal_error"]:
        choices = problems[0]["ctx"]["expected"].replace(" or ", ", ").replace("'", "")
        return StudyError(f"{subject}: {unknown('value', value, choices.split(', '))}")
    reasons = dict.fromkeys(
        problem["msg"].removeprefix("Input ").removeprefix("Value error, ") for problem in problems
    )
    text = ", or ".join(reason.split(", unable to parse")[0] for reason in reasons)
    hint = SWEEP_HINT if isinstance(value, list) and not problems[0]["loc"] else ""
    hint += "; write it in brackets, as [a,b]" if problems[0]["type"] == "list_type" else ""
    return StudyError(f"{subject}: {text[0].lower()}{text[1:]}{hint}")


def spell(value: Any) -> str:
    return (
        str(value).lower() if isinstance(value, bool) else "null" if value is None else str(value)
    )


@functools.cache
def _cached_adapter(annotation: Any) -> TypeAdapter[Any] | None:
    # Protocols and the like cannot be checked; the function itself then decides.
    with contextlib.suppress(PydanticUserError, SchemaError):
        return TypeAdapter(annotation, config=ConfigDict(arbitrary_types_allowed=True))
    return None


def _adapter(annotation: Any) -> TypeAdapter[Any] | None:
    return None if annotation is None else _cached_adapter(annotation)


def _like_default(key: str, value: Any, default: Any) -> Any:
    if isinstance(value, Path):
        return _existing_file(key, value)
    if isinstance(default, bool) and isinstance(value, str):
        return check_value(key, value, bool)
    if isinstance(default, int | float) and isinstance(value, str):
        raise StudyError(f"{key}={value}: should be a number")
    if isinstance(default, int | float) and isinstance(value, list):
        raise StudyError(f"{key}={value}: should be a number{SWEEP_HINT}")
    if type(default) is int and isinstance(value, float) and value.is_integer():
        return int(value)
    return value


def _existing_file(key: str, path: Path) -> Path:
    path = path.expanduser()
    if not path.exists():
        raise StudyError(f"{key}={path}: there is no such file")
    return path.resolve()
