"""A folder of Parquet files, each holding ranges of replications of many keys.

A part's name has its number and the CRC-32 of its content, and its footer lists its pieces. Where
parts overlap, the later one counts. So a part is replaced by writing another, and a kill between
that and deleting the first loses nothing.
"""

import bisect
import itertools
import json
import re
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from simstudy.errors import StudyError
from simstudy.store.columns import join_tables, text_lists
from simstudy.store.files import UNFINISHED, Files

# In memory. A part is read whole, and one below a quarter of this is merged with others.
PART_BYTES = 2**23
CACHE_BYTES = 3 * PART_BYTES
PART_NAME = re.compile(r"(\d+)-([0-9a-f]{8})\.parquet")
# Format 1 has a folder for each key, with one piece in each file.
PIECE_NAME = re.compile(r"([0-9a-f]{16})/(\d+)-(\d+)-([0-9a-f]{8})\.parquet")
FOOTER = b"simstudy"

Wanted = Callable[[str], bool]
Span = tuple[str, int, int]


@dataclass(eq=False)
class Part:
    """`live` counts the rows that no later part replaces. A `group` has like columns."""

    name: str
    checksum: str
    rows: int
    number: int = 0
    size: int = 0
    group: str = ""
    live: int = 0


class Piece(NamedTuple):
    """Replications `start` to `stop` of `key`, which begin at row `offset` of `part`."""

    start: int
    stop: int
    key: str
    part: Part
    offset: int

    def within(self, start: int, stop: int) -> "Piece":
        start, stop = max(start, self.start), min(stop, self.stop)
        return Piece(start, stop, self.key, self.part, self.offset + start - self.start)


@dataclass
class _Opened:
    file: pq.ParquetFile
    names: list[str]
    columns: dict[str, pa.ChunkedArray] = field(default_factory=dict)


