"""Weights for covariate shift: the test density of X over its training density, up to a factor.

Calibrating on selected rows, such as the treated or those followed long enough, is such a shift. If
rows are selected with probability s(x), the density of X among the others over that among the
selected is proportional to (1 - s) / s, the odds against selection. For all rows it is 1 / s, which
is one more than those odds.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simstudy.contracts.data import Prediction
from simstudy.contracts.sharing import shared
from simstudy.contracts.streams import stream
from simstudy.numerics.arrays import BoolArray, FloatArray, IntArray, as_vector
from simstudy.numerics.features import Features, Given, as_plain, is_numeric, stack_rows

from ..learners.base import Learner, LearnerLike, call_model, predict
from ..learners.classifiers import Logistic, clip_odds, fit_classifier, predict_odds
from ..learners.fitting import as_learner
from ..learners.flexible import FlexibleLogistic
from .balance import Balance, measure_balance
from .defaults import WEIGHT_LEARNER
from .ranks import effective_sample_size

LikelihoodRatio = Callable[[FloatArray], FloatArray]
Probabilities = Callable[[Given], ArrayLike]
Weighting = Literal["known", "estimated", "ignored"]


class Weights(NamedTuple):
    """One weight per labelled row and per test point; `exact` unless they were estimated.

    `compared` holds the rows themselves and a sample of their target, if balance is to be measured.
    """

    rows: FloatArray
    test: FloatArray
    exact: bool = True
    compared: tuple[Features, Features] | None = None

    def of(self, rows: IntArray) -> "Weights":
        """Keep some of the labelled rows, such as the calibration part."""
        compared = self.compared and (self.compared[0][rows], self.compared[1])
        return Weights(self.rows[rows], self.test, self.exact, compared)

    def diagnose(self) -> tuple[dict[str, float], Balance | None]:
        """The extras of an answer, and the balance that they summarise."""
        extras = {"effective_sample_size": effective_sample_size(self.rows)}
        balance = self.compared and measure_balance(self.compared[0], self.rows, self.compared[1])
        return extras | (balance.summarise() if balance else {}), balance


def true_weights(ratio: LikelihoodRatio, data: Prediction, exact: bool = True) -> Weights:
    """From a known likelihood ratio."""
    return Weights(ratio(data.X), ratio(data.X_test), exact)


def estimated_weights(classifier: LearnerLike, data: Prediction, seed: int) -> Weights:
    """The odds of being a test point, from a classifier of test points against labelled rows.

    Any classifier but our logistic ones is cross-fitted on two halves. A forest recognises the test
    points that it was fitted to, and their inflated odds would make most intervals infinite.
    """
    tables = data.features, data.features_test
    odds = _estimate_odds(as_learner(classifier, "classifier"), *tables, seed)
    return Weights(odds[: len(data.y)], odds[len(data.y) :], False, tables)


@shared
def _estimate_odds(classifier: Learner, X: Features, X_test: Features, seed: int) -> FloatArray:
    points, is_test = stack_rows(X, X_test), np.repeat([0.0, 1.0], [len(X), len(X_test)])
    if isinstance(classifier, Logistic | FlexibleLogistic):
        model = fit_classifier(classifier, points, is_test, seed, "weights")
        return predict_odds(model, points, is_test.mean())
    rng = stream(seed, "weight halves")
    halves = np.concatenate([rng.permutation(len(X)), rng.permutation(len(X_test))]) % 2
    chance = np.empty(len(points))
    for half in 0, 1:
        seen = halves != half
        model = fit_classifier(classifier, points[seen], is_test[seen], seed, f"weights/{half}")
        chance[~seen] = predict(model, points[~seen])
    # The classifier's own base rate, since it may reweight its classes or be fitted elsewhere.
    return clip_odds(chance, _estimate_rate(chance))


def _estimate_rate(chances: FloatArray | BoolArray) -> float:
    """Their mean, kept off 0 and 1."""
    return float(chances.sum() + 0.5) / (len(chances) + 1)


def choose_weights(
    data: Prediction,
    weights: ArrayLike | None,
    test_weights: ArrayLike | None,
    weight_learner: LearnerLike | None,
    seed: int,
) -> Weights:
    """The weights of an array function, which are either given or estimated."""
    if weights is None and test_weights is None:
        classifier = WEIGHT_LEARNER if weight_learner is None else weight_learner
        return estimated_weights(classifier, data, seed)
    if weight_learner is not None or weights is None or test_weights is None:
        raise ValueError("give either weights and test_weights, or a weight_learner")
    return Weights(
        as_weights(weights, "weights", len(data.y)),
        as_weights(test_weights, "test_weights", len(data.features_test)),
    )


def as_weights(values: ArrayLike, name: str, length: int | None = None) -> FloatArray:
    """A finite vector with nothing negative."""
    weights = as_vector(values, name, length=length)
    if (weights < 0).any():
        place = int(np.argmax(weights < 0))
        raise ValueError(f"{name}[{place}] is {weights[place]}; weights must not be negative")
    return weights


class SelectionOdds(NamedTuple):
    """The odds against a row being selected, given x. `name` is the probability's, for errors."""

    odds_against: Callable[[Features], FloatArray]
    exact: bool
    name: str

    def complement(self) -> "SelectionOdds":
        """The selection of the other rows."""
        return SelectionOdds(lambda X: _ratio(1.0, self.odds_against(X)), self.exact, self.name)

    def weigh(
        self, X_selected: Features, X_test: Features, sample: Features | None, *, everyone: bool
    ) -> Weights:
        """For test points drawn from `everyone`, or else from the rows that were not selected.

        `sample` holds rows of that population, against which inexact weights are checked.
        """
        rows = self.odds_against(X_selected) if len(X_selected) else np.empty(0)
        if np.isinf(rows).any():
            raise ValueError(f"{self.name} gives probability 0 to what a calibration row shows")
        compared = None if self.exact or sample is None else (X_selected, sample)
        return Weights(rows + everyone, self.odds_against(X_test) + everyone, self.exact, compared)


