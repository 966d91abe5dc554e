"""Checks on what a user passes to the conformal array functions."""

from dataclasses import replace
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from simstudy.answers.base import Answer
from simstudy.contracts.data import Prediction
from simstudy.numerics.arrays import (
    IntArray,
    as_level,
    as_vector,
    is_pandas,
    require_same_index,
)
from simstudy.numerics.features import FeaturesLike, Given, check_features

from .defaults import TRAIN_SHARE
from .options import spread_options
from .splitting import Split, split_for

Sets = TypeVar("Sets", bound=Answer)


class SplitOptions(NamedTuple):
    """The rows that train and those that calibrate, or else the share drawn for training."""

    train: ArrayLike | None = None
    calibration: ArrayLike | None = None
    train_share: float = TRAIN_SHARE


split_keywords = spread_options("split", SplitOptions())


def check_data(X: FeaturesLike, y: ArrayLike, X_test: FeaturesLike, **by_row: object) -> Prediction:
    """Features that go together, and a finite outcome for each labelled row. See `check_rows`."""
    check_rows(X, X_test, y=y, **by_row)
    features, features_test = check_features(X, X_test)
    return Prediction(features, as_vector(y, "y", length=len(features)), features_test)


def check_rows(X: FeaturesLike, X_test: FeaturesLike, **by_row: object) -> None:
    """Refuse pandas indexes that disagree.

    `by_row` holds the other arguments with a value for each row of X, or of X_test if the name
    begins or ends with "test".
    """
    at_test = {name: value for name, value in by_row.items() if "test" in name.split("_")}
    others = {name: value for name, value in by_row.items() if name not in at_test}
    require_same_index(X=X, **others)
    require_same_index(X_test=X_test, **at_test)
    for name in ("train", "calibration"):
        _refuse_labels(others.get(name), name, X)


def attach_index(sets: Sets, X_test: Given) -> Sets:
    """The sets with the pandas index of their test points, which outcomes must then share."""
    return replace(sets, index=X_test.index) if is_pandas(X_test) else sets  # type: ignore[call-arg]


def _refuse_labels(rows: object, name: str, X: Given) -> None:
    """A part of X's index would be read as row numbers, which is right only if they coincide."""
    is_index = hasattr(rows, "get_indexer")
    if is_index and is_pandas(X) and not np.array_equal(X.index, np.arange(len(X))):
        raise ValueError(f"{name} takes row numbers, not index labels; pass X.index.isin({name})")


def choose_split(
    n: int,
    train: ArrayLike | None,
    calibration: ArrayLike | None,
    train_share: float,
    seed: int,
    needs_rows: bool = True,
) -> Split:
    """The rows given, a missing part being the rest of them; with neither, see `split_for`."""
    if train is None and calibration is None:
        return split_for(needs_rows, n, as_level(train_share, "train_share"), seed)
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
