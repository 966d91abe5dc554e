"""The same tasks on dask.distributed. Each dask thread keeps a guarded process of its own."""

import contextlib
import logging
import threading
import uuid
from collections.abc import Callable
from concurrent.futures import Future

from simstudy.config.options import Options
from simstudy.engine.guard import Guard, T
from simstudy.engine.identity.modules import installation
from simstudy.errors import StudyError

try:
    import distributed
except ImportError:
    raise StudyError("runner=dask needs dask: install simstudy with its [dask] extra") from None

LOOPBACK = "127.0.0.1"

# What must be installed, the timeout and the memory limit.
Settings = tuple[dict[str, str], float | None, float]

# On a dask worker: the guards of each run, by thread, and the notes that they have shown.
_guards: dict[str, dict[int, Guard]] = {}
_said: dict[str, object] = {}


class DaskPool:
    remote = True

    def __init__(self, workers: int, options: Options) -> None:
        self._run = uuid.uuid4().hex
        self._settings = installation(), options.timeout, options.memory_gb
        self._stack = contextlib.ExitStack()
        address = options.runner.address
        cluster = address or self._stack.enter_context(start_local_cluster(workers))
        try:
            self._client = distributed.Client(cluster, set_as_default=False, timeout=10)
        except (OSError, ValueError) as error:
            raise StudyError(f"cannot reach runner.address={address}: {error}") from None
        self._stack.enter_context(self._client)
        self._executor = self._client.get_executor(pure=False)
        self._stack.callback(self._client.run, _release, self._run, on_error="ignore")
        self._stack.callback(self._executor.shutdown, wait=False)

    def size(self) -> int:
        """Asked again and again, as a queue may grant workers late."""
        return max(1, sum(self._client.nthreads().values()))

    def submit(self, task: Callable[..., T], *arguments: object) -> Future[T]:
        outcome: Future[T] = Future()
        outcome.set_running_or_notify_cancel()
        self._attempt(outcome, task, arguments)
        return outcome

    def _attempt(
        self, outcome: Future[T], task: Callable[..., T], arguments: tuple[object, ...]
    ) -> None:
        def settle(attempt: Future[T]) -> None:
            try:
                outcome.set_result(attempt.result())
            except distributed.KilledWorker as error:
                # dask gives up on a task that has lost a few workers. Since tasks run in guarded
                # processes, it was not the task that killed them.
                try:
                    self._attempt(outcome, task, arguments)
                except RuntimeError:  # The run has ended.
                    outcome.set_exception(error)
            except BaseException as error:
                outcome.set_exception(error)

        words = self._run, self._settings, task, *arguments
        self._executor.submit(_call_guarded, *words).add_done_callback(settle)

    def close(self) -> None:
        self._stack.close()


def start_local_cluster(workers: int) -> distributed.LocalCluster:
    # Even without a dashboard the scheduler serves HTTP, by default on every interface.
    return distributed.LocalCluster(
        n_workers=workers,
        threads_per_worker=1,
        host=LOOPBACK,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": f"{LOOPBACK}:0"},
        worker_dashboard_address=f"{LOOPBACK}:0",
        # The work is in the guarded processes, which need no process around them.
        processes=False,
        protocol="tcp://",
        memory_limit=None,
        silence_logs=logging.ERROR,
    )


def _call_guarded(run: str, settings: Settings, task: Callable[..., T], *arguments: object) -> T:
    guards = _guards.setdefault(run, {})
    if threading.get_ident() not in guards:
        wanted, timeout, memory_gb = settings
        different = [name for name, value in installation().items() if wanted[name] != value]
        if different:
            raise StudyError(f"{different[0]} differs between this machine and a dask worker")
        guards[threading.get_ident()] = Guard(timeout, memory_gb, _said)
    return guards[threading.get_ident()].call(task, *arguments)


def _release(run: str) -> None:
    for guard in _guards.pop(run, {}).values():
        guard.close(keep_warm=False)
