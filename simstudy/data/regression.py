"""Data for inference on regression coefficients and for prediction."""

from dataclasses import dataclass

from simstudy.arrays import FloatArray


@dataclass(frozen=True, eq=False, slots=True)
class Regression:
    """A design matrix and its response."""

    X: FloatArray
    y: FloatArray


@dataclass(frozen=True, eq=False, slots=True)
class Prediction:
    """Labelled rows, for training and calibration together, and the points to predict at."""

    X: FloatArray
    y: FloatArray
    X_test: FloatArray
