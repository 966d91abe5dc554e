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
from simstudy.numerics.features import (
    Features,
    stack_rows,
)

from ..learners.base import Learner, LearnerLike
from ..learners.classifiers import Logistic, fit_classifier, predict_odds
from ..learners.fitting import as_learner
from ..learners.flexible import FlexibleLogistic

LikelihoodRatio = Callable[[FloatArray], FloatArray]
Probabilities = Callable[[FloatArray], ArrayLike]
Weighting = Literal["known", "estimated", "ignored"]


class Weights(NamedTuple):
    """One weight per labelled row and per test point; `exact` unless they were estimated."""

    rows: FloatArray
    test: FloatArray
    exact: bool = True

    def of(self, rows: IntArray) -> "Weights":
        """Keep some of the labelled rows, such as the calibration part."""
        return Weights(self.rows[rows], self.test, self.exact)


def true_weights(ratio: LikelihoodRatio, data: Prediction, exact: bool = True) -> Weights:
    """From a known likelihood ratio."""
    return Weights(ratio(data.X), ratio(data.X_test), exact)


def estimated_weights(classifier: LearnerLike, data: Prediction, seed: int) -> Weights:
    """The odds of being a test point, from a classifier of test points against labelled rows.

    Any classifier but `Logistic` is cross-fitted on two halves. A flexible one recognises the test
    points that it was fitted to, and their inflated odds would make most intervals infinite.
    """
    odds = _odds(as_learner(classifier, "classifier"), data.features, data.features_test, seed)
    return Weights(odds[: len(data.y)], odds[len(data.y) :], exact=False)


@shared
def _odds(classifier: Learner, X: Features, X_test: Features, seed: int) -> FloatArray:
    points, is_test = stack_rows(X, X_test), np.repeat([0.0, 1.0], [len(X), len(X_test)])
    if isinstance(classifier, Logistic | FlexibleLogistic):
        return predict_odds(fit_classifier(classifier, points, is_test, seed, "weights"), points)
    rng = stream(seed, "weight halves")
    halves = np.concatenate([rng.permutation(len(X)), rng.permutation(len(X_test))]) % 2
    odds = np.empty(len(points))
    for half in 0, 1:
        seen = halves != half
        model = fit_classifier(classifier, points[seen], is_test[seen], seed, f"weights/{half}")
        odds[~seen] = predict_odds(model, points[~seen])
    return odds


def choose_weights(
    data: Prediction,
    weights: ArrayLike | None,
    test_weights: ArrayLike | None,
    weight_learner: LearnerLike | None,
    seed: int,
) -> Weights:
    """The weights of an array function, which are either given or estimated."""
    if weight_learner is not None and weights is None and test_weights is None:
        return estimated_weights(weight_learner, data, seed)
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

    odds_against: Callable[[FloatArray], FloatArray]
    exact: bool
    name: str

    def complement(self) -> "SelectionOdds":
        """The selection of the other rows."""
        return SelectionOdds(lambda X: _ratio(1.0, self.odds_against(X)), self.exact, self.name)

    def weights(self, X_selected: FloatArray, X_test: FloatArray, *, everyone: bool) -> Weights:
        """For test points drawn from `everyone`, or else from the rows that were not selected."""
        rows = self.odds_against(X_selected) if len(X_selected) else np.empty(0)
        if np.isinf(rows).any():
            raise ValueError(f"{self.name} gives probability 0 to what a calibration row shows")
        return Weights(rows + everyone, self.odds_against(X_test) + everyone, self.exact)


class SelectionModel(NamedTuple):
    """Where the probability of selection comes from: the `known` function, or the `classifier`.

    To ignore selection is to give equal weights, which are right only if it does not depend on x.
    """

    name: str
    weighting: Weighting
    known: Callable[..., ArrayLike] | None
    classifier: LearnerLike

    def fit(
        self, X: FloatArray, selected: BoolArray, rows: IntArray, seed: int, *arguments: float
    ) -> SelectionOdds:
        """Learn from `rows`, or call the known function with the points and `arguments`."""
        if self.weighting == "ignored":
            return SelectionOdds(lambda X: np.ones(len(X)), False, "a constant")
        if self.weighting == "known":
            return SelectionOdds(lambda X: self._known_odds(X, arguments), True, self.name)
        model = fit_classifier(self.classifier, *_take_labelled(X, selected, rows), seed, self.name)

        def odds_against(points: FloatArray) -> FloatArray:
            with np.errstate(over="ignore"):
                return _ratio(1.0, predict_odds(model, points))

        return SelectionOdds(odds_against, False, f"the {self.name} model")

    def _known_odds(self, X: FloatArray, arguments: tuple[float, ...]) -> FloatArray:
        if self.known is None:
            raise ValueError(f"the scenario gives no {self.name}; ask for estimated weights")
        values = self.known(X, *arguments)
        chance = as_vector(values, self.name, length=len(X) if np.ndim(values) else None)
        outside = (chance < 0) | (chance > 1)
        if outside.any():
            raise ValueError(f"{self.name} must give probabilities, not {chance[outside][0]}")
        return np.broadcast_to(_ratio(1 - chance, chance), len(X))


@shared
def _take_labelled(
    X: FloatArray, selected: BoolArray, rows: IntArray
) -> tuple[FloatArray, FloatArray]:
    return X.take(rows, 0), selected[rows].astype(np.float64)


def _ratio(numerator: FloatArray | float, denominator: FloatArray) -> FloatArray:
    # An infinite weight at a test point is meaningful: its set is the whole line.
    with np.errstate(divide="ignore", over="ignore"):
        return numerator / denominator
