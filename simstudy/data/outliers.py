"""Data for testing which new points are outliers."""

from dataclasses import dataclass

from simstudy.arrays import FloatArray


@dataclass(frozen=True, eq=False, slots=True)
class Screening:
    """Clean rows, for training and calibration together, and test sets as (set, row, column)."""

    X: FloatArray
    X_test: FloatArray
