"""The survival methods of the registry."""

from typing import Annotated

from annotated_types import MinLen

from simstudy.contracts.data import Censored
from simstudy.parameters import Positive, Proportion

from ..common.defaults import QUANTILE_LEARNER, TRAIN_SHARE, WEIGHT_LEARNER
from ..common.scores import OneSided
from ..common.splitting import split_for
from ..common.weights import Weighting
from ..learners.fitting import Classifier, QuantileRegressor
from .bounds import (
    SURVIVAL_LEARNER,
    FollowUp,
    Quantile,
    SurvivalBounds,
    SurvivalCalibration,
    TimeLearner,
    TrueQuantile,
    bound_naively,
    model_follow_up,
)

Cap = Positive | Annotated[list[Positive], MinLen(1)] | None


def conformal_survival(
    data: Censored,
    alpha: float,
    shared_seed: int,
    known_follow_up: FollowUp | None = None,
    c0: Cap = None,
    censoring_weights: Weighting = "known",
    survival_learner: TimeLearner = SURVIVAL_LEARNER,
    censoring_learner: Classifier = WEIGHT_LEARNER,
    train_share: Proportion = TRAIN_SHARE,
) -> SurvivalBounds:
    """See `survival_bounds`."""
    follow_up = model_follow_up(censoring_weights, known_follow_up, censoring_learner)
    procedure = SurvivalCalibration(data, alpha, c0, survival_learner, follow_up, shared_seed)
    return procedure.bound(
        split_for(procedure.needs_rows, len(data.time), train_share, shared_seed)
    )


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
    score = OneSided(quantile_learner)
    split = split_for(score.needs_rows, len(data.time), train_share, shared_seed)
    return bound_naively(data, alpha, score, split, shared_seed)
