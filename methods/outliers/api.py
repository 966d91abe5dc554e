"""Conformal p-values for the hypothesis that a test point is an inlier."""

from __future__ import annotations

from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from simstudy.contracts.data import Screening
from simstudy.numerics.arrays import FloatArray, as_level, as_vector
from simstudy.numerics.features import FeaturesLike, check_features

from ..common.defaults import TRAIN_SHARE
from ..common.splitting import draw_seed
from ..learners.base import LearnerLike
from .bounds import DELTA, Adjustment
from .pvalues import count_above, rank_test_points, to_p_values


def conformal_p_values(
    calibration_scores: ArrayLike,
    test_scores: ArrayLike,
    *,
    adjustment: Adjustment | None = None,
    delta: float = DELTA,
) -> FloatArray:
    """Compute conformal p-values from scores that are larger for more unusual points.

    With r = 1 + #{calibration scores >= the test score}, the marginal p-value is r / (n + 1). With
    an `adjustment` it is b_r of `uniform_bounds`, with b_(n+1) = 1.

    Parameters
    ----------
    calibration_scores, test_scores : array_like
        The scores of n clean points that the model has not seen, and of the points to test.
    adjustment : {"simes", "dkwm", "asymptotic", "monte_carlo"}, optional
        Makes the p-values valid given the calibration set.
    delta : float
        The share of calibration sets for which adjusted p-values may fail to be valid.

    Returns
    -------
    ndarray
        One p-value for each test score.

    Notes
    -----
    For an inlier exchangeable with the calibration points, a marginal p-value has P(p <= t) <= t on
    average over calibration sets. For independent inliers, an adjusted one has P(p <= t |
    calibration set) <= t for all t at once, for a share 1 - delta of calibration sets.

    References
    ----------
    Bates, Candes, Lei, Romano and Sesia (2021), Testing for outliers with conformal p-values.

    Examples
    --------
    >>> conformal_p_values([1, 2, 3], [2.5, 9])
    array([0.5 , 0.25])
    """
    calibration = as_vector(calibration_scores, "calibration_scores")
    above = count_above(calibration, as_vector(test_scores, "test_scores"))
    return to_p_values(above, len(calibration), adjustment, delta)


def outlier_p_values(
    X: FeaturesLike,
    X_test: FeaturesLike,
    *,
    learner: LearnerLike | None = None,
    adjustment: Adjustment | None = None,
    delta: float = DELTA,
    train_share: float = TRAIN_SHARE,
    rng: np.random.Generator | int | None = None,
) -> FloatArray:
    """Test whether each new point comes from the distribution of the clean rows.

    An outlier detector is fitted to a random share of the clean rows. Its scores of the other rows
    and of the new points go to `conformal_p_values`.

    Parameters
    ----------
    X, X_test : array_like, DataFrame or sparse matrix
        The clean rows, and the points to test.
    learner : outlier detector, optional
        A scikit-learn estimator or pipeline whose `score_samples` or `decision_function` is larger
        for more typical points, or `Pretrained` with a function that is larger for more unusual
        ones. The default is an isolation forest, for which text, categories and dates are encoded.
    adjustment, delta
        As for `conformal_p_values`.
    train_share : float
        The share of the clean rows that the model is fitted to. A pretrained model takes none.
    rng : Generator or int, optional
        Seeds the split and the model.

    Returns
    -------
    ndarray
        One p-value for each test point, with the guarantees of `conformal_p_values`.

    References
    ----------
    Bates, Candes, Lei, Romano and Sesia (2021), Testing for outliers with conformal p-values.

    Examples
    --------
    >>> from simstudy.methods.learners import Pretrained
    >>> distance = Pretrained(lambda X: abs(X[:, 0]))
    >>> outlier_p_values([-1, 0, 2], [0.5, -7], learner=distance)
    array([0.75, 0.25])
    """
    data = Screening(*(cast(FloatArray, table) for table in check_features(X, X_test)))
    above, n = rank_test_points(learner, data, as_level(train_share, "train_share"), draw_seed(rng))
    return to_p_values(above, n, adjustment, delta)
