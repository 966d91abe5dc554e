"""The decorator for every compiled inner loop."""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from simstudy.numerics.compile_turns import turns

F = TypeVar("F", bound=Callable[..., Any])


def compiled(function: F) -> F:
    """Compile with numba on first use and cache on disk. Division by zero follows NumPy."""
    return _jitted(function, fastmath=False)


def compiled_sums(function: F) -> F:
    """As `compiled`, but sums may be reordered so that dot products use vector instructions."""
    return _jitted(function, fastmath={"reassoc", "contract"})


def _jitted(function: F, fastmath: bool | set[str]) -> F:
    dispatcher = numba.njit(error_model="numpy", fastmath=fastmath)(function)
    # With neither the package nor the user's cache folder writable, compile in every process.
    with contextlib.suppress(RuntimeError):
        dispatcher.enable_caching()
    return cast(F, dispatcher)


class _Compilations(event.Listener):
    """numba writes its cache after a compilation's end, but before it lets go of its own lock."""

    depth = 0

    def on_start(self, started: event.Event) -> None:
        if started.kind == "numba:compiler_lock":
            self.depth += 1
            return
        dispatcher = started.data["dispatcher"]
        cache = dispatcher.stats.cache_path if hasattr(dispatcher, "stats") else None
        if cache is not None or str(dispatcher.py_func.__module__).startswith("simstudy."):
            turns.take(cache)

    def on_end(self, ended: event.Event) -> None:
        if ended.kind == "numba:compiler_lock":
            self.depth -= 1
            if self.depth == 0:
                turns.give_up()


_listener = _Compilations()
event.register("numba:compiler_lock", _listener)
event.register("numba:compile", _listener)
