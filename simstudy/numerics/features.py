"""Features as the user holds them. This is the one place where their rows are taken.

A matrix of finite doubles stands for itself. Anything else, such as a DataFrame, a sparse matrix or
a list of texts, is held in a `Table`, which gives its rows back in the form that they came in.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from simstudy.numerics.arrays import (
    BoolArray,
    FloatArray,
    IntArray,
    as_matrix,
    is_pandas,
    require_same_columns,
)
from simstudy.numerics.columns import (
    Encoding,
    describe_columns,
    encode_columns,
    holds_numbers,
    match_columns,
)

if TYPE_CHECKING:
    import pandas as pd

# Our own learners make a sparse matrix dense if that takes no more than 800 MB.
MOST_DENSE_ENTRIES = 100_000_000
NUMBERS = frozenset(["numbers"])


class Shaped(Protocol):
    """A sparse matrix, or a data frame of any library."""

    @property
    def shape(self) -> tuple[int, ...]: ...


FeaturesLike: TypeAlias = ArrayLike | Shaped
# What scikit-learn calls array-like. Its forms have no methods in common.
Given: TypeAlias = Any


@dataclass(frozen=True, eq=False)
class _Source:
    """The tables of one call, such as X and X_test. Their rows are numbered consecutively."""

    parts: tuple[Given, ...]
    names: tuple[str, ...]
    starts: IntArray

    @functools.cached_property
    def stacked(self) -> Given:
        first = self.parts[0]
        if _is_sparse(first):
            from scipy.sparse import vstack

            return vstack(self.parts, format="csr")
        if is_pandas(first):
            return _concatenate(self.parts)
        if hasattr(first, "vstack"):
            return functools.reduce(type(first).vstack, self.parts)
        return np.concatenate(self.parts)

    @functools.cached_property
    def encoding(self) -> Encoding:
        # Levels are collected from all rows alike, so labelled and test rows stay exchangeable.
        first = self.parts[0]
        if len(first.shape) > 2:
            raise ValueError(f"the built-in learners need rows and columns, not {first.shape}")
        if _is_sparse(first) and self.starts[-1] * first.shape[1] > MOST_DENSE_ENTRIES:
            raise ValueError(
                f"the built-in learners cannot hold {self.starts[-1]} rows of {first.shape[1]} "
                "sparse columns; use a scikit-learn learner that takes sparse matrices"
            )
        if _is_sparse(first) or _is_doubles(first):
            matrix = self.stacked.toarray() if _is_sparse(first) else self.stacked
            return Encoding(np.ascontiguousarray(matrix, np.float64), range(first.shape[1]))
        return encode_columns(_concatenate([_as_frame(part) for part in self.parts]))

    @functools.cached_property
    def contents(self) -> frozenset[str]:
        first = self.parts[0]
        if _is_sparse(first) or len(first.shape) > 2:
            return frozenset()
        if _is_doubles(first):
            return NUMBERS
        return frozenset().union(*(describe_columns(_as_frame(part)) for part in self.parts))

    @functools.cached_property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.encoding.matrix).all())

    def find_part(self, row: int) -> int:
        return int(self.starts.searchsorted(row, "right")) - 1


class Table:
    """Some rows of features that are not a matrix of finite doubles.

    It has a length, and rows are taken from it as from an array. It never changes and is equal only
    to itself, so shared functions can take it. `as_given` and `as_numbers` read it.
    """

    def __init__(self, source: _Source, rows: IntArray) -> None:
        self.source, self.rows = source, rows

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: IntArray | BoolArray | slice) -> "Table":
        return Table(self.source, self.rows[rows])

    def take(self, rows: IntArray, axis: int) -> "Table":
        return self[rows]

    @functools.cached_property
    def matrix(self) -> FloatArray:
        """Always the same array, so that what is computed from it can be shared."""
        matrix = self.source.encoding.matrix.take(self.rows, 0)
        matrix.flags.writeable = False
        return matrix

    def __deepcopy__(self, memo: object) -> Self:
        return self


Features: TypeAlias = FloatArray | Table


def check_features(
    *tables: FeaturesLike | Table, names: Sequence[str] = ("X", "X_test")
) -> list[Features]:
    """Check that tables of features go together, and hold them as they were given.

    Parameters
    ----------
    *tables : array_like, DataFrame or sparse matrix
        The labelled rows, and then any others. A vector of numbers is one column. The others are
        given the form, the categories and the time units of the first.
    names : sequence of str
        What to call the tables in errors.

    Returns
    -------
    list of ndarray or Table
        Read-only matrices if all are arrays of finite numbers, and otherwise a `Table` for each.

    Examples
    --------
    >>> X, X_test = check_features([[1.0, "a"], [2.0, "b"]], [[3.0, "b"]])
    >>> as_numbers(X_test)
    array([[3., 0., 1.]])
    """
    held: list[Features] = [table for table in tables if isinstance(table, Table)]
    if len(held) == len(tables):
        return held
    given = [as_given(table) if isinstance(table, Table) else table for table in tables]
    first, *others = (_read(table, name) for table, name in zip(given, names, strict=False))
    pairs = zip(others, names[1:], strict=False)
    parts = first, *(_match(first, other, names[0], name) for other, name in pairs)
    if all(_is_doubles(part) and np.isfinite(part).all() for part in parts):
        return list(parts)
    starts = np.cumsum([0, *(part.shape[0] for part in parts)])
    source = _Source(parts, tuple(names), starts)
    return [Table(source, np.arange(*starts[k : k + 2])) for k in range(len(parts))]


def stack_rows(*tables: Features) -> Features:
    """The rows of several tables, one after another. They must come from one `check_features`."""
    held = [table for table in tables if isinstance(table, Table)]
    if not held:
        return np.concatenate([as_numbers(table) for table in tables])
    if len(held) < len(tables) or any(table.source is not held[0].source for table in held):
        raise ValueError("only rows that were checked together can be stacked")
    return Table(held[0].source, np.concatenate([table.rows for table in held]))


def as_given(X: Features) -> Given:
    """The rows in the user's own form. A table gives a new copy, which a learner may change."""
    if not isinstance(X, Table):
        return X
    from sklearn.utils import _safe_indexing

    source = X.source
    part = source.find_part(X.rows.min()) if len(X) else 0
    if len(X) and part != source.find_part(X.rows.max()):
        return _safe_indexing(source.stacked, X.rows)
    return _safe_indexing(source.parts[part], X.rows - source.starts[part])


