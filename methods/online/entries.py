"""The online methods as registry entries.

The learner is fitted once, to the older part of the history. The rest is the first window. With a
pretrained model, the whole history is.
"""

from functools import partial

import numpy as np

from simstudy.answers.tallies import Curve
from simstudy.contracts.data import Stream
from simstudy.contracts.guarantee import Guarantee
from simstudy.contracts.sharing import shared
from simstudy.numerics.arrays import FloatArray
from simstudy.numerics.features import Features
from simstudy.parameters import Positive, Probability, Proportion

from ..common.calibration import FittedSets
from ..common.defaults import LEARNER, TRAIN_SHARE
from ..common.ranks import rank_guarantee
from ..common.splitting import training_size
from ..learners.base import LearnerLike, predict
from ..learners.fitting import Regressor, as_learner, fit
from . import levels
from .window import SLIDING, LevelRule, OnlineSets, predict_stream

PATH_POINTS = 120


def fixed_level(
    data: Stream,
    alpha: float,
    shared_seed: int,
    learner: Regressor = LEARNER,
    train_share: Proportion = TRAIN_SHARE,
    sliding: bool = SLIDING,
) -> FittedSets:
    """`aci` with a step size of 0: split conformal prediction at every step."""
    rule = partial(levels.aci_levels, alpha=alpha, gamma=0.0)
    sets = _run(data, shared_seed, learner, train_share, sliding, rule)
    return _build_answer(sets, alpha, rank_guarantee(data.history, alpha, upper=False))


def aci(
    data: Stream,
    alpha: float,
    shared_seed: int,
    learner: Regressor = LEARNER,
    train_share: Proportion = TRAIN_SHARE,
    sliding: bool = SLIDING,
    gamma: Positive = levels.GAMMA,
) -> FittedSets:
    """See `simstudy.methods.online.aci`."""
    rule = partial(levels.aci_levels, alpha=alpha, gamma=gamma)
    sets = _run(data, shared_seed, learner, train_share, sliding, rule)
    return _build_answer(sets, alpha, levels.aci_guarantee(alpha, gamma, len(sets.level)))


def dtaci(
    data: Stream,
    alpha: float,
    shared_seed: int,
    learner: Regressor = LEARNER,
    train_share: Proportion = TRAIN_SHARE,
    sliding: bool = SLIDING,
    gammas: tuple[Positive, ...] = levels.GAMMAS,
    eta: Positive | levels.EtaRule = levels.ETA,
    mixing: Probability = levels.MIXING,
) -> FittedSets:
    """See `simstudy.methods.online.dtaci`."""
    rule = partial(levels.dtaci_levels, alpha=alpha, gammas=gammas, eta=eta, mixing=mixing)
    sets = _run(data, shared_seed, learner, train_share, sliding, rule)
    return _build_answer(sets, alpha, Guarantee(1 - alpha, exact=False, pivots="none"))


def _run(
    data: Stream,
    seed: int,
    learner: LearnerLike,
    train_share: float,
    sliding: bool,
    rule: LevelRule,
) -> OnlineSets:
    if not 2 <= data.history < len(data.y):
        raise ValueError(
            "a stream needs a history of at least 2 rows and a step after it, but this one has "
            f"{data.history} of {len(data.y)} rows as history"
        )
    learner = as_learner(learner)
    size = training_size(data.history, train_share) if learner.needs_rows else 0
    X_train, y_train, X, y = _cut(data.features, data.y, size)
    prediction = predict(fit(learner, X_train, y_train, seed, "stream"), X)
    return predict_stream(y, prediction, data.history - size, sliding, rule)


@shared
def _cut(
    X: Features, y: FloatArray, size: int
) -> tuple[Features, FloatArray, Features, FloatArray]:
    return X[:size], y[:size], X[size:], y[size:]


def _build_answer(sets: OnlineSets, alpha: float, guarantee: Guarantee) -> FittedSets:
    steps = len(sets.level)
    starts = np.arange(0, steps, -(-steps // PATH_POINTS))
    sizes = np.diff(starts, append=steps)

    def path(values: np.ndarray) -> Curve:
        return Curve(starts + sizes / 2, np.add.reduceat(values, starts, dtype=float), sizes)

    span = min(levels.HORIZON, steps)
    misses = np.append(0, sets.miss.cumsum())
    local_error = (misses[span:] - misses[:-span]) / span - alpha
    extras: dict[str, float | Curve] = {
        "level_by_time": path(sets.level),
        "infinite_by_time": path(sets.threshold == np.inf),
        "local_coverage_error": float(np.abs(local_error).mean()),
    }
    return FittedSets(
        sets.lower, sets.upper, prediction=sets.prediction, guarantee=guarantee, extras=extras
    )
