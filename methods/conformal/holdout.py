"""Split conformal prediction with any score, with or without weights, and its registry entries."""

from simstudy.contracts.data import Prediction
from simstudy.parameters import Positive, Proportion

from ..common.calibration import CalibratedSets, calibrate_split
from ..common.defaults import LEARNER, QUANTILE_LEARNER, TRAIN_SHARE, WEIGHT_LEARNER
from ..common.scores import (
    Absolute,
    LocallyScaled,
    Quantiles,
    ScoreName,
    Variant,
    named_score,
)
from ..common.splitting import random_split
from ..common.weights import LikelihoodRatio, estimated_weights, true_weights
from ..learners.base import Classifier, QuantileRegressor, Regressor


def split(
    data: Prediction,
    alpha: float,
    shared_seed: int,
    learner: Regressor = LEARNER,
    train_share: Proportion = TRAIN_SHARE,
    known_exchangeable: bool = True,
) -> CalibratedSets:
    """See `split_conformal`."""
    rows = random_split(len(data.y), train_share, shared_seed)
    score = Absolute(learner)
    return calibrate_split(data, score, rows, alpha, shared_seed, exchangeable=known_exchangeable)


def locally_weighted(
    data: Prediction,
    alpha: float,
    shared_seed: int,
    learner: Regressor = LEARNER,
    scale_learner: Regressor = None,
    scale_floor: Positive | None = None,
    train_share: Proportion = TRAIN_SHARE,
    known_exchangeable: bool = True,
) -> CalibratedSets:
    """See `locally_weighted_conformal`."""
    rows = random_split(len(data.y), train_share, shared_seed)
    score = LocallyScaled(learner, scale_learner, scale_floor)
    return calibrate_split(data, score, rows, alpha, shared_seed, exchangeable=known_exchangeable)


def cqr(
    data: Prediction,
    alpha: float,
    shared_seed: int,
    quantile_learner: QuantileRegressor = QUANTILE_LEARNER,
    variant: Variant = "plain",
    train_share: Proportion = TRAIN_SHARE,
    known_exchangeable: bool = True,
) -> CalibratedSets:
    """See `quantile_conformal`."""
    rows = random_split(len(data.y), train_share, shared_seed)
    score = Quantiles(quantile_learner, variant)
    return calibrate_split(data, score, rows, alpha, shared_seed, exchangeable=known_exchangeable)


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
    rows = random_split(len(data.y), train_share, shared_seed)
    weights = true_weights(known_likelihood_ratio, data, known_ratio_is_exact)
    chosen = named_score(score, learner, quantile_learner)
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
    rows = random_split(len(data.y), train_share, shared_seed)
    weights = estimated_weights(weight_learner, data, shared_seed)
    chosen = named_score(score, learner, quantile_learner)
    return calibrate_split(data, chosen, rows, alpha, shared_seed, weights=weights)
