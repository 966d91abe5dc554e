"""A few words of shared memory in which a worker says where it is, and what memory it keeps."""

import contextlib
import mmap
import sys
from collections.abc import Iterator
from pathlib import Path

import psutil

# The worker writes its replication and slot; whether it is importing or compiling now; and whether
# anything had to be compiled: 1 if it can be cached, and -1 if not. Its guard writes the bytes that
# it may use, and those that the processes started by its methods are using.
WORDS = 6
REPLICATION, SLOT, SETTING_UP, COMPILING, MEMORY_LIMIT, CHILD_MEMORY = range(WORDS)

# A slot is an arm's place in its job, or one of these.
DRAWING, IDLE = -1, -2

# A worker that has grown by this share of its limit is replaced.
LEAK_SHARE = 0.25


def attach(path: Path) -> memoryview:
    with path.open("r+b") as file:
        return memoryview(mmap.mmap(file.fileno(), 8 * WORDS)).cast("q")


def create(path: Path) -> memoryview:
    path.write_bytes(bytes(8 * WORDS))
    return attach(path)


def measure_memory(process: psutil.Process) -> int:
    """The bytes in use: not those only reserved, nor on Linux those that mirror a file."""
    memory = process.memory_info()
    return memory.rss - getattr(memory, "shared", 0)


class Pulse:
    """The worker's end of the heartbeat. Outside a worker, nobody reads it and nothing leaks."""

    def __init__(self) -> None:
        self.beat = memoryview(bytearray(8 * WORDS)).cast("q")
        self._depth = 0
        self._excused: set[str] = set()
        self._modules = self._usual_memory = 0

    def begin_run(self) -> None:
        self._excused.clear()
        self._modules = 0

    def count_setup(self, change: int) -> None:
        """Note that an import or a compilation begins (1) or ends (-1). They nest."""
        self._depth += change
        self.beat[SETTING_UP] = self._depth > 0

    @contextlib.contextmanager
    def excuse(self, work: str) -> Iterator[None]:
        """Stop the timeout's clock, but only the first time that this work is done in a run."""
        is_first = work not in self._excused
        self._excused.add(work)
        self.count_setup(is_first)
        try:
            yield
        finally:
            self.count_setup(-is_first)

    def has_leaked(self) -> bool:
        """Whether the task should end early, so that a new worker can go on from there.

        Ask between replications, when none holds any memory that it is still using.
        """
        if not self.beat[MEMORY_LIMIT]:
            return False
        used = measure_memory(psutil.Process()) + self.beat[CHILD_MEMORY]
        if self._modules != len(sys.modules):
            # What the first replications and any later import have loaded is no leak.
            self._modules, self._usual_memory = len(sys.modules), used
        return used - self._usual_memory > LEAK_SHARE * self.beat[MEMORY_LIMIT]


pulse = Pulse()
