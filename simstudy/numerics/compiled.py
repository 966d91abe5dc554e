"""The decorator for every compiled inner loop, and its cache on disk."""

import contextlib
import logging
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar, cast

import numba
from filelock import FileLock
from numba.core import event
from numba.core.base import BaseContext
from numba.core.caching import FunctionCache, NullCache
from numba.core.compiler import CompileResult

F = TypeVar("F", bound=Callable[..., object])

_log = logging.getLogger(__name__)


def compiled(function: F) -> F:
    """Compile with numba on first use and cache on disk. Division by zero follows NumPy."""
    return _compile_lazily(function, fastmath=False)


def compiled_sums(function: F) -> F:
    """As `compiled`, but sums may be reordered so that dot products use vector instructions."""
    return _compile_lazily(function, fastmath={"reassoc", "contract"})


def _compile_lazily(function: F, fastmath: bool | set[str]) -> F:
    dispatcher = numba.njit(error_model="numpy", fastmath=fastmath)(function)
    try:
        cache: FunctionCache | NullCache = _SharedCache(function)
    except RuntimeError:
        cache = _NoCache()
    dispatcher._cache = cache  # type: ignore[attr-defined]
    return cast(F, dispatcher)


class _SharedCache(FunctionCache):
    """Processes take turns to compile, and one that had to wait finds the work done."""

    def load_overload(self, signature: object, context: BaseContext) -> CompileResult | None:
        found = super().load_overload(signature, context)
        if found is None:
            _log.info("compiling", extra={"cached": True})
            _turn.take(Path(self.cache_path))
            found = super().load_overload(signature, context)
        return found


class _NoCache(NullCache):
    """With neither the package nor the user's cache folder writable, every process compiles."""

    def load_overload(self, signature: object, context: BaseContext) -> None:
        _log.info("compiling", extra={"cached": False})


class _Turn(event.Listener):
    """A file lock that is held until numba lets go of its own lock, having written the cache."""

    def __init__(self) -> None:
        self._depth = 0
        self._held: contextlib.ExitStack | None = None

    def take(self, folder: Path) -> None:
        if self._held is None:
            self._held = contextlib.ExitStack()
            self._held.enter_context(FileLock(folder / "compiling.lock"))

    def on_start(self, started: event.Event) -> None:
        self._depth += 1

    def on_end(self, ended: event.Event) -> None:
        self._depth -= 1
        if self._depth == 0 and self._held is not None:
            self._held.close()
            self._held = None


_turn = _Turn()
event.register("numba:compiler_lock", _turn)
