"""Calibration: from held-out scores and a band at the test points to prediction sets."""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from simstudy.answers.sets import PredictionSets
from simstudy.contracts.data import Prediction
from simstudy.contracts.guarantee import Guarantee
from simstudy.contracts.streams import integer_seed
from simstudy.numerics.arrays import FloatArray

from ..learners.base import Learner
from .balance import Balance
from .groups import Strata
from .ranks import (
    has_ties,
    rank_guarantee,
    upper_quantile,
    upper_rank,
    weighted_upper_quantile,
)
from .scores import Absolute, Band, Score
from .splitting import Split, calibrate_all, take_parts
from .weights import Weights

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, slots=True)
class FittedSets(PredictionSets):
    """`PredictionSets` for one data set, with what the fit found.

    Attributes
    ----------
    lower, upper : ndarray
        The ends of the closed set at each test point.
    prediction : ndarray or None
        The point prediction at each test point, if the method has one.
    balance : Balance or None
        The covariate balance that estimated weights leave, if weights were estimated.

    Examples
    --------
    >>> x = np.arange(40.0)
    >>> sets = jackknife_interval(x, 2 * x + np.cos(x), [10, 20])
    >>> sets.prediction.round()
    array([20., 40.])
    >>> sets.contains([20.5, 45.0])
    array([ True, False])
    """

    prediction: FloatArray | None = field(default=None, kw_only=True)
    balance: Balance | None = field(default=None, kw_only=True)

    def to_frame(self) -> pd.DataFrame:
        """The table of `PredictionSets.to_frame`, with the `prediction` as its first column."""
        table = PredictionSets.to_frame(self)
        if self.prediction is not None:
            table.insert(0, "prediction", self.prediction)
        return table

    def __str__(self) -> str:
        return str(self.to_frame())

    def _repr_html_(self) -> str | None:
        return self.to_frame()._repr_html_()


@dataclass(frozen=True, eq=False, slots=True)
class CalibratedSets(FittedSets):
    """`FittedSets` that were calibrated on held-out rows.

    Attributes
    ----------
    lower, upper, prediction, balance
        As for `FittedSets`.
    quantile : float or ndarray
        The largest score that a set admits. With weights or groups there is one for each test
        point.

    Examples
    --------
    >>> x = np.arange(100.0)
    >>> sets = split_conformal(x, 2 * x + np.cos(x), [10, 20], rng=1)
    >>> np.allclose(sets.upper, sets.prediction + sets.quantile)
    True
    """

    quantile: FloatArray | float = np.nan


def calibrate_split(
    data: Prediction,
    score: Score,
    rows: Split,
    alpha: float,
    seed: int,
    *,
    weights: Weights | None = None,
    exchangeable: bool = True,
    strata: Strata | None = None,
) -> CalibratedSets:
    """Fit the score on the training rows and calibrate it on the others."""
    X, y, X_calibration, y_calibration = take_parts(data.features, data.y, *rows)
    held_out, band = score.bands(X, y, (X_calibration, data.features_test), alpha, seed, "split")
    scores = held_out.scores(y_calibration)
    if weights is None:
        own = strata and strata.of(rows.calibration)
        return calibrate(scores, band, alpha, seed, exchangeable, own)
    return calibrate_weighted(scores, band, weights.of(rows.calibration), alpha, seed)


def calibrate_pretrained(
    data: Prediction,
    model: Learner,
    alpha: float,
    seed: int,
    weights: Weights | None = None,
    exchangeable: bool = False,
) -> CalibratedSets:
    """What the jackknife, CV+ and full conformal all reduce to if refitting changes nothing."""
    rows, score = calibrate_all(len(data.y)), Absolute(model)
    return calibrate_split(
        data, score, rows, alpha, seed, weights=weights, exchangeable=exchangeable
    )


class Calibration(NamedTuple):
    """Held-out scores with their Q+ and what it promises: over all rows, or within `strata`."""

    scores: FloatArray
    strata: Strata | None
    quantile: FloatArray | float
    guarantee: Guarantee
    extras: dict[str, float] | None

    def p_value(self, score: float, point: int, uniform: float) -> float:
        """The smoothed p-value of a test point's score, among the scores of its group."""
        scores, strata = self.scores, self.strata
        own = scores if strata is None else scores[strata.rows == strata.test[point]]
        return smoothed_p_value(own, score, uniform)


