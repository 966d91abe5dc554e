"""Conformalized survival analysis (Candes, Lei and Ren, 2021) and its naive baseline."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from simstudy.answers.sets import PredictionSets
from simstudy.contracts.data import Censored, Prediction
from simstudy.contracts.draw import Target
from simstudy.contracts.sharing import count, shared
from simstudy.numerics.arrays import BoolArray, FloatArray, IntArray

from ..common.calibration import CalibratedSets, calibrate_split, calibrate_weighted
from ..common.scores import Band, OneSided
from ..common.splitting import Split, random_split
from ..common.weights import SelectionModel, SelectionOdds, Weighting
from ..learners.base import LearnerLike
from ..learners.fitting import fit_quantiles
from .lognormal import LogNormalSurvival

# P(C >= c0 | x), as a function of X and c0.
FollowUp = Callable[[FloatArray, float], ArrayLike]
Quantile = Callable[[FloatArray, float], FloatArray]

SURVIVAL_LEARNER = LogNormalSurvival()
CANDIDATE_LEVELS = np.arange(1, 10) / 10


@dataclass(frozen=True, eq=False, slots=True)
class SurvivalBounds(PredictionSets):
    """The sets [lower, inf), calibrated for min(T, c0). A bound of 0 says nothing."""

    c0: float = np.inf


def model_follow_up(
    weighting: Weighting, known: FollowUp | None, classifier: LearnerLike
) -> SelectionModel:
    name = "follow_up" if weighting == "known" else "censoring"
    return SelectionModel(name, weighting, known, classifier)


class SurvivalFit(Protocol):
    def quantile(self, X: FloatArray, level: float) -> FloatArray:
        """The quantile of T at each row, which may be infinite."""


@runtime_checkable
class SurvivalLearner(Protocol):
    """A hashable model of censored times, such as `LogNormalSurvival`."""

    def fit_censored(self, X: FloatArray, time: FloatArray, event: BoolArray) -> SurvivalFit: ...


@dataclass(frozen=True, slots=True)
class TrueQuantile:
    """In place of a learner: the quantile of T as a function of X and the level."""

    quantile: Quantile


TimeLearner = SurvivalLearner | TrueQuantile | LearnerLike


@dataclass(frozen=True, eq=False, slots=True)
class SurvivalCalibration:
    """Everything that the bounds depend on, except the split and c0."""

    data: Censored
    alpha: float
    learner: TimeLearner
    follow_up: SelectionModel
    seed: int

    def bound(self, split: Split, c0: ArrayLike | None) -> SurvivalBounds:
        """At the test points, with `c0` fixed, or chosen on the training rows from candidates."""
        chosen = self._choose_c0(split.train, c0)
        sets = self._calibrate(
            split, chosen, self._fit_follow_up(split.train, chosen), self.data.X_test
        )
        lower, pivot = sets.lower.clip(0, chosen), sets.pivot
        return SurvivalBounds(
            lower,
            sets.upper,
            pivot=pivot and (lambda survival: pivot(np.minimum(survival, chosen))),
            other_targets={"capped_coverage": Target("capped_time", (chosen,))},
            c0=chosen,
            target="survival_time",
            guarantee=sets.guarantee,
            extras={**_measure(lower), "c0": chosen, **(sets.extras or {})},
        )

    def _fit_follow_up(self, train: IntArray, c0: float) -> SelectionOdds:
        followed = _is_followed(self.data.censoring, c0)
        return self.follow_up.fit(self.data.X, followed, train, self.seed, c0)

    def _calibrate(
        self, split: Split, c0: float, selection: SelectionOdds, X_new: FloatArray
    ) -> CalibratedSets:
        data = self.data
        quantile = _fit_capped_quantile(self.learner, data, split.train, c0, self.alpha, self.seed)
        X, capped = _take_followed(data.X, data.time, data.censoring, split.calibration, c0)
        weights = selection.weights(X, X_new, everyone=True)
        band = Band(quantile(X_new), np.full(len(X_new), np.inf))
        return calibrate_weighted(quantile(X) - capped, band, weights, self.alpha, self.seed)

    def _choose_c0(self, train: IntArray, c0: ArrayLike | None) -> float:
        """The candidate with the largest mean bound in a rehearsal on the training rows alone."""
        if c0 is None:
            c0 = np.quantile(self.data.censoring[train], CANDIDATE_LEVELS, method="lower")
        candidates = np.unique(np.asarray(c0, np.float64))
        if len(candidates) == 1 or len(train) == 1:
            return float(candidates[0])
        mean_bounds = [self._mean_bound(train, c) for c in candidates.tolist()]
        return float(candidates[np.argmax(mean_bounds)])

    def _mean_bound(self, train: IntArray, c0: float) -> float:
        """-inf for a candidate that cannot be used. If none can, the final fit says why."""
        rehearsal, X = _halve(self.data.X, train, self.seed)
        if c0 > self.data.censoring[rehearsal.train].max():
            return -np.inf
        try:
            selection = self._fit_follow_up(train, c0)
        except ValueError:
            # The few rows beyond an extreme candidate are easily separated from the rest.
            return -np.inf
        return self._calibrate(rehearsal, c0, selection, X).lower.clip(0, c0).mean()


@shared
def _halve(X: FloatArray, train: IntArray, seed: int) -> tuple[Split, FloatArray]:
    """Halves of the training rows, and the second half's X, at which bounds are compared."""
    first, second = random_split(len(train), 0.5, seed, "c0")
    return Split(train[first], train[second]), X.take(train[second], 0)


