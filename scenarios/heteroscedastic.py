"""Two examples in which the spread of the outcome changes along the first feature."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import factorial, ndtr, ndtri

from simstudy.arrays import FloatArray
from simstudy.draw import Draw
from simstudy.parameters import Positive, Size
from simstudy.sharing import shared

from .laws import LocationScale, NoiseName, noise_law
from .prediction import along_x, prediction_draw, uniform_features


def heteroscedastic(
    rng: Generator,
    n: Size = 1000,
    p: Size = 1,
    n_test: Size = 500,
    noise: NoiseName = "normal",
    df: Positive = 3.0,
) -> Draw:
    """X ~ U(0, 2 pi) and Y = sin X + (pi X / 30) noise (Lei et al., 2018).

    Features after the first are independent and play no part in Y.
    """
    features, errors = uniform_features(0, 2 * np.pi, p), noise_law(noise, df)

    def law(X: FloatArray) -> LocationScale:
        return LocationScale(np.sin(X[:, 0]), np.pi / 30 * X[:, 0], errors)

    groups = along_x(0, 2 * np.pi)
    return prediction_draw(rng, features(rng, n), features, n_test, law, groups=groups)


def poisson_outliers(rng: Generator, n: Size = 2000, p: Size = 1, n_test: Size = 500) -> Draw:
    """X ~ U(0, 5) and Y = Poisson(sin^2 X + 0.1) + 0.03 X e1 + 25 1{U < 0.01} e2.

    e1 and e2 are standard normal. This is the first example of Romano, Patterson and Candes (2019).
    Features after the first play no part in Y.
    """
    features = uniform_features(0, 5, p)
    return prediction_draw(rng, features(rng, n), features, n_test, _blurred, groups=along_x(0, 5))


OUTLIER_SHARE = 0.01
OUTLIER_SD = 25.0
# Rates are at most 1.1, so larger counts have a chance below 1e-15.
COUNTS = np.arange(18.0)


@dataclass(frozen=True, eq=False, slots=True)
class BlurredPoisson:
    """A Poisson count of mean `location`, plus normal noise of sd `blur`, plus a rare outlier."""

    location: FloatArray
    blur: FloatArray

    def sample(self, rng: Generator) -> FloatArray:
        small, large = rng.standard_normal((2, len(self.blur)))
        is_outlier = rng.random(len(self.blur)) < OUTLIER_SHARE
        return rng.poisson(self.location) + self.blur * small + OUTLIER_SD * is_outlier * large

    def cdf(self, values: FloatArray) -> FloatArray:
        distance = values - COUNTS[:, None]
        usual, outlying = ndtr(distance / self.blur), ndtr(distance / self.outlier_sd)
        given_count = (1 - OUTLIER_SHARE) * usual + OUTLIER_SHARE * outlying
        return np.minimum((_count_probabilities(self) * given_count).sum(axis=0), 1.0)

    def quantile(self, level: float) -> FloatArray:
        return _bisected_quantile(self, level)

    @property
    def outlier_sd(self) -> FloatArray:
        return np.hypot(self.blur, OUTLIER_SD)


@shared
def _blurred(X: FloatArray) -> BlurredPoisson:
    return BlurredPoisson(np.sin(X[:, 0]) ** 2 + 0.1, 0.03 * X[:, 0])


@shared
def _count_probabilities(law: BlurredPoisson) -> FloatArray:
    return np.exp(-law.location) * law.location ** COUNTS[:, None] / factorial(COUNTS)[:, None]


@shared
def _bisected_quantile(law: BlurredPoisson, level: float) -> FloatArray:
    reach = abs(ndtri(level)) * law.outlier_sd
    low, high = -reach, reach + COUNTS[-1]
    for _ in range(52):
        middle = (low + high) / 2
        below = law.cdf(middle) < level
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return high
