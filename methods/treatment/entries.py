"""The treatment-effect methods of the registry."""

from collections.abc import Callable
from typing import Literal

from simstudy.answers.sets import PredictionSets
from simstudy.contracts.data import Observational, SeenOutcomes
from simstudy.numerics.arrays import FloatArray
from simstudy.parameters import Proportion

from ..common.defaults import TRAIN_SHARE, WEIGHT_LEARNER
from ..common.splitting import split_for
from ..common.weights import Probabilities, SelectionModel, Weighting
from ..learners.fitting import Classifier
from . import effects
from .counterfactuals import (
    ARM,
    MISSING_OUTCOMES,
    ArmOptions,
    Counterfactuals,
    TrueMeanScore,
    model_arms,
    takes_arm_options,
)


@takes_arm_options
def counterfactual(
    data: Observational,
    alpha: float,
    shared_seed: int,
    known_propensity: Probabilities | None = None,
    arm: Literal[0, 1] = ARM,
    propensity: Weighting = "known",
    *,
    options: ArmOptions,
) -> PredictionSets:
    """See `counterfactual_intervals`."""
    model = model_arms(data, propensity, known_propensity, options, shared_seed)
    split = split_for(
        model.needs_rows((arm, data.population)), len(data.y), options.train_share, shared_seed
    )
    return model.predict_test_points(split, arm, alpha)


def counterfactual_oracle(
    data: Observational,
    alpha: float,
    shared_seed: int,
    known_outcome_mean: Callable[[FloatArray, int], FloatArray],
    known_propensity: Probabilities | None = None,
    arm: Literal[0, 1] = ARM,
    propensity: Weighting = "known",
    propensity_learner: Classifier = WEIGHT_LEARNER,
    train_share: Proportion = TRAIN_SHARE,
) -> PredictionSets:
    """With absolute residuals from the true mean, so that only the weights are at work."""
    weighting = SelectionModel("propensity", propensity, known_propensity, propensity_learner)
    scores = TrueMeanScore(known_outcome_mean, 0), TrueMeanScore(known_outcome_mean, 1)
    model = Counterfactuals(data, scores, weighting, shared_seed)
    split = split_for(
        model.needs_rows((arm, data.population)), len(data.y), train_share, shared_seed
    )
    return model.predict_test_points(split, arm, alpha)


@takes_arm_options
def ite_seen(
    data: Observational,
    alpha: float,
    shared_seed: int,
    known_seen_outcomes: SeenOutcomes,
    known_propensity: Probabilities | None = None,
    propensity: Weighting = "known",
    *,
    options: ArmOptions,
) -> PredictionSets:
    """See `seen_effect_intervals`."""
    model = model_arms(data, propensity, known_propensity, options, shared_seed)
    split = split_for(
        model.needs_rows(*MISSING_OUTCOMES), len(data.y), options.train_share, shared_seed
    )
    return effects.predict_seen(model, split, data.features_test, known_seen_outcomes, alpha)


@takes_arm_options
def ite(
    data: Observational,
    alpha: float,
    shared_seed: int,
    known_propensity: Probabilities | None = None,
    construction: effects.Construction = effects.CONSTRUCTION,
    propensity: Weighting = "known",
    *,
    options: ArmOptions,
) -> PredictionSets:
    """See `effect_intervals`."""
    model = model_arms(data, propensity, known_propensity, options, shared_seed)
    return effects.predict_unseen(construction, model, options.train_share, alpha)
