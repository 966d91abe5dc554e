"""Weights for covariate shift: the test density of X over its training density, up to a factor."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simstudy.contracts.data import Prediction
from simstudy.contracts.sharing import shared
from simstudy.contracts.streams import stream
from simstudy.numerics.arrays import FloatArray, IntArray, as_vector

from ..learners.base import Learner, LearnerLike, as_learner
from ..learners.classifiers import Logistic, fit_classifier, predict_odds

LikelihoodRatio = Callable[[FloatArray], FloatArray]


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
    odds = _odds(as_learner(classifier, "classifier"), data.X, data.X_test, seed)
    return Weights(odds[: len(data.X)], odds[len(data.X) :], exact=False)


@shared
def _odds(classifier: Learner, X: FloatArray, X_test: FloatArray, seed: int) -> FloatArray:
    points, is_test = np.concatenate([X, X_test]), np.repeat([0.0, 1.0], [len(X), len(X_test)])
    if isinstance(classifier, Logistic):
        return predict_odds(fit_classifier(classifier, points, is_test, seed, "weights"), points)
    rng = stream(seed, "weight halves")
    halves = np.concatenate([rng.permutation(len(X)), rng.permutation(len(X_test))]) % 2
    odds = np.empty(len(points))
    for half in 0, 1:
        seen = halves != half
        model = fit_classifier(classifier, points[seen], is_test[seen], seed, f"weights/{half}")
        odds[~seen] = predict_odds(model, points[~seen])
    return odds


def checked_weights(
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
        as_weights(weights, "weights", len(data.X)),
        as_weights(test_weights, "test_weights", len(data.X_test)),
    )


def as_weights(values: ArrayLike, name: str, length: int | None = None) -> FloatArray:
    """A finite vector with nothing negative."""
    weights = as_vector(values, name, length=length)
    if (weights < 0).any():
        place = int(np.argmax(weights < 0))
        raise ValueError(f"{name}[{place}] is {weights[place]}; weights must not be negative")
    return weights
