"""The jackknife, jackknife+, jackknife-minmax and CV+ of Barber et al. (2021)."""

import functools
import math
from collections.abc import Iterable
from typing import Literal, get_args

import numpy as np

from simstudy.contracts.data import Prediction
from simstudy.contracts.guarantee import Guarantee
from simstudy.contracts.sharing import shared
from simstudy.contracts.streams import stream
from simstudy.errors import require_known
from simstudy.numerics.arrays import EPSILON, FloatArray, IntArray
from simstudy.numerics.features import list_contents

from ..common.calibration import FittedSets, calibrate_pretrained
from ..common.ranks import upper_quantile, upper_rank
from ..learners.base import Learner, LearnerLike, predict
from ..learners.fitting import as_learner, fit
from .contenders import EVERY, Rank, blocks, contests
from .hat import is_linear
from .left_out import LeftOut, Shifts, leave_out

JackknifeVariant = Literal["plain", "plus", "minmax"]
FOLDS = 10


def jackknife_sets(
    data: Prediction,
    alpha: float,
    seed: int,
    learner: LearnerLike,
    variant: JackknifeVariant,
    closed_form: bool,
) -> FittedSets:
    """The jackknife, jackknife+ or jackknife-minmax interval at each test point."""
    require_known("variant", variant, among=get_args(JackknifeVariant))
    learner = _choose_learner(learner, data, closed_form)
    if not learner.needs_rows:
        return calibrate_pretrained(data, learner, alpha, seed)
    fits = leave_out(learner, data.features, data.y, data.features_test, None, seed, closed_form)
    residuals = fits.residuals + tie_tolerance(data.y)
    if variant == "plus":
        return _plus(fits, residuals, alpha, _at_least(1 - 2 * alpha))
    quantile = upper_quantile(residuals, alpha)
    if variant == "minmax":
        low, high, mean = _extremes(fits)
        return FittedSets(
            low - quantile, high + quantile, guarantee=_at_least(1 - alpha), prediction=mean
        )
    if closed_form and is_linear(learner):
        (whole,) = fits.runs()
        centre = whole.centre
    else:
        centre = predict(fit(learner, data.features, data.y, seed, "all"), data.features_test)
    return FittedSets(centre - quantile, centre + quantile, prediction=centre)


def cv_plus_sets(
    data: Prediction,
    alpha: float,
    seed: int,
    learner: LearnerLike,
    folds: IntArray,
    closed_form: bool,
) -> FittedSets:
    """CV+ for given folds, numbered from 0."""
    learner = _choose_learner(learner, data, closed_form)
    if not learner.needs_rows:
        return calibrate_pretrained(data, learner, alpha, seed)
    fits = leave_out(learner, data.features, data.y, data.features_test, folds, seed, closed_form)
    # The theorem is for folds of one size.
    is_proved = not np.ptp(np.bincount(folds))
    guarantee = _at_least(1 - 2 * alpha - math.sqrt(2 / len(data.y)), is_proved)
    return _plus(fits, fits.residuals + tie_tolerance(data.y), alpha, guarantee)


def _choose_learner(learner: LearnerLike, data: Prediction, closed_form: bool) -> Learner:
    """Our own least squares or ridge in place of scikit-learn's, for the sake of its formulas."""
    given = as_learner(learner)
    exact = given.as_exact(len(data.y)) if closed_form and list_contents(data.features) else given
    return exact if is_linear(exact) else given


@shared
def random_folds(n: int, folds: int, seed: int) -> IntArray:
    """Each row's fold. Sizes differ by at most one."""
    if not 2 <= folds <= n:
        raise ValueError(f"folds must be from 2 to the number of rows, {n}, not {folds}")
    return stream(seed, "folds").permutation(n) % folds


def tie_tolerance(y: FloatArray) -> float:
    """Residuals this close are tied.

    With discrete data an end of a set is often exactly a possible outcome, and rounding inwards
    would lose all of that outcome's probability.
    """
    low, high = float(y.min()), float(y.max())
    return 1e-12 * (high - low) + 64 * EPSILON * max(-low, high)


def _plus(fits: LeftOut, residuals: FloatArray, alpha: float, guarantee: Guarantee) -> FittedSets:
    rank = upper_rank(len(residuals), alpha)
    lower, upper, mean = _join(_plus_ends(run, residuals, rank) for run in fits.runs())
    return FittedSets(lower, upper, guarantee=guarantee, prediction=mean)


def _plus_ends(shifts: Shifts, residuals: FloatArray, rank: int) -> FloatArray:
    """Q- of prediction - residual, Q+ of prediction + residual, and the mean prediction."""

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
    return np.concatenate([ends + shifts.centre, shifts.mean[None]])


def _extremes(fits: LeftOut) -> FloatArray:
    """The least, the greatest and the mean left-out prediction at each test point."""

    def extremes(shifts: Shifts, points: slice) -> FloatArray:
        table = shifts.at(points, EVERY)
        ends = np.array([table.min(axis=1), table.max(axis=1)]) + shifts.centre[points]
        return np.concatenate([ends, shifts.mean[None, points]])

    n = len(fits.residuals)
    return _join(extremes(run, j) for run in fits.runs() for j in blocks(len(run.centre), n))


def _join(ends: Iterable[FloatArray]) -> FloatArray:
    return np.concatenate(list(ends), axis=1)


@functools.lru_cache(maxsize=1024)
def _at_least(coverage: float, exact: bool = True) -> Guarantee:
    return Guarantee(max(coverage, 0.0), exact=exact, pivots="none")
