"""One worker process, watched so that a crash or a hang costs one method one replication."""

import concurrent.futures
import os
import re
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from joblib.externals.loky import ProcessPoolExecutor
from joblib.externals.loky.process_executor import TerminatedWorkerError

from simstudy.engine import heartbeat, worker
from simstudy.engine.heartbeat import COMPILING, IDLE, REPLICATION, SLOT
from simstudy.engine.progress import note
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
# These come from outside, so the replication is blamed only if it happens there again.
OUTSIDE_SIGNALS = ("SIGKILL", "SIGTERM", "SIGHUP", "SIGINT")
POLL_SECONDS = 0.05

T = TypeVar("T")

# Taken for good by the first guard to see its worker compile; several may at the same moment.
_not_yet_said = threading.Lock()


class Guard:
    """A single-process loky executor: with more, a death could not be traced to its task."""

    def __init__(self, timeout: float | None, memory_gb: float) -> None:
        self.timeout, self.memory_gb = timeout, memory_gb
        self._scratch = tempfile.TemporaryDirectory(prefix="simstudy-", ignore_cleanup_errors=True)
        self._folder = Path(self._scratch.name)
        self._beat = heartbeat.create(self._folder / "heartbeat")
        self._lock = threading.Lock()
        self._closed = False
        self._executor = self._spawn()

    def call(self, task: Callable[..., T], *arguments: object) -> T:
        """Run `task`, and again without each step that crashes or hangs, until it finishes."""
        lost: dict[tuple[int, int], str] = {}
        deaths: Counter[tuple[int, int]] = Counter()
        while True:
            self._beat[SLOT] = IDLE
            try:
                future = self._executor.submit(task, *arguments, lost=dict(lost))
                if (hung := self._wait(future)) is None:
                    return future.result()
                lost[hung] = f"TimeoutError: no answer within timeout={self.timeout:g} seconds\n"
            except TerminatedWorkerError as error:
                place = self._beat[REPLICATION], self._beat[SLOT]
                cause = _name_cause(error)
                deaths[place] += 1
                if place[1] == IDLE and deaths[place] > 2:
                    raise StudyError(f"a worker keeps dying outside any method ({cause})") from None
                if place[1] != IDLE and (
                    deaths[place] > 1 or not cause.startswith(OUTSIDE_SIGNALS)
                ):
                    lost[place] = f"Crash: the worker process died ({cause})\n{self._read_log()}"
            self._restart()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._executor.shutdown(kill_workers=True)
            self._scratch.cleanup()

    def _wait(self, future: concurrent.futures.Future[T]) -> tuple[int, int] | None:
        """Wait for `future`, or return the step that has stood still for too long."""
        last, since = None, time.monotonic()
        while concurrent.futures.wait([future], POLL_SECONDS).not_done:
            now = self._beat.tolist()
            if now[COMPILING]:
                _say_compiling(cached=now[COMPILING] > 0)
            if now != last or now[SLOT] == IDLE:
                last, since = now, time.monotonic()
            elif self.timeout and time.monotonic() - since > self.timeout:
                return now[REPLICATION], now[SLOT]
        return None

    def _read_log(self) -> str:
        log = self._folder / "crash"
        return (
            log.read_text(errors="replace").partition("Extension modules")[0]
            if log.exists()
            else ""
        )

    def _restart(self) -> None:
        with self._lock:
            if self._closed:
                raise concurrent.futures.CancelledError
            self._executor.shutdown(kill_workers=True)
            (self._folder / "crash").unlink(missing_ok=True)
            self._executor = self._spawn()

    def _spawn(self) -> ProcessPoolExecutor:
        arguments = self._folder, os.getpid(), self.memory_gb
        executor = ProcessPoolExecutor(
            1, initializer=worker.start, initargs=arguments, env=ENVIRONMENT
        )
        # The process is made on the first task; this one lets it start while the plan is made.
        executor.submit(int)
        return executor


def _say_compiling(*, cached: bool) -> None:
    if not _not_yet_said.acquire(blocking=False):
        return
    later = (
        "Later runs reuse it" if cached else "To keep it, set NUMBA_CACHE_DIR to a writable folder"
    )
    note(f"Compiling the numerical code that this study needs. {later}.")


def _name_cause(error: TerminatedWorkerError) -> str:
    codes = re.search(r"exit codes of the workers are \{(.*?)\}", str(error))
    return codes[1] if codes and codes[1] else "for an unknown reason"
