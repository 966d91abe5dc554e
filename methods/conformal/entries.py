"""The registry's conformal methods. Their array functions describe the parameters."""

from dataclasses import replace
from typing import Annotated

import numpy as np
from annotated_types import Ge
from numpy.typing import ArrayLike

from simstudy.answers.sets import PredictionSets
from simstudy.contracts.data import Prediction
from simstudy.contracts.guarantee import Guarantee
from simstudy.numerics.arrays import FloatArray, as_vector
from simstudy.parameters import Positive, Proportion, Size

from ..common.calibration import CalibratedSets, calibrate, calibrate_split
from ..common.defaults import LEARNER, QUANTILE_LEARNER, TRAIN_SHARE, WEIGHT_LEARNER
from ..common.groups import Grouping, find_strata
from ..common.ranks import order_statistic, upper_rank
from ..common.scores import (
    Absolute,
    Band,
    LocallyScaled,
    Quantiles,
    QuantileVariant,
    Score,
    ScoreName,
    named_score,
)
from ..common.splitting import split_for
from ..common.weights import LikelihoodRatio, estimated_weights, true_weights
from ..learners.fitting import Classifier, OptionalRegressor, QuantileRegressor, Regressor
from .baselines import (
    FRESH_POINTS,
    FeatureSampler,
    LawAt,
    draw_fresh,
    gaussian_sets,
    in_sample_sets,
    oracle_band,
    oracle_half_width,
    predict_fresh,
)
from .full import Solver, full_sets, solver_keywords
from .jackknives import FOLDS, JackknifeVariant, cv_plus_sets, jackknife_sets, random_folds


def split(
    data: Prediction,
    alpha: float,
    shared_seed: int,
    learner: Regressor = LEARNER,
    train_share: Proportion = TRAIN_SHARE,
    known_exchangeable: bool = True,
    groups: Grouping | None = None,
) -> CalibratedSets:
    """See `split_conformal`."""
    score = Absolute(learner)
    return _split_sets(data, score, alpha, shared_seed, train_share, known_exchangeable, groups)


def locally_weighted(
    data: Prediction,
    alpha: float,
    shared_seed: int,
    learner: Regressor = LEARNER,
    scale_learner: OptionalRegressor = None,
    scale_floor: Positive | None = None,
    train_share: Proportion = TRAIN_SHARE,
    known_exchangeable: bool = True,
    groups: Grouping | None = None,
) -> CalibratedSets:
    """See `locally_weighted_conformal`."""
    score = LocallyScaled(learner, scale_learner, scale_floor)
    return _split_sets(data, score, alpha, shared_seed, train_share, known_exchangeable, groups)


def cqr(
    data: Prediction,
    alpha: float,
    shared_seed: int,
    quantile_learner: QuantileRegressor = QUANTILE_LEARNER,
    variant: QuantileVariant = "plain",
    train_share: Proportion = TRAIN_SHARE,
    known_exchangeable: bool = True,
    groups: Grouping | None = None,
) -> CalibratedSets:
    """See `quantile_conformal`."""
    score = Quantiles(quantile_learner, variant)
    return _split_sets(data, score, alpha, shared_seed, train_share, known_exchangeable, groups)


def _split_sets(
    data: Prediction,
    score: Score,
    alpha: float,
    seed: int,
    train_share: float,
    exchangeable: bool,
    groups: Grouping | None,
) -> CalibratedSets:
    rows = split_for(score.needs_rows, len(data.y), train_share, seed)
    strata = find_strata(groups, data)
    return calibrate_split(data, score, rows, alpha, seed, exchangeable=exchangeable, strata=strata)


def weighted(
    data: Prediction,
    alpha: float,
    shared_seed: int,
    known_likelihood_ratio: LikelihoodRatio,
    score: ScoreName = "absolute",
    learner: Regressor = LEARNER,
    quantile_learner: QuantileRegressor = QUANTILE_LEARNER,
    train_share: Proportion = TRAIN_SHARE,
    known_ratio_is_exact: bool = True,
) -> CalibratedSets:
    """`weighted_conformal` with the scenario's own likelihood ratio."""
    weights = true_weights(known_likelihood_ratio, data, known_ratio_is_exact)
    chosen = named_score(score, learner, quantile_learner)
    rows = split_for(chosen.needs_rows, len(data.y), train_share, shared_seed)
    return calibrate_split(data, chosen, rows, alpha, shared_seed, weights=weights)


def weighted_estimated(
    data: Prediction,
    alpha: float,
    shared_seed: int,
    weight_learner: Classifier = WEIGHT_LEARNER,
    score: ScoreName = "absolute",
    learner: Regressor = LEARNER,
    quantile_learner: QuantileRegressor = QUANTILE_LEARNER,
    train_share: Proportion = TRAIN_SHARE,
) -> CalibratedSets:
    """`weighted_conformal` with a classifier's odds."""
    weights = estimated_weights(weight_learner, data, shared_seed)
    chosen = named_score(score, learner, quantile_learner)
    rows = split_for(chosen.needs_rows, len(data.y), train_share, shared_seed)
    return calibrate_split(data, chosen, rows, alpha, shared_seed, weights=weights)


@solver_keywords
def full(
    data: Prediction,
    alpha: float,
    shared_seed: int,
    learner: Regressor = LEARNER,
    known_exchangeable: bool = True,
    *,
    solver: Solver,
) -> PredictionSets:
    """See `full_conformal`."""
    return full_sets(data, alpha, shared_seed, learner, solver, None, known_exchangeable)


