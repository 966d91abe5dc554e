"""Tallies as Arrow columns, and back."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simstudy.answers.tallies import Column, Ragged, Tallies
from simstudy.errors import StudyError


def as_table(blocks: Sequence[Tallies]) -> pa.Table:
    """One table in order of replication. A column that a block lacks is null there."""
    table = join_tables([pa.table({k: _as_arrow(v) for k, v in block.items()}) for block in blocks])
    order = table["replication"].to_numpy()
    return table if (order[1:] > order[:-1]).all() else table.take(np.argsort(order))


def join_tables(tables: Sequence[pa.Table]) -> pa.Table:
    try:
        return pa.concat_tables(tables, promote_options="default")
    except (pa.ArrowInvalid, pa.ArrowTypeError) as error:
        raise StudyError(f"a method's extras change type between replications: {error}") from None


def _as_arrow(column: Column) -> pa.Array:
    if not isinstance(column, Ragged):
        return pa.array(column, pa.string() if column.dtype == object else None)
    offsets = np.concatenate([[0], np.cumsum(column.sizes)])
    return pa.ListArray.from_arrays(pa.array(offsets, pa.int32()), pa.array(column.values))


def numbers(table: pa.Table, name: str) -> Any:
    """A column of doubles, with NaN where a replication has no value."""
    if name not in table.column_names:
        return np.full(len(table), np.nan)
    return table[name].to_numpy()


def lists(table: pa.Table, name: str) -> Ragged:
    """A list column, empty where a replication has no value."""
    if name not in table.column_names:
        return Ragged(np.empty(0), np.zeros(len(table), np.intp))
    column = table[name].combine_chunks()
    sizes = pc.list_value_length(column).fill_null(0).to_numpy().astype(np.intp)
    return Ragged(column.flatten().to_numpy(zero_copy_only=False), sizes)


def succeeded(table: pa.Table) -> Any:
    if "error" not in table.column_names:
        return np.ones(len(table), bool)
    return table["error"].is_null().to_numpy()
