"""The LASSO as a learner."""

from __future__ import annotations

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
    """The LASSO, which minimises ``RSS / 2 + penalty |b|_1`` exactly. Columns are not standardised.

    Parameters
    ----------
    penalty : float
        scikit-learn's `alpha` times the number of rows.
    intercept : bool
        Whether to fit an intercept, which is never penalised.

    Examples
    --------
    >>> from simstudy.methods.conformal import split_conformal
    >>> x = np.arange(100.0)
    >>> split_conformal(x, 2 * x, [50], learner=Lasso(penalty=2), rng=1).prediction.round()
    array([100.])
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
