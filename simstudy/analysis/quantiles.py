"""Sample quantiles of values that may be infinite."""

import math
from collections.abc import Sequence

import numpy as np
from scipy.special import bdtrik

from simstudy.numerics.arrays import FloatArray


def quantiles(values: FloatArray, levels: Sequence[float]) -> list[float]:
    """NumPy's default rule, without its NaN between two infinities. Sorts `values` in place."""
    if not len(values):
        return [math.nan] * len(levels)
    values.sort()
    found = []
    for level in levels:
        place = level * (len(values) - 1)
        below, above = float(values[math.floor(place)]), float(values[math.ceil(place)])
        weight = place - math.floor(place)
        found.append(below if below == above else (1 - weight) * below + weight * above)
    return found


def median_interval(values: FloatArray) -> tuple[float, float, float]:
    """The median of independent values, and the order statistics that hold it with chance 95%."""
    values = np.array(values)
    (median,) = quantiles(values, [0.5])
    if len(values) < 6:
        return median, -math.inf, math.inf
    rank = math.floor(bdtrik(0.025, len(values), 0.5))
    return median, float(values[rank]), float(values[-1 - rank])
