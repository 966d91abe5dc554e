"""The main loop of a worker process: it begins a run, does its tasks, and ends the run."""

import contextlib
import faulthandler
import logging
import os
import pickle
import signal
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from multiprocessing.connection import Connection
from pathlib import Path

import cloudpickle
import psutil

# The tasks are imported now, while the caller is still making its plan.
from simstudy.engine import heartbeat, worker  # noqa: F401
from simstudy.engine.heartbeat import pulse
from simstudy.engine.processes import keeper
from simstudy.engine.processes.libraries import Libraries

END = "end"
LEAKED = 75
# Half of the least limit that the next run may set.
MOST_IDLE_BYTES = 2**29


@dataclass(frozen=True)
class Start:
    """Where a run's caller stands."""

    folder: Path
    path: list[str]

    @classmethod
    def here(cls) -> "Start":
        return cls(Path.cwd(), [str(Path(entry).absolute()) for entry in sys.path])


@dataclass(frozen=True)
class Task:
    function: Callable[..., object]
    arguments: tuple[object, ...]
    lost: Mapping[tuple[int, int], str]


def serve(connection: Connection, folder: Path) -> None:
    """A worker that is no longer as good as a new one leaves, and its guard starts another."""
    _detach(connection, folder)
    status = 1
    try:
        status = _serve_runs(connection)
    except (EOFError, ConnectionError):
        pass  # The caller has gone.
    except BaseException:
        traceback.print_exc()
    finally:
        keeper.kill_all(keeper.find_offspring(psutil.Process()))
        os._exit(status)


def _detach(connection: Connection, folder: Path) -> None:
    # The caller decides what Ctrl-C means.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.setsid()
        os.set_inheritable(connection.fileno(), False)
    pulse.beat = heartbeat.attach(folder / "heartbeat")
    faulthandler.enable(os.open(folder / "crash", os.O_WRONLY), all_threads=False)
    compiler_log = logging.getLogger("simstudy.numerics.compiled")
    compiler_log.setLevel(logging.INFO)
    compiler_log.addFilter(_announce_compiling)


def _announce_compiling(record: logging.LogRecord) -> bool:
    pulse.beat[heartbeat.COMPILING] = 1 if vars(record)["cached"] else -1
    return False


def _serve_runs(connection: Connection) -> int:
    libraries = Libraries()
    start = connection.recv()
    while True:
        os.chdir(start.folder)
        sys.path[:] = start.path
        libraries.begin_run()
        pulse.begin_run()
        with warnings.catch_warnings():
            while (task := connection.recv()) != END:
                connection.send_bytes(_perform(task))
                if pulse.has_leaked():
                    return LEAKED
        # Windows cannot delete a folder that a process works in.
        os.chdir(start.folder.anchor)
        if threading.active_count() > 1 or not libraries.forget_user():
            return 0
        if heartbeat.measure_memory(psutil.Process()) > MOST_IDLE_BYTES:
            return 0
        start = connection.recv()
        if not libraries.are_current(start.path):
            return 0


def _perform(task: Task) -> bytes:
    """The pickled result and error, one of them None."""
    try:
        reply = task.function(*task.arguments, lost=task.lost), None
    except Exception as error:
        reply = None, (error, traceback.format_exc())  # type: ignore[assignment]
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError, AttributeError):
            stream.flush()
    return cloudpickle.dumps(reply, pickle.HIGHEST_PROTOCOL)
