"""What methods see. A method annotates `data` with one of these types to refuse the others."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from simstudy.numerics.arrays import BoolArray, FloatArray, conform

Population = Literal["everyone", "treated", "controls"]


@dataclass(frozen=True, eq=False, slots=True)
class Regression:
    """A design matrix and its response."""

    X: FloatArray
    y: FloatArray

    def __post_init__(self) -> None:
        conform(self, ("X",), ("y",))


@dataclass(frozen=True, eq=False, slots=True)
class Prediction:
    """Labelled rows, for training and calibration together, and the points to predict at."""

    X: FloatArray
    y: FloatArray
    X_test: FloatArray

    def __post_init__(self) -> None:
        conform(self, ("X", "X_test"), ("y",))


@dataclass(frozen=True, eq=False, slots=True)
class ZScores:
    """Independent normal estimates with variance 1."""

    z: FloatArray


@dataclass(frozen=True, eq=False, slots=True)
class Stream:
    """Rows in time order. The first `history` are given, and each later one needs a set.

    Outcomes are feedback: the set for row t may depend on `X[: t + 1]` and `y[:t]` only.
    """

    X: FloatArray
    y: FloatArray
    history: int

    def __post_init__(self) -> None:
        conform(self, ("X",), ("y",))


@dataclass(frozen=True, eq=False, slots=True)
class Screening:
    """Clean rows, for training and calibration together, and test sets as (set, row, column)."""

    X: FloatArray
    X_test: FloatArray


@dataclass(frozen=True, eq=False, slots=True)
class Curves:
    """One curve per row of `z`, observed at the increasing points of `grid`."""

    z: FloatArray
    grid: FloatArray


@dataclass(frozen=True, eq=False, slots=True)
class Censored:
    """Rows with the observed `time` min(T, C), and the points to predict at.

    The `censoring` time C is seen for every row, as when follow-up ends on a known date. A row
    had its event if `time < censoring`.
    """

    X: FloatArray
    time: FloatArray
    censoring: FloatArray
    X_test: FloatArray

    def __post_init__(self) -> None:
        conform(self, ("X", "X_test"), ("time",))
        # Censoring times may be infinite.
        object.__setattr__(self, "censoring", np.asarray(self.censoring, np.float64))


@dataclass(frozen=True, eq=False, slots=True)
class Observational:
    """Units with the outcome `y` of the arm they were in, and the points to predict at.

    The test points are drawn from `population`: everyone (as for the ATE), the treated (ATT) or
    the controls (ATC).
    """

    X: FloatArray
    treated: BoolArray
    y: FloatArray
    X_test: FloatArray
    population: Population = "everyone"

    def __post_init__(self) -> None:
        conform(self, ("X", "X_test"), ("y",))
        object.__setattr__(self, "treated", np.asarray(self.treated, bool))


@dataclass(frozen=True, eq=False, slots=True)
class SeenOutcomes:
    """The arm of one unit at each test point, and its outcome in that arm."""

    treated: BoolArray
    y: FloatArray
