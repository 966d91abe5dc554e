"""The stored replications that an analysis rests on, and the lines that they are summed into."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from simstudy.numerics.arrays import FloatArray, IntArray
from simstudy.store.columns import join_tables, succeeded
from simstudy.store.manifest import StoredRow
from simstudy.store.replications import ReplicationStore, Wanted

# The rows and the bytes of a piece: its arrays then stay in the processor's cache.
PIECE, PIECE_BYTES = 32_768, 2_000_000


class Series(NamedTuple):
    """An arm's first `stop` replications, less the successful ones that are `left_out`."""

    arm: str
    stop: int
    alpha: float
    left_out: tuple[int, ...] = ()


class Piece(NamedTuple):
    """Stored replications, with the number of the series that each belongs to."""

    series: IntArray
    table: pa.Table


class Sample:
    """The distinct series behind a manifest's rows; `of_row` numbers each row's series."""

    def __init__(self, store: ReplicationStore, of_rows: Iterable[Series]) -> None:
        numbers: dict[Series, int] = {}
        self.store = store
        self.of_row = np.array([numbers.setdefault(s, len(numbers)) for s in of_rows], np.intp)
        self.series = list(numbers)
        self.alpha = np.array([series.alpha for series in self.series], np.float64)
        self.stop = np.array([series.stop for series in self.series], np.intp)

    @classmethod
    def of(cls, store: ReplicationStore, rows: Sequence[StoredRow]) -> "Sample":
        return cls(store, (Series(row.arm, row.replications, row.alpha) for row in rows))

    def restrict(self, cells: Sequence[int]) -> "Sample":
        """Only the replications in which every row of the same cell succeeded."""
        failures: dict[int, set[int]] = defaultdict(set)
        reached = np.zeros(len(self.series), np.intp)
        for series, table in self.read({"error"}.__contains__):
            replications, failed = table["replication"].to_numpy(), ~succeeded(table)
            np.maximum.at(reached, series, replications + 1)
            for number, replication in zip(series[failed], replications[failed], strict=True):
                failures[number].add(int(replication))
        lost: dict[int, set[int]] = defaultdict(set)
        stops: dict[int, int] = {}
        for cell, number in zip(cells, self.of_row, strict=True):
            lost[cell] |= failures[number].union(self.series[number].left_out)
            stops[cell] = int(min(stops.get(cell, reached[number]), reached[number]))
        restricted = (
            self.series[number]._replace(
                stop=stops[cell], left_out=tuple(sorted(lost[cell] - failures[number]))
            )
            for cell, number in zip(cells, self.of_row, strict=True)
        )
        return Sample(self.store, restricted)

    def count_left_out(self) -> IntArray:
        """For each series, the successful replications that `restrict` took away."""
        return np.array([np.searchsorted(s.left_out, s.stop) for s in self.series], np.intp)

    def read(
        self, wanted: Wanted, numbers: Iterable[int] | None = None, most: int | None = None
    ) -> Iterator[Piece]:
        """Some series, or all, each in order of replication and at most `most` long."""
        waiting = list(range(len(self.series)) if numbers is None else numbers)
        while waiting:
            # Series that share an arm take turns.
            turn = {self.series[number].arm: number for number in waiting}
            waiting = [number for number in waiting if turn[self.series[number].arm] != number]
            stops = {arm: min(self.stop[n], most or self.stop[n]) for arm, n in turn.items()}
            for slab in self.store.read({arm: int(stop) for arm, stop in stops.items()}, wanted):
                blocks = [turn[arm] for arm in slab.arms]
                series, table = np.repeat(blocks, slab.sizes), slab.table
                if any(self.series[number].left_out for number in blocks):
                    parts = np.split(table["replication"].to_numpy(), np.cumsum(slab.sizes)[:-1])
                    left_out = (self.series[number].left_out for number in blocks)
                    kept = ~np.concatenate(list(map(np.isin, parts, left_out)))
                    series, table = series[kept], table.filter(kept)
                step = min(PIECE, 1 + len(table) * PIECE_BYTES // (1 + table.nbytes))
                for start in range(0, len(series), step):
                    yield Piece(series[start : start + step], table.slice(start, step))

    def read_whole(self, wanted: Wanted, number: int, most: int | None = None) -> Piece:
        """One series as one piece."""
        empty = pa.table({"replication": pa.array([], pa.int64())})
        table = join_tables([empty, *(piece.table for piece in self.read(wanted, [number], most))])
        return Piece(np.full(len(table), number), table)


class Lines:
    """A line gathers the values of one parameter of one series.

    Line i, for each series i, gathers whatever has no name. Named lines follow as they are met.
    """

    def __init__(self, sample: Sample) -> None:
        self._alpha = sample.alpha
        self.keys: list[tuple[int, str | None]] = [(at, None) for at in range(len(sample.series))]
        self._numbers = {key: at for at, key in enumerate(self.keys)}

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def alpha(self) -> FloatArray:
        if len(self._alpha) < len(self.keys):
            self._alpha = self._alpha[[series for series, _ in self.keys]]
        return self._alpha

    def find(self, series: IntArray, names: pa.Array) -> IntArray:
        """The line of each value, from its series and its name."""
        return number_texts(series, names, self._number)

    def _number(self, series: int, name: str) -> int:
        if (series, name) not in self._numbers:
            self._numbers[series, name] = len(self.keys)
            self.keys.append((series, name))
        return self._numbers[series, name]


def number_texts(series: IntArray, texts: pa.Array, number: Callable[[int, str], int]) -> IntArray:
    """`number(series, text)` for each value, called once for each distinct pair, in order."""
    encoded = pc.dictionary_encode(texts)
    words = encoded.dictionary.to_pylist()
    pairs = series * len(words) + encoded.indices.to_numpy()
    starts = np.flatnonzero(np.append(len(pairs) > 0, pairs[1:] != pairs[:-1]))
    codes, distinct = pd.factorize(pairs[starts])
    found = [number(pair // len(words), words[pair % len(words)]) for pair in distinct.tolist()]
    return np.repeat(np.array(found, np.intp)[codes], np.diff(starts, append=len(pairs)))
