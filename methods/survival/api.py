"""Lower bounds on survival times for one data set."""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from simstudy.contracts.data import Censored
from simstudy.numerics.arrays import as_level, as_vector
from simstudy.parameters import ALPHA

from ..common.defaults import QUANTILE_LEARNER, TRAIN_SHARE, WEIGHT_LEARNER
from ..common.inputs import check_data, choose_split
from ..common.splitting import draw_seed
from ..learners.base import LearnerLike
from .bounds import (
    SURVIVAL_LEARNER,
    FollowUp,
    SurvivalBounds,
    SurvivalCalibration,
    TimeLearner,
    bound_naively,
    model_follow_up,
)


def survival_bounds(
    X: ArrayLike,
    time: ArrayLike,
    censoring: ArrayLike,
    X_test: ArrayLike,
    *,
    alpha: float = ALPHA,
    c0: ArrayLike | None = None,
    follow_up: FollowUp | None = None,
    survival_learner: TimeLearner = SURVIVAL_LEARNER,
    censoring_learner: LearnerLike = WEIGHT_LEARNER,
    train: ArrayLike | None = None,
    calibration: ArrayLike | None = None,
    train_share: float = TRAIN_SHARE,
    rng: Generator | int | None = None,
) -> SurvivalBounds:
    """Lower predictive bounds L(x) with P(T >= L) = P(min(T, c0) >= L) >= 1 - alpha.

    `time` is min(T, C). `censoring` is C itself, which must be known for every row; it is not an
    event indicator. With q the fitted alpha quantile of min(T, c0), the calibration rows that have
    C >= c0 get the score q(x) - min(T, c0) and the weight 1 / P(C >= c0 | x). L is q less the
    weighted Q+, within [0, c0], so too few rows give L = 0.

    `c0` is one value or several candidates, by default the deciles of C. The one with the largest
    mean bound on the training rows is taken. `survival_learner` is a model of censored times, such
    as `LogNormalSurvival`, or any quantile regressor.

    Assumes independent rows and T independent of C given X. The guarantee is exact if
    `follow_up(X, c0)` gives the true P(C >= c0 | x), up to a constant factor. Without it
    `censoring_learner` estimates that on the training rows, and the guarantee is approximate.

    Source: Candes, Lei and Ren (2021), Conformalized survival analysis.
    """
    data, seed = _check_times(X, time, censoring, X_test), draw_seed(rng)
    split = choose_split(len(data.X), train, calibration, train_share, seed)
    if not (follow_up is None or callable(follow_up)):
        raise ValueError("follow_up must be a function of X and c0 that gives P(C >= c0 | x)")
    model = model_follow_up("known" if follow_up else "estimated", follow_up, censoring_learner)
    procedure = SurvivalCalibration(data, as_level(alpha), survival_learner, model, seed)
    return procedure.bound(split, None if c0 is None else _as_candidates(c0))


def naive_survival_bounds(
    X: ArrayLike,
    time: ArrayLike,
    X_test: ArrayLike,
    *,
    alpha: float = ALPHA,
    quantile_learner: LearnerLike = QUANTILE_LEARNER,
    train: ArrayLike | None = None,
    calibration: ArrayLike | None = None,
    train_share: float = TRAIN_SHARE,
    rng: Generator | int | None = None,
) -> SurvivalBounds:
    """One-sided CQR on the observed `time` min(T, C): L = max(q(x) - Q+, 0), with scores q - time.

    For exchangeable rows P(T >= L) >= P(min(T, C) >= L) >= 1 - alpha, whatever the censoring. The
    heavier it is, the more conservative the bound.

    Source: the baseline of Candes, Lei and Ren (2021), Conformalized survival analysis.
    """
    data, seed = _check_times(X, time, time, X_test), draw_seed(rng)
    split = choose_split(len(data.X), train, calibration, train_share, seed)
    return bound_naively(data, as_level(alpha), quantile_learner, split, seed)


def _check_times(
    X: ArrayLike, time: ArrayLike, censoring: ArrayLike, X_test: ArrayLike
) -> Censored:
    observed = as_vector(time, "time", length=np.shape(X)[0] if np.ndim(X) else None)
    rows = check_data(X, observed, X_test)
    limit = as_vector(censoring, "censoring", length=len(observed))
    if observed.min() < 0:
        raise ValueError(f"time[{observed.argmin()}] is {observed.min()}; no time can be negative")
    if (observed > limit).any():
        row = np.argmax(observed > limit)
        raise ValueError(
            f"time[{row}] is {observed[row]}, after censoring[{row}] = {limit[row]}; time is "
            "min(T, C), and censoring is the time C, not an event indicator"
        )
    return Censored(rows.X, observed, limit, rows.X_test)


def _as_candidates(c0: ArrayLike) -> list[float]:
    values = as_vector(c0, "c0")
    if len(values) == 0 or values.min() <= 0:
        raise ValueError(f"c0 must be one or more positive times, not {c0!r}")
    return values.tolist()
