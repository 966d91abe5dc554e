"""What the synthetic prediction scenarios have in common."""

from collections.abc import Callable, Mapping
from typing import Protocol

import numpy as np
from numpy.random import Generator

from simstudy.answers.outcomes import Groups, Law, Outcomes
from simstudy.contracts.data import Prediction
from simstudy.contracts.draw import Draw
from simstudy.numerics.arrays import FloatArray

Features = Callable[[Generator, int], FloatArray]


class SampledLaw(Law, Protocol):
    def sample(self, rng: Generator) -> FloatArray:
        """One outcome per point."""


def no_shift(X: FloatArray) -> FloatArray:
    """The likelihood ratio when test points are drawn like the labelled rows."""
    return np.ones(len(X))


def prediction_draw(
    rng: Generator,
    X: FloatArray,
    test_features: Features,
    n_test: int,
    law: Callable[[FloatArray], SampledLaw],
    *,
    groups: Callable[[FloatArray], Mapping[str, Groups]] | None = None,
    likelihood_ratio: Callable[[FloatArray], FloatArray] = no_shift,
) -> Draw:
    """Draw outcomes for X from `law`, then test points and theirs.

    Methods may ask for the law, a sampler of fresh test points, the likelihood ratio, and whether
    test points are exchangeable with the labelled rows.
    """
    y = law(X).sample(rng)
    X_test = test_features(rng, n_test)
    test_law = law(X_test)
    truth = Outcomes(test_law.sample(rng), test_law, groups(X_test) if groups else None)
    known = {
        "law": law,
        "test_features": test_features,
        "likelihood_ratio": likelihood_ratio,
        "exchangeable": likelihood_ratio is no_shift,
    }
    return Draw(Prediction(X, y, X_test), truth, known)


def uniform_features(low: float, high: float, p: int) -> Features:
    """A sampler of p independent uniform features."""
    return lambda rng, size: rng.uniform(low, high, (size, p))


def along_x(low: float, high: float) -> Callable[[FloatArray], Mapping[str, Groups]]:
    """Equal bins of the first feature, for curves of coverage and length."""
    return lambda X: {"x": Groups.bins(X[:, 0], low, high)}
