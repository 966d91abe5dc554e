"""Array types, and the checks that public array functions apply to a user's input."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.intp]
BoolArray = NDArray[np.bool_]
EPSILON = float(np.finfo(np.float64).eps)
DOUBLE = np.dtype(np.float64)


def as_matrix(values: ArrayLike, name: str, *, columns: int | None = None) -> FloatArray:
    """Finite doubles in rows and columns. A vector is taken as one column."""
    matrix = _as_numbers(values, name)
    if matrix.ndim == 1:
        matrix = matrix[:, None]
    if matrix.ndim != 2 or matrix.size == 0:
        raise ValueError(f"{name} must have rows and columns, but its shape is {matrix.shape}")
    if columns is not None and matrix.shape[1] != columns:
        raise ValueError(f"{name} has {matrix.shape[1]} columns where {columns} are needed")
    return matrix


def as_vector(values: ArrayLike, name: str, *, length: int | None = None) -> FloatArray:
    """Finite doubles in one dimension. A single column is taken as a vector."""
    vector = _as_numbers(values, name)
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


def _as_numbers(values: ArrayLike, name: str) -> FloatArray:
    if np.iscomplexobj(values) or np.ma.is_masked(values):
        raise ValueError(f"{name} must hold real numbers only, none of them masked")
    try:
        array = np.ascontiguousarray(values, dtype=np.float64).view()
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers only: {error}") from None
    if not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(array))[0].tolist()
        raise ValueError(f"{name}{place} is {array[tuple(place)]}; every value must be finite")
    # Read-only, like the data of a replication, so that one compiled version serves both.
    array.flags.writeable = False
    return array


def conform(data: Any, matrices: tuple[str, ...], vectors: tuple[str, ...]) -> None:
    """Give a frozen data object arrays of doubles, whatever its scenario passed.

    The vectors go with the rows of the first matrix, and the matrices share their columns. Arrays
    that are right already are not searched for NaN, which would cost as much as a light method.
    """
    rows = columns = None
    for name in matrices:
        value = getattr(data, name)
        if not (_is_plain(value, 2) and columns in (None, value.shape[1])):
            object.__setattr__(data, name, value := as_matrix(value, name, columns=columns))
        rows, columns = rows or len(value), value.shape[1]
    for name in vectors:
        value = getattr(data, name)
        if not (_is_plain(value, 1) and len(value) == rows):
            object.__setattr__(data, name, as_vector(value, name, length=rows))


def _is_plain(value: Any, dimensions: int) -> bool:
    return (
        type(value) is np.ndarray
        and value.ndim == dimensions
        and value.dtype is DOUBLE
        and value.flags.c_contiguous
    )
