"""The jackknife, jackknife+, jackknife-minmax and CV+ of Barber et al. (2021)."""

import functools
import math
from collections.abc import Iterable
from typing import Annotated, Literal, get_args

import numpy as np
from annotated_types import Ge

from simstudy.answers.sets import PredictionSets
from simstudy.contracts.data import Prediction
from simstudy.contracts.guarantee import Guarantee
from simstudy.contracts.sharing import shared
from simstudy.contracts.streams import stream
from simstudy.numerics.arrays import FloatArray, IntArray

from ..common.defaults import LEARNER
from ..common.ranks import EPSILON, upper_quantile, upper_rank
from ..learners.base import LearnerLike, Regressor, as_learner, fit, predict
from .contenders import EVERY, Rank, blocks, contests
from .hat import is_linear
from .left_out import LeftOut, Shifts, left_out

Variant = Literal["plain", "plus", "minmax"]
FOLDS = 10


def jackknife(
    data: Prediction,
    alpha: float,
    shared_seed: int,
    learner: Regressor = LEARNER,
    variant: Variant = "plain",
    closed_form: bool = True,
) -> PredictionSets:
    """See `jackknife_interval`."""
    if variant not in get_args(Variant):
        raise ValueError(f"variant must be one of {get_args(Variant)}, not {variant!r}")
    learner = as_learner(learner)
    fits = left_out(learner, data.X, data.y, data.X_test, None, shared_seed, closed_form)
    residuals = fits.residuals + rounding(data.y)
    if variant == "plus":
        return _plus(fits, residuals, alpha, _at_least(1 - 2 * alpha))
    quantile = upper_quantile(residuals, alpha)
    if variant == "minmax":
        low, high = _extremes(fits)
        return PredictionSets(low - quantile, high + quantile, guarantee=_at_least(1 - alpha))
    if closed_form and is_linear(learner):
        (whole,) = fits.runs()
        centre = whole.centre
    else:
        centre = predict(fit(learner, data.X, data.y, shared_seed, "all"), data.X_test)
    return PredictionSets(centre - quantile, centre + quantile)


def cv_plus(
    data: Prediction,
    alpha: float,
    shared_seed: int,
    learner: Regressor = LEARNER,
    folds: Annotated[int, Ge(2)] = FOLDS,
    closed_form: bool = True,
) -> PredictionSets:
    """See `cv_plus_interval`."""
    labels = random_folds(len(data.y), folds, shared_seed)
    return cv_plus_sets(data, alpha, shared_seed, learner, labels, closed_form)


def cv_plus_sets(
    data: Prediction,
    alpha: float,
    seed: int,
    learner: LearnerLike,
    folds: IntArray,
    closed_form: bool,
) -> PredictionSets:
    """CV+ for given folds, numbered from 0."""
    fits = left_out(as_learner(learner), data.X, data.y, data.X_test, folds, seed, closed_form)
    # The theorem is for folds of one size.
    is_proved = not np.ptp(np.bincount(folds))
    guarantee = _at_least(1 - 2 * alpha - math.sqrt(2 / len(data.y)), is_proved)
    return _plus(fits, fits.residuals + rounding(data.y), alpha, guarantee)


@shared
def random_folds(n: int, folds: int, seed: int) -> IntArray:
    """Each row's fold. Sizes differ by at most one."""
    if not 2 <= folds <= n:
        raise ValueError(f"folds must be from 2 to the number of rows, {n}, not {folds}")
    return stream(seed, "folds").permutation(n) % folds


def rounding(y: FloatArray) -> float:
    """Residuals this close are tied.

    With discrete data an end of a set is often exactly a possible outcome, and rounding inwards
    would lose all of that outcome's probability.
    """
    low, high = float(y.min()), float(y.max())
    return 1e-12 * (high - low) + 64 * EPSILON * max(-low, high)


def _plus(
    fits: LeftOut, residuals: FloatArray, alpha: float, guarantee: Guarantee
) -> PredictionSets:
    rank = upper_rank(len(residuals), alpha)
    lower, upper = _joined(_plus_ends(run, residuals, rank) for run in fits.runs())
    return PredictionSets(lower, upper, guarantee=guarantee)


def _plus_ends(shifts: Shifts, residuals: FloatArray, rank: int) -> FloatArray:
    """Q- of prediction - residual and Q+ of prediction + residual, which share their contenders."""

    def bounds(size: float) -> tuple[FloatArray, FloatArray]:
        return residuals - size * shifts.lever, residuals + size * shifts.lever

    ends = np.full((2, len(shifts.centre)), np.inf)
    if rank <= len(residuals):
        for points, rows, place in contests(shifts.size, bounds, len(residuals), Rank(rank)):
            table, contenders = shifts.at(points, rows), residuals[rows]
            ends[0, points] = place.select(contenders - table)
            table += contenders
            ends[1, points] = place.select(table)
    ends[0] *= -1
    return ends + shifts.centre


def _extremes(fits: LeftOut) -> FloatArray:
    """The least and the greatest left-out prediction at each test point."""

    def extremes(shifts: Shifts, points: slice) -> FloatArray:
        table = shifts.at(points, EVERY)
        return np.array([table.min(axis=1), table.max(axis=1)]) + shifts.centre[points]

    n = len(fits.residuals)
    return _joined(extremes(run, j) for run in fits.runs() for j in blocks(len(run.centre), n))


def _joined(ends: Iterable[FloatArray]) -> FloatArray:
    return np.concatenate(list(ends), axis=1)


@functools.lru_cache(maxsize=1024)
def _at_least(coverage: float, exact: bool = True) -> Guarantee:
    return Guarantee(max(coverage, 0.0), exact=exact, pivots="none")
