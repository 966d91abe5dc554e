"""The decorator for every compiled inner loop, and its cache on disk.

numba's own cache looks only at a function's file, although the machine code also holds every callee
and every constant. It has no public way to change that, so pyproject.toml bounds its version.
"""

import contextlib
import functools
import hashlib
import logging
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import TypeVar, cast

import numba
import numpy as np
from filelock import FileLock
from numba.core import event
from numba.core.base import BaseContext
from numba.core.caching import FunctionCache, NullCache
from numba.core.compiler import CompileResult
from numba.core.dispatcher import Dispatcher

F = TypeVar("F", bound=Callable[..., object])

# numba implements what it takes from these, so their versions stand for their content.
VERSIONED = ("numba", "numpy", "math", "builtins")
# The process that has the turn may have been suspended.
LONGEST_WAIT_SECONDS = 120

_log = logging.getLogger(__name__)


def compiled(function: F) -> F:
    """Compile with numba on first use and cache on disk. Division by zero follows NumPy."""
    return _compile_lazily(function, fastmath=False)


def compiled_sums(function: F) -> F:
    """As `compiled`, but sums may be reordered so that dot products use vector instructions."""
    return _compile_lazily(function, fastmath={"reassoc", "contract"})


def _compile_lazily(function: F, fastmath: bool | set[str]) -> F:
    dispatcher = numba.njit(error_model="numpy", fastmath=fastmath)(function)
    if isinstance(dispatcher, Dispatcher):  # It is not, under NUMBA_DISABLE_JIT.
        dispatcher._cache = _Cache(dispatcher)  # type: ignore[attr-defined]
    return cast(F, dispatcher)


class _Cache(NullCache):
    """Files named after a digest of all that goes into the machine code.

    Processes take turns to compile, and one that had to wait finds the work done.
    """

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._function = cast(FunctionType, dispatcher.py_func)

    @functools.cached_property
    def _digest(self) -> str:
        """Taken on first use, when the callees further down the file exist."""
        versions = f"{numba.__version__} {np.__version__}".encode()
        digest = hashlib.blake2b(versions, digest_size=8)
        # numba reuses the names of its files once this has changed, and not atomically.
        digest.update(Path(self._function.__code__.co_filename).read_bytes())
        for ingredient in _list_ingredients(self._dispatcher, (), set()):
            digest.update(ingredient)
        return digest.hexdigest()

    @functools.cached_property
    def _files(self) -> FunctionCache | None:
        """None for a notebook's function, or if no cache folder is writable."""
        own = self._function
        renamed = FunctionType(own.__code__, own.__globals__, closure=own.__closure__)
        try:
            renamed.__qualname__ = f"{own.__qualname__}-{self._digest}"
            return FunctionCache(renamed)
        except (RuntimeError, OSError):
            return None

    @property
    def cache_path(self) -> str | None:
        return None if self._files is None else self._files.cache_path

    def load_overload(self, signature: object, context: BaseContext) -> CompileResult | None:
        files = self._files
        found = None if files is None else files.load_overload(signature, context)
        if found is None:
            _log.info("compiling", extra={"cached": files is not None})
            if files is not None:
                _turn.take(Path(files.cache_path))
                found = files.load_overload(signature, context)
        return found

    def save_overload(self, signature: object, result: CompileResult) -> None:
        if self._files is None:
            return
        # On a full disk the code still runs.
        with contextlib.suppress(OSError):
            self._files.save_overload(signature, result)
            name = f"{Path(self._function.__code__.co_filename).stem}.{self._function.__qualname__}"
            for path in Path(self._files.cache_path).glob(f"{name}-*.nb[ic]"):
                if self._digest not in path.name:
                    path.unlink()


def _list_ingredients(value: object, names: tuple[str, ...], seen: set[object]) -> Iterator[bytes]:
    """The code and constants that `value` leads to. Of a module, only `names` can be used."""
    if isinstance(value, Dispatcher):
        for option, setting in sorted(value.targetoptions.items()):
            yield repr((option, sorted(setting) if isinstance(setting, set) else setting)).encode()
        value = value.py_func
    home = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", "")
    is_versioned = str(home).partition(".")[0] in VERSIONED
    parts: list[object] = []
    if isinstance(value, tuple | list):
        yield repr((len(value), getattr(value, "_fields", None))).encode()
        parts = list(value)
    elif isinstance(value, frozenset):
        # Its order changes from one process to the next.
        parts = sorted(value, key=repr)
    elif isinstance(value, CodeType):
        yield value.co_code + value.co_exceptiontable
        parts = [value.co_consts, value.co_names, value.co_varnames, value.co_argcount]
    elif isinstance(value, np.ndarray):
        yield repr((value.dtype, value.shape)).encode() + value.tobytes()
    elif not isinstance(value, FunctionType | ModuleType) or is_versioned:
        # A function's repr holds its address.
        name = getattr(value, "__name__", None) or repr(value)
        yield repr((home, name, getattr(value, "_fields", None))).encode()
    elif (key := (value, names if isinstance(value, ModuleType) else ())) not in seen:
        seen.add(key)
        if isinstance(value, FunctionType):
            names, namespace = _list_names(value.__code__), value.__globals__
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            parts = [value.__code__, value.__defaults__, *cells]
        else:
            namespace = vars(value)
        parts += [namespace[name] for name in names if name in namespace]
    for part in parts:
        yield from _list_ingredients(part, names, seen)


def _list_names(code: CodeType) -> tuple[str, ...]:
    nested = [constant for constant in code.co_consts if isinstance(constant, CodeType)]
    return (*code.co_names, *(name for inner in nested for name in _list_names(inner)))


class _Turn(event.Listener):
    """A file lock that is held until numba lets go of its own lock, having written the cache."""

    def __init__(self) -> None:
        self._depth = 0
        self._held: contextlib.ExitStack | None = None

    def take(self, folder: Path) -> None:
        if self._held is None:
            self._held = contextlib.ExitStack()
            # Some network drives have no locks. Compiling twice costs only time.
            with contextlib.suppress(OSError, NotImplementedError):
                self._held.enter_context(FileLock(folder / "compiling.lock", LONGEST_WAIT_SECONDS))

    def on_start(self, started: event.Event) -> None:
        self._depth += 1

    def on_end(self, ended: event.Event) -> None:
        self._depth -= 1
        if self._depth == 0 and self._held is not None:
            self._held.close()
            self._held = None


_turn = _Turn()
event.register("numba:compiler_lock", _turn)
