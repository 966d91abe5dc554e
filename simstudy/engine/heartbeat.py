"""A few words of shared memory in which a worker says where it is."""

import mmap
from pathlib import Path

# The words: the replication, the slot, and a count of moments spent importing or compiling.
REPLICATION, SLOT, SETTING_UP = range(3)
WORDS = 3

# A slot is an arm's place in its job, or one of these.
DRAWING, IDLE = -1, -2


def attach(path: Path) -> memoryview:
    with path.open("r+b") as file:
        return memoryview(mmap.mmap(file.fileno(), 8 * WORDS)).cast("q")


def create(path: Path) -> memoryview:
    path.write_bytes(bytes(8 * WORDS))
    return attach(path)
