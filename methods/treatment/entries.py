"""The treatment-effect methods of the registry."""

from collections.abc import Callable
from typing import Literal

from simstudy.answers.sets import PredictionSets
from simstudy.contracts.data import Observational, SeenOutcomes
from simstudy.numerics.arrays import FloatArray
from simstudy.parameters import Proportion

from ..common.defaults import QUANTILE_LEARNER, TRAIN_SHARE, WEIGHT_LEARNER
from ..common.scores import Quantiles
from ..common.splitting import random_split
from ..common.weights import Probabilities, ignored_selection, known_selection
from ..learners.base import LearnerLike
from ..learners.fitting import Classifier, QuantileRegressor
from . import effects
from .counterfactuals import Counterfactuals, PropensityModel, TrueMeanScore, estimated_propensity

Weighting = Literal["known", "estimated", "ignored"]


def counterfactual(
    data: Observational,
    alpha: float,
    shared_seed: int,
    known_propensity: Probabilities | None = None,
    arm: Literal[0, 1] = 1,
    propensity: Weighting = "known",
    quantile_learner: QuantileRegressor = QUANTILE_LEARNER,
    propensity_learner: Classifier = WEIGHT_LEARNER,
    train_share: Proportion = TRAIN_SHARE,
) -> PredictionSets:
    """See `counterfactual_intervals`."""
    weighting = _propensity(propensity, known_propensity, propensity_learner, data, shared_seed)
    model = Counterfactuals(data, (Quantiles(quantile_learner),) * 2, weighting, shared_seed)
    return model.at_test_points(random_split(len(data.X), train_share, shared_seed), arm, alpha)


def counterfactual_oracle(
    data: Observational,
    alpha: float,
    shared_seed: int,
    known_outcome_mean: Callable[[FloatArray, int], FloatArray],
    known_propensity: Probabilities | None = None,
    arm: Literal[0, 1] = 1,
    propensity: Weighting = "known",
    propensity_learner: Classifier = WEIGHT_LEARNER,
    train_share: Proportion = TRAIN_SHARE,
) -> PredictionSets:
    """With absolute residuals from the true mean, so that only the weights are at work."""
    weighting = _propensity(propensity, known_propensity, propensity_learner, data, shared_seed)
    scores = TrueMeanScore(known_outcome_mean, 0), TrueMeanScore(known_outcome_mean, 1)
    model = Counterfactuals(data, scores, weighting, shared_seed)
    return model.at_test_points(random_split(len(data.X), train_share, shared_seed), arm, alpha)


def ite_seen(
    data: Observational,
    alpha: float,
    shared_seed: int,
    known_seen_outcomes: SeenOutcomes,
    known_propensity: Probabilities | None = None,
    propensity: Weighting = "known",
    quantile_learner: QuantileRegressor = QUANTILE_LEARNER,
    propensity_learner: Classifier = WEIGHT_LEARNER,
    train_share: Proportion = TRAIN_SHARE,
) -> PredictionSets:
    """See `seen_effect_intervals`."""
    weighting = _propensity(propensity, known_propensity, propensity_learner, data, shared_seed)
    model = Counterfactuals(data, (Quantiles(quantile_learner),) * 2, weighting, shared_seed)
    split = random_split(len(data.X), train_share, shared_seed)
    return effects.given_outcome(model, split, data.X_test, known_seen_outcomes, alpha)


def ite(
    data: Observational,
    alpha: float,
    shared_seed: int,
    known_propensity: Probabilities | None = None,
    construction: effects.Construction = "nested_exact",
    propensity: Weighting = "known",
    quantile_learner: QuantileRegressor = QUANTILE_LEARNER,
    propensity_learner: Classifier = WEIGHT_LEARNER,
    train_share: Proportion = TRAIN_SHARE,
) -> PredictionSets:
    """See `effect_intervals`."""
    weighting = _propensity(propensity, known_propensity, propensity_learner, data, shared_seed)
    model = Counterfactuals(data, (Quantiles(quantile_learner),) * 2, weighting, shared_seed)
    return effects.unseen(construction, model, quantile_learner, train_share, alpha)


def _propensity(
    weighting: Weighting,
    known: Probabilities | None,
    classifier: LearnerLike,
    data: Observational,
    seed: int,
) -> PropensityModel:
    if weighting == "estimated":
        return estimated_propensity(classifier, data, seed)
    if weighting == "ignored":
        return lambda _: ignored_selection()
    if known is None:
        raise ValueError("the scenario gives no propensity; use propensity=estimated")
    return lambda _: known_selection(known, "propensity")
