"""Workers take turns to compile, so that each function is compiled by only one of them."""

from collections.abc import Callable
from pathlib import Path

from filelock import FileLock, Timeout


class CompiledElsewhere(BaseException):
    """Another worker has filled the cache meanwhile: start the task again to load from it."""


class Turns:
    """Does nothing outside a worker, which sets `announce`."""

    def __init__(self) -> None:
        self.announce: Callable[[bool], None] | None = None
        self._lock: FileLock | None = None

    def take(self, cache: str | None) -> None:
        if self.announce is None or self._lock is not None:
            return
        self.announce(cache is not None)
        if cache is None:
            return
        lock = FileLock(Path(cache, "compiling.lock"))
        try:
            lock.acquire(blocking=False)
        except Timeout:
            with lock:
                raise CompiledElsewhere from None
        self._lock = lock

    def give_up(self) -> None:
        if self._lock is not None:
            self._lock.release()
            self._lock = None


turns = Turns()
