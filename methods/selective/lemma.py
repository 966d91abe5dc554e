"""The polyhedral lemma (Lee, Sun, Sun and Taylor 2016, Lemma 5.1)."""

import math

import numpy as np

from simstudy.numerics.arrays import FloatArray
from simstudy.numerics.compiled import compiled


@compiled
def polyhedron_offsets(slack: FloatArray, rates: FloatArray) -> FloatArray:
    """How far each target can move before the data leave {AD <= b}, as `Truncated.offsets`.

    `slack` is b - AD, and `rates[k]` is Cov(AD, target k) / sd(target k): the change in AD when
    the target rises by one sd and all that is uncorrelated with it stays fixed.
    """
    offsets = np.empty((len(rates), 1, 2))
    for k in range(len(rates)):
        low, high = -math.inf, math.inf
        for i in range(len(slack)):
            if rates[k, i] > 0:
                high = min(high, slack[i] / rates[k, i])
            elif rates[k, i] < 0:
                low = max(low, slack[i] / rates[k, i])
        offsets[k, 0, 0], offsets[k, 0, 1] = low, high
    return offsets
