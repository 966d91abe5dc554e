"""Conformalized survival analysis (Candes, Lei and Ren, 2021) and its naive baseline."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from simstudy.answers.sets import PredictionSets
from simstudy.contracts.data import Censored, Prediction
from simstudy.contracts.draw import Target
from simstudy.contracts.sharing import shared
from simstudy.numerics.arrays import FloatArray, IntArray

from ..common.calibration import CalibratedSets, calibrate_split, calibrate_weighted
from ..common.scores import Band, OneSided
from ..common.splitting import Split, random_split
from ..common.weights import SelectionOdds, estimated_selection, ignored_selection, known_selection
from ..learners.base import LearnerLike
from .lognormal import LogNormalSurvival
from .quantiles import fit_capped_quantile, followed_rows

# P(C >= c0 | x), as a function of X and c0.
FollowUp = Callable[[FloatArray, float], ArrayLike]
# For a given c0, how the rows with C >= c0 were selected.
CensoringModel = Callable[[float], SelectionOdds]

SURVIVAL_LEARNER = LogNormalSurvival()
CANDIDATE_LEVELS = np.arange(1, 10) / 10


@dataclass(frozen=True, eq=False, slots=True)
class SurvivalBounds(PredictionSets):
    """The sets [lower, inf), calibrated for min(T, c0). A bound of 0 says nothing."""

    c0: float = np.inf


def known_censoring(follow_up: FollowUp) -> CensoringModel:
    return lambda c0: known_selection(lambda X: follow_up(X, c0), "follow_up")


def ignored_censoring(c0: float) -> SelectionOdds:
    return ignored_selection()


def estimated_censoring(
    classifier: LearnerLike, data: Censored, train: IntArray, seed: int
) -> CensoringModel:
    def selection(c0: float) -> SelectionOdds:
        X, followed = _follow_up_labels(data.X, data.censoring, train, c0)
        return estimated_selection(classifier, X, followed, seed, "censoring")

    return selection


@shared
def _follow_up_labels(
    X: FloatArray, censoring: FloatArray, rows: IntArray, c0: float
) -> tuple[FloatArray, FloatArray]:
    return X.take(rows, 0), (censoring[rows] >= c0).astype(np.float64)


@dataclass(frozen=True, eq=False, slots=True)
class SurvivalCalibration:
    """Everything that the bounds depend on, except the split and c0."""

    data: Censored
    alpha: float
    learner: LearnerLike
    censoring: CensoringModel
    seed: int

    def bounds(self, split: Split, c0: ArrayLike | None) -> SurvivalBounds:
        """At the test points, with `c0` fixed, or chosen on the training rows from candidates."""
        chosen = self._choose(split.train, c0)
        sets = self._calibrated(split, chosen, self.censoring(chosen), self.data.X_test)
        lower, pivot = sets.lower.clip(0, chosen), sets.pivot
        return SurvivalBounds(
            lower,
            sets.upper,
            pivot=pivot and (lambda survival: pivot(np.minimum(survival, chosen))),
            other_targets={"capped_coverage": Target("capped_time", (chosen,))},
            c0=chosen,
            target="survival_time",
            guarantee=sets.guarantee,
            extras={**_bound_measures(lower), "c0": chosen, **(sets.extras or {})},
        )

    def _calibrated(
        self, split: Split, c0: float, selection: SelectionOdds, X_new: FloatArray
    ) -> CalibratedSets:
        data = self.data
        quantile = fit_capped_quantile(self.learner, data, split.train, c0, self.alpha, self.seed)
        X, capped = followed_rows(data.X, data.time, data.censoring, split.calibration, c0)
        weights = selection.weights(X, X_new, everyone=True)
        band = Band(quantile(X_new), np.full(len(X_new), np.inf))
        return calibrate_weighted(quantile(X) - capped, band, weights, self.alpha, self.seed)

    def _choose(self, train: IntArray, c0: ArrayLike | None) -> float:
        """The candidate with the largest mean bound in a rehearsal on the training rows alone."""
        if c0 is None:
            c0 = np.quantile(self.data.censoring[train], CANDIDATE_LEVELS, method="lower")
        candidates = np.unique(np.asarray(c0, np.float64))
        if len(candidates) == 1 or len(train) == 1:
            return float(candidates[0])
        rehearsal, X = _rehearsal(self.data.X, train, self.seed)
        mean_bounds = [self._mean_bound(rehearsal, c, X) for c in candidates.tolist()]
        return float(candidates[np.argmax(mean_bounds)])

    def _mean_bound(self, rehearsal: Split, c0: float, X: FloatArray) -> float:
        """-inf for a candidate that cannot be used. If none can, the final fit says why."""
        if c0 > self.data.censoring[rehearsal.train].max():
            return -np.inf
        try:
            selection = self.censoring(c0)
        except ValueError:
            # The few rows beyond an extreme candidate are easily separated from the rest.
            return -np.inf
        return self._calibrated(rehearsal, c0, selection, X).lower.clip(0, c0).mean()


@shared
def _rehearsal(X: FloatArray, train: IntArray, seed: int) -> tuple[Split, FloatArray]:
    """Halves of the training rows, and the second half's X, at which bounds are compared."""
    first, second = random_split(len(train), 0.5, seed, "c0")
    return Split(train[first], train[second]), X.take(train[second], 0)


def naive_bounds(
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
        extras=_bound_measures(lower),
    )


def _bound_measures(lower: FloatArray) -> dict[str, float]:
    return {"mean_bound": lower.mean(), "trivial_share": np.mean(lower == 0)}
