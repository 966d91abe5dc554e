"""The command line without a new interpreter, which would spend seconds on its imports."""

import contextlib
import importlib
import io
import signal
import subprocess
import sys
import traceback
from pathlib import Path

from simstudy.cli import main


@contextlib.contextmanager
def working_in(folder):
    """Afterwards the search path is as before, and the modules found on its additions are gone."""
    path, modules = list(sys.path), set(sys.modules)
    importlib.invalidate_caches()
    # Bytecode would hide an edit that is made within a second and keeps the file's length.
    wrote_none, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    try:
        with contextlib.chdir(folder):
            yield
    finally:
        added = [Path(folder, entry) for entry in sys.path if entry not in path]
        own = [name for name in set(sys.modules) - modules if lies_in(name, [folder, *added])]
        for name in own:
            del sys.modules[name]
        sys.path[:], sys.dont_write_bytecode = path, wrote_none


def lies_in(name, folders):
    names = getattr(sys.modules[name], "__dict__", {})
    places = [names["__file__"]] if names.get("__file__") else names.get("__path__", [])
    return any(Path(place).is_relative_to(folder) for place in places for folder in folders)


def run_command(*words, folder):
    """As `subprocess.run` of `simstudy WORDS`, but without what the workers print."""
    stdout, stderr = io.StringIO(), io.StringIO()
    handler = signal.getsignal(signal.SIGTERM)
    with working_in(folder), contextlib.redirect_stdout(stdout), contextlib.redirect_stderr(stderr):
        try:
            status = main([str(word) for word in words])
        except SystemExit as stop:
            status = stop.code or 0
        except Exception:
            status = 1
            traceback.print_exc()
        finally:
            signal.signal(signal.SIGTERM, handler)
    return subprocess.CompletedProcess(words, status, stdout.getvalue(), stderr.getvalue())
