"""The reference law of z-scores that are reported only if they pass a threshold."""

import math
from typing import Literal

import numpy as np

from simstudy.numerics.arrays import FloatArray, IntArray

from .truncated_normal import Truncated

Sides = Literal[1, 2]

THRESHOLD = 1.96


def passing(z: FloatArray, threshold: float, sides: Sides) -> tuple[IntArray, Truncated]:
    """The places where z, or |z| for two sides, exceeds the threshold, and the law there."""
    reported = np.flatnonzero((z if sides == 1 else np.abs(z)) > threshold)
    pieces = np.array([(-math.inf, -threshold), (threshold, math.inf)])[-sides:]
    estimate = z[reported]
    return reported, Truncated(estimate, np.ones(len(estimate)), pieces - estimate[:, None, None])
