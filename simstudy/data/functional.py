"""Data for predicting a whole curve."""

from dataclasses import dataclass

from simstudy.arrays import FloatArray


@dataclass(frozen=True, eq=False, slots=True)
class Curves:
    """One curve per row of `z`, observed at the increasing points of `grid`."""

    z: FloatArray
    grid: FloatArray
