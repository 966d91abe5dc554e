"""Prediction in a linear model with independent Gaussian features."""

import math

from numpy.random import Generator

from simstudy.contracts.draw import Draw
from simstudy.numerics.arrays import FloatArray
from simstudy.parameters import NonNegative, Positive, Size

from .laws import LocationScale, NoiseName, noise_law
from .prediction import prediction_draw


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

    return prediction_draw(rng, features(rng, n), features, n_test, law)