class Parts:
    """`pieces` has the live pieces of each key in order, and `unreadable` the names of parts."""

    def __init__(self, files: Files, folder: str) -> None:
        self.files, self.folder = files, folder
        self._index()

    def _index(self) -> None:
        self.pieces: dict[str, list[Piece]] = {}
        self.parts: list[Part] = []
        self.unreadable: list[str] = []
        self._cache: dict[Part, _Opened] = {}
        self._last = 0
        names = self.files.names(self.folder)
        for old in filter(None, map(PIECE_NAME.fullmatch, names)):
            start, stop = int(old[2]), int(old[3])
            part = Part(f"{self.folder}/{old[0]}", old[4], stop - start)
            self._register(part, [(old[1], start, stop)])
        for found in sorted(filter(None, map(PART_NAME.fullmatch, names)), key=lambda m: int(m[1])):
            name, self._last = f"{self.folder}/{found[0]}", int(found[1])
            try:
                with self.files.open(name) as file:
                    written = pq.read_metadata(file)
                footer = json.loads(written.metadata[FOOTER])
                spans = [(str(key), int(start), int(stop)) for key, start, stop in footer["pieces"]]
                size, group = int(footer["size"]), str(footer["group"])
            except (OSError, ValueError, KeyError, TypeError, pa.ArrowException) as error:
                # The system's errors have a number, and say nothing against the part itself.
                if isinstance(error, OSError) and error.errno:
                    raise _unavailable(name, error) from None
                self.unreadable.append(name)
            else:
                self._register(
                    Part(name, found[2], written.num_rows, self._last, size, group), spans
                )

    def _register(self, part: Part, spans: Iterable[Span]) -> None:
        self.parts.append(part)
        offset = 0
        for key, start, stop in spans:
            self.forget(key, start, stop)
            piece = Piece(start, stop, key, part, offset)
            bisect.insort(self.pieces.setdefault(key, []), piece)
            offset += stop - start
        part.live += offset

    def forget(self, key: str, start: int, stop: int) -> None:
        """Take a range out of the index. Its rows leave the disk at the next `merge`."""
        pieces = self.pieces.get(key)
        if not pieces or pieces[-1].stop <= start:
            return
        first = bisect.bisect_right(pieces, start, key=lambda piece: piece.stop)
        last = bisect.bisect_left(pieces, stop, key=lambda piece: piece.start)
        rest = []
        for piece in pieces[first:last]:
            piece.part.live -= min(stop, piece.stop) - max(start, piece.start)
            rest += [piece.within(0, start), piece.within(stop, piece.stop)]
        pieces[first:last] = [piece for piece in rest if piece.start < piece.stop]
        if not pieces:
            del self.pieces[key]

    def add(
        self, table: pa.Table, spans: Sequence[Span], group: str, durable: bool = False
    ) -> None:
        """Write one part, whose rows are those of `spans` in turn."""
        size = table.nbytes
        keys = pa.array([key for key, _, _ in spans]).dictionary_encode()
        owners = np.repeat(keys.indices.to_numpy(), [stop - start for _, start, stop in spans])
        table = table.add_column(0, "arm", pa.DictionaryArray.from_arrays(owners, keys.dictionary))
        footer = json.dumps({"size": size, "group": group, "pieces": spans})
        content = encode(table, {FOOTER: footer})
        self._last += 1
        checksum = f"{zlib.crc32(content):08x}"
        name = f"{self.folder}/{self._last:09d}-{checksum}.parquet"
        self.files.write(name, content, durable=durable)
        self._register(Part(name, checksum, len(table), self._last, size, group), spans)

    def gather(
        self, pieces: Iterable[Piece], wanted: Wanted
    ) -> Iterator[tuple[list[Piece], pa.Table]]:
        """The rows of `pieces` in that order, about a part's worth at a time."""
        if self.unreadable:
            raise _damage(self.unreadable[0])
        held: list[Piece] = []
        tables: list[pa.Table] = []
        size = 0.0
        for run in _runs(pieces):
            part, rows = run[0].part, sum(piece.stop - piece.start for piece in run)
            table = self._columns(part, wanted).slice(run[0].offset, rows)
            added = part.size * rows / part.rows
            if held and (size + added > PART_BYTES or text_lists(table) != text_lists(tables[0])):
                yield held, join_tables(tables)
                held, tables, size = [], [], 0
            held += run
            tables.append(table)
            size += added
        if held:
            yield held, join_tables(tables)

    def _columns(self, part: Part, wanted: Wanted) -> pa.Table:
        opened = self._cache.pop(part, None) or self._open(part)
        while self._cache and sum(each.size for each in self._cache) + part.size > CACHE_BYTES:
            del self._cache[next(iter(self._cache))]
        names = [name for name in opened.names if name == "replication" or wanted(name)]
        if unread := [name for name in names if name not in opened.columns]:
            table = opened.file.read(unread, use_threads=False)
            opened.columns |= {name: table[name] for name in unread}
        self._cache = dict([*self._cache.items()][-15:]) | {part: opened}
        return pa.Table.from_arrays([opened.columns[name] for name in names], names)

    def _open(self, part: Part) -> _Opened:
        if (content := self._content(part)) is None:
            raise _damage(part.name)
        written = pq.read_metadata(pa.BufferReader(content))
        names = [name for name in written.schema.to_arrow_schema().names if name != "arm"]
        coded = ["guarantee"] if "guarantee" in names else None
        file = pq.ParquetFile(pa.BufferReader(content), metadata=written, read_dictionary=coded)
        part.size = part.size or written.row_group(0).total_byte_size
        return _Opened(file, names)

    def _content(self, part: Part) -> bytes | None:
        try:
            content = self.files.read(part.name)
        except OSError as error:
            raise _unavailable(part.name, error) from None
        return content if f"{zlib.crc32(content):08x}" == part.checksum else None

    def remove_damaged(self) -> list[str]:
        """Delete the parts that are not as they were written, and return their names."""
        # Other programs would take what a killed run was writing for a part.
        for name in self.files.names(self.folder):
            if name.endswith(UNFINISHED):
                self.files.remove(f"{self.folder}/{name}")
        damaged = self.unreadable + [
            part.name for part in self.parts if self._content(part) is None
        ]
        for name in damaged:
            self.files.remove(name)
        if damaged:
            self._index()
        return damaged

    def merge(self, keys: Collection[str]) -> None:
        """Rewrite the small parts of `keys` as few, and every part without its replaced rows."""
        own = {piece.part for key in keys for piece in self.pieces.get(key, ())}
        groups: dict[str, list[Part]] = {}
        for part in self.parts:
            is_small = part.size < PART_BYTES / 4 or not part.number
            if 0 < part.live < part.rows or (is_small and part in own):
                groups.setdefault(part.group, []).append(part)
        chosen = {
            part
            for first, *others in groups.values()
            if others or first.live < first.rows or not first.number
            for part in (first, *others)
        }
        loose: dict[str, list[Piece]] = {}
        for piece in (p for pieces in self.pieces.values() for p in pieces if p.part in chosen):
            loose.setdefault(piece.part.group, []).append(piece)
        for group, pieces in loose.items():
            for taken, table in self.gather(pieces, lambda name: True):
                self.add(table.combine_chunks(), _spans(taken), group, durable=True)
                self._remove_replaced()
        self._remove_replaced()

    def _remove_replaced(self) -> None:
        for part in [part for part in self.parts if not part.live]:
            self.files.remove(part.name)
            self._cache.pop(part, None)
            if not part.number and not self.files.names(folder := part.name.rpartition("/")[0]):
                self.files.remove(folder)
        self.parts = [part for part in self.parts if part.live]

    def copy_from(self, other: "Parts", pieces: Iterable[Piece], names: Mapping[str, str]) -> None:
        """Copy pieces of another folder, with their keys changed to `names`."""
        by_part = sorted(pieces, key=lambda piece: (piece.part.number, piece.offset))
        for part, own in itertools.groupby(by_part, key=lambda piece: piece.part):
            for taken, table in other.gather(own, lambda name: True):
                spans = [(names[key], start, stop) for key, start, stop in _spans(taken)]
                self.add(table.combine_chunks(), spans, part.group)

    def schemas(self) -> Iterator[pa.Schema]:
        for part in self.parts:
            with self.files.open(part.name) as file:
                yield pq.read_schema(file)


