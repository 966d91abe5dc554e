"""The registry's methods for label sets. `conformal_labels` describes the parameters."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simstudy.answers.labels import LabelSets
from simstudy.contracts.guarantee import Guarantee
from simstudy.contracts.labels import Classification
from simstudy.numerics.arrays import FloatArray
from simstudy.parameters import Count, NonNegative, Proportion

from ..common.defaults import TRAIN_SHARE
from ..common.groups import Grouping, find_strata
from ..common.options import spread_options
from ..common.splitting import split_for
from ..learners.fitting import Classifier, as_learner
from .probabilities import CLASSIFIER
from .scores import FREE_LABELS, PENALTY, Adaptive, LabelScore, score_lac
from .sets import CalibratedLabels, calibrate_classifier, draw_uniforms


class _Options(NamedTuple):
    learner: Classifier = CLASSIFIER
    by_class: bool = False
    groups: Grouping | None = None
    train_share: Proportion = TRAIN_SHARE
    known_exchangeable: bool = True


_keywords = spread_options("options", _Options())


@_keywords
def lac(
    data: Classification, alpha: float, shared_seed: int, options: _Options
) -> CalibratedLabels:
    """The labels whose probability reaches a calibrated threshold."""
    return _calibrate(data, score_lac, alpha, shared_seed, options)


@_keywords
def aps(
    data: Classification,
    alpha: float,
    shared_seed: int,
    randomised: bool = True,
    *,
    options: _Options,
) -> CalibratedLabels:
    """The likeliest labels, up to a calibrated total probability."""
    return _calibrate(data, Adaptive(randomised), alpha, shared_seed, options)


@_keywords
def raps(
    data: Classification,
    alpha: float,
    shared_seed: int,
    randomised: bool = True,
    rank_penalty: NonNegative = PENALTY,
    free_labels: Count = FREE_LABELS,
    *,
    options: _Options,
) -> CalibratedLabels:
    """As `aps`, with a penalty for each label after the first `free_labels`."""
    score = Adaptive(randomised, rank_penalty, free_labels)
    return _calibrate(data, score, alpha, shared_seed, options)


def label_oracle(
    data: Classification,
    alpha: float,
    shared_seed: int,
    known_probabilities: Callable[[FloatArray], FloatArray],
) -> LabelSets:
    """The likeliest labels by the true probabilities, randomised to hold exactly 1 - alpha."""
    chances = known_probabilities(data.X_test)
    _, uniforms = draw_uniforms(0, len(chances), shared_seed)
    # Equally likely labels enter in turn. They would share a score, and so overshoot together.
    order = np.argsort(-chances, axis=1, kind="stable")
    ranked, mask = np.take_along_axis(chances, order, 1), np.empty(chances.shape, bool)
    totals = ranked.cumsum(axis=1) - (1 - uniforms[:, None]) * ranked
    np.put_along_axis(mask, order, totals <= 1 - alpha, 1)
    return LabelSets(mask, data.classes, guarantee=Guarantee(1 - alpha, 1 - alpha))


def _calibrate(
    data: Classification, score: LabelScore, alpha: float, seed: int, options: _Options
) -> CalibratedLabels:
    learner = as_learner(options.learner, "classifier")
    return calibrate_classifier(
        data,
        learner,
        score,
        split_for(learner.needs_rows, len(data.y), options.train_share, seed),
        alpha,
        seed,
        by_class=options.by_class,
        strata=find_strata(options.groups, data),
        exchangeable=options.known_exchangeable,
    )
