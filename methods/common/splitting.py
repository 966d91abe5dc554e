"""The random split into training and calibration rows, common to all methods of a replication."""

import functools
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from simstudy.contracts.sharing import shared
from simstudy.contracts.streams import stream
from simstudy.numerics.arrays import FloatArray, IntArray
from simstudy.numerics.features import Features


class Split(NamedTuple):
    """Row numbers of the two parts."""

    train: IntArray
    calibration: IntArray


class Parts(NamedTuple):
    """The rows themselves."""

    X_train: Features
    y_train: FloatArray
    X_calibration: Features
    y_calibration: FloatArray


@shared
def random_split(n: int, train_share: float, seed: int, role: str = "split") -> Split:
    """floor(n * train_share) rows for training, but at least one, and the rest for calibration."""
    order = stream(seed, role).permutation(n)
    size = training_size(n, train_share)
    return Split(order[:size], order[size:])


def split_for(needs_rows: bool, n: int, train_share: float, seed: int) -> Split:
    """The random split or, if nothing remains to be fitted, every row for calibration."""
    return random_split(n, train_share, seed) if needs_rows else calibrate_all(n)


@shared
def calibrate_all(n: int) -> Split:
    return Split(np.arange(0), np.arange(n))


@functools.lru_cache(maxsize=1024)
def training_size(n: int, train_share: float) -> int:
    """floor(n * train_share), reading the share as the decimal it was written as; at least one."""
    return max(1, int(n * Fraction(str(train_share))))


@shared
def take_parts(X: Features, y: FloatArray, train: IntArray, calibration: IntArray) -> Parts:
    """The same arrays for every method, so that their fits are shared too."""
    is_whole = len(calibration) == len(y) and np.array_equal(calibration, np.arange(len(y)))
    held_out = X if is_whole else X.take(calibration, 0)
    return Parts(X.take(train, 0), y[train], held_out, y[calibration])


def draw_seed(rng: np.random.Generator | int | None) -> int:
    """What stands in for a replication's shared seed in an array function."""
    return int(np.random.default_rng(rng).integers(2**63))
