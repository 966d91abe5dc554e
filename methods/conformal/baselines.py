"""Intervals without a held-out set, for comparison, and the bare rank argument."""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike
from scipy.special import stdtr, stdtrit

from simstudy.answers.sets import PredictionSets
from simstudy.contracts.data import Prediction
from simstudy.contracts.guarantee import Guarantee
from simstudy.contracts.sharing import count, shared
from simstudy.numerics.arrays import FloatArray, as_level, as_vector
from simstudy.parameters import ALPHA

from ..common.calibration import calibrate, pivot_point
from ..common.defaults import LEARNER
from ..common.inputs import check_data
from ..common.ranks import order_statistic, upper_quantile, upper_rank
from ..common.scores import Band, absolute_residuals
from ..common.splitting import draw_seed
from ..learners.base import LearnerLike, Regressor, finite, fit, predict
from ..learners.linear import centred, scaled_svd


def in_sample_interval(
    X: ArrayLike,
    y: ArrayLike,
    X_test: ArrayLike,
    *,
    alpha: float = ALPHA,
    learner: LearnerLike = LEARNER,
    rng: Generator | int | None = None,
) -> PredictionSets:
    """mu(x) +- Q+ of the residuals of the rows that mu was fitted to (Barber et al., 2021).

    It has no guarantee, and undercovers as far as the learner overfits.
    """
    return in_sample(check_data(X, y, X_test), as_level(alpha), draw_seed(rng), learner)


def in_sample(
    data: Prediction, alpha: float, shared_seed: int, learner: Regressor = LEARNER
) -> PredictionSets:
    """See `in_sample_interval`."""
    model = fit(learner, data.X, data.y, shared_seed, "all")
    centre = predict(model, data.X_test)
    quantile = upper_quantile(absolute_residuals(model, data.X, data.y), alpha)
    return PredictionSets(*Band(centre, centre).widened(quantile))


def gaussian_interval(
    X: ArrayLike,
    y: ArrayLike,
    X_test: ArrayLike,
    *,
    alpha: float = ALPHA,
    intercept: bool = True,
    rng: Generator | int | None = None,
) -> PredictionSets:
    """The least-squares prediction interval, mu(x) +- t s sqrt(1 + x'(X'X)^-1 x).

    Coverage is 1 - alpha at every x if the mean is linear and the noise Gaussian with constant
    variance. The interval is the whole line if no degree of freedom is left for s, or if collinear
    columns leave the mean at x undetermined. `rng` only picks the point of the pivot.
    """
    return gaussian(check_data(X, y, X_test), as_level(alpha), draw_seed(rng), intercept)


def gaussian(
    data: Prediction, alpha: float, shared_seed: int, intercept: bool = True
) -> PredictionSets:
    """See `gaussian_interval`."""
    centre, error, df = _predictive_t(data.X, data.y, data.X_test, intercept)
    lower, upper = Band(centre, centre).widened(-stdtrit(max(df, 1), alpha / 2) * error)

    def pivot(y: FloatArray) -> list[float]:
        point, _ = pivot_point(len(y), shared_seed)
        if not 0 < error[point] < np.inf:
            return []
        return [2 * stdtr(df, -abs(y[point] - centre[point]) / error[point])]

    return PredictionSets(lower, upper, pivot=pivot, guarantee=Guarantee(1 - alpha))


@shared
def _predictive_t(
    X: FloatArray, y: FloatArray, X_test: FloatArray, intercept: bool
) -> tuple[FloatArray, FloatArray, int]:
    """Each test point's fitted mean and prediction error, and the residual degrees of freedom."""
    count("fits")
    n, p = X.shape
    Z, means = centred(X) if intercept else (X, np.zeros(p))
    mean = y.mean() if intercept else 0.0
    U, values, V, scale = scaled_svd(Z, X)
    points = (X_test - means) / scale
    rotated, effects = points @ V, (y - mean) @ U
    whitened = rotated / values
    centre = finite(mean + whitened @ effects)
    df = n - len(values) - intercept
    if df <= 0:
        return centre, np.full(len(centre), np.inf), 0
    residuals = y - mean - U @ effects
    error = np.sqrt(residuals @ residuals / df * (1 + intercept / n + (whitened**2).sum(axis=1)))
    if len(values) < p:
        outside = np.linalg.norm(points - rotated @ V.T, axis=1)
        size = np.linalg.norm(X_test / scale, axis=1) + np.linalg.norm(means / scale)
        error[outside > 1e-10 * size] = np.inf
    return centre, error, df


def rank_bound(data: np.ndarray, alpha: float, shared_seed: int) -> PredictionSets:
    """[0, Q+] for the next of some exchangeable positive values."""
    values = _positive(data)
    upper_only = Band(np.full(1, -np.inf), np.zeros(1))
    sets = calibrate(values, upper_only, alpha, shared_seed)
    return PredictionSets(
        np.zeros(1), sets.upper, pivot=sets.pivot, guarantee=sets.guarantee, extras=sets.extras
    )


def empirical_bound(data: np.ndarray, alpha: float) -> PredictionSets:
    """[0, the ceil(m (1 - alpha))-th smallest of m values], which forgets the next value's rank."""
    values = _positive(data)
    quantile = order_statistic(values, upper_rank(len(values) - 1, alpha))
    return PredictionSets(np.zeros(1), np.full(1, quantile))


def _positive(data: ArrayLike) -> FloatArray:
    values = as_vector(data, "data")
    if values.min() < 0:
        raise ValueError(f"a bound from 0 needs positive values, not {values.min()}")
    return values
