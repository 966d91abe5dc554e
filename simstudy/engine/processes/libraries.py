"""What a worker has imported: the libraries, which may stay for the next run, and the rest."""

import contextlib
import gc
import importlib
import io
import linecache
import operator
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from importlib import machinery
from pathlib import Path
from types import ModuleType

from simstudy.engine.heartbeat import pulse

SYSTEM_FOLDERS = (
    *(f"{Path(os.__file__).parent}{os.sep}", str(Path(sys.base_prefix, "DLLs"))),
    *(str(Path(sys.base_prefix, "lib")), "/usr/lib", "/lib/", "/lib64/"),
)
# The user's code lives on inside these, where it cannot be forgotten.
INTERPRETERS = ("rpy2", "juliacall", "julia", "jpype", "jnius", "matlab", "cppyy")
# How to read the settings that a library does not keep in plain attributes.
SETTINGS: dict[str, Callable[[ModuleType], object]] = {
    "decimal": lambda decimal: decimal.getcontext().prec,
    "mpmath": lambda mpmath: mpmath.mp.prec,
    "numpy": lambda numpy: numpy.geterr(),
    "pandas": lambda pandas: pandas.describe_option(),
    "scipy.special": lambda special: special.geterr(),
    "sklearn": lambda sklearn: sklearn.get_config(),
    "sys": lambda sys: sys.getrecursionlimit(),
    "torch": lambda torch: torch.get_default_dtype(),
}


def is_library(name: str, file: str) -> bool:
    is_installed = "site-packages" in file or "dist-packages" in file
    return is_installed or file.startswith(SYSTEM_FOLDERS) or name.partition(".")[0] == "simstudy"


class Libraries:
    """Watches every import of this process, to tell whether it is still as a new one would be."""

    def __init__(self) -> None:
        self._stamps: dict[str, tuple[int, int] | None] = {}
        self._namespaces: list[tuple[Mapping[str, object], dict[str, object]]] = []
        self._settings: dict[str, str] = {}
        self._loading: list[ModuleType] = []
        self._depth = 0
        self._folders: list[str] = []
        self._compiled: set[str] = set()
        # By a change of the environment, or by code of the user's that cannot be unloaded: machine
        # code, or a module that a library has imported.
        self._is_spoilt = False
        self._has_frozen = False
        # What the worker itself stands on counts as a library, wherever it is installed.
        self._own = set(sys.modules)
        self._remember(list(sys.modules.values()))
        loaders = (
            (_ExtensionLoader, machinery.EXTENSION_SUFFIXES),
            (_SourceLoader, machinery.SOURCE_SUFFIXES),
            (machinery.SourcelessFileLoader, machinery.BYTECODE_SUFFIXES),
        )
        _Watched._libraries = self
        # After the hook for zip files, and before Python's own for folders.
        sys.path_hooks.insert(1, machinery.FileFinder.path_hook(*loaders))
        sys.path_importer_cache.clear()
        sys.addaudithook(self._audit)

    def begin_run(self) -> None:
        importlib.invalidate_caches()
        self._folders = [entry for entry in sys.path if is_library("", entry)]
        # A folder changes when a package is added, which a library may have looked for in vain.
        for folder in self._folders:
            self._stamp(folder)

    @contextlib.contextmanager
    def watch_import(self, name: str, file: str, module: ModuleType | None) -> Iterator[None]:
        """`module` is None while an extension's file is loaded, which precedes its module."""
        if not is_library(name, file):
            self._is_spoilt |= module is None or self._depth > 0
            yield
            return
        self._stamp(file)
        self._loading += [module] if module else []
        self._depth += 1
        try:
            yield
        finally:
            self._depth -= 1
            if self._depth == 0:
                loaded, self._loading = self._loading, []
                self._remember(loaded)

    def forget_user(self) -> bool:
        """Unload all that is not a library. False if some of it would stay, or has changed one."""
        tops = {name for name, module in sys.modules.copy().items() if _is_users(name, module)}
        tops -= self._own
        names = [name for name in sys.modules if name.partition(".")[0] in tops]
        namespaces = [getattr(sys.modules.pop(name), "__dict__", {}) for name in names]
        # numba keeps machine code, and what it has been taught, under the function's name.
        values = [value for own in namespaces for value in own.values()]
        jitted = {value.__module__ for value in values if hasattr(type(value), "enable_caching")}
        has_compiled = not (self._compiled | jitted).isdisjoint(["__main__", *names])
        has_interpreter = not sys.modules.keys().isdisjoint(INTERPRETERS)
        if has_compiled or has_interpreter or self._is_spoilt or self._find_change():
            return False
        del namespaces, values
        linecache.clearcache()
        _clear_own_caches()
        if self._has_frozen:
            gc.unfreeze()
        gc.collect()
        gc.freeze()
        self._has_frozen = False
        return True

    def are_current(self, path: list[str]) -> bool:
        """Whether a new process with this search path would import the same files, unchanged."""
        if [entry for entry in path if is_library("", entry)] != self._folders:
            return False
        if any(_hides_a_library(entry) for entry in path if entry not in self._folders):
            return False
        return all(_read_stamp(file) == stamp for file, stamp in self._stamps.items())

    def _stamp(self, file: str) -> None:
        if file not in self._stamps:
            self._stamps[file] = _read_stamp(file)

    def _audit(self, event: str, details: tuple[object, ...]) -> None:
        if event not in ("open", "ctypes.dlopen", "os.putenv", "os.unsetenv"):
            return
        name = str(details[0])
        if event == "open":
            # The data that a library reads as it is imported are part of it.
            is_data = not name.endswith(".pyc") and not name.startswith(("/proc/", "/dev/"))
            if self._depth and details[1] == "r" and is_data:
                self._stamp(name)
        elif event == "ctypes.dlopen":
            self._is_spoilt |= os.sep in name and not is_library("", name)
        else:
            self._is_spoilt |= not self._depth

    def _remember(self, modules: list[ModuleType]) -> None:
        """Note how each module and its classes are, just after being imported."""
        for module in modules:
            names = getattr(module, "__dict__", {})
            name = names.get("__name__")
            if not (names.get("__spec__") and isinstance(name, str) and name in sys.modules):
                continue
            if isinstance(file := names.get("__file__"), str):
                self._stamp(file)
            classes = [
                vars(value)
                for value in names.values()
                if issubclass(type(value), type) and vars(value).get("__module__") == name
            ]
            self._namespaces += [(own, dict(own)) for own in (names, *classes)]
            if name in SETTINGS:
                self._settings[name] = _read_settings(name)
            if name == "numba":
                _listen_to_numba(self._compiled)
        # The collector need not walk the libraries again and again.
        gc.freeze()
        self._has_frozen = True

    def _find_change(self) -> str | None:
        """A setting or a public attribute of a library that is not as it was imported."""
        for name, settings in self._settings.items():
            if _read_settings(name) != settings:
                return name
        for now, then in self._namespaces:
            if len(now) == len(then) and all(map(operator.is_, now.values(), then.values())):
                continue
            for name, value in list(now.items()):
                if name.startswith("_") or (name in then and _is_same(then[name], value)):
                    continue
                if not _is_filled_lazily(then, name, value):
                    return f"{then.get('__name__', then.get('__module__'))}.{name}"
        return None


