"""The outlier tests of the registry."""

from typing import Literal

import numpy as np

from simstudy.answers.pvalues import REFUTATION_LEVEL, PValues
from simstudy.contracts.data import Screening
from simstudy.contracts.guarantee import Guarantee
from simstudy.numerics.arrays import FloatArray
from simstudy.parameters import Proportion

from ..common.defaults import TRAIN_SHARE
from .bounds import DELTA, Adjustment
from .fdr import benjamini_hochberg, storey
from .pvalues import Detector, rank_test_points, to_p_values

Procedure = Literal["bh", "storey"]

# Test points per calibration point from which marginal p-values are often seen to be invalid.
TEST_POINTS_TO_REFUTE = 5


def marginal(
    data: Screening,
    alpha: float,
    shared_seed: int,
    learner: Detector = None,
    procedure: Procedure = "bh",
    train_share: Proportion = TRAIN_SHARE,
) -> PValues:
    """See `outlier_p_values`. `alpha` is the level of the false discovery rate."""
    above, n = rank_test_points(learner, data, train_share, shared_seed)
    guarantee = Guarantee(upper=alpha, measure="fdr", pivots="conservative")
    return _reject(to_p_values(above, n), alpha, procedure, guarantee)


def conditional(
    data: Screening,
    alpha: float,
    shared_seed: int,
    learner: Detector = None,
    adjustment: Adjustment = "simes",
    delta: Proportion = DELTA,
    procedure: Procedure = "bh",
    train_share: Proportion = TRAIN_SHARE,
) -> PValues:
    """See `outlier_p_values`. These are audited on their validity given the calibration set."""
    above, n = rank_test_points(learner, data, train_share, shared_seed)
    exact = adjustment != "asymptotic"
    if above.size >= TEST_POINTS_TO_REFUTE * n:
        least = (1 - delta) * (1 - REFUTATION_LEVEL)
        guarantee = Guarantee(least, 1.0, exact, "validity_unrefuted", pivots="conservative")
    else:
        # Invalid p-values would pass too, so audit what validity implies for the mean FDR.
        guarantee = Guarantee(0.0, alpha + delta * (1 - alpha), exact, "fdr", pivots="conservative")
    return _reject(to_p_values(above, n, adjustment, delta), alpha, procedure, guarantee)


def _reject(p: FloatArray, alpha: float, procedure: Procedure, guarantee: Guarantee) -> PValues:
    reject = {"bh": benjamini_hochberg, "storey": storey}[procedure]
    rejected = np.array([reject(row, alpha=alpha) for row in np.atleast_2d(p)])
    return PValues(p, rejected, guarantee=guarantee)
