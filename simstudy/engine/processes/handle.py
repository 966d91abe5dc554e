"""The caller's end of a worker process, and the workers that wait for the next run."""

import atexit
import contextlib
import math
import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import cloudpickle
import psutil
from joblib.externals.loky.backend import get_context

from simstudy.engine import heartbeat
from simstudy.engine.processes import keeper
from simstudy.engine.processes.serve import END, Start, serve
from simstudy.errors import StudyError

# Threaded BLAS sums in another order, so results would depend on the machine's load.
THREADS = ("OMP", "OPENBLAS", "MKL", "BLIS", "NUMBA", "NUMEXPR")
ENVIRONMENT = {f"{library}_NUM_THREADS": "1" for library in THREADS} | {
    "VECLIB_MAXIMUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
    # Otherwise glibc hands each replication's arrays back to the system and faults them in again.
    "MALLOC_MMAP_THRESHOLD_": str(2**25),
    "MALLOC_TRIM_THRESHOLD_": str(2**28),
}
# pytest sets the first for each test; joblib, scikit-learn and threadpoolctl the others on import.
INCIDENTAL = ("PYTEST_CURRENT_TEST", "KMP_DUPLICATE_LIB_OK", "KMP_INIT_AT_FORK")
# Finding a worker's offspring reads the whole process table, so it gets a small share of the time.
SEARCH_SECONDS, SEARCH_SHARE = 0.2, 0.02

_living: set["Worker"] = set()
_waiting: list["Worker"] = []
_spawning = threading.Lock()


