"""Intervals for the individual effect Y(1) - Y(0), built from counterfactual intervals."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from simstudy.answers.sets import PredictionSets
from simstudy.contracts.data import SeenOutcomes
from simstudy.contracts.guarantee import Guarantee
from simstudy.contracts.sharing import shared
from simstudy.numerics.arrays import BoolArray, FloatArray, IntArray

from ..common.calibration import weighted_guarantee
from ..common.ranks import upper_quantile
from ..common.scores import Band
from ..common.splitting import Split, random_split
from ..learners.base import LearnerLike
from ..learners.fitting import fit_quantiles
from .counterfactuals import ARMS, Counterfactuals, rows_in_arm

Construction = Literal["naive", "nested_inexact", "nested_exact"]

CONSTRUCTION: Construction = "nested_exact"
# The nested methods fit this quantile of the lower ends, and its mirror image of the upper ends.
END_LEVEL = 0.4


def predict_seen(
    model: Counterfactuals, split: Split, X: FloatArray, seen: SeenOutcomes, alpha: float
) -> PredictionSets:
    """For units at X with one outcome seen: that outcome against an interval for the other."""
    lower, upper = np.empty((2, len(X)))
    used = []
    for arm, population in enumerate(ARMS):
        units = seen.treated == arm
        if not units.any():
            continue
        missing = model.predict(split, 1 - arm, population, X, alpha)
        low, high, y = missing.lower[units], missing.upper[units], seen.y[units]
        lower[units], upper[units] = (y - high, y - low) if arm == 1 else (low - y, high - y)
        used.append(missing)
    return PredictionSets(
        lower, upper, target="seen_effect", guarantee=_combine_guarantees(alpha, *used)
    )


def predict_unseen(
    construction: Construction,
    model: Counterfactuals,
    learner: LearnerLike,
    train_share: float,
    alpha: float,
) -> PredictionSets:
    """For test units with neither outcome seen. `learner` fits the nested methods' ends."""
    if construction == "naive":
        return _subtract_arms(
            model, random_split(len(model.data.X), train_share, model.seed), alpha
        )
    nested = _calibrate_ends if construction == "nested_exact" else _regress_ends
    return nested(model, learner, train_share, alpha)


def _subtract_arms(model: Counterfactuals, split: Split, alpha: float) -> PredictionSets:
    """All differences between an interval for Y(1) and one for Y(0), each at alpha / 2."""
    y0, y1 = (model.predict_test_points(split, arm, alpha / 2) for arm in (0, 1))
    return PredictionSets(
        y1.lower - y0.upper,
        y1.upper - y0.lower,
        target="effect",
        guarantee=_combine_guarantees(alpha, y0, y1),
    )


def _regress_ends(
    model: Counterfactuals, learner: LearnerLike, train_share: float, alpha: float
) -> PredictionSets:
    """Regress the ends of the second fold's intervals on x. Nothing is guaranteed."""
    X, first = _predict_second_fold(model, train_share, alpha)
    # An upper end is a lower end of minus the effect.
    lower, negated_upper = (
        _predict_lower_end(learner, X, ends, model.data.X_test, model.seed)
        for ends in (first.lower, -first.upper)
    )
    return PredictionSets(lower, -negated_upper, target="effect")


def _calibrate_ends(
    model: Counterfactuals, learner: LearnerLike, train_share: float, alpha: float
) -> PredictionSets:
    """Widen fitted ends until they hold a new unit's whole interval, spending alpha / 2 on each."""
    X, first = _predict_second_fold(model, train_share, alpha / 2)
    train, calibration = random_split(len(X), train_share, model.seed, "second stage")
    lower, negated_upper = (
        _fit_lower_end(learner, X[train], ends[train], model.seed)
        for ends in (first.lower, -first.upper)
    )
    scores = np.maximum(
        lower(X[calibration]) - first.lower[calibration],
        first.upper[calibration] + negated_upper(X[calibration]),
    )
    band = Band(lower(model.data.X_test), -negated_upper(model.data.X_test))
    ends = band.widened(upper_quantile(scores, alpha / 2))
    return PredictionSets(*ends, target="effect", guarantee=_combine_guarantees(alpha, first))


def _predict_second_fold(
    model: Counterfactuals, train_share: float, alpha: float
) -> tuple[FloatArray, PredictionSets]:
    """X and effect intervals of the second fold's units, from a fit to the first fold."""
    data = model.data
    split, second = _split_folds(len(data.X), train_share, model.seed)
    if data.population != "everyone":
        second = rows_in_arm(data.treated, second, ARMS.index(data.population))
    if len(second) == 0:
        raise ValueError(f"the second fold has no unit of the population '{data.population}'")
    X, seen = _take_units(data.X, data.treated, data.y, second)
    return X, predict_seen(model, split, X, seen, alpha)


@shared
def _split_folds(n: int, train_share: float, seed: int) -> tuple[Split, IntArray]:
    first, second = random_split(n, 0.5, seed, "folds")
    train, calibration = random_split(len(first), train_share, seed, "first stage")
    return Split(first[train], first[calibration]), second


@shared
def _take_units(
    X: FloatArray, treated: BoolArray, y: FloatArray, rows: IntArray
) -> tuple[FloatArray, SeenOutcomes]:
    return X.take(rows, 0), SeenOutcomes(treated[rows], y[rows])


def _fit_lower_end(
    learner: LearnerLike, X: FloatArray, ends: FloatArray, seed: int
) -> Callable[[FloatArray], FloatArray]:
    """A finite quantile fit. Ends at -inf take a value below all others, which keeps their rank."""
    finite = ends[np.isfinite(ends)]
    if len(finite) == 0:
        return lambda points: np.zeros(len(points))
    below = finite.min() - (np.ptp(finite) or abs(finite[0]) or 1.0)
    fitted = fit_quantiles(learner, X, np.maximum(ends, below), (END_LEVEL,), seed, "ends")
    return lambda points: fitted(points)[0]


def _predict_lower_end(
    learner: LearnerLike, X: FloatArray, ends: FloatArray, X_test: FloatArray, seed: int
) -> FloatArray:
    """The fitted quantile, which is -inf where it falls among the infinite ends."""
    fitted = _fit_lower_end(learner, X, ends, seed)(X_test)
    finite = np.isfinite(ends)
    if finite.all():
        return fitted
    return np.where(fitted < ends.min(where=finite, initial=np.inf), -np.inf, fitted)


def _combine_guarantees(alpha: float, *parts: PredictionSets) -> Guarantee:
    exact = all(part.guarantee is not None and part.guarantee.exact for part in parts)
    return weighted_guarantee(alpha, exact)
