"""Checks on what a user passes to the conformal array functions."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simstudy.contracts.data import Prediction
from simstudy.numerics.arrays import IntArray, as_level, as_matrix, as_vector

from .defaults import TRAIN_SHARE
from .options import spread_options
from .splitting import Split, random_split


class SplitOptions(NamedTuple):
    """The rows that train and those that calibrate, or else the share drawn for training."""

    train: ArrayLike | None = None
    calibration: ArrayLike | None = None
    train_share: float = TRAIN_SHARE


split_keywords = spread_options("split", SplitOptions())


def check_data(X: ArrayLike, y: ArrayLike, X_test: ArrayLike) -> Prediction:
    """Finite, read-only arrays of matching shapes. Two DataFrames must name the same columns."""
    names, test_names = (list(getattr(table, "columns", [])) for table in (X, X_test))
    if names and test_names and names != test_names:
        raise ValueError(f"X has the columns {names} but X_test has {test_names}")
    rows = as_matrix(X, "X")
    return Prediction(
        rows,
        as_vector(y, "y", length=len(rows)),
        as_matrix(X_test, "X_test", columns=rows.shape[1]),
    )


def choose_split(
    n: int, train: ArrayLike | None, calibration: ArrayLike | None, train_share: float, seed: int
) -> Split:
    """The rows given, a missing part being the rest of them; with neither, a random split."""
    if train is None and calibration is None:
        return random_split(n, as_level(train_share, "train_share"), seed)
    first, second = _rows(train, "train", n), _rows(calibration, "calibration", n)
    if train is None:
        first = np.setdiff1d(np.arange(n), second)
    if calibration is None:
        second = np.setdiff1d(np.arange(n), first)
    uses = np.bincount(np.concatenate([first, second]), minlength=n)
    if uses.max() > 1:
        raise ValueError(f"row {uses.argmax()} appears more than once in train and calibration")
    return Split(first, second)


def _rows(values: ArrayLike | None, name: str, n: int) -> IntArray:
    rows = np.asarray([] if values is None else values)
    if rows.dtype == bool and rows.shape == (n,):
        return np.flatnonzero(rows)
    valid = rows.dtype.kind in "iu" and ((rows >= 0) & (rows < n)).all()
    if rows.ndim != 1 or not (valid or rows.size == 0):
        raise ValueError(f"{name} must be row numbers from 0 to {n - 1}, or a mask of {n} rows")
    return rows.astype(np.intp)