class _Watched:
    """Mixed into Python's loaders. The time that they take does not count towards a timeout."""

    _libraries: Libraries


class _SourceLoader(_Watched, machinery.SourceFileLoader):  # type: ignore[misc]
    def exec_module(self, module: ModuleType) -> None:
        with pulse.excuse(self.name), self._libraries.watch_import(self.name, self.path, module):
            super().exec_module(module)


class _ExtensionLoader(_Watched, machinery.ExtensionFileLoader):
    def create_module(self, spec: machinery.ModuleSpec) -> ModuleType:
        with pulse.excuse(self.path), self._libraries.watch_import(self.name, self.path, None):
            return super().create_module(spec)

    def exec_module(self, module: ModuleType) -> None:
        with pulse.excuse(self.name), self._libraries.watch_import(self.name, self.path, module):
            super().exec_module(module)


def _listen_to_numba(compiled: set[str]) -> None:
    """Excuse the time spent compiling, and gather the modules whose functions were compiled."""
    from numba.core import event

    class Listener(event.Listener):
        def on_start(self, started: event.Event) -> None:
            pulse.count_setup(1)
            if started.kind == "numba:compile":
                compiled.add(started.data["dispatcher"].py_func.__module__)

        def on_end(self, ended: event.Event) -> None:
            pulse.count_setup(-1)

    for kind in ("numba:compiler_lock", "numba:compile"):
        event.register(kind, Listener())


def _is_filled_lazily(then: dict[str, object], name: str, value: object) -> bool:
    """Submodules and what `__getattr__` offers join a module later; a class may keep a blank."""
    if name in then:
        # From Python 3.15, `lazy import` leaves one until the name is first used.
        is_placeholder = type(then[name]).__name__ == "lazy_import"
        return is_placeholder or (then[name] is None and "__spec__" not in then)
    return isinstance(value, ModuleType) or "__getattr__" in then


def _is_same(old: object, new: object) -> bool:
    # `time.tzset` makes its tuple of names anew.
    is_text = type(old) is tuple and all(type(item) is str for item in old)
    return old is new or (is_text and type(new) is tuple and repr(old) == repr(new))


def _is_users(name: str, module: object) -> bool:
    """Whether this is a top-level module that is no library."""
    names = getattr(module, "__dict__", {})
    places = [names["__file__"]] if names.get("__file__") else names.get("__path__")
    if "." in name or places is None:
        return False
    return not any(is_library(name, str(place)) for place in places)


def _hides_a_library(folder: str) -> bool:
    with contextlib.suppress(OSError):
        for path in Path(folder).iterdir():
            is_loaded = path.stem in sys.modules and path.stem not in ("simstudy", "__main__")
            if is_loaded and (path.suffix == ".py" or (path / "__init__.py").exists()):
                return True
    return False


def _clear_own_caches() -> None:
    """These hold the run's jobs, and what built-in methods and scenarios have read or made."""
    for name, module in sys.modules.copy().items():
        for value in list(vars(module).values()) if name.startswith("simstudy.") else ():
            if hasattr(type(value), "cache_clear"):
                value.cache_clear()


def _read_settings(name: str) -> str:
    """Empty if this version of the library tells them in another way."""
    with contextlib.redirect_stdout(io.StringIO()) as printed, contextlib.suppress(Exception):
        print(SETTINGS[name](sys.modules[name]))
    return printed.getvalue()


def _read_stamp(file: str) -> tuple[int, int] | None:
    try:
        status = os.stat(file)  # noqa: PTH116  # Thousands are read for each run.
    except OSError:
        return None
    return status.st_ctime_ns + status.st_mtime_ns, status.st_size
