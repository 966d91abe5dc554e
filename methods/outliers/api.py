"""Conformal p-values for the hypothesis that a test point is an inlier."""

import numpy as np
from numpy.typing import ArrayLike

from simstudy.numerics.arrays import FloatArray, as_level, as_vector

from ..common.defaults import TRAIN_SHARE
from ..common.inputs import check_data
from ..common.splitting import draw_seed
from ..learners.base import LearnerLike
from .bounds import DELTA, Adjustment
from .pvalues import as_detector, count_above, rank_test_points, to_p_values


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
    above = count_above(calibration, as_vector(test_scores, "test_scores"))
    return to_p_values(above, len(calibration), adjustment, delta)


def outlier_p_values(
    X: ArrayLike,
    X_test: ArrayLike,
    *,
    learner: LearnerLike | None = None,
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
    above, n = rank_test_points(as_detector(learner), data.X, data.X_test, share, draw_seed(rng))
    return to_p_values(above, n, adjustment, delta)