class SelectionModel:
    """Where the probability of selection comes from: the `known` function, or the `classifier`.

    To ignore selection is to give equal weights, which are right only if it does not depend on x.
    A scenario's function is given numeric features as an array. A user's gets them `as_given`.
    """

    def __init__(
        self,
        name: str,
        weighting: Weighting,
        known: Callable[..., ArrayLike] | None,
        classifier: LearnerLike,
        *,
        as_given: bool = False,
    ) -> None:
        if weighting == "known" and known is None:
            raise ValueError(f"the scenario gives no {name}; ask for estimated weights")
        self.name, self.as_given = name, as_given
        self.known = known if weighting == "known" else None
        self.classifier = as_learner(classifier, "classifier") if weighting == "estimated" else None

    @property
    def needs_rows(self) -> bool:
        return self.classifier is not None and self.classifier.needs_rows

    def fit(
        self, X: Features, selected: BoolArray, rows: IntArray, seed: int, *arguments: float
    ) -> SelectionOdds:
        """Learn from `rows`, or call the known function with the points and `arguments`."""
        if (known := self.known) is not None:
            return SelectionOdds(lambda X: self._call(known, X, arguments), True, self.name)
        if self.classifier is None:
            return SelectionOdds(lambda X: np.ones(len(X)), False, "a constant")
        model = fit_classifier(self.classifier, *_take_labelled(X, selected, rows), seed, self.name)
        rate = _estimate_rate(selected[rows] if self.needs_rows else selected)

        def odds_against(points: Features) -> FloatArray:
            with np.errstate(over="ignore"):
                return _ratio(1.0, predict_odds(model, points, rate))

        return SelectionOdds(odds_against, False, f"the {self.name} model")

    def _call(
        self, known: Callable[..., ArrayLike], X: Features, arguments: tuple[float, ...]
    ) -> FloatArray:
        def give_chances(points: Given) -> ArrayLike:
            values = known(points, *arguments)
            checked = as_vector(values, self.name, length=len(X) if np.ndim(values) else None)
            return values if np.ndim(values) else np.repeat(checked, len(X))

        points = X if self.as_given or not is_numeric(X) else as_plain(X)
        chance = call_model(give_chances, points)[:, 0]
        outside = (chance < 0) | (chance > 1)
        if outside.any():
            raise ValueError(f"{self.name} must give probabilities, not {chance[outside][0]}")
        return _ratio(1 - chance, chance)


@shared
def _take_labelled(X: Features, selected: BoolArray, rows: IntArray) -> tuple[Features, FloatArray]:
    return X.take(rows, 0), selected[rows].astype(np.float64)


def _ratio(numerator: FloatArray | float, denominator: FloatArray) -> FloatArray:
    # An infinite weight at a test point is meaningful: its set is the whole line.
    with np.errstate(divide="ignore", over="ignore"):
        return numerator / denominator
