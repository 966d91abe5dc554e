"""The LASSO as a learner."""

from dataclasses import dataclass

import numpy as np

from simstudy.contracts.sharing import freeze
from simstudy.numerics.arrays import FloatArray
from simstudy.parameters import Positive

from ..lasso.solver import solve_lasso
from .base import Learner
from .linear import LinearModel, centre_data


@dataclass(frozen=True)
class Lasso(Learner):
    """Minimises RSS / 2 + penalty |b|_1 exactly.

    Columns are not standardised, nor the intercept penalised. scikit-learn's `alpha` is `penalty`
    over the number of rows.
    """

    penalty: Positive = 1.0
    intercept: bool = True

    def __post_init__(self) -> None:
        if not 0 < self.penalty < np.inf:
            raise ValueError(f"penalty must be finite and positive, not {self.penalty!r}")

    def train(self, X: FloatArray, y: FloatArray, seed: int = 0) -> LinearModel:
        Z, means, mean = centre_data(self.intercept, X, y)
        problem = Z, y - mean, np.full(X.shape[1], float(self.penalty))
        freeze(problem)
        slopes = solve_lasso(*problem, False, np.empty(0))[0]
        return LinearModel(slopes, float(mean - means @ slopes))
