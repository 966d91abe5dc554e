"""Data for predicting right-censored survival times."""

from dataclasses import dataclass

import numpy as np

from simstudy.arrays import FloatArray, conform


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