def as_numbers(X: Features, *, missing: bool = False) -> FloatArray:
    """The rows as doubles, for our own learners.

    Each level of a category or a text becomes a column of indicators, and dates and durations are
    counted in days. A value that is infinite, or NaN unless `missing` allows it, is refused.
    """
    if not isinstance(X, Table):
        return X
    source, matrix = X.source, X.matrix
    if source.is_finite:
        return matrix
    unusable = np.isinf(matrix) if missing else ~np.isfinite(matrix)
    if unusable.any():
        row, column = np.argwhere(unusable)[0]
        part, value = source.find_part(X.rows[row]), matrix[row, column]
        remedy = "impute it, for instance with a scikit-learn pipeline as the learner"
        raise ValueError(
            f"column {source.encoding.labels[column]!r} of {source.names[part]} is "
            f"{'missing' if np.isnan(value) else value} at position "
            f"{X.rows[row] - source.starts[part]}, which the built-in learners cannot take"
            + (f"; {remedy}" if np.isnan(value) else "")
        )
    return matrix


def as_plain(X: Features) -> Given:
    """A read-only matrix if every column holds numbers, and otherwise the rows as given."""
    if not isinstance(X, Table):
        return X
    return X.matrix if is_numeric(X) else as_given(X)


def is_numeric(X: Features) -> bool:
    """Whether the features are dense and every column holds numbers, of which some may be NaN."""
    return list_contents(X) == NUMBERS


def list_contents(X: Features) -> frozenset[str]:
    """What the columns hold, such as "text", for all the rows that were checked together.

    A sparse matrix, or an array of more than two dimensions, has no columns to tell of.
    """
    return X.source.contents if isinstance(X, Table) else NUMBERS


