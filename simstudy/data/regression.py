"""Data for inference on regression coefficients and for prediction."""

from dataclasses import dataclass

from simstudy.arrays import FloatArray, conform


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
