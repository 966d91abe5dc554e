"""Data for predicting potential outcomes and individual treatment effects."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from simstudy.arrays import BoolArray, FloatArray, conform

Population = Literal["everyone", "treated", "controls"]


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