def calibrate_scores(
    scores: FloatArray, alpha: float, exchangeable: bool = True, strata: Strata | None = None
) -> Calibration:
    """Q+ of `scores` or, for each test point, Q+ of those in its group.

    The upper coverage bound, and the extras `rank` and `calibration_size` that give the Beta law
    of coverage, are stated only for exchangeable scores without ties. Within groups, the guarantee
    holds for each, and its upper bound is that of the `smallest_group` among those needed.
    """
    if strata is None:
        m, sharp = len(scores), exchangeable and not has_ties(scores)
        rank = upper_rank(m, alpha)
        beta = (rank, m + 1 - rank) if sharp and rank <= m else None
        guarantee = rank_guarantee(m, alpha, sharp)._replace(beta=beta)
        extras: dict[str, float] | None = {"rank": rank, "calibration_size": m} if sharp else None
        return Calibration(scores, None, float(upper_quantile(scores, alpha)), guarantee, extras)
    needed, places = np.unique(strata.test, return_inverse=True)
    parts = [calibrate_scores(scores[strata.rows == each], alpha, exchangeable) for each in needed]
    weakest = max((part.guarantee for part in parts), key=lambda each: each.upper)
    return Calibration(
        scores,
        strata,
        np.array([part.quantile for part in parts])[places],
        weakest._replace(measure=f"coverage_by_{strata.name}", beta=None),
        {"smallest_group": min(len(part.scores) for part in parts)},
    )


def calibrate(
    scores: FloatArray,
    band: Band,
    alpha: float,
    seed: int,
    exchangeable: bool = True,
    strata: Strata | None = None,
) -> CalibratedSets:
    """Widen `band` by Q+ of `scores`, or of those in each test point's group."""
    calibration = calibrate_scores(scores, alpha, exchangeable, strata)
    lower, upper = band.widened(calibration.quantile)
    return CalibratedSets(
        lower,
        upper,
        pivot=functools.partial(_pivot, calibration, band, seed),
        groups=None if strata is None else strata.at_test_points(),
        quantile=calibration.quantile,
        prediction=band.prediction,
        guarantee=calibration.guarantee,
        extras=calibration.extras,
    )


def calibrate_weighted(
    scores: FloatArray, band: Band, weights: Weights, alpha: float, seed: int
) -> CalibratedSets:
    """Widen `band` by each test point's weighted Q+. `weights.rows` go with `scores`."""
    quantile = weighted_upper_quantile(scores, weights.rows, weights.test, alpha)
    pivot = functools.partial(_weighted_pivot, scores, band, weights, seed)
    extras, balance = weights.diagnose()
    lower, upper = band.widened(quantile)
    return CalibratedSets(
        lower,
        upper,
        pivot=pivot if weights.exact else None,
        quantile=quantile,
        prediction=band.prediction,
        guarantee=weighted_guarantee(alpha, weights.exact),
        extras=extras,
        balance=balance,
    )


@functools.lru_cache(maxsize=1024)
def weighted_guarantee(alpha: float, exact: bool) -> Guarantee:
    """Coverage of at least 1 - alpha: exactly with true weights, roughly with estimated ones."""
    return Guarantee(1 - alpha, exact=exact, pivots="uniform" if exact else "none")


def pivot_point(n_test: int, seed: int) -> tuple[int, float]:
    """A test point chosen at random, and the uniform that smooths its p-value.

    Test points share their calibration scores, so only one per replication is independent.
    """
    point = integer_seed(seed, "pivot point") * n_test >> 31
    return point, (integer_seed(seed, "pivot smoothing") + 0.5) / 2**31


def smoothed_p_value(
    scores: FloatArray,
    score: float,
    uniform: float,
    weights: FloatArray | None = None,
    test_weight: float = 1.0,
) -> float:
    """(weight above `score` + uniform * weight at it, its own included) / all weight."""
    if weights is None:
        above, equal = np.count_nonzero(scores > score), np.count_nonzero(scores == score)
        return (above + uniform * (equal + 1)) / (len(scores) + 1)
    total = weights.sum() + test_weight
    if not 0 < total < np.inf:
        return uniform
    tied = weights @ (scores == score) + test_weight
    return min(float((weights @ (scores > score) + uniform * tied) / total), 1.0)


def _pivot(calibration: Calibration, band: Band, seed: int, y: FloatArray) -> float:
    point, uniform = pivot_point(len(y), seed)
    return calibration.p_value(band.score_at(point, np.asarray(y)[point]), point, uniform)


def _weighted_pivot(
    scores: FloatArray, band: Band, weights: Weights, seed: int, y: FloatArray
) -> float:
    point, uniform = pivot_point(len(y), seed)
    score = band.score_at(point, np.asarray(y)[point])
    return smoothed_p_value(scores, score, uniform, weights.rows, weights.test[point])
