"""Tallies as Arrow columns, and back."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from simstudy.answers.tallies import Column, Ragged, Tallies
from simstudy.errors import StudyError
from simstudy.numerics.arrays import IntArray

TEXT = "OUS"
TEXT_LIST = pa.list_(pa.string())


def as_table(ranges: Sequence[Sequence[Tallies]]) -> pa.Table:
    """The blocks of each range in turn, in order of replication. What a block lacks is null."""
    blocks = [block for own in ranges for block in own]
    sizes = [len(np.asarray(block["replication"])) for block in blocks]
    names = dict.fromkeys(name for block in blocks for name in block)
    table = pa.table({name: _stack(name, [b.get(name) for b in blocks], sizes) for name in names})
    owners = np.repeat([at for at, own in enumerate(ranges) for _ in own], sizes)
    order = (owners << 40) + table["replication"].to_numpy()
    return table if (order[1:] > order[:-1]).all() else table.take(np.argsort(order))


def _stack(name: str, columns: list[Column | None], sizes: list[int]) -> pa.Array:
    is_given = np.array([column is not None for column in columns])
    given: list[Any] = [column for column in columns if column is not None]
    if len({isinstance(column, Ragged) for column in given}) > 1:
        raise _changing(name)
    if isinstance(given[0], Ragged):
        offsets = np.concatenate([[0], *(column.sizes for column in given)]).cumsum(dtype=np.int32)
        values = [column.values for column in given if len(column.values)] or [np.empty(0)]
        flat = _concatenate(name, values)
        array = pa.ListArray.from_arrays(offsets, flat)
    elif name == "guarantee":
        array = _code_texts(given, np.compress(is_given, sizes))
    else:
        array = _concatenate(name, given)
    if is_given.all():
        return array
    has_value = np.repeat(is_given, sizes)
    return array.take(pa.array(np.cumsum(has_value) - 1, mask=~has_value))


def _concatenate(name: str, arrays: list[NDArray[Any]]) -> pa.Array:
    is_text, *others = {array.dtype.kind in TEXT for array in arrays}
    if others:
        raise _changing(name)
    return pa.array(np.concatenate(arrays), pa.string() if is_text else None)


def _code_texts(columns: list[NDArray[Any]], sizes: IntArray) -> pa.Array:
    """A column with no axis holds one text for its whole block."""
    coded = _concatenate("", [column.ravel() for column in columns]).dictionary_encode()
    repeats = np.repeat(
        [size // c.size for c, size in zip(columns, sizes, strict=True)], [c.size for c in columns]
    )
    return pa.DictionaryArray.from_arrays(np.repeat(coded.indices, repeats), coded.dictionary)


def _changing(what: object) -> StudyError:
    return StudyError(f"a method's extras change type between replications: {what}")


def join_tables(tables: Sequence[pa.Table]) -> pa.Table:
    try:
        return pa.concat_tables(tables, promote_options="default")
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise _changing(error) from None


def text_tallies(blocks: Sequence[Tallies]) -> frozenset[str]:
    """The lists that hold text. Another arm may have numbers under the same names."""
    return frozenset(
        name
        for block in blocks
        for name, column in block.items()
        if type(column) is Ragged and column.values.dtype.kind in TEXT
    )


def text_lists(table: pa.Table) -> list[str]:
    return [column.name for column in table.schema if column.type == TEXT_LIST]


def numbers(table: pa.Table, name: str) -> Any:
    """A column of doubles, with NaN where a replication has no value."""
    if name not in table.column_names:
        return np.full(len(table), np.nan)
    return table[name].to_numpy()


def lists(table: pa.Table, name: str) -> Ragged:
    """A list column, empty where a replication has no value."""
    if name not in table.column_names:
        return Ragged(np.empty(0), np.zeros(len(table), np.intp))
    column = table[name].chunk(0) if table[name].num_chunks == 1 else table[name].combine_chunks()
    sizes = np.diff(column.offsets.to_numpy().astype(np.intp))
    if column.null_count:
        sizes *= column.is_valid().to_numpy(zero_copy_only=False)
    return Ragged(column.flatten().to_numpy(zero_copy_only=False), sizes)


def succeeded(table: pa.Table) -> Any:
    if "error" not in table.column_names:
        return np.ones(len(table), bool)
    return table["error"].is_null().to_numpy()
