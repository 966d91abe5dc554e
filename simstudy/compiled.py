"""The decorator for every compiled inner loop."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """Compile with numba on first use and cache on disk. Division by zero follows NumPy."""
    return cast(F, numba.njit(cache=True, error_model="numpy")(function))


def compiled_sums(function: F) -> F:
    """As `compiled`, but sums may be reordered so that dot products use vector instructions."""
    options = {"reassoc", "contract"}
    return cast(F, numba.njit(cache=True, error_model="numpy", fastmath=options)(function))
