"""Models for a quantile of the capped survival time min(T, c0), fitted to censored rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from simstudy.contracts.data import Censored
from simstudy.contracts.sharing import count, shared
from simstudy.numerics.arrays import BoolArray, FloatArray, IntArray

from ..learners.base import LearnerLike
from ..learners.fitting import fit_quantiles

Quantile = Callable[[FloatArray, float], FloatArray]


class SurvivalFit(Protocol):
    def quantile(self, X: FloatArray, level: float) -> FloatArray:
        """The quantile of T at each row, which may be infinite."""


class SurvivalLearner(Protocol):
    """A hashable model of censored times, such as `LogNormalSurvival`."""

    def fit_censored(self, X: FloatArray, time: FloatArray, event: BoolArray) -> SurvivalFit: ...


@dataclass(frozen=True, slots=True)
class TrueQuantile:
    """In place of a learner: the quantile of T as a function of X and the level."""

    quantile: Quantile


def fit_capped_quantile(
    learner: LearnerLike, data: Censored, rows: IntArray, c0: float, level: float, seed: int
) -> Callable[[FloatArray], FloatArray]:
    """A function from points to their quantile of min(T, c0), learnt from `rows`.

    A survival model uses every row. An ordinary quantile regressor gets those with C >= c0, in
    which min(T, c0) is seen and has the right law given x.
    """
    if isinstance(learner, TrueQuantile):
        quantile = learner.quantile
    elif hasattr(learner, "fit_censored"):
        quantile = _fit(learner, data.X, data.time, data.censoring, rows).quantile
    else:
        X, capped = followed_rows(data.X, data.time, data.censoring, rows, c0)
        if len(X) == 0:
            raise ValueError(f"no training row has a censoring time of at least c0 = {c0}")
        fitted = fit_quantiles(learner, X, capped, (level,), seed, "survival")
        return lambda points: np.minimum(fitted(points)[0], c0)
    return lambda points: np.minimum(quantile(points, level), c0)


@shared
def followed_rows(
    X: FloatArray, time: FloatArray, censoring: FloatArray, rows: IntArray, c0: float
) -> tuple[FloatArray, FloatArray]:
    """X and min(T, c0) for those of `rows` that have C >= c0."""
    kept = rows[censoring[rows] >= c0]
    return X.take(kept, 0), np.minimum(time[kept], c0)


@shared
def _fit(
    learner: SurvivalLearner,
    X: FloatArray,
    time: FloatArray,
    censoring: FloatArray,
    rows: IntArray,
) -> SurvivalFit:
    count("fits")
    return learner.fit_censored(X.take(rows, 0), time[rows], time[rows] < censoring[rows])
