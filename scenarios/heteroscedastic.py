"""Two examples in which the spread of the outcome changes along the first feature."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator
from scipy.special import ndtri

from simstudy.contracts.draw import Draw
from simstudy.contracts.sharing import shared
from simstudy.numerics.arrays import FloatArray
from simstudy.numerics.compiled import compiled
from simstudy.parameters import Positive, Size

from .laws import LocationScale, NoiseName, noise_law
from .prediction import along_x, draw_prediction, uniform_features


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
    return draw_prediction(rng, features(rng, n), features, n_test, law, groups=groups)


def poisson_outliers(rng: Generator, n: Size = 2000, p: Size = 1, n_test: Size = 500) -> Draw:
    """X ~ U(0, 5) and Y = Poisson(sin^2 X + 0.1) + 0.03 X e1 + 25 1{U < 0.01} e2.

    e1 and e2 are standard normal. This is the first example of Romano, Patterson and Candes (2019).
    Features after the first play no part in Y.
    """
    features = uniform_features(0, 5, p)
    return draw_prediction(rng, features(rng, n), features, n_test, _blurred, groups=along_x(0, 5))


OUTLIER_SHARE = 0.01
OUTLIER_SD = 25.0
# Rates are at most 1.1, so larger counts have a chance below 1e-15.
MOST_COUNTS = 18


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
        return _cdfs(np.array([values, self.location, self.blur]))

    def quantile(self, level: float) -> FloatArray:
        return _shared_quantiles(self, level)


@shared
def _blurred(X: FloatArray) -> BlurredPoisson:
    return BlurredPoisson(np.sin(X[:, 0]) ** 2 + 0.1, 0.03 * X[:, 0])


@shared
def _shared_quantiles(law: BlurredPoisson, level: float) -> FloatArray:
    reach = abs(ndtri(level)) * np.hypot(law.blur, OUTLIER_SD)
    return _quantiles(np.array([reach, law.location, law.blur]), level)


@compiled
def _cdf(value: float, rate: float, blur: float) -> float:
    narrow = 1 / (math.sqrt(2) * blur)
    wide = 1 / math.sqrt(2 * (blur**2 + OUTLIER_SD**2))
    total, chance = 0.0, math.exp(-rate)
    for count in range(MOST_COUNTS):
        z = (count - value) * narrow
        usual = 0.0 if z > 27 else 2.0 if z < -6 else math.erfc(z)
        outlying = math.erfc((count - value) * wide)
        total += chance * ((1 - OUTLIER_SHARE) * usual + OUTLIER_SHARE * outlying)
        chance *= rate / (count + 1)
        if chance < 1e-16:
            break
    return min(total / 2, 1.0)


@compiled
def _cdfs(table: FloatArray) -> FloatArray:
    found = np.empty(table.shape[1])
    for i in range(len(found)):
        found[i] = _cdf(table[0, i], table[1, i], table[2, i])
    return found


@compiled
def _quantiles(table: FloatArray, level: float) -> FloatArray:
    """Bisect until the cdf is straight on the scale of the blur, and then interpolate."""
    found = np.empty(table.shape[1])
    for i in range(len(found)):
        reach, rate, blur = table[0, i], table[1, i], table[2, i]
        low, high, below, above = -reach, reach + MOST_COUNTS, 0.0, 1.0
        while high - low > 1e-4 * blur + 1e-12:
            middle = (low + high) / 2
            chance = _cdf(middle, rate, blur)
            if chance < level:
                low, below = middle, chance
            else:
                high, above = middle, chance
        found[i] = low + (high - low) * (level - below) / (above - below)
    return found
