"""A few words of shared memory in which a worker says where it is."""

import mmap
from pathlib import Path

# The words: the replication, the slot, a count of moments spent importing or compiling, and
# whether anything had to be compiled: 1 if it can be cached, and -1 if not.
WORDS = 4
REPLICATION, SLOT, SETTING_UP, COMPILING = range(WORDS)

# A slot is an arm's place in its job, or one of these.
DRAWING, IDLE = -1, -2


def attach(path: Path) -> memoryview:
    with path.open("r+b") as file:
        return memoryview(mmap.mmap(file.fileno(), 8 * WORDS)).cast("q")


def create(path: Path) -> memoryview:
    path.write_bytes(bytes(8 * WORDS))
    return attach(path)