class Worker:
    """One of loky's processes, which runs tasks one at a time. Only `kill` is for any thread."""

    def __init__(self) -> None:
        self.inherited = _read_inherited()
        self._folder, self.beat = _make_scratch()
        self.connection, far_end = multiprocessing.Pipe()
        self._process = get_context("loky").Process(
            target=serve, args=(far_end, self._folder), env=ENVIRONMENT, daemon=False
        )
        with far_end:
            _start_unattended(self._process)
        self._seen = psutil.Process(self._process.pid)
        self._offspring: set[psutil.Process] = set()
        self._next_search = 0.0
        words = keeper.__file__, os.getpid(), self._process.pid, self._folder
        self._keeper = subprocess.Popen(
            [sys.executable, "-P", *map(str, words)],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        _living.add(self)

    def send(self, message: object) -> None:
        """If the process has died, waiting for its reply will tell."""
        content = cloudpickle.dumps(message, pickle.HIGHEST_PROTOCOL)
        with contextlib.suppress(OSError):
            self.connection.send_bytes(content)

    def has_died(self) -> bool:
        return self._process.exitcode is not None

    def measure_memory(self) -> int:
        """The bytes that the worker and its offspring use."""
        if (began := time.monotonic()) > self._next_search:
            self._update_offspring()
            seconds = (time.monotonic() - began) / SEARCH_SHARE
            self._next_search = began + max(SEARCH_SECONDS, seconds)
        own, theirs = _sum_memory({self._seen}), _sum_memory(self._offspring)
        if theirs and own + theirs > self.beat[heartbeat.MEMORY_LIMIT]:
            # Pages that forked processes share were counted once for each.
            theirs = max(0, min(theirs, _sum_shares({self._seen, *self._offspring}) - own))
        self.beat[heartbeat.CHILD_MEMORY] = int(theirs)
        return int(own + theirs)

    def read_crash_log(self) -> str:
        path = self._folder / "crash"
        log = path.read_text("utf-8", errors="replace") if path.exists() else ""
        return log.partition("Extension modules")[0]

    def is_alone(self) -> bool:
        """Whether it is alive, and nothing that its methods started is."""
        self._update_offspring()
        return keeper.is_alive(self._seen) and not self._offspring

    def _update_offspring(self) -> None:
        """Those seen before stay, though they may since have left the family."""
        known = set(filter(keeper.is_alive, self._offspring))
        self._offspring = known | keeper.find_offspring(self._seen)

    def kill(self) -> None:
        keeper.kill_family(self._seen)
        keeper.kill_all(self._offspring)

    def reap(self) -> int | None:
        """End the process and its offspring, and return its exit code."""
        self.kill()
        self._process.join()
        return self._process.exitcode

    def close(self) -> None:
        self.reap()
        self._keeper.kill()
        self._keeper.wait()
        self.connection.close()
        shutil.rmtree(self._folder, ignore_errors=True)
        _living.discard(self)


def take_worker(start: Start, memory_bytes: int, *, may_be_warm: bool = True) -> Worker:
    """A worker that has been told to begin a run: a warm one if it can be, or else a new one."""
    worker = (_take_waiting() if may_be_warm else None) or Worker()
    worker.beat[heartbeat.MEMORY_LIMIT] = memory_bytes
    worker.beat[heartbeat.COMPILING] = worker.beat[heartbeat.CHILD_MEMORY] = 0
    worker.send(start)
    return worker


def release_worker(worker: Worker) -> None:
    """Keep an idle worker for the next run, unless its methods have left processes running."""
    if worker.is_alone():
        worker.send(END)
        _waiting.append(worker)
    else:
        worker.close()


@atexit.register
def close_workers() -> None:
    _waiting.clear()
    for worker in list(_living):
        worker.close()


def _take_waiting() -> Worker | None:
    with contextlib.suppress(IndexError):
        while (worker := _waiting.pop()).has_died() or worker.inherited != _read_inherited():
            worker.close()
        return worker
    return None


def _read_inherited() -> tuple[dict[str, str], list[tuple[int, int]]]:
    """What a running worker cannot be given anew: libraries read variables as they are imported."""
    streams = []
    for descriptor in (1, 2):
        with contextlib.suppress(OSError):
            status = os.fstat(descriptor)
            streams.append((status.st_dev, status.st_ino))
    return {name: text for name, text in os.environ.items() if name not in INCIDENTAL}, streams


def _make_scratch() -> tuple[Path, memoryview]:
    folder = None
    try:
        folder = Path(tempfile.mkdtemp(prefix="simstudy-"))
        (folder / "crash").touch()
        return folder, heartbeat.create(folder / "heartbeat")
    except OSError as error:
        if folder is not None:
            shutil.rmtree(folder, ignore_errors=True)
        raise StudyError(
            f"cannot write to the temporary folder {tempfile.tempdir or ''}".rstrip()
            + f": {error.strerror}. Free some space, or set TMPDIR to another folder"
        ) from None


def _start_unattended(process: multiprocessing.Process) -> None:
    """Start a process that multiprocessing will neither forbid nor wait for."""
    caller = multiprocessing.current_process()
    with _spawning:
        # A daemon, such as a dask worker, may have no children lest it orphan them. Ours are kept.
        was_daemon, caller.daemon = caller.daemon, False
        try:
            process.start()
        finally:
            caller.daemon = was_daemon
    # At exit it joins its children, in forked copies too, and a waiting worker never ends.
    multiprocessing.process._children.discard(process)  # type: ignore[attr-defined]


def _sum_memory(processes: set[psutil.Process]) -> float:
    total = 0
    for process in processes:
        with contextlib.suppress(psutil.Error):
            total += heartbeat.measure_memory(process)
    return total


def _sum_shares(processes: set[psutil.Process]) -> float:
    """With each shared page divided among its users. That is slow, and only Linux can tell."""
    total = 0.0
    for process in processes:
        with contextlib.suppress(psutil.Error):
            total += process.memory_full_info().pss if psutil.LINUX else math.inf
    return total


def _disown_workers() -> None:
    """A forked copy of the caller starts its own."""
    global _spawning
    _spawning = threading.Lock()
    _waiting.clear()
    _living.clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown_workers)
