"""Noise laws, and the laws of an outcome given its features that are built from them."""

import functools
from dataclasses import dataclass
from typing import Literal, Protocol

import numpy as np
from numpy.random import Generator
from scipy import special

from simstudy.numerics.arrays import FloatArray

NoiseName = Literal["normal", "t", "cauchy", "laplace", "exponential"]


class Noise(Protocol):
    """A continuous law on the line."""

    def sample(self, rng: Generator, size: int) -> FloatArray: ...

    def cdf(self, values: FloatArray) -> FloatArray: ...

    def quantile(self, level: float) -> float: ...


@dataclass(frozen=True, slots=True)
class Normal:
    """Standard normal."""

    def sample(self, rng: Generator, size: int) -> FloatArray:
        return rng.standard_normal(size)

    def cdf(self, values: FloatArray) -> FloatArray:
        return special.ndtr(values)

    def quantile(self, level: float) -> float:
        return special.ndtri(level)


@dataclass(frozen=True, slots=True)
class StudentT:
    """Student's t, not rescaled. One degree of freedom is the Cauchy law."""

    df: float

    def sample(self, rng: Generator, size: int) -> FloatArray:
        return rng.standard_t(self.df, size)

    def cdf(self, values: FloatArray) -> FloatArray:
        return special.stdtr(self.df, values)

    def quantile(self, level: float) -> float:
        return special.stdtrit(self.df, level)


@dataclass(frozen=True, slots=True)
class Laplace:
    """Density exp(-|z|) / 2."""

    def sample(self, rng: Generator, size: int) -> FloatArray:
        return rng.laplace(size=size)

    def cdf(self, values: FloatArray) -> FloatArray:
        tail = np.exp(-np.abs(values)) / 2
        return np.where(values < 0, tail, 1 - tail)

    def quantile(self, level: float) -> float:
        return np.log(2 * level) if level < 0.5 else -np.log(2 * (1 - level))


@dataclass(frozen=True, slots=True)
class Exponential:
    """A unit exponential less its mean: skewed, with variance 1."""

    def sample(self, rng: Generator, size: int) -> FloatArray:
        return rng.standard_exponential(size) - 1

    def cdf(self, values: FloatArray) -> FloatArray:
        return -np.expm1(-np.maximum(values + 1, 0))

    def quantile(self, level: float) -> float:
        return -np.log1p(-level) - 1


@functools.lru_cache(maxsize=64)
def noise_law(name: NoiseName, df: float = 3.0) -> Noise:
    """The law behind a scenario's `noise` parameter. Only `t` uses `df`."""
    laws: dict[str, Noise] = {
        "normal": Normal(),
        "t": StudentT(df),
        "cauchy": StudentT(1.0),
        "laplace": Laplace(),
        "exponential": Exponential(),
    }
    return laws[name]


@dataclass(frozen=True, eq=False, slots=True)
class LocationScale:
    """Y_i = location_i + scale_i * noise, with positive scales."""

    location: FloatArray
    scale: FloatArray | float = 1.0
    noise: Noise = Normal()

    def sample(self, rng: Generator) -> FloatArray:
        return self.location + self.scale * self.noise.sample(rng, len(self.location))

    def cdf(self, values: FloatArray) -> FloatArray:
        return self.noise.cdf((values - self.location) / self.scale)

    def quantile(self, level: float) -> FloatArray:
        return self.location + self.scale * self.noise.quantile(level)
