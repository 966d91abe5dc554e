"""Inside a worker process: its set-up and the tasks that it can be given."""

import contextlib
import ctypes
import faulthandler
import functools
import gc
import logging
import os
import signal
import sys
import threading
import time
from pathlib import Path

from simstudy.engine import heartbeat
from simstudy.engine.job import unpack_job
from simstudy.engine.preflight import find_refusal
from simstudy.engine.records import describe_error
from simstudy.engine.replicate import Lost, Outcome, Replicator
from simstudy.errors import StudyError

PR_SET_PDEATHSIG = 1
SETUP_CODE = ("<frozen importlib", f"numba{os.sep}core")

_beat: memoryview
# The collector need not walk the imported libraries again and again.
_freeze_once = functools.cache(gc.freeze)


def start(folder: Path, parent: int, memory_gb: float) -> None:
    global _beat
    _beat = heartbeat.attach(folder / "heartbeat")
    compiler_log = logging.getLogger("simstudy.numerics.compiled")
    compiler_log.setLevel(logging.INFO)
    compiler_log.addFilter(_announce_compiling)
    # The parent decides what Ctrl-C means.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    faulthandler.enable(os.open(folder / "crash", os.O_WRONLY | os.O_CREAT), all_threads=False)
    if sys.platform == "linux":
        import resource

        # The watcher below needs the interpreter's lock, which a compiled loop may never give up.
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)

        # A system limit that is lower already stays.
        with contextlib.suppress(ValueError):
            hard = resource.getrlimit(resource.RLIMIT_DATA)[1]
            resource.setrlimit(resource.RLIMIT_DATA, (int(memory_gb * 2**30), hard))
    threading.Thread(target=_watch, args=(parent,), daemon=True).start()


def _announce_compiling(record: logging.LogRecord) -> bool:
    _beat[heartbeat.COMPILING] = 1 if vars(record)["cached"] else -1
    return False


def _watch(parent: int) -> None:
    """Leave when the parent has gone, and keep imports and compiling from counting as a hang."""
    main = threading.main_thread().ident or 0
    while os.getppid() == parent:
        frame = sys._current_frames().get(main)
        while frame and not any(part in frame.f_code.co_filename for part in SETUP_CODE):
            frame = frame.f_back
        _beat[heartbeat.SETTING_UP] += frame is not None
        del frame
        time.sleep(0.05)
    os._exit(1)


@functools.lru_cache(maxsize=4)
def _replicator(payload: bytes) -> Replicator:
    try:
        replicator = Replicator(unpack_job(payload), _beat)
    except Exception as error:
        raise StudyError(
            f"cannot set up the study: {describe_error(error).splitlines()[0]}"
        ) from None
    _freeze_once()
    return replicator


def run_chunk(payload: bytes, start: int, stop: int, seconds: float, *, lost: Lost) -> Outcome:
    # Ending just after a crash keeps the next crash from costing this work again.
    stop = max(lost)[0] + 1 if lost else stop
    return _replicator(payload).run(start, stop, seconds, lost)


def check_jobs(payloads: list[bytes], *, lost: Lost) -> list[str | None]:
    """For each job, why it cannot run, if it cannot."""
    return [find_refusal(_replicator(job), place, lost) for place, job in enumerate(payloads)]


def time_trial(payload: bytes, seconds: float, *, lost: Lost) -> tuple[Outcome, Outcome]:
    """The first replication, which pays for imports and compiling, then more for `seconds`."""
    replicator = _replicator(payload)
    return replicator.run(0, 1, 0, lost), replicator.run(1, 10_000, seconds, lost)
