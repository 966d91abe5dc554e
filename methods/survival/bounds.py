"""Conformalized survival analysis (Candes, Lei and Ren, 2021) and its naive baseline."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, cast, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from simstudy.contracts.data import Censored, Prediction
from simstudy.contracts.draw import Target
from simstudy.contracts.sharing import count, shared
from simstudy.numerics.arrays import BoolArray, FloatArray, IntArray
from simstudy.numerics.features import Features, Given, as_given, as_numbers, as_plain

from ..common.calibration import CalibratedSets, FittedSets, calibrate_split, calibrate_weighted
from ..common.ranks import effective_sample_size
from ..common.scores import Band, OneSided
from ..common.splitting import Split, random_split
from ..common.weights import SelectionModel, SelectionOdds, Weighting
from ..learners.base import Learner, LearnerLike
from ..learners.classifiers import Logistic
from ..learners.fitting import as_learner, fit_quantiles
from .lognormal import LogNormalSurvival

# P(C >= c0 | x), as a function of X and c0.
FollowUp = Callable[[Given, float], ArrayLike]
Quantile = Callable[[Given, float], FloatArray]

SURVIVAL_LEARNER = LogNormalSurvival()
CANDIDATE_LEVELS = np.arange(1, 10) / 10


@dataclass(frozen=True, eq=False, slots=True)
class SurvivalBounds(FittedSets):
    """Lower bounds on survival times, as the sets [lower, inf).

    Attributes
    ----------
    lower : ndarray
        The bound at each test point. A bound of 0 says nothing.
    c0 : float
        The bounds are calibrated for min(T, c0).
    prediction : ndarray
        The fitted alpha quantile, before calibration.
    balance : Balance or None
        It compares the weighted rows that were followed up to `c0` with all calibration rows. It is
        None if the weights were known.
    guarantee : Guarantee
        The bounds on the coverage.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x, censoring = rng.normal(size=400), rng.uniform(1, 9, size=400)
    >>> time = np.minimum(rng.lognormal(x), censoring)
    >>> survival_bounds(x, time, censoring, [0.0], c0=3.0, rng=1).c0
    3.0
    """

    c0: float = np.inf


def model_follow_up(
    weighting: Weighting, known: FollowUp | None, classifier: LearnerLike, as_given: bool = False
) -> SelectionModel:
    name = "follow_up" if weighting == "known" else "censoring"
    return SelectionModel(name, weighting, known, classifier, as_given=as_given)


class SurvivalFit(Protocol):
    def quantile(self, X: Given, level: float) -> FloatArray:
        """The quantile of T at each row, which may be infinite."""


@runtime_checkable
class SurvivalLearner(Protocol):
    """A hashable model of censored times, such as `LogNormalSurvival`."""

    def fit_censored(self, X: Given, time: FloatArray, event: BoolArray) -> SurvivalFit: ...


@dataclass(frozen=True, slots=True)
class TrueQuantile:
    """In place of a learner: the quantile of T as a function of X and the level."""

    quantile: Quantile


TimeLearner = SurvivalLearner | TrueQuantile | LearnerLike


class SurvivalCalibration:
    """Everything that the bounds depend on, except the split. `c0` is None or the candidates."""

    def __init__(
        self,
        data: Censored,
        alpha: float,
        c0: ArrayLike | None,
        learner: TimeLearner,
        follow_up: SelectionModel,
        seed: int,
    ) -> None:
        self.data, self.alpha, self.follow_up, self.seed = data, alpha, follow_up, seed
        self.candidates = None if c0 is None else np.unique(np.asarray(c0, np.float64))
        self.learner = (
            learner
            if isinstance(learner, SurvivalLearner | TrueQuantile)
            else as_learner(learner, "quantile regressor")
        )
        self.chooses_c0 = self.candidates is None or len(self.candidates) > 1
        if self.chooses_c0 and follow_up.classifier is not None and not follow_up.needs_rows:
            raise ValueError("a pretrained censoring_learner holds for one c0; give that as c0")

    @property
    def needs_rows(self) -> bool:
        """Whether a model remains to be fitted, or c0 to be chosen."""
        is_fixed = isinstance(self.learner, Learner) and not self.learner.needs_rows
        return self.chooses_c0 or self.follow_up.needs_rows or not is_fixed

    def bound(self, split: Split) -> SurvivalBounds:
        """At the test points."""
        c0, data = self._choose_c0(split.train), self.data
        selection, everyone = self._fit_follow_up(split.train, c0), data.features[split.calibration]
        sets = self._calibrate(split, c0, selection, data.features_test, everyone)
        lower = sets.lower.clip(0, c0)
        return SurvivalBounds(
            lower,
            sets.upper,
            pivot=sets.pivot and functools.partial(_pivot_capped, sets.pivot, c0),
            other_targets={"capped_coverage": Target("capped_time", (c0,))},
            c0=c0,
            prediction=sets.prediction,
            balance=sets.balance,
            target="survival_time",
            guarantee=sets.guarantee,
            extras={**_measure(lower), "c0": c0, **(sets.extras or {})},
        )

    def _fit_follow_up(self, train: IntArray, c0: float) -> SelectionOdds:
        followed = _is_followed(self.data.censoring, c0)
        return self.follow_up.fit(self.data.features, followed, train, self.seed, c0)

    def _fit_quantile(self, rows: IntArray, c0: float) -> Callable[[Features], FloatArray]:
        """A function from points to their alpha quantile of T, or of min(T, c0).

        A survival model uses every row. An ordinary quantile regressor gets those with C >= c0, in
        which min(T, c0) is seen and has the right law given x.
        """
        learner, data, alpha = self.learner, self.data, self.alpha
        if isinstance(learner, TrueQuantile):
            return lambda points: learner.quantile(as_plain(points), alpha)
        if isinstance(learner, SurvivalLearner):
            read = as_numbers if isinstance(learner, LogNormalSurvival) else as_given
            model = _fit_censored(learner, read, data.features, data.time, data.censoring, rows)
            return lambda points: np.asarray(model.quantile(read(points), alpha), np.float64)
        X, capped = _take_followed(data.features, data.time, data.censoring, rows, c0)
        if len(X) == 0 and learner.needs_rows:
            raise ValueError(f"no training row has a censoring time of at least c0 = {c0}")
        fitted = fit_quantiles(learner, X, capped, (alpha,), self.seed, "survival")
        return lambda points: fitted(points)[0]

    def _calibrate(
        self,
        split: Split,
        c0: float,
        selection: SelectionOdds,
        X_new: Features,
        everyone: Features | None = None,
        *,
        cautious: bool = False,
    ) -> CalibratedSets:
        """If `cautious`, at a level that is one standard error of the weighted quantile lower."""
        data, quantile = self.data, self._fit_quantile(split.train, c0)
        X, capped = _take_followed(data.features, data.time, data.censoring, split.calibration, c0)
        weights = selection.weigh(X, X_new, everyone, everyone=True)
        edge = np.minimum(quantile(X_new), c0)
        band = Band(edge, np.full(len(X_new), np.inf), prediction=edge)
        scores = np.minimum(quantile(X), c0) - capped if len(X) else capped
        alpha = self.alpha
        if cautious and (size := effective_sample_size(weights.rows)):
            alpha = max(alpha - math.sqrt(alpha * (1 - alpha) / size), alpha / 100)
        return calibrate_weighted(scores, band, weights, alpha, self.seed)

    def _choose_c0(self, train: IntArray) -> float:
        """The candidate with the largest mean bound in a rehearsal on the training rows alone."""
        if self.chooses_c0 and len(train) == 0:
            raise ValueError("c0 is chosen on the training rows, but there are none; give one c0")
        candidates = self.candidates
        if candidates is None:
            deciles = np.quantile(self.data.censoring[train], CANDIDATE_LEVELS, method="lower")
            candidates = np.unique(deciles)
        if len(candidates) == 1 or len(train) == 1:
            return float(candidates[0])
        mean_bounds = [self._rehearse(train, c0) for c0 in candidates.tolist()]
        return float(candidates[np.argmax(mean_bounds)])

    def _rehearse(self, train: IntArray, c0: float) -> float:
        """The mean bound, or -inf if c0 cannot be used. If none can, the final fit says why."""
        rehearsal, X = _halve(self.data.features, train, self.seed)
        if c0 > self.data.censoring[rehearsal.train].max():
            return -np.inf
        try:
            selection = self._fit_follow_up(train, c0)
        except ValueError:
            # The few rows beyond an extreme candidate are easily separated from the rest.
            return -np.inf
        # Where few rows are followed, the largest bound tends to be the one whose weights are most
        # underestimated. The linear model keeps the rule of Candes, Lei and Ren.
        classifier = self.follow_up.classifier
        cautious = classifier is not None and not isinstance(classifier, Logistic)
        sets = self._calibrate(rehearsal, c0, selection, X, cautious=cautious)
        return sets.lower.clip(0, c0).mean()


def _pivot_capped(
    pivot: Callable[[FloatArray], ArrayLike], c0: float, survival: FloatArray
) -> ArrayLike:
    return pivot(np.minimum(survival, c0))


@shared
def _halve(X: Features, train: IntArray, seed: int) -> tuple[Split, Features]:
    """Halves of the training rows, and the second half's X, at which bounds are compared."""
    first, second = random_split(len(train), 0.5, seed, "c0")
    return Split(train[first], train[second]), X.take(train[second], 0)