def _fit_capped_quantile(
    learner: TimeLearner, data: Censored, rows: IntArray, c0: float, level: float, seed: int
) -> Callable[[FloatArray], FloatArray]:
    """A function from points to their quantile of min(T, c0), learnt from `rows`.

    A survival model uses every row. An ordinary quantile regressor gets those with C >= c0, in
    which min(T, c0) is seen and has the right law given x.
    """
    if isinstance(learner, TrueQuantile):
        quantile = learner.quantile
    elif isinstance(learner, SurvivalLearner):
        quantile = _fit_censored(learner, data.X, data.time, data.censoring, rows).quantile
    else:
        X, capped = _take_followed(data.X, data.time, data.censoring, rows, c0)
        if len(X) == 0:
            raise ValueError(f"no training row has a censoring time of at least c0 = {c0}")
        fitted = fit_quantiles(learner, X, capped, (level,), seed, "survival")
        return lambda points: np.minimum(fitted(points)[0], c0)
    return lambda points: np.minimum(quantile(points, level), c0)


@shared
def _take_followed(
    X: FloatArray, time: FloatArray, censoring: FloatArray, rows: IntArray, c0: float
) -> tuple[FloatArray, FloatArray]:
    """X and min(T, c0) for those of `rows` that have C >= c0."""
    kept = rows[censoring[rows] >= c0]
    return X.take(kept, 0), np.minimum(time[kept], c0)


@shared
def _fit_censored(
    learner: SurvivalLearner,
    X: FloatArray,
    time: FloatArray,
    censoring: FloatArray,
    rows: IntArray,
) -> SurvivalFit:
    count("fits")
    return learner.fit_censored(X.take(rows, 0), time[rows], time[rows] < censoring[rows])


@shared
def _is_followed(censoring: FloatArray, c0: float) -> BoolArray:
    return censoring >= c0


def bound_naively(
    data: Censored, alpha: float, learner: LearnerLike, split: Split, seed: int
) -> SurvivalBounds:
    """One-sided CQR on the observed time, which bounds T because T is never less."""
    observed = Prediction(data.X, data.time, data.X_test)
    sets = calibrate_split(observed, OneSided(learner), split, alpha, seed, exchangeable=False)
    lower = np.maximum(sets.lower, 0)
    return SurvivalBounds(
        lower,
        sets.upper,
        other_targets={"observed_time_coverage": "observed_time"},
        target="survival_time",
        guarantee=sets.guarantee,
        extras=_measure(lower),
    )


def _measure(lower: FloatArray) -> dict[str, float]:
    return {"mean_bound": lower.mean(), "trivial_share": np.mean(lower == 0)}
