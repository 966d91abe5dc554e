"""Array types, and the checks that public array functions apply to a user's input."""

import itertools
from typing import TYPE_CHECKING, Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    import pandas as pd

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.intp]
BoolArray = NDArray[np.bool_]
EPSILON = float(np.finfo(np.float64).eps)
DOUBLE = np.dtype(np.float64)


def as_matrix(
    values: ArrayLike, name: str, *, columns: int | None = None, finite: bool = True
) -> FloatArray:
    """Doubles in rows and columns, by default all finite. A vector is taken as one column."""
    matrix = _as_doubles(values, name, finite)
    if matrix.ndim == 1:
        matrix = matrix[:, None]
    if matrix.ndim != 2 or matrix.size == 0:
        raise ValueError(f"{name} must have rows and columns, but its shape is {matrix.shape}")
    if columns is not None and matrix.shape[1] != columns:
        raise ValueError(f"{name} has {matrix.shape[1]} columns where {columns} are needed")
    return matrix


def as_vector(values: ArrayLike, name: str, *, length: int | None = None) -> FloatArray:
    """Finite doubles in one dimension. A single column is taken as a vector."""
    vector = _as_doubles(values, name, True)
    if vector.ndim == 2 and vector.shape[1] == 1:
        vector = vector[:, 0]
    if vector.ndim != 1:
        raise ValueError(f"{name} must be a vector, but its shape is {vector.shape}")
    if length is not None and len(vector) != length:
        raise ValueError(f"{name} has {len(vector)} values where {length} are needed")
    return vector


def as_level(value: float, name: str = "alpha") -> float:
    """A number strictly between 0 and 1."""
    if not isinstance(value, float | np.floating) or not 0 < value < 1:
        raise ValueError(f"{name} must lie strictly between 0 and 1, not {value!r}")
    # Through its decimal, so that a single-precision 0.1 is still one tenth.
    return float(str(value))


def is_pandas(values: object) -> bool:
    """Whether `values` is a Series or a DataFrame. Asking does not import pandas."""
    return hasattr(values, "iloc")


def require_same_index(**arguments: object) -> None:
    """Refuse pandas arguments that describe the same rows, unless their indexes agree.

    Values are matched by position, which is a slip if one argument was sorted or filtered.
    Arguments without an index are passed over, and lengths are for the caller to check.
    """
    indexes = [(name, cast(Any, v).index) for name, v in arguments.items() if is_pandas(v)]
    for (name, index), (other_name, other) in itertools.pairwise(indexes):
        if len(index) == len(other) and not index.equals(other):
            is_reordered = set(index) == set(other)
            fault = "the same labels in different orders" if is_reordered else "different labels"
            raise ValueError(
                f"the indexes of {name} and {other_name} have {fault}; align them, or pass "
                f"{other_name}.to_numpy() to match rows by position"
            )


def require_index(index: "pd.Index | None", y: object) -> None:
    """Refuse pandas outcomes whose index is not that of the test points, if they had one."""
    if index is not None:
        require_same_index(X_test=index.to_series(), y=y)


def require_same_columns(**tables: object) -> None:
    """Refuse data frames whose columns differ in name or in order. Arrays are passed over."""
    named = [(name, list(getattr(table, "columns", []))) for name, table in tables.items()]
    for (name, labels), (other_name, other) in itertools.pairwise(n for n in named if n[1]):
        if labels != other:
            raise ValueError(f"{name} has the columns {labels} but {other_name} has {other}")


def _refuse_times(values: ArrayLike, name: str) -> None:
    """As numbers they would be counted in a unit that nobody chose, and NaT would be -9e18."""
    table: Any = values if is_pandas(values) else np.asarray(values)
    if hasattr(table, "columns"):
        kinds = {f"column {label!r} of {name}": kind for label, kind in table.dtypes.items()}
    else:
        kinds = {name: table.dtype}
    for subject, kind in kinds.items():
        if kind.kind in "mM":
            raise ValueError(
                f"{subject} holds dates or durations; give numbers in a unit of your choice, "
                "such as durations / pd.Timedelta(days=1)"
            )


def _as_doubles(values: ArrayLike, name: str, finite: bool) -> FloatArray:
    if np.iscomplexobj(values) or np.ma.is_masked(values):
        raise ValueError(f"{name} must hold real numbers only, none of them masked")
    _refuse_times(values, name)
    try:
        array = np.ascontiguousarray(values, dtype=np.float64).view()
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers only: {error}") from None
    if finite and not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(array))[0].tolist()
        raise ValueError(f"{name}{place} is {array[tuple(place)]}; every value must be finite")
    # Read-only, like the data of a replication, so that one compiled version serves both.
    array.flags.writeable = False
    return array
