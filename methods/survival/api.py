"""Lower bounds on survival times for one data set."""

from typing import cast

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from simstudy.contracts.data import Censored
from simstudy.numerics.arrays import FloatArray, as_level, as_vector
from simstudy.numerics.features import FeaturesLike, check_features
from simstudy.parameters import ALPHA

from ..common.defaults import QUANTILE_LEARNER, WEIGHT_LEARNER
from ..common.inputs import SplitOptions, attach_index, check_rows, choose_split, split_keywords
from ..common.scores import OneSided
from ..common.splitting import draw_seed
from ..common.weights import Weighting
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


@split_keywords
def survival_bounds(
    X: FeaturesLike,
    time: ArrayLike,
    censoring: ArrayLike,
    X_test: FeaturesLike,
    *,
    alpha: float = ALPHA,
    c0: ArrayLike | None = None,
    follow_up: FollowUp | None = None,
    survival_learner: TimeLearner = SURVIVAL_LEARNER,
    censoring_learner: LearnerLike = WEIGHT_LEARNER,
    rng: Generator | int | None = None,
    split: SplitOptions,
) -> SurvivalBounds:
    """Give lower bounds L(x) on right-censored survival times T, with P(T >= L) >= 1 - alpha.

    Let q be the fitted alpha quantile of min(T, c0). The calibration rows that have C >= c0 get the
    score q(x) - min(T, c0) and the weight 1 / P(C >= c0 | x). L is q minus the weighted conformal
    quantile of these scores, kept within [0, c0]. Too few rows give L = 0.

    Parameters
    ----------
    X, X_test : array_like, DataFrame or sparse matrix
        The features of the labelled rows and of the test points.
    time : array_like
        The observed time min(T, C) of each row, as a number.
    censoring : array_like
        The censoring time C, which must be known for every row. It is not an event indicator.
    alpha : float
        The chance of a survival time below its bound.
    c0 : float or array_like, optional
        The cap, or candidates for it, by default the deciles of C. The one with the largest mean
        bound on the training rows is taken. With estimated weights, candidates that few rows reach
        are compared at a stricter level.
    follow_up : callable, optional
        ``follow_up(X, c0)`` gives the true P(C >= c0 | x), up to a constant factor.
    survival_learner : learner
        A model of censored times, such as `LogNormalSurvival`, or any quantile regressor.
    censoring_learner : classifier
        Estimates P(C >= c0 | x) on the training rows if there is no `follow_up`.
    rng : Generator or int, optional
        Seeds the split and the learners.
    train, calibration : array_like, optional
        Row numbers or masks. One that is missing is the rest of the rows.
    train_share : float
        The share of rows drawn for training if neither is given. When nothing remains to be
        fitted, every row calibrates.

    Returns
    -------
    SurvivalBounds
        The bounds as `lower`, the cap `c0`, and the `balance` that estimated weights leave.

    Notes
    -----
    Rows must be independent, and T independent of C given X. The guarantee is exact with
    `follow_up`, and approximate with estimated weights.

    References
    ----------
    Candes, Lei and Ren (2021), Conformalized survival analysis.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> X, censoring = rng.normal(size=(2000, 1)), rng.exponential(10, 2000)
    >>> time = np.minimum(rng.lognormal(1 + X[:, 0], 0.5), censoring)
    >>> survival_bounds(X, time, censoring, [[0], [1]], c0=5, rng=0).lower.round()
    array([1., 3.])
    """
    data, seed = _check_times(X, time, censoring, X_test, split), draw_seed(rng)
    if not (follow_up is None or callable(follow_up)):
        raise ValueError("follow_up must be a function of X and c0 that gives P(C >= c0 | x)")
    weighting: Weighting = "estimated" if follow_up is None else "known"
    model = model_follow_up(weighting, follow_up, censoring_learner, as_given=True)
    caps = None if c0 is None else _as_candidates(c0)
    procedure = SurvivalCalibration(data, as_level(alpha), caps, survival_learner, model, seed)
    sets = procedure.bound(choose_split(len(data.time), *split, seed, procedure.needs_rows))
    return attach_index(sets, X_test)


@split_keywords
def naive_survival_bounds(
    X: FeaturesLike,
    time: ArrayLike,
    X_test: FeaturesLike,
    *,
    alpha: float = ALPHA,
    quantile_learner: LearnerLike = QUANTILE_LEARNER,
    rng: Generator | int | None = None,
    split: SplitOptions,
) -> SurvivalBounds:
    """Give conservative lower bounds on survival times, by treating censored times as events.

    This is one-sided conformalized quantile regression of the observed time. The bound is
    L = max(q(x) - Q+, 0), where Q+ is the conformal quantile of the scores q(x) - time.

    Parameters
    ----------
    X, time, X_test, alpha, rng, train, calibration, train_share
        As for `survival_bounds`.
    quantile_learner : quantile regressor
        Fits q, the alpha quantile of the observed time.

    Returns
    -------
    SurvivalBounds
        The bounds as `lower`.

    Notes
    -----
    For exchangeable rows P(T >= L) >= P(min(T, C) >= L) >= 1 - alpha, whatever the censoring. The
    heavier it is, the more conservative the bound.

    References
    ----------
    The baseline of Candes, Lei and Ren (2021), Conformalized survival analysis.

    Examples
    --------
    >>> from simstudy.methods.learners import Pretrained
    >>> model = Pretrained(lambda X: X[:, 0])
    >>> naive_survival_bounds([2, 3, 4], [1, 3, 5], [9], alpha=0.25, quantile_learner=model).lower
    array([8.])
    """
    data, seed = _check_times(X, time, time, X_test, split), draw_seed(rng)
    score = OneSided(quantile_learner)
    rows = choose_split(len(data.time), *split, seed, score.needs_rows)
    sets = bound_naively(data, as_level(alpha), score, rows, seed)
    return attach_index(sets, X_test)


def _check_times(
    X: FeaturesLike,
    time: ArrayLike,
    censoring: ArrayLike,
    X_test: FeaturesLike,
    split: SplitOptions,
) -> Censored:
    check_rows(X, X_test, time=time, censoring=censoring, **split._asdict())
    rows, points = check_features(X, X_test)
    observed = as_vector(time, "time", length=len(rows))
    limit = as_vector(censoring, "censoring", length=len(rows))
    if observed.min() < 0:
        raise ValueError(f"time[{observed.argmin()}] is {observed.min()}; no time can be negative")
    if (observed > limit).any():
        row = np.argmax(observed > limit)
        raise ValueError(
            f"time[{row}] is {observed[row]}, after censoring[{row}] = {limit[row]}; time is "
            "min(T, C), and censoring is the time C, not an event indicator"
        )
    return Censored(cast(FloatArray, rows), observed, limit, cast(FloatArray, points))


def _as_candidates(c0: ArrayLike) -> list[float]:
    values = as_vector(c0, "c0")
    if len(values) == 0 or values.min() <= 0:
        raise ValueError(f"c0 must be one or more positive times, not {c0!r}")
    return values.tolist()
