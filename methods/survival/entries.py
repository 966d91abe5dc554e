"""The survival methods of the registry."""

from typing import Annotated, Literal

from annotated_types import MinLen

from simstudy.contracts.data import Censored
from simstudy.parameters import Positive, Proportion

from ..common.defaults import QUANTILE_LEARNER, TRAIN_SHARE, WEIGHT_LEARNER
from ..common.splitting import random_split
from ..learners.base import LearnerLike
from ..learners.fitting import Classifier, QuantileRegressor
from .bounds import (
    SURVIVAL_LEARNER,
    FollowUp,
    SurvivalBounds,
    SurvivalCalibration,
    estimated_censoring,
    ignored_censoring,
    known_censoring,
    naive_bounds,
)
from .quantiles import Quantile, TrueQuantile

Cap = Positive | Annotated[list[Positive], MinLen(1)] | None


def conformal_survival(
    data: Censored,
    alpha: float,
    shared_seed: int,
    known_follow_up: FollowUp | None = None,
    c0: Cap = None,
    censoring_weights: Literal["known", "estimated", "ignored"] = "known",
    survival_learner: LearnerLike = SURVIVAL_LEARNER,
    censoring_learner: Classifier = WEIGHT_LEARNER,
    train_share: Proportion = TRAIN_SHARE,
) -> SurvivalBounds:
    """See `survival_bounds`."""
    split = random_split(len(data.X), train_share, shared_seed)
    if censoring_weights == "estimated":
        censoring = estimated_censoring(censoring_learner, data, split.train, shared_seed)
    elif censoring_weights == "ignored":
        censoring = ignored_censoring
    elif known_follow_up is None:
        raise ValueError("the scenario gives no follow_up; use censoring_weights=estimated")
    else:
        censoring = known_censoring(known_follow_up)
    calibration = SurvivalCalibration(data, alpha, survival_learner, censoring, shared_seed)
    return calibration.bounds(split, c0)


def conformal_survival_oracle(
    data: Censored,
    alpha: float,
    shared_seed: int,
    known_follow_up: FollowUp,
    known_survival_quantile: Quantile,
    c0: Cap = None,
    train_share: Proportion = TRAIN_SHARE,
) -> SurvivalBounds:
    """With the true quantile of T in place of a fitted one."""
    return conformal_survival(
        data,
        alpha,
        shared_seed,
        known_follow_up,
        c0,
        survival_learner=TrueQuantile(known_survival_quantile),
        train_share=train_share,
    )


def survival_naive(
    data: Censored,
    alpha: float,
    shared_seed: int,
    quantile_learner: QuantileRegressor = QUANTILE_LEARNER,
    train_share: Proportion = TRAIN_SHARE,
) -> SurvivalBounds:
    """See `naive_survival_bounds`."""
    split = random_split(len(data.X), train_share, shared_seed)
    return naive_bounds(data, alpha, quantile_learner, split, shared_seed)
