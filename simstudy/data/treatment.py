"""Data for predicting potential outcomes and individual treatment effects."""

from dataclasses import dataclass
from typing import Literal

from simstudy.arrays import BoolArray, FloatArray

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


@dataclass(frozen=True, eq=False, slots=True)
class SeenOutcomes:
    """The arm of one unit at each test point, and its outcome in that arm."""

    treated: BoolArray
    y: FloatArray
