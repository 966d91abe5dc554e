"""Values whose first axis is the replication, and single replications taken out of them."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simstudy.answers.names import are_names, labels_of
from simstudy.answers.outcomes import Groups, Law, Outcomes
from simstudy.answers.tallies import Curve, Ragged, Tallies, measure_tallies
from simstudy.numerics.arrays import FloatArray, IntArray

Index = int | slice | IntArray


def as_rows(values: ArrayLike, size: int, what: str) -> Ragged:
    """The values of each of `size` replications. A scalar serves them all."""
    array = np.array(values, np.float64)
    if array.ndim == 0:
        return Ragged(np.full(size, array), np.ones(size, np.intp))
    require_batch(array, size, what)
    return Ragged(array.ravel(), np.full(size, array.size // size))


def require_batch(values: ArrayLike, size: int, what: str) -> None:
    if np.shape(values)[:1] != (size,):
        raise ValueError(
            f"in a batch of {size} replications the first axis of {what} must be the replication, "
            f"but its shape is {np.shape(values)}"
        )


def named_batch_tallies(named: Mapping[str, ArrayLike | Curve] | None, size: int) -> Tallies:
    """Columns from numbers and curves that lead with the replication. A curve's x does not."""
    tallies: Tallies = {}
    for name, value in (named or {}).items():
        if isinstance(value, Curve):
            parts = value.x, value.total, 1.0 if value.count is None else value.count
            sizes = np.full(size, np.size(value.x))
            rows = (np.broadcast_to(part, (size, np.size(value.x))).flatten() for part in parts)
            x, total, count = (Ragged(row, sizes) for row in rows)
            tallies |= measure_tallies(name, (x, total, count))
        elif len(column := as_rows(value, size, f"'{name}'").values) == size:
            tallies |= measure_tallies(name, column)
        else:
            raise ValueError(f"'{name}' must be one number in each replication")
    return tallies


def take(value: Any, index: Index, size: int) -> Any:
    """One replication of a batch of `size` or, for a slice or an array, a smaller batch.

    Dicts, tuples and dataclasses are taken member by member. Scalars, functions and other
    objects serve every replication.
    """
    if isinstance(value, np.ndarray) and value.ndim:
        require_batch(value, size, "each array")
        return value[index]
    if isinstance(value, list):
        require_batch(range(len(value)), size, "each list")
        return [value[at] for at in index] if isinstance(index, np.ndarray) else value[index]
    if isinstance(value, Mapping):
        return {key: take(item, index, size) for key, item in value.items()}
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)([take(item, index, size) for item in value])
    if hasattr(value, "iloc") and not are_names(labels_of(value) or [0]):
        require_batch(value, size, "each table")
        return value.iloc[index]
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        return _take_members(value, index, size)
    return value


def _take_members(value: Any, index: Index, size: int) -> Any:
    members = {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
    if isinstance(value, Curve):
        members = {name: part for name, part in members.items() if np.ndim(part) == 2}
    elif isinstance(value, Groups):
        del members["labels"]
    taken = {name: take(member, index, size) for name, member in members.items()}
    if isinstance(value, Outcomes) and value.law and not dataclasses.is_dataclass(value.law):
        taken["law"] = _PartOfLaw(value.law, value.y.shape, index)
    return dataclasses.replace(value, **taken)


def restrict(
    function: Callable[[Any], ArrayLike], shape: tuple[int, ...], index: Index
) -> Callable[[Any], Any]:
    """A function of a whole batch's values, of `shape`, as one of those at `index` alone."""

    def fill(values: Any) -> Any:
        if isinstance(values, Mapping):
            return {name: fill(item) for name, item in values.items()}
        whole = np.resize(np.asarray(values, np.float64), shape)
        whole[index] = values
        return whole

    return lambda values: take(function(fill(values)), index, shape[0])


class _PartOfLaw:
    """A law whose parameters cannot be reached is asked about its whole batch."""

    def __init__(self, law: Law, shape: tuple[int, ...], index: Index) -> None:
        self._law, self._shape, self._index = law, shape, index

    def cdf(self, values: FloatArray) -> FloatArray:
        return restrict(self._law.cdf, self._shape, self._index)(values)

    def quantile(self, level: float) -> FloatArray:
        return np.broadcast_to(self._law.quantile(level), self._shape)[self._index]