def _read(values: FeaturesLike, name: str) -> Given:
    """One table with rows that can be taken. Numbers without column names become doubles."""
    table: Given = values
    if hasattr(table, "to_pandas") and not hasattr(table, "vstack"):
        table = table.to_pandas()
    elif getattr(getattr(table, "dtype", None), "names", None):
        table = _as_frame(table)
    if is_pandas(table) and table.ndim == 1:
        if table.name is None and holds_numbers(table):
            table = _as_array(table.to_numpy(np.float64, na_value=np.nan), name)
        elif table.dtype.kind != "O" or table.dtype == "category" or holds_numbers(table):
            # Texts stay a vector, as a vectoriser needs them.
            table = table.to_frame()
    elif _is_sparse(table):
        table = table.tocsr()
    elif not hasattr(table, "columns"):
        table = _as_array(table, name)
    if not table.shape or 0 in table.shape:
        raise ValueError(f"{name} must have rows and columns, but its shape is {table.shape}")
    return table


def _as_array(values: ArrayLike, name: str) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError:
        raise ValueError(f"the rows of {name} differ in length") from None
    if array.dtype.kind in "biufc" and array.ndim <= 2:
        return as_matrix(values, name, finite=False)
    # NumPy would turn the numbers of a list into text if any of its values is text.
    return np.array(values, object) if array.dtype.kind in "US" else array


def _match(first: Given, other: Given, first_name: str, name: str) -> Given:
    """`other` in the form of `first`. Columns go by position only where one side has no names."""
    require_same_columns(**{first_name: first, name: other})
    width, other_width = ((*table.shape, 1)[1] for table in (first, other))
    if width != other_width:
        is_row = other_width == 1 and other.shape[0] == width
        advice = "; give one point as a table of one row, such as X.iloc[[0]] or X[[0]]" * is_row
        raise ValueError(f"{name} has {other_width} columns where {width} are needed{advice}")
    if _is_sparse(first) and (_is_sparse(other) or _is_doubles(other)):
        return type(first)(other)
    if _is_sparse(other):
        other = _read(other.toarray(), name)
    if _is_doubles(first) and _is_doubles(other):
        return other
    if len(first.shape) > 2:
        return np.asarray(other)
    columns = _as_frame(other).set_axis(getattr(first, "columns", range(width)), axis=1)
    example = _as_frame(first[:1].toarray() if _is_sparse(first) else first)
    columns = match_columns(example, columns, first_name, name)
    if is_pandas(first):
        return columns if first.ndim == 2 else columns.iloc[:, 0].rename(first.name)
    if type(other) is type(first) and not isinstance(first, np.ndarray):
        return other
    if isinstance(first, np.ndarray):
        if _is_doubles(first):
            return _read(columns.to_numpy(np.float64, na_value=np.nan), name)
        return columns.to_numpy(first.dtype).reshape(-1, *first.shape[1:])
    return type(first)(columns)


def _as_frame(table: Given) -> "pd.DataFrame":
    import pandas as pd

    if is_pandas(table):
        return table if table.ndim == 2 else table.to_frame()
    return table.to_pandas() if hasattr(table, "to_pandas") else pd.DataFrame(table).infer_objects()


def _concatenate(parts: Sequence[Given]) -> Given:
    """pandas keeps a column categorical only if all parts list the same categories."""
    import pandas as pd

    whole = pd.concat(parts, ignore_index=True)
    for position, kind in enumerate(parts[0].dtypes if whole.ndim == 2 else ()):
        if kind == "category" and whole.dtypes.iloc[position] != kind:
            columns = [part.iloc[:, position].astype("category") for part in parts]
            levels = functools.reduce(
                lambda seen, new: seen.union(new, sort=False), (c.cat.categories for c in columns)
            )
            whole.isetitem(position, pd.Categorical(whole.iloc[:, position], levels, kind.ordered))
    return whole


def _is_doubles(table: Given) -> bool:
    return isinstance(table, np.ndarray) and table.dtype == np.float64 and table.ndim == 2


def _is_sparse(table: Given) -> bool:
    return hasattr(table, "tocsr")
