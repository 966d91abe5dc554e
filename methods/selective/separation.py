"""The check that a logistic full model does not nearly separate the classes.

The check passes the samples that understate the signal, so it is a selection like the LASSO's.
Intervals that ignore it cover as little as half of the time in a design that is mostly refused.
"""

import numpy as np
from scipy.special import expit

from simstudy.numerics.arrays import FloatArray

from .polyhedron import polyhedron_offsets

# Columns for each unit of the sum of pi (1 - pi). With 2, simulated 90% intervals cover 83%. With
# more still, Firth's estimate is mainly its prior, and strong signals are hardly ever covered.
MOST_COLUMNS = 1.5


def score_limits_of_overlap(X: FloatArray, coef: FloatArray, directions: FloatArray) -> FloatArray:
    """How far each target's score can fall and rise before the check fails, or an error if it has.

    Row k of `directions` is the change in the coefficients when target k rises by 1. The ratio
    that is checked grows in proportion to large coefficients, so it is taken as linear in them.
    """
    eta = X @ coef
    mean = expit(eta)
    curvature = mean * expit(-eta)
    ratio = len(coef) / curvature.sum()
    if ratio >= MOST_COLUMNS:
        raise ValueError(
            "the full model nearly separates the two classes, or one class is too small for so "
            "many columns, so no interval for its coefficients keeps its level; use polyhedral, "
            "whose target is the selected model, or fewer columns"
        )
    moves = directions @ X.T
    rates = moves @ ((2 * mean - 1) * curvature) * ratio / curvature.sum()
    steps = polyhedron_offsets(np.array([MOST_COLUMNS - ratio]), rates[:, None])[:, 0]
    is_limited = np.isfinite(steps)
    shifted = expit(eta + np.where(is_limited, steps, 0.0)[..., None] * moves[:, None])
    return np.where(is_limited, np.vecdot(shifted - mean, moves[:, None]), steps)
