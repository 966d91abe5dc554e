"""Bands that know the law of the outcome, and the distance of split conformal from them."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

import numpy as np
from numpy.random import Generator

from simstudy.answers.outcomes import Law
from simstudy.answers.sets import PredictionSets
from simstudy.contracts.data import Prediction
from simstudy.contracts.guarantee import Guarantee
from simstudy.contracts.sharing import shared
from simstudy.contracts.streams import stream
from simstudy.numerics.arrays import FloatArray
from simstudy.parameters import Proportion, Size

from ..common.defaults import LEARNER, TRAIN_SHARE
from ..learners.base import Model, Regressor, fit, predict
from .holdout import split

FRESH_POINTS = 2000


class CentredLaw(Law, Protocol):
    @property
    def location(self) -> FloatArray:
        """The regression function at each point."""


LawAt = Callable[[FloatArray], CentredLaw]
Features = Callable[[Generator, int], FloatArray]


def quantile_oracle(data: Prediction, alpha: float, known_law: LawAt) -> PredictionSets:
    """The true conditional quantiles at alpha / 2 and 1 - alpha / 2."""
    law = known_law(data.X_test)
    lower, upper = law.quantile(alpha / 2), law.quantile(1 - alpha / 2)
    return PredictionSets(lower, upper, guarantee=Guarantee(1 - alpha, 1 - alpha))


def super_oracle(
    data: Prediction,
    alpha: float,
    shared_seed: int,
    known_law: LawAt,
    known_test_features: Features,
    fresh_points: Size = FRESH_POINTS,
) -> PredictionSets:
    """The true mu(x) +- the 1 - alpha quantile of |Y - mu(X)|."""
    fresh = _fresh(known_law, known_test_features, fresh_points, shared_seed)
    return _band(known_law(data.X_test).location, _half_width(None, *fresh, alpha), alpha)


def regular_oracle(
    data: Prediction,
    alpha: float,
    shared_seed: int,
    known_law: LawAt,
    known_test_features: Features,
    learner: Regressor = LEARNER,
    fresh_points: Size = FRESH_POINTS,
) -> PredictionSets:
    """The fit to all rows +- the 1 - alpha quantile of its absolute error on new data.

    Its extras are the two sides of the bound of Lei et al. (2018) between the oracles:
    `super_oracle_gap`, the absolute difference in length, and `estimation_error`, the mean squared
    distance of the fit from mu.
    """
    model = fit(learner, data.X, data.y, shared_seed, "all")
    X, law = _fresh(known_law, known_test_features, fresh_points, shared_seed)
    half = _half_width(model, X, law, alpha)
    extras = {
        "super_oracle_gap": 2 * abs(half - _half_width(None, X, law, alpha)),
        "estimation_error": float(np.mean((predict(model, X) - law.location) ** 2)),
    }
    return replace(_band(predict(model, data.X_test), half, alpha), extras=extras)


def split_against_oracle(
    data: Prediction,
    alpha: float,
    shared_seed: int,
    known_law: LawAt,
    known_test_features: Features,
    learner: Regressor = LEARNER,
    train_share: Proportion = TRAIN_SHARE,
    fresh_points: Size = FRESH_POINTS,
    known_exchangeable: bool = True,
) -> PredictionSets:
    """Split conformal, unchanged, with its length less the regular oracle's as extras.

    `regular_oracle_excess` has a sign. `regular_oracle_gap` is its size, which is of order n^-1/2.
    """
    sets = split(data, alpha, shared_seed, learner, train_share, known_exchangeable)
    model = fit(learner, data.X, data.y, shared_seed, "all")
    fresh = _fresh(known_law, known_test_features, fresh_points, shared_seed)
    excess = 2 * float(sets.quantile - _half_width(model, *fresh, alpha))
    gaps = {"regular_oracle_excess": excess, "regular_oracle_gap": abs(excess)}
    return replace(sets, extras={**(sets.extras or {}), **gaps})


def _band(centre: FloatArray, half: float, alpha: float) -> PredictionSets:
    # Approximate, because the width comes from a sample of features.
    guarantee = Guarantee(1 - alpha, 1 - alpha, exact=False)
    return PredictionSets(centre - half, centre + half, guarantee=guarantee)


@shared
def _fresh(law: LawAt, features: Features, size: int, seed: int) -> tuple[FloatArray, CentredLaw]:
    X = features(stream(seed, "oracle"), size)
    return X, law(X)


@shared
def _half_width(model: Model | None, X: FloatArray, law: CentredLaw, alpha: float) -> float:
    """The q at which centre +- q covers 1 - alpha, averaged over X with the noise integrated out.

    The centre is the model's prediction, or without one the true regression function.
    """
    from scipy.optimize import brentq

    centre = law.location if model is None else predict(model, X)

    def surplus(half: float) -> float:
        return float((law.cdf(centre + half) - law.cdf(centre - half)).mean()) - (1 - alpha)

    # This much covers 1 - alpha / 2 at every point.
    ends = law.quantile(alpha / 4), law.quantile(1 - alpha / 4)
    enough = max(float(np.abs(end - centre).max()) for end in ends)
    return brentq(surplus, 0.0, enough, xtol=np.finfo(float).tiny, rtol=1e-12)
