"""Test points that lean towards the noisy end of the training range."""

from typing import Annotated

import numpy as np
from annotated_types import Interval
from numpy.random import Generator

from simstudy.contracts.draw import Draw
from simstudy.numerics.arrays import FloatArray
from simstudy.parameters import Positive, Size

from .laws import LocationScale, NoiseName, noise_law
from .prediction import along_x, no_shift, prediction_draw, uniform_features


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

    return prediction_draw(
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
