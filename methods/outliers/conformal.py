"""Conformal p-values for the hypothesis that a test point is an inlier, and their entries."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from simstudy.answers.pvalues import REFUTATION_LEVEL, PValues
from simstudy.contracts.data import Screening
from simstudy.contracts.guarantee import Guarantee
from simstudy.contracts.sharing import shared
from simstudy.numerics.arrays import FloatArray, IntArray, as_level, as_vector
from simstudy.parameters import Proportion

from ..common.defaults import TRAIN_SHARE
from ..common.inputs import check_data
from ..common.splitting import draw_seed, random_split
from ..learners.base import Learner, LearnerLike
from .bounds import Adjustment, uniform_bounds
from .detectors import Detector, as_detector, outlier_scores
from .fdr import benjamini_hochberg, storey

Procedure = Literal["bh", "storey"]

DELTA = 0.05
# Test points per calibration point from which marginal p-values are often seen to be invalid.
TEST_POINTS_TO_REFUTE = 5


def conformal_p_values(
    calibration_scores: ArrayLike,
    test_scores: ArrayLike,
    *,
    adjustment: Adjustment | None = None,
    delta: float = DELTA,
) -> FloatArray:
    """P-values from scores, of which the larger are the more unusual.

    With r = 1 + #{calibration scores >= the test score}, the marginal p-value is r / (n + 1). For
    an inlier exchangeable with the calibration points, P(p <= t) <= t on average over calibration
    sets. With an `adjustment` it is b_r of `uniform_bounds`, with b_(n+1) = 1. For independent
    inliers, P(p <= t | calibration set) <= t then holds for all t at once, for a share 1 - delta
    of calibration sets. Bates, Candes, Lei, Romano and Sesia (2021).
    """
    calibration = as_vector(calibration_scores, "calibration_scores")
    above = _count_above(calibration, as_vector(test_scores, "test_scores"))
    return _p_values(above, len(calibration), adjustment, delta)


def outlier_p_values(
    X: ArrayLike,
    X_test: ArrayLike,
    *,
    learner: LearnerLike = None,
    adjustment: Adjustment | None = None,
    delta: float = DELTA,
    train_share: float = TRAIN_SHARE,
    rng: np.random.Generator | int | None = None,
) -> FloatArray:
    """`conformal_p_values` from a one-class model, fitted to a random part of the clean rows `X`.

    `learner` is any scikit-learn estimator or pipeline whose `score_samples` or
    `decision_function` is larger for more typical points; by default, an isolation forest.
    """
    data = check_data(X, np.zeros(np.shape(X)[:1]), X_test)
    share = as_level(train_share, "train_share")
    above, n = _ranks(as_detector(learner), data.X, data.X_test, share, draw_seed(rng))
    return _p_values(above, n, adjustment, delta)


def marginal(
    data: Screening,
    alpha: float,
    shared_seed: int,
    learner: Detector = None,
    procedure: Procedure = "bh",
    train_share: Proportion = TRAIN_SHARE,
) -> PValues:
    """See `outlier_p_values`. `alpha` is the level of the false discovery rate."""
    above, n = _ranks(as_detector(learner), data.X, data.X_test, train_share, shared_seed)
    guarantee = Guarantee(upper=alpha, measure="fdr", pivots="conservative")
    return _answer(_p_values(above, n), alpha, procedure, guarantee)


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
    above, n = _ranks(as_detector(learner), data.X, data.X_test, train_share, shared_seed)
    exact = adjustment != "asymptotic"
    if above.size >= TEST_POINTS_TO_REFUTE * n:
        least = (1 - delta) * (1 - REFUTATION_LEVEL)
        guarantee = Guarantee(least, 1.0, exact, "validity_unrefuted", pivots="conservative")
    else:
        # Invalid p-values would pass too, so audit what validity implies for the mean FDR.
        guarantee = Guarantee(0.0, alpha + delta * (1 - alpha), exact, "fdr", pivots="conservative")
    return _answer(_p_values(above, n, adjustment, delta), alpha, procedure, guarantee)


def _answer(p: FloatArray, alpha: float, procedure: Procedure, guarantee: Guarantee) -> PValues:
    reject = {"bh": benjamini_hochberg, "storey": storey}[procedure]
    rejected = np.array([reject(row, alpha=alpha) for row in np.atleast_2d(p)])
    return PValues(p, rejected, guarantee=guarantee)


@shared
def _ranks(
    detector: Learner, X: FloatArray, X_test: FloatArray, train_share: float, seed: int
) -> tuple[IntArray, int]:
    """For each test point, how many of the calibration points are as unusual; and their number."""
    train, calibration = random_split(len(X), train_share, seed)
    points = np.concatenate([X[calibration], X_test.reshape(-1, X_test.shape[-1])])
    scores, n = outlier_scores(detector, X[train], points, seed), len(calibration)
    return _count_above(scores[:n], scores[n:]).reshape(X_test.shape[:-1]), n


def _count_above(calibration: FloatArray, test: FloatArray) -> IntArray:
    return len(calibration) - np.sort(calibration).searchsorted(test)


def _p_values(
    above: IntArray, n: int, adjustment: Adjustment | None = None, delta: float = DELTA
) -> FloatArray:
    if adjustment is None:
        return (above + 1) / (n + 1)
    return np.append(uniform_bounds(n, delta=delta, adjustment=adjustment), 1.0)[above]
