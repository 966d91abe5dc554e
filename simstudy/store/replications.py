"""Each arm's tallies and examples, as they are written and read."""

import io
import sys
import zipfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from simstudy.answers.tallies import Tallies
from simstudy.errors import StudyError
from simstudy.numerics.arrays import IntArray
from simstudy.store.columns import as_table, join_tables, text_tallies
from simstudy.store.files import Files
from simstudy.store.parts import Parts, Piece, Wanted, encode

# Readers of a folder take its columns from the file whose name comes first.
COLUMNS = "replications/0-columns.parquet"

Example = dict[str, NDArray[Any]]


class Tallied(NamedTuple):
    """A range of one arm's replications. The arms of one `method` are stored together."""

    arm: str
    replications: range
    blocks: Sequence[Tallies]
    method: str = ""


class Slab(NamedTuple):
    """Ranges laid end to end in `table`: the first `sizes[0]` rows are of `arms[0]`, and so on.

    A column that an arm lacks is null in its rows.
    """

    arms: list[str]
    sizes: IntArray
    table: pa.Table


class ReplicationStore:
    def __init__(self, files: Files) -> None:
        self.files = files

    @cached_property
    def parts(self) -> Parts:
        return Parts(self.files, "replications")

    @cached_property
    def examples(self) -> Parts:
        return Parts(self.files, "examples")

    def write(self, arm: str, replications: range, blocks: Sequence[Tallies]) -> None:
        self.write_all([Tallied(arm, replications, blocks)])

    def write_all(self, ranges: Iterable[Tallied]) -> None:
        groups: dict[tuple[str, frozenset[str]], list[Tallied]] = {}
        for each in ranges:
            groups.setdefault((each.method, text_tallies(each.blocks)), []).append(each)
        for (method, _), group in groups.items():
            spans = [(each.arm, each.replications.start, each.replications.stop) for each in group]
            self.parts.add(as_table([each.blocks for each in group]), spans, method)

    def add_warning(self, arm: str, replication: int, text: str) -> None:
        table = self.table(arm, replication + 1, lambda name: True, replication)
        lines = [*table.to_pydict().get("warnings", ()), text]
        columns = {name: table[name] for name in table.column_names}
        table = pa.table(columns | {"warnings": ["\n".join(lines)]})
        group = self.parts.pieces[arm][0].part.group
        self.parts.add(table, [(arm, replication, replication + 1)], group)

    def errors(self, stops: Mapping[str, int]) -> dict[str, dict[int, str]]:
        """The first line of each error, by arm and replication."""
        found: dict[str, dict[int, str]] = {}
        for arms, sizes, table in self.read(stops, "error".__eq__):
            if "error" in table.column_names:
                failed = np.flatnonzero(table["error"].is_valid().to_numpy())
                owners = np.cumsum(sizes).searchsorted(failed, side="right")
                for owner, row in zip(owners, table.take(failed).to_pylist(), strict=True):
                    headline = row["error"].partition("\n")[0]
                    found.setdefault(arms[owner], {})[row["replication"]] = headline
        return found

    def missing(self, arm: str, wanted: range) -> list[range]:
        gaps, reached = [], wanted.start
        for piece in self.parts.pieces.get(arm, ()):
            gaps.append(range(reached, min(piece.start, wanted.stop)))
            reached = max(reached, piece.stop)
        return [gap for gap in [*gaps, range(reached, wanted.stop)] if gap]

    def count(self, arm: str) -> int:
        return sum(piece.stop - piece.start for piece in self.parts.pieces.get(arm, ()))

    def remove(self, key: str) -> None:
        """Forget an arm, or a design's example. The next `merge` frees the space."""
        self.parts.forget(key, 0, sys.maxsize)
        self.examples.forget(key, 0, 1)
        self.files.remove(f"examples/{key}.npz")

    def remove_damaged(self) -> list[str]:
        return self.parts.remove_damaged() + self.examples.remove_damaged()

    def copy_from(
        self, other: "ReplicationStore", shares: Mapping[str, range], names: Mapping[str, str]
    ) -> None:
        """Copy a range of each arm, and the examples. `names` has the new key of each old one."""
        pieces = (piece for arm, share in shares.items() for piece in other._pieces(arm, share))
        self.parts.copy_from(other.parts, pieces, names)
        examples = (piece for key in names for piece in other.examples.pieces.get(key, ()))
        self.examples.copy_from(other.examples, examples, names)

    def merge(self, keys: Collection[str]) -> None:
        """Leave few files, none with a replaced row, that other programs can read as one table."""
        self.parts.merge(keys)
        self.examples.merge(keys)
        columns: dict[str, pa.Field] = {}
        for column in (column for schema in self.parts.schemas() for column in schema):
            # Numbers can be read as text, but not the other way round.
            if column.name not in columns or column.type == pa.list_(pa.string()):
                columns[column.name] = column
        self.files.write(COLUMNS, encode(pa.schema(columns.values()).empty_table()))

    def read(self, stops: Mapping[str, int], wanted: Wanted) -> Iterator[Slab]:
        """The first replications of many arms, a bounded amount at a time, each arm in order."""
        stored = (self._pieces(arm, range(stop)) for arm, stop in stops.items())
        # In the order of the files, so that each is decoded once.
        arms = sorted(filter(None, stored), key=lambda own: _place(own[0]))
        for pieces, table in self.parts.gather((p for own in arms for p in own), wanted):
            sizes = np.array([piece.stop - piece.start for piece in pieces])
            yield Slab([piece.key for piece in pieces], sizes, table.combine_chunks())

    def blocks(self, arm: str, stop: int, wanted: Wanted) -> Iterator[pa.Table]:
        """The first `stop` replications, as far as they are stored, a bounded amount at a time."""
        return (_own_columns(slab.table) for slab in self.read({arm: stop}, wanted))

    def table(self, arm: str, stop: int, wanted: Wanted, start: int = 0) -> pa.Table:
        gathered = self.parts.gather(self._pieces(arm, range(start, stop)), wanted)
        empty = pa.table({"replication": pa.array([], pa.int64())})
        return join_tables([empty, *(_own_columns(table) for _, table in gathered)])

    def _pieces(self, arm: str, wanted: range) -> list[Piece]:
        pieces = self.parts.pieces.get(arm, ())
        cut = (piece.within(wanted.start, wanted.stop) for piece in pieces)
        return [piece for piece in cut if piece.start < piece.stop]

    def write_examples(self, examples: Mapping[str, Example]) -> None:
        each = list(examples.values())
        columns = {
            "replication": [0] * len(each),
            "name": [list(arrays) for arrays in each],
            "dtype": [[array.dtype.str for array in arrays.values()] for arrays in each],
            "shape": [[array.shape for array in arrays.values()] for arrays in each],
            "content": [[array.tobytes() for array in arrays.values()] for arrays in each],
        }
        lists = map(pa.list_, (pa.string(), pa.string(), pa.list_(pa.int64()), pa.binary()))
        schema = pa.schema(zip(columns, (pa.int64(), *lists), strict=True))
        self.examples.add(pa.table(columns, schema), [(key, 0, 1) for key in examples], "")

    def example(self, key: str) -> Example:
        for _, table in self.examples.gather(self.examples.pieces.get(key, ()), lambda name: True):
            _, *columns = table.to_pylist()[0].values()
            return {
                name: np.frombuffer(content, dtype).reshape(shape).copy()
                for name, dtype, shape, content in zip(*columns, strict=True)
            }
        return self._format_1_example(f"examples/{key}.npz")

    def _format_1_example(self, name: str) -> Example:
        try:
            return dict(np.load(io.BytesIO(self.files.read(name)), allow_pickle=False))
        except FileNotFoundError:
            return {}
        except (ValueError, EOFError, zipfile.BadZipFile):
            raise StudyError(f"{name} is damaged; delete it, or recompute its method") from None


def _place(piece: Piece) -> tuple[str, int, int]:
    return piece.part.group, piece.part.number, piece.offset


def _own_columns(table: pa.Table) -> pa.Table:
    """Without the columns that only its neighbours in a part have."""
    return table.select([at for at, column in enumerate(table) if column.null_count < len(table)])
