"""Intervals to compare with: those without a held-out set, and oracles that know the law."""

import functools
from collections.abc import Callable
from typing import Protocol

import numpy as np
from numpy.random import Generator
from scipy.special import stdtr, stdtrit

from simstudy.answers.outcomes import Law
from simstudy.answers.sets import PredictionSets
from simstudy.contracts.data import Prediction
from simstudy.contracts.guarantee import Guarantee
from simstudy.contracts.sharing import count, shared
from simstudy.contracts.streams import stream
from simstudy.numerics.arrays import FloatArray
from simstudy.numerics.features import Features, as_numbers, check_features

from ..common.calibration import FittedSets, pivot_point
from ..common.ranks import upper_quantile
from ..common.scores import Band, absolute_residuals
from ..learners.base import LearnerLike, check_predictions, predict
from ..learners.fitting import fit
from ..learners.linear import centre_columns, scaled_svd

FRESH_POINTS = 2000


class CentredLaw(Law, Protocol):
    @property
    def location(self) -> FloatArray:
        """The regression function at each point."""


LawAt = Callable[[FloatArray], CentredLaw]
FeatureSampler = Callable[[Generator, int], FloatArray]


def in_sample_sets(data: Prediction, alpha: float, seed: int, learner: LearnerLike) -> FittedSets:
    """The fit to all rows, widened by Q+ of its own residuals."""
    model = fit(learner, data.features, data.y, seed, "all")
    centre = predict(model, data.features_test)
    quantile = upper_quantile(absolute_residuals(model, data.features, data.y), alpha)
    return FittedSets(*Band(centre, centre).widened(quantile), prediction=centre)


def gaussian_sets(data: Prediction, alpha: float, seed: int, intercept: bool) -> FittedSets:
    """The t interval of least squares."""
    X, X_test = as_numbers(data.features), as_numbers(data.features_test)
    centre, error, df = _predictive_t(X, data.y, X_test, intercept)
    lower, upper = Band(centre, centre).widened(-stdtrit(max(df, 1), alpha / 2) * error)
    pivot = functools.partial(_t_pivot, centre, error, df, seed)
    return FittedSets(lower, upper, pivot=pivot, guarantee=Guarantee(1 - alpha), prediction=centre)


def _t_pivot(
    centre: FloatArray, error: FloatArray, df: int, seed: int, y: FloatArray
) -> list[float]:
    point, _ = pivot_point(len(y), seed)
    if not 0 < error[point] < np.inf:
        return []
    return [2 * stdtr(df, -abs(y[point] - centre[point]) / error[point])]


@shared
def _predictive_t(
    X: FloatArray, y: FloatArray, X_test: FloatArray, intercept: bool
) -> tuple[FloatArray, FloatArray, int]:
    """Each test point's fitted mean and prediction error, and the residual degrees of freedom."""
    count("fits")
    n, p = X.shape
    Z, means = centre_columns(X) if intercept else (X, np.zeros(p))
    mean = y.mean() if intercept else 0.0
    U, values, V, scale = scaled_svd(Z, X)
    points = (X_test - means) / scale
    rotated, effects = points @ V, (y - mean) @ U
    whitened = rotated / values
    centre = check_predictions(mean + whitened @ effects)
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


def oracle_band(centre: FloatArray, half: float, alpha: float) -> PredictionSets:
    # Approximate, because the width comes from a sample of features.
    guarantee = Guarantee(1 - alpha, 1 - alpha, exact=False)
    return PredictionSets(centre - half, centre + half, guarantee=guarantee)


@shared
def draw_fresh(
    law: LawAt, features: FeatureSampler, size: int, seed: int
) -> tuple[FloatArray, CentredLaw]:
    X = features(stream(seed, "oracle"), size)
    return X, law(X)


def predict_fresh(
    data: Prediction, learner: LearnerLike, fresh: FloatArray, seed: int
) -> tuple[FloatArray, FloatArray]:
    """What the fit to all rows predicts at the test points and at the fresh ones."""
    tables: list[Features] = [data.features, data.features_test, fresh]
    if not all(isinstance(table, np.ndarray) for table in tables):
        tables = check_features(*tables, names=("X", "X_test", "test_features"))
    model = fit(learner, tables[0], data.y, seed, "all")
    return predict(model, tables[1]), predict(model, tables[2])


@shared
def oracle_half_width(prediction: FloatArray | None, law: CentredLaw, alpha: float) -> float:
    """The q at which centre +- q covers 1 - alpha, averaged over X with the noise integrated out.

    The centre is the prediction, or without one the true regression function.
    """
    from scipy.optimize import brentq

    centre = law.location if prediction is None else prediction

    def surplus(half: float) -> float:
        return float((law.cdf(centre + half) - law.cdf(centre - half)).mean()) - (1 - alpha)

    # This much covers 1 - alpha / 2 at every point.
    ends = law.quantile(alpha / 4), law.quantile(1 - alpha / 4)
    enough = max(float(np.abs(end - centre).max()) for end in ends)
    return brentq(surplus, 0.0, enough, xtol=np.finfo(float).tiny, rtol=1e-12)