def holds_parts(files: Files) -> bool:
    names = files.names("replications")
    return any(PART_NAME.fullmatch(name) or PIECE_NAME.fullmatch(name) for name in names)


def encode(table: pa.Table, footer: dict[bytes, str] | None = None) -> bytes:
    # Dictionaries pay only where values repeat, and random doubles do not compress.
    repeating = [
        f"{column.name}.list.element" if pa.types.is_list(column.type) else column.name
        for column in table.schema
        if _repeats(table, column)
    ]
    sink = pa.BufferOutputStream()
    options = {
        "use_dictionary": repeating,
        "column_encoding": {
            name: "DELTA_BINARY_PACKED" for name in table.column_names if name == "replication"
        },
        "compression": "none",
        "write_statistics": False,
    }
    with pq.ParquetWriter(sink, table.schema, **options) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata(footer or {})
    return sink.getvalue().to_pybytes()


def _repeats(table: pa.Table, column: pa.Field) -> bool:
    if column.name == "replication" or not len(table):
        return False
    values = table[column.name].chunk(0).slice(0, 64)
    values = values.flatten().slice(0, 256) if pa.types.is_list(column.type) else values
    return not pa.types.is_nested(values.type) and 2 * len(values.unique()) <= len(values) + 1


def _runs(pieces: Iterable[Piece]) -> Iterator[list[Piece]]:
    """Pieces that follow each other in one part are read with one slice."""
    run: list[Piece] = []
    end = 0
    for piece in pieces:
        if run and (piece.part is not run[0].part or piece.offset != end):
            yield run
            run = []
        run.append(piece)
        end = piece.offset + piece.stop - piece.start
    if run:
        yield run


def _spans(pieces: list[Piece]) -> list[Span]:
    spans: list[Span] = []
    for start, stop, key, *_ in pieces:
        follows = spans and spans[-1][0] == key and spans[-1][2] == start
        spans.append((key, spans.pop()[1] if follows else start, stop))
    return spans


def _damage(name: str) -> StudyError:
    return StudyError(f"{name} is damaged; run the study again to recompute it")


def _unavailable(name: str, error: OSError) -> StudyError:
    remedy = "; if a run has written to the folder meanwhile, load it again"
    is_gone = isinstance(error, FileNotFoundError)
    return StudyError(f"cannot read {name}: {error.strerror}{remedy if is_gone else ''}")
