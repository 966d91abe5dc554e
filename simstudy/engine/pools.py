"""Where tasks run: guarded processes on this machine, or on the workers of a dask cluster."""

import queue
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

import joblib

from simstudy.config.options import Options
from simstudy.engine.guard import Guard, T


class Pool(Protocol):
    """`remote` workers may not see this machine's files."""

    remote: bool

    def size(self) -> int: ...

    def submit(self, task: Callable[..., T], *arguments: object) -> Future[T]: ...

    def close(self) -> None: ...


def open_pool(options: Options) -> Pool:
    workers = options.workers or joblib.cpu_count()
    if options.runner.kind == "dask":
        from simstudy.engine.cluster import DaskPool

        return DaskPool(workers, options)
    return LocalPool(workers, options)


class LocalPool:
    """Each thread only waits on its guard's process."""

    remote = False

    def __init__(self, workers: int, options: Options) -> None:
        said: dict[str, object] = {}
        self._guards = [Guard(options.timeout, options.memory_gb, said) for _ in range(workers)]
        self._free: queue.SimpleQueue[Guard] = queue.SimpleQueue()
        for guard in self._guards:
            self._free.put(guard)
        self._threads = ThreadPoolExecutor(workers)

    def size(self) -> int:
        return len(self._guards)

    def submit(self, task: Callable[..., T], *arguments: object) -> Future[T]:
        return self._threads.submit(self._call, task, *arguments)

    def _call(self, task: Callable[..., T], *arguments: object) -> T:
        guard = self._free.get()
        try:
            return guard.call(task, *arguments)
        finally:
            self._free.put(guard)

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for guard in self._guards:
            guard.close()
        self._threads.shutdown()
