"""The check that a logistic model does not nearly separate the classes.

The check passes the samples that understate the signal, so it is a selection like the LASSO's.
Intervals that ignore it cover as little as half of the time in a design that is mostly refused.
"""

import numpy as np
from scipy.special import expit

from simstudy.numerics.arrays import FloatArray, IntArray

from .lasso_fit import ModelMatrix
from .polyhedron import polyhedron_offsets
from .truncated import Truncated

# Columns for each unit of the sum of pi (1 - pi). With 2, simulated 90% intervals cover 83%. With
# more still, Firth's estimate is mainly its prior, and strong signals are hardly ever covered.
MOST_COLUMNS = 1.5
# With a tenth of that, the check is too remote to select, or to be approximated from here.
REMOTE_COLUMNS = MOST_COLUMNS / 10
# The check's limits are approximate. One that came nearer than so many sd would throw the whole
# interval far beyond the estimate.
NEAREST_LIMIT = 0.1


def given_overlap(
    law: Truncated,
    matrix: ModelMatrix,
    columns: IntArray,
    firth: tuple[FloatArray, FloatArray],
    targets: IntArray,
    sigma: float,
) -> Truncated:
    """`law`, also given that Firth's fit on `columns` passes the check. It is an error if not.

    `law` is that of the coefficients of `targets`, which are among the columns. The ratio that is
    checked grows in proportion to large coefficients, so it is taken as linear in them.
    """
    (coef, inverse), X = firth, matrix.X[:, columns]
    eta = X @ coef
    mean = expit(eta)
    curvature = mean * (1 - mean)
    ratio = len(coef) / curvature.sum()
    if ratio < REMOTE_COLUMNS:
        return law
    if ratio >= MOST_COLUMNS:
        raise ValueError(
            f"the logistic model with {len(coef)} coefficients nearly separates the two classes, "
            "or one class is too small for so many, so no interval for them keeps its level; "
            + (
                "use polyhedral, whose target is the selected model, or fewer columns"
                if len(targets) < len(columns)
                else "it needs more rows, or fewer columns"
            )
        )
    contrasts = matrix.uncentre(np.eye(len(coef)), columns)[np.searchsorted(columns, targets)]
    covariances = contrasts @ inverse
    # Row k is the change in the log-odds when target k rises by 1.
    moves = covariances / np.vecdot(covariances, contrasts)[:, None] @ X.T
    rates = moves @ ((2 * mean - 1) * curvature) * ratio / curvature.sum()
    steps = polyhedron_offsets(np.array([MOST_COLUMNS - ratio]), rates[:, None])[:, 0]
    is_limited = np.isfinite(steps)
    shifted = expit(eta + np.where(is_limited, steps, 0.0)[..., None] * moves[:, None])
    scores = np.where(is_limited, np.vecdot(shifted - mean, moves[:, None]), steps)
    # An offset is a change in the score times the sd.
    limits = scores * law.sd[:, None] / sigma**2
    low, high = np.minimum(limits[:, 0], -NEAREST_LIMIT), np.maximum(limits[:, 1], NEAREST_LIMIT)
    return law._replace(offsets=law.offsets.clip(low[:, None, None], high[:, None, None]))
