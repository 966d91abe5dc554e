"""Each arm's tallies as Parquet parts, named by their range and their checksum."""

import io
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from simstudy.answers.tallies import Tallies
from simstudy.errors import StudyError
from simstudy.numerics.arrays import IntArray
from simstudy.store.columns import as_table, join_tables
from simstudy.store.files import Files

# Sums are taken over blocks of this many replications, so that chunks change no bit of them.
BLOCK = 4096
PART_NAME = re.compile(r"(\d+)-(\d+)-([0-9a-f]{8})\.parquet")

Wanted = Callable[[str], bool]


class StoredPart(NamedTuple):
    start: int
    stop: int
    checksum: str
    name: str


class Slab(NamedTuple):
    """Blocks laid end to end in `table`: the first `sizes[0]` rows are of `arms[0]`, and so on.

    A column that a block lacks is null in its rows.
    """

    arms: list[str]
    sizes: IntArray
    table: pa.Table


class ReplicationStore:
    def __init__(self, files: Files) -> None:
        self.files = files

    def write(self, arm: str, replications: range, blocks: Sequence[Tallies]) -> None:
        content = encode(blocks)
        name = f"{replications.start:09d}-{replications.stop:09d}-{zlib.crc32(content):08x}.parquet"
        self.files.write(f"replications/{arm}/{name}", content)

    def parts(self, arm: str) -> list[StoredPart]:
        folder = f"replications/{arm}"
        found = filter(None, map(PART_NAME.fullmatch, self.files.names(folder)))
        return sorted(StoredPart(int(m[1]), int(m[2]), m[3], f"{folder}/{m[0]}") for m in found)

    def missing(self, arm: str, stop: int) -> list[range]:
        gaps, reached = [], 0
        for part in self.parts(arm):
            gaps.append(range(reached, min(part.start, stop)))
            reached = max(reached, part.stop)
        return [gap for gap in [*gaps, range(reached, stop)] if gap]

    def damaged(self, arm: str) -> list[str]:
        return [part.name for part in self.parts(arm) if self._content(part) is None]

    def errors(self, part: StoredPart) -> list[str]:
        content = self._content(part)
        file = content and pq.ParquetFile(pa.BufferReader(content))
        if not file or "error" not in file.schema_arrow.names:
            return []
        return file.read(["error"], use_threads=False)["error"].drop_null().to_pylist()

    def remove(self, arm: str) -> None:
        self.files.remove(f"replications/{arm}")
        self.files.remove(f"examples/{arm}.npz")

    def blocks(self, arm: str, stop: int, wanted: Wanted) -> Iterator[pa.Table]:
        """The first `stop` replications, as far as they are stored, in blocks of a fixed size."""
        held: list[pa.Table] = []
        for table in self._tables(arm, stop, wanted):
            held.append(table)
            if sum(map(len, held)) >= BLOCK:
                table = join_tables(held)
                whole = len(table) - len(table) % BLOCK
                yield from (table.slice(first, BLOCK) for first in range(0, whole, BLOCK))
                held = [table.slice(whole)]
        if sum(map(len, held)):
            yield join_tables(held)

    def read(self, stops: Mapping[str, int], wanted: Wanted) -> Iterator[Slab]:
        """The blocks of many arms, a bounded amount at a time. Each arm's come together."""
        for arm, stop in stops.items():
            for block in self.blocks(arm, stop, wanted):
                yield Slab([arm], np.array([len(block)]), block)

    def table(self, arm: str, stop: int, wanted: Wanted) -> pa.Table:
        empty = pa.table({"replication": pa.array([], pa.int64())})
        return join_tables([empty, *self._tables(arm, stop, wanted)])

    def _tables(self, arm: str, stop: int, wanted: Wanted) -> Iterator[pa.Table]:
        reached = 0
        for part in self.parts(arm):
            # Parts overlap when the folders of two runs of one study have been copied together.
            first, last = max(part.start, reached), min(part.stop, stop)
            if first >= last:
                continue
            if (content := self._content(part)) is None:
                raise StudyError(f"{part.name} is damaged; run the study again to recompute it")
            file = pq.ParquetFile(pa.BufferReader(content))
            names = [n for n in file.schema_arrow.names if n == "replication" or wanted(n)]
            yield file.read(names, use_threads=False).slice(first - part.start, last - first)
            reached = last

    def _content(self, part: StoredPart) -> bytes | None:
        content = self.files.read(part.name)
        return content if f"{zlib.crc32(content):08x}" == part.checksum else None

    def write_example(self, key: str, content: bytes) -> None:
        self.files.write(f"examples/{key}.npz", content)

    def example(self, key: str) -> dict[str, Any]:
        name = f"examples/{key}.npz"
        try:
            return dict(np.load(io.BytesIO(self.files.read(name)), allow_pickle=False))
        except FileNotFoundError:
            return {}
        except (ValueError, EOFError, zipfile.BadZipFile):
            raise StudyError(f"{name} is damaged; delete it, or recompute its method") from None


def encode(blocks: Sequence[Tallies]) -> bytes:
    table, sink = as_table(blocks), pa.BufferOutputStream()
    # Dictionaries pay only where values repeat.
    repeating = [
        f"{field.name}.list.element" if field.name.endswith((":x", ":count")) else field.name
        for field in table.schema
        if field.type == pa.string() or field.name.endswith((":x", ":count"))
    ]
    pq.write_table(table, sink, use_dictionary=repeating, write_statistics=False)
    return sink.getvalue().to_pybytes()
