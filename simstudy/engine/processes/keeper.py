"""Ending a worker with all that it started. As a script, it does so once the caller has died.

That takes a process of its own, as a compiled loop may never let another thread of the worker run.
It imports nothing of simstudy, so that it stays small.
"""

import contextlib
import os
import shutil
import signal
import sys
import time
from collections.abc import Iterable

import psutil

POLL_SECONDS = 0.1


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def find_offspring(worker: psutil.Process) -> set[psutil.Process]:
    """The worker's descendants, and the orphans in its session, as after `sh -c "job &"`."""
    found: set[psutil.Process] = set()
    with contextlib.suppress(psutil.Error):
        found.update(worker.children(recursive=True))
    pids = psutil.pids()
    is_reused = worker.pid in pids and not worker.is_running()
    for pid in pids if sys.platform != "win32" and not is_reused else ():
        with contextlib.suppress(OSError, psutil.Error):
            if pid != worker.pid and os.getsid(pid) == worker.pid:
                found.add(psutil.Process(pid))
    return set(filter(is_alive, found))


def kill_all(processes: Iterable[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()


def kill_family(worker: psutil.Process) -> None:
    offspring = find_offspring(worker)
    kill_all([worker, *offspring])
    # One of them may have started another meanwhile.
    while newborn := find_offspring(worker) - offspring:
        kill_all(newborn)
        offspring |= newborn


def outlive(caller_pid: int, worker_pid: int, folder: str) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        worker = psutil.Process(worker_pid)
        with contextlib.suppress(psutil.NoSuchProcess):
            caller = psutil.Process(caller_pid)
            while is_alive(caller):
                time.sleep(POLL_SECONDS)
        kill_family(worker)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    # On Windows, Ctrl-C reaches every process of the console.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    outlive(int(sys.argv[1]), int(sys.argv[2]), sys.argv[3])
