"""Synthetic prediction problems, and the parts that they are built from."""

import math
from collections.abc import Callable, Mapping
from typing import Annotated, Protocol

import numpy as np
from annotated_types import Interval
from numpy.random import Generator

from simstudy.answers.outcomes import Groups, Law, Outcomes
from simstudy.contracts.data import Prediction
from simstudy.contracts.draw import Draw
from simstudy.numerics.arrays import FloatArray
from simstudy.parameters import NonNegative, Positive, Size

from .laws import Exponential, LocationScale, NoiseName, noise_law

FeatureSampler = Callable[[Generator, int], FloatArray]


class SampledLaw(Law, Protocol):
    def sample(self, rng: Generator) -> FloatArray:
        """One outcome per point."""


def positive_scores(rng: Generator, n: Size = 20) -> Draw:
    """n independent unit exponentials, from which to bound one more."""
    law = LocationScale(np.ones(1), 1.0, Exponential())
    return Draw(rng.standard_exponential(n), Outcomes(law.sample(rng), law))


def linear_prediction(
    rng: Generator,
    n: Size = 100,
    p: Size = 20,
    n_test: Size = 100,
    signal: NonNegative = 10.0,
    noise: NoiseName = "normal",
    df: Positive = 3.0,
) -> Draw:
    """X ~ N(0, I) and Y = X'b + noise, with b in a random direction and |b|^2 = `signal`.

    The defaults are the design of Barber, Candes, Ramdas and Tibshirani (2021).
    """
    direction = rng.standard_normal(p)
    coefficients = direction * math.sqrt(signal / (direction @ direction))
    errors = noise_law(noise, df)

    def features(rng: Generator, size: int) -> FloatArray:
        return rng.standard_normal((size, p))

    def law(X: FloatArray) -> LocationScale:
        return LocationScale(X @ coefficients, 1.0, errors)

    return draw_prediction(rng, features(rng, n), features, n_test, law)


def covariate_shift(
    rng: Generator,
    n: Size = 400,
    p: Size = 1,
    n_test: Size = 200,
    shift: Annotated[float, Interval(ge=-100, le=100)] = 2.0,
    noise: NoiseName = "normal",
    df: Positive = 3.0,
) -> Draw:
    """Y = 2 x + exp(x) noise, where x is the first of p features, all uniform on (-1, 1).

    At test points the density of x is tilted by exp(shift x). A positive shift makes unweighted
    intervals undercover, and a negative one overcover.
    """
    features, errors = uniform_features(-1, 1, p), noise_law(noise, df)

    def law(X: FloatArray) -> LocationScale:
        return LocationScale(2 * X[:, 0], np.exp(X[:, 0]), errors)

    def tilted(rng: Generator, size: int) -> FloatArray:
        X = features(rng, size)
        X[:, 0] = _tilted_quantile((X[:, 0] + 1) / 2, shift)
        return X

    def ratio(X: FloatArray) -> FloatArray:
        return np.exp(shift * X[:, 0])

    return draw_prediction(
        rng,
        features(rng, n),
        tilted if shift else features,
        n_test,
        law,
        groups=along_x(-1, 1),
        likelihood_ratio=ratio if shift else no_shift,
    )


def _tilted_quantile(level: FloatArray, shift: float) -> FloatArray:
    return np.log1p(level * np.expm1(2 * shift)) / shift - 1


def no_shift(X: FloatArray) -> FloatArray:
    """The likelihood ratio when test points are drawn like the labelled rows."""
    return np.ones(len(X))


def draw_prediction(
    rng: Generator,
    X: FloatArray,
    test_features: FeatureSampler,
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


def uniform_features(low: float, high: float, p: int) -> FeatureSampler:
    """A sampler of p independent uniform features."""
    return lambda rng, size: rng.uniform(low, high, (size, p))


def along_x(low: float, high: float) -> Callable[[FloatArray], Mapping[str, Groups]]:
    """Equal bins of the first feature, for curves of coverage and length."""
    return lambda X: {"x": Groups.bins(X[:, 0], low, high)}