@solver_keywords
def full_weighted(
    data: Prediction,
    alpha: float,
    shared_seed: int,
    known_likelihood_ratio: LikelihoodRatio,
    learner: Regressor = LEARNER,
    known_ratio_is_exact: bool = True,
    *,
    solver: Solver,
) -> PredictionSets:
    """`full_conformal` weighted by the scenario's own likelihood ratio."""
    weights = true_weights(known_likelihood_ratio, data, known_ratio_is_exact)
    return full_sets(data, alpha, shared_seed, learner, solver, weights)


@solver_keywords
def full_weighted_estimated(
    data: Prediction,
    alpha: float,
    shared_seed: int,
    weight_learner: Classifier = WEIGHT_LEARNER,
    learner: Regressor = LEARNER,
    *,
    solver: Solver,
) -> PredictionSets:
    """`full_conformal` weighted by a classifier's odds."""
    weights = estimated_weights(weight_learner, data, shared_seed)
    return full_sets(data, alpha, shared_seed, learner, solver, weights)


def jackknife(
    data: Prediction,
    alpha: float,
    shared_seed: int,
    learner: Regressor = LEARNER,
    variant: JackknifeVariant = "plain",
    closed_form: bool = True,
) -> PredictionSets:
    """See `jackknife_interval`."""
    return jackknife_sets(data, alpha, shared_seed, learner, variant, closed_form)


def cv_plus(
    data: Prediction,
    alpha: float,
    shared_seed: int,
    learner: Regressor = LEARNER,
    folds: Annotated[int, Ge(2)] = FOLDS,
    closed_form: bool = True,
) -> PredictionSets:
    """See `cv_plus_interval`."""
    labels = random_folds(len(data.y), folds, shared_seed)
    return cv_plus_sets(data, alpha, shared_seed, learner, labels, closed_form)


def in_sample(
    data: Prediction, alpha: float, shared_seed: int, learner: Regressor = LEARNER
) -> PredictionSets:
    """See `in_sample_interval`."""
    return in_sample_sets(data, alpha, shared_seed, learner)


def gaussian(
    data: Prediction, alpha: float, shared_seed: int, intercept: bool = True
) -> PredictionSets:
    """See `gaussian_interval`."""
    return gaussian_sets(data, alpha, shared_seed, intercept)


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
    known_test_features: FeatureSampler,
    fresh_points: Size = FRESH_POINTS,
) -> PredictionSets:
    """The true mu(x) +- the 1 - alpha quantile of |Y - mu(X)|."""
    _, law = draw_fresh(known_law, known_test_features, fresh_points, shared_seed)
    return oracle_band(known_law(data.X_test).location, oracle_half_width(None, law, alpha), alpha)


def regular_oracle(
    data: Prediction,
    alpha: float,
    shared_seed: int,
    known_law: LawAt,
    known_test_features: FeatureSampler,
    learner: Regressor = LEARNER,
    fresh_points: Size = FRESH_POINTS,
) -> PredictionSets:
    """The fit to all rows +- the 1 - alpha quantile of its absolute error on new data.

    Its extras are the two sides of the bound of Lei et al. (2018) between the oracles:
    `super_oracle_gap`, the absolute difference in length, and `estimation_error`, the mean squared
    distance of the fit from mu.
    """
    X, law = draw_fresh(known_law, known_test_features, fresh_points, shared_seed)
    centre, at_fresh = predict_fresh(data, learner, X, shared_seed)
    half = oracle_half_width(at_fresh, law, alpha)
    extras = {
        "super_oracle_gap": 2 * abs(half - oracle_half_width(None, law, alpha)),
        "estimation_error": float(np.mean((at_fresh - law.location) ** 2)),
    }
    return replace(oracle_band(centre, half, alpha), extras=extras)


def split_against_oracle(
    data: Prediction,
    alpha: float,
    shared_seed: int,
    known_law: LawAt,
    known_test_features: FeatureSampler,
    learner: Regressor = LEARNER,
    train_share: Proportion = TRAIN_SHARE,
    fresh_points: Size = FRESH_POINTS,
    known_exchangeable: bool = True,
) -> PredictionSets:
    """Split conformal, unchanged, with its length less the regular oracle's as extras.

    `regular_oracle_excess` has a sign. `regular_oracle_gap` is its size, which is of order n^-1/2.
    """
    sets = split(data, alpha, shared_seed, learner, train_share, known_exchangeable)
    X, law = draw_fresh(known_law, known_test_features, fresh_points, shared_seed)
    _, at_fresh = predict_fresh(data, learner, X, shared_seed)
    excess = 2 * float(sets.quantile - oracle_half_width(at_fresh, law, alpha))
    gaps = {"regular_oracle_excess": excess, "regular_oracle_gap": abs(excess)}
    return replace(sets, extras={**(sets.extras or {}), **gaps})


def rank_bound(data: np.ndarray, alpha: float, shared_seed: int) -> PredictionSets:
    """[0, Q+] for the next of some exchangeable positive values."""
    values = _as_positive(data)
    upper_only = Band(np.full(1, -np.inf), np.zeros(1))
    sets = calibrate(values, upper_only, alpha, shared_seed)
    return PredictionSets(
        np.zeros(1), sets.upper, pivot=sets.pivot, guarantee=sets.guarantee, extras=sets.extras
    )


def empirical_bound(data: np.ndarray, alpha: float) -> PredictionSets:
    """[0, the ceil(m (1 - alpha))-th smallest of m values], which forgets the next value's rank."""
    values = _as_positive(data)
    quantile = order_statistic(values, upper_rank(len(values) - 1, alpha))
    return PredictionSets(np.zeros(1), np.full(1, quantile))


def _as_positive(data: ArrayLike) -> FloatArray:
    values = as_vector(data, "data")
    if values.min() < 0:
        raise ValueError(f"a bound from 0 needs positive values, not {values.min()}")
    return values
