"""Gaussian designs whose columns have mean 0 and variance 1. Each is drawn in O(np)."""

import math
from typing import Annotated, Literal

import numpy as np
from annotated_types import Interval
from numpy.random import Generator

from simstudy.numerics.arrays import FloatArray, IntArray
from simstudy.numerics.compiled import compiled

DesignName = Literal["independent", "ar1", "equicorrelated"]
Correlation = Annotated[float, Interval(gt=-1, lt=1)]


def gaussian_design(
    rng: Generator, n: int, p: int, design: DesignName = "independent", correlation: float = 0.0
) -> FloatArray:
    """n independent rows. An independent design ignores `correlation`."""
    X = rng.standard_normal((n, p))
    if design == "ar1":
        _autoregress(X, float(correlation))
    elif design == "equicorrelated":
        # The symmetric root of the covariance, which also allows a negative correlation.
        along_ones = 1 + (p - 1) * correlation
        if along_ones <= 0:
            raise ValueError(f"{p} columns cannot all have the correlation {correlation}")
        across = math.sqrt(1 - correlation)
        common = (math.sqrt(along_ones) - across) * X.mean(axis=1, keepdims=True)
        X *= across
        X += common
    return X


def design_covariance(
    rows: IntArray, columns: IntArray, design: DesignName, correlation: float
) -> FloatArray:
    """One block of the covariance matrix of a row of the design."""
    distance = np.abs(rows[:, None] - columns)
    if design == "ar1":
        return float(correlation) ** distance
    return np.where(distance == 0, 1.0, correlation if design == "equicorrelated" else 0.0)


@compiled
def _autoregress(X: FloatArray, correlation: float) -> None:
    innovation = math.sqrt(1 - correlation * correlation)
    for i in range(X.shape[0]):
        for j in range(1, X.shape[1]):
            X[i, j] = correlation * X[i, j - 1] + innovation * X[i, j]
