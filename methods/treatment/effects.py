"""Intervals for the individual effect Y(1) - Y(0), built from counterfactual intervals."""

from collections.abc import Callable, Sequence
from typing import Literal, cast

import numpy as np

from simstudy.contracts.data import SeenOutcomes
from simstudy.contracts.sharing import shared
from simstudy.numerics.arrays import BoolArray, FloatArray, IntArray
from simstudy.numerics.features import Features

from ..common.calibration import FittedSets, weighted_guarantee
from ..common.defaults import QUANTILE_LEARNER
from ..common.ranks import upper_quantile
from ..common.scores import Band, Quantiles
from ..common.splitting import Split, random_split, split_for
from ..learners.base import Learner
from ..learners.fitting import fit_quantiles
from .counterfactuals import ARMS, MISSING_OUTCOMES, Counterfactuals, rows_in_arm

Construction = Literal["naive", "nested_inexact", "nested_exact"]

CONSTRUCTION: Construction = "nested_exact"
# The nested methods fit this quantile of the lower ends, and its mirror image of the upper ends.
END_LEVEL = 0.4


def predict_seen(
    model: Counterfactuals, split: Split, X: Features, seen: SeenOutcomes, alpha: float
) -> FittedSets:
    """For units at X with one outcome seen: that outcome against an interval for the other."""
    ends, used = np.empty((3, len(X))), []
    for arm, population in MISSING_OUTCOMES:
        units = seen.treated != arm
        if units.any():
            used.append(missing := model.predict(split, arm, population, X, alpha))
            gaps = np.array([missing.lower, missing.prediction, missing.upper]) - seen.y
            ends[:, units] = (gaps if arm == 1 else -gaps[::-1])[:, units]
    lower, prediction, upper = ends
    return _build_answer(lower, prediction, upper, "seen_effect", alpha, used)


def predict_unseen(
    construction: Construction, model: Counterfactuals, train_share: float, alpha: float
) -> FittedSets:
    """For test units with neither outcome seen."""
    if construction == "naive":
        return _subtract_arms(model, train_share, alpha)
    # The ends are not outcomes, so a pretrained model of an outcome cannot predict them.
    own = cast(Quantiles, model.scores[1]).learner
    nested = _calibrate_ends if construction == "nested_exact" else _regress_ends
    return nested(model, own if own.needs_rows else QUANTILE_LEARNER, train_share, alpha)


def _subtract_arms(model: Counterfactuals, train_share: float, alpha: float) -> FittedSets:
    """All differences between an interval for Y(1) and one for Y(0), each at alpha / 2."""
    needs_rows = model.needs_rows((0, model.data.population), (1, model.data.population))
    split = split_for(needs_rows, len(model.data.y), train_share, model.seed)
    y0, y1 = (model.predict_test_points(split, arm, alpha / 2) for arm in (0, 1))
    centre = np.asarray(y1.prediction) - np.asarray(y0.prediction)
    return _build_answer(
        y1.lower - y0.upper, centre, y1.upper - y0.lower, "effect", alpha, [y0, y1]
    )


def _regress_ends(
    model: Counterfactuals, learner: Learner, train_share: float, alpha: float
) -> FittedSets:
    """Regress the ends of the second fold's intervals on x. Nothing is guaranteed."""
    X, first = _predict_second_fold(model, train_share, alpha)
    # An upper end is a lower end of minus the effect.
    (low, lower), (negated_high, negated_upper) = (
        _predict_lower_end(learner, X, ends, model.data.features_test, model.seed)
        for ends in (first.lower, -first.upper)
    )
    return _build_answer(lower, (low - negated_high) / 2, -negated_upper, "effect", None, [first])


def _calibrate_ends(
    model: Counterfactuals, learner: Learner, train_share: float, alpha: float
) -> FittedSets:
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
    band = Band(lower(model.data.features_test), -negated_upper(model.data.features_test))
    low, high = band.widened(upper_quantile(scores, alpha / 2))
    return _build_answer(low, (band.lower + band.upper) / 2, high, "effect", alpha, [first])


def _predict_second_fold(
    model: Counterfactuals, train_share: float, alpha: float
) -> tuple[Features, FittedSets]:
    """X and effect intervals of the second fold's units, from a fit to the first fold."""
    data = model.data
    needs_rows = model.needs_rows(*MISSING_OUTCOMES)
    split, second = _split_folds(len(data.y), train_share, needs_rows, model.seed)
    if data.population != "everyone":
        second = rows_in_arm(data.treated, second, ARMS.index(data.population))
    if len(second) == 0:
        raise ValueError(f"the second fold has no unit of the population '{data.population}'")
    X, seen = _take_units(data.features, data.treated, data.y, second)
    return X, predict_seen(model, split, X, seen, alpha)


@shared
def _split_folds(n: int, train_share: float, needs_rows: bool, seed: int) -> tuple[Split, IntArray]:
    first, second = random_split(n, 0.5, seed, "folds")
    if not needs_rows:
        return Split(first[:0], first), second
    train, calibration = random_split(len(first), train_share, seed, "first stage")
    return Split(first[train], first[calibration]), second


@shared
def _take_units(
    X: Features, treated: BoolArray, y: FloatArray, rows: IntArray
) -> tuple[Features, SeenOutcomes]:
    return X.take(rows, 0), SeenOutcomes(treated[rows], y[rows])


def _fit_lower_end(
    learner: Learner, X: Features, ends: FloatArray, seed: int
) -> Callable[[Features], FloatArray]:
    """A finite quantile fit. Ends at -inf take a value below all others, which keeps their rank."""
    finite = ends[np.isfinite(ends)]
    if len(finite) == 0:
        return lambda points: np.zeros(len(points))
    below = finite.min() - (np.ptp(finite) or abs(finite[0]) or 1.0)
    fitted = fit_quantiles(learner, X, np.maximum(ends, below), (END_LEVEL,), seed, "ends")
    return lambda points: fitted(points)[0]


def _predict_lower_end(
    learner: Learner, X: Features, ends: FloatArray, X_test: Features, seed: int
) -> tuple[FloatArray, FloatArray]:
    """The fitted quantile, and the same with -inf where it falls among the infinite ends."""
    fitted = _fit_lower_end(learner, X, ends, seed)(X_test)
    finite = np.isfinite(ends)
    least = -np.inf if finite.all() else ends.min(where=finite, initial=np.inf)
    return fitted, np.where(fitted < least, -np.inf, fitted)


def _build_answer(
    lower: FloatArray,
    prediction: FloatArray,
    upper: FloatArray,
    target: str,
    alpha: float | None,
    parts: Sequence[FittedSets],
) -> FittedSets:
    """Sets with the weakest guarantee and the worst balance of their parts; none without alpha."""
    exact = all(part.guarantee is not None and part.guarantee.exact for part in parts)
    balances = [part.balance for part in parts if part.balance is not None]
    balance = max(balances, key=lambda each: each.z.max(), default=None)
    return FittedSets(
        lower,
        upper,
        prediction=prediction,
        balance=balance,
        target=target,
        guarantee=None if alpha is None else weighted_guarantee(alpha, exact),
        extras=balance.summarise() if balance else None,
    )
