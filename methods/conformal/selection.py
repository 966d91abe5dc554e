"""Weights for calibrating on selected rows, such as the treated or those followed long enough.

If rows are selected with probability s(x), the density of X among the others over that among the
selected is proportional to (1 - s) / s, the odds against selection. For all rows it is 1 / s, which
is one more than those odds.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from simstudy.numerics.arrays import FloatArray, as_vector

from ..learners.base import LearnerLike
from ..learners.classifiers import fit_classifier, predict_odds
from .weights import Weights

Probabilities = Callable[[FloatArray], ArrayLike]


class Selection(NamedTuple):
    """The odds against a row being selected, given x. `name` is the probability's, for errors."""

    odds_against: Callable[[FloatArray], FloatArray]
    exact: bool
    name: str

    def complement(self) -> "Selection":
        """The selection of the other rows."""
        return Selection(lambda X: _ratio(1.0, self.odds_against(X)), self.exact, self.name)

    def weights(self, X_selected: FloatArray, X_test: FloatArray, *, everyone: bool) -> Weights:
        """For test points drawn from `everyone`, or else from the rows that were not selected."""
        rows = self.odds_against(X_selected) if len(X_selected) else np.empty(0)
        if np.isinf(rows).any():
            raise ValueError(f"{self.name} gives probability 0 to what a calibration row shows")
        return Weights(rows + everyone, self.odds_against(X_test) + everyone, self.exact)


def known_selection(probability: Probabilities, name: str) -> Selection:
    """From the true probability of selection: a function of X with one value per row, or one."""

    def odds_against(X: FloatArray) -> FloatArray:
        values = probability(X)
        chance = as_vector(values, name, length=len(X) if np.ndim(values) else None)
        outside = (chance < 0) | (chance > 1)
        if outside.any():
            raise ValueError(f"{name} must give probabilities, not {chance[outside][0]}")
        return np.broadcast_to(_ratio(1 - chance, chance), len(X))

    return Selection(odds_against, True, name)


def estimated_selection(
    classifier: LearnerLike, X: FloatArray, selected: FloatArray, seed: int, role: str
) -> Selection:
    """From a classifier of the training rows, whose labels `selected` are 0 or 1."""
    model = fit_classifier(classifier, X, selected, seed, role)

    def odds_against(points: FloatArray) -> FloatArray:
        with np.errstate(over="ignore"):
            return _ratio(1.0, predict_odds(model, points))

    return Selection(odds_against, False, f"the {role} model")


def ignored_selection() -> Selection:
    """Equal weights, which are right only if selection does not depend on x."""
    return Selection(lambda X: np.ones(len(X)), False, "a constant")


def _ratio(numerator: FloatArray | float, denominator: FloatArray) -> FloatArray:
    # An infinite weight at a test point is meaningful: its set is the whole line.
    with np.errstate(divide="ignore", over="ignore"):
        return numerator / denominator
