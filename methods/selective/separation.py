"""The check that a logistic full model does not nearly separate the classes.

The check passes the samples that understate the signal, so it is a selection like the LASSO's.
Intervals that ignore it cover as little as 45% of the time in a design that is mostly refused.
"""

import numpy as np
from scipy.special import expit

from simstudy.numerics.arrays import FloatArray

from .polyhedron import polyhedron_offsets

# Where the log-odds have a larger sd, simulated 90% intervals for the full model cover 80% to 85%.
WIDEST_LOG_ODDS = 6
# Columns for each unit of the sum of pi (1 - pi). With more, the classes are mostly separable and
# Firth's estimate is mainly its prior, so that strong signals are covered as rarely as 15%.
MOST_COLUMNS = 2


def score_limits_of_overlap(X: FloatArray, coef: FloatArray, directions: FloatArray) -> FloatArray:
    """How far each target's score can fall and rise before the check fails, or an error if it has.

    Row k of `directions` is the change in the coefficients when target k rises by 1. Both measures
    of separation grow in proportion to large coefficients, so they are taken as linear in them.
    """
    eta = X @ coef
    mean, spread = expit(eta), eta.std()
    curvature = mean * expit(-eta)
    columns = len(coef) / curvature.sum()
    slack = np.array([WIDEST_LOG_ODDS - spread, MOST_COLUMNS - columns])
    if slack.min() <= 0:
        raise ValueError(
            "the full model nearly separates the two classes, so no interval for its coefficients "
            "keeps its level; use polyhedral, whose target is the selected model, or fewer columns"
        )
    moves = directions @ X.T
    gradients = [
        (eta - eta.mean()) / (len(eta) * spread or 1.0),
        (2 * mean - 1) * curvature * columns / curvature.sum(),
    ]
    steps = polyhedron_offsets(slack, moves @ np.transpose(gradients))[:, 0]
    is_limited = np.isfinite(steps)
    shifted = expit(eta + np.where(is_limited, steps, 0.0)[..., None] * moves[:, None])
    return np.where(is_limited, np.vecdot(shifted - mean, moves[:, None]), steps)
