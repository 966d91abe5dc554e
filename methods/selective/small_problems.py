"""Polyhedral intervals for a small design, as one compiled call to the usual steps.

A 100 x 20 fit takes less time than handing its parts to Python and keeping them for the other
methods. So here it is neither handed over nor shared. The saving is a fixed 9 microseconds or so:
beyond `MOST_ENTRIES` that is little beside the draw, and a second fit would cost more.
"""

import numpy as np

from simstudy.contracts.sharing import count
from simstudy.numerics.arrays import FloatArray, IntArray
from simstudy.numerics.compiled import compiled

from ..lasso.solver import solve_lasso
from .penalty import Lasso, penalty_weights
from .selection import Sigma, is_ready, refit_active
from .signs import partial_law
from .truncated_normal import Truncated, interval_ends, normal_point

MOST_ENTRIES = 4000


def polyhedral_if_small(
    X: FloatArray, y: FloatArray, lasso: Lasso, sigma: Sigma, alpha: float
) -> tuple[IntArray, Truncated, FloatArray, FloatArray] | None:
    """The active set, its law and the intervals; None unless the fit is small and plain."""
    if lasso.intercept or lasso.penalty == "cv":
        return None
    if not (isinstance(sigma, float) and is_ready(X, y) and X.size <= MOST_ENTRIES):
        return None
    weights = penalty_weights(lasso, *X.shape)
    found = _at_once(
        X, y, weights, lasso.family == "logistic", sigma, alpha / 2, normal_point(alpha)
    )
    if found is None:
        return None
    count("fits")
    active, estimate, sd, offsets, lower, upper = found
    return active, Truncated(estimate, sd, offsets), lower, upper


@compiled
def _at_once(
    X: FloatArray,
    y: FloatArray,
    weights: FloatArray,
    logistic: bool,
    sigma: float,
    tail: float,
    point: float,
) -> tuple[IntArray, FloatArray, FloatArray, FloatArray, FloatArray, FloatArray] | None:
    coef, score, active, gram, curvature = solve_lasso(X, y, weights, logistic, np.empty(0))
    inverse, refit, redundant = refit_active(X, weights, coef, score, active, gram, curvature)
    if redundant >= 0:
        return None
    estimate, sd, offsets = partial_law(refit, inverse, coef, weights, active, sigma)
    lower, upper = interval_ends(estimate, sd, offsets, tail, point)
    return active, estimate, sd, offsets, lower, upper
