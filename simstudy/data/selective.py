"""Data for selective inference without a regression."""

from dataclasses import dataclass

from simstudy.arrays import FloatArray


@dataclass(frozen=True, eq=False, slots=True)
class ZScores:
    """Independent normal estimates with variance 1."""

    z: FloatArray