@shared
def _take_followed(
    X: Features, time: FloatArray, censoring: FloatArray, rows: IntArray, c0: float
) -> tuple[Features, FloatArray]:
    """X and min(T, c0) for those of `rows` that have C >= c0."""
    kept = rows[censoring[rows] >= c0]
    return X.take(kept, 0), np.minimum(time[kept], c0)


@shared
def _fit_censored(
    learner: SurvivalLearner,
    read: Callable[[Features], Given],
    X: Features,
    time: FloatArray,
    censoring: FloatArray,
    rows: IntArray,
) -> SurvivalFit:
    count("fits")
    return learner.fit_censored(read(X.take(rows, 0)), time[rows], time[rows] < censoring[rows])


@shared
def _is_followed(censoring: FloatArray, c0: float) -> BoolArray:
    return censoring >= c0


def bound_naively(
    data: Censored, alpha: float, score: OneSided, split: Split, seed: int
) -> SurvivalBounds:
    """One-sided CQR on the observed time, which bounds T because T is never less."""
    X, X_test = (cast(FloatArray, table) for table in (data.features, data.features_test))
    observed = Prediction(X, data.time, X_test)
    sets = calibrate_split(observed, score, split, alpha, seed, exchangeable=False)
    lower = np.maximum(sets.lower, 0)
    return SurvivalBounds(
        lower,
        sets.upper,
        other_targets={"observed_time_coverage": "observed_time"},
        prediction=sets.prediction,
        target="survival_time",
        guarantee=sets.guarantee,
        extras=_measure(lower),
    )


def _measure(lower: FloatArray) -> dict[str, float]:
    return {"mean_bound": lower.mean(), "trivial_share": np.mean(lower == 0)}
