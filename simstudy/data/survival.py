"""Data for predicting right-censored survival times."""

from dataclasses import dataclass

from simstudy.arrays import FloatArray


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
