"""Regressions with few or no signals, for inference after selection."""

import math
from typing import Annotated, Literal

import numpy as np
from annotated_types import Gt, Interval
from numpy.random import Generator
from scipy.special import logit

from simstudy.contracts.data import Regression, ZScores
from simstudy.contracts.draw import Draw
from simstudy.parameters import Count, NonNegative, Positive, Proportion, Size

from .designs import Correlation, DesignName, gaussian_design
from .laws import noise_law
from .sparse_truth import SparseMean, SparseTruth

NULL_MEAN = SparseMean()


def lasso_null(rng: Generator, n: Size = 100, p: Size = 20) -> Draw:
    """X and y are independent standard normals, so every target is 0."""
    X = gaussian_design(rng, n, p)
    data = Regression(X, rng.standard_normal(n))
    return Draw(
        data, SparseTruth(X, NULL_MEAN), {"sigma": 1.0, "gaussian_noise": True, "linear_mean": True}
    )


def sparse_linear(
    rng: Generator,
    design_rng: Generator,
    n: Size = 100,
    p: Size = 20,
    signals: Count = 5,
    strength: NonNegative = 3.0,
    design: DesignName = "independent",
    correlation: Correlation = 0.5,
    fixed_design: bool = False,
    offset: float = 0.0,
    nonlinearity: float = 0.0,
    noise: Literal["normal", "t", "laplace", "exponential"] = "normal",
    df: Annotated[float, Gt(2)] = 3.0,
    noise_sd: Positive = 1.0,
    heteroscedasticity: Annotated[float, Interval(ge=0, le=10)] = 0.0,
) -> Draw:
    """The first `signals` coefficients are +/- strength / sqrt(n) in turn; see `SparseMean`.

    The noise is proportional to |x_1|^heteroscedasticity and scaled so that its standard
    deviation over the law of X is `noise_sd`, which methods may know as sigma.
    """
    mean = SparseMean(
        signals, strength / math.sqrt(n), offset, nonlinearity, False, design, correlation
    )
    truth = _design(design_rng if fixed_design else rng, n, p, mean, fixed_design)
    variance = {"t": df / (df - 2), "laplace": 2.0}.get(noise, 1.0)
    errors = noise_law(noise, df).sample(rng, n)
    if heteroscedasticity:
        errors *= np.abs(truth.X[:, 0]) ** heteroscedasticity
        variance *= 2**heteroscedasticity * math.gamma(heteroscedasticity + 0.5) / math.gamma(0.5)
    y = mean.at(truth.X) + noise_sd / math.sqrt(variance) * errors
    known = {
        "sigma": noise_sd,
        "gaussian_noise": noise == "normal" and not heteroscedasticity,
        "linear_mean": not (offset or nonlinearity),
        "signals": mean.support(),
    }
    return Draw(Regression(truth.X, y), truth, known)


def sparse_logistic(
    rng: Generator,
    design_rng: Generator,
    n: Size = 500,
    p: Size = 50,
    signals: Count = 0,
    strength: NonNegative = 6.0,
    design: DesignName = "independent",
    correlation: Correlation = 0.5,
    fixed_design: bool = False,
    base_rate: Proportion = 0.5,
    nonlinearity: float = 0.0,
) -> Draw:
    """A binary y whose log-odds are the mean of `sparse_linear`, with offset logit(base_rate)."""
    size, offset = strength / math.sqrt(n), float(logit(base_rate))
    mean = SparseMean(signals, size, offset, nonlinearity, True, design, correlation)
    truth = _design(design_rng if fixed_design else rng, n, p, mean, fixed_design)
    y = (rng.random(n) < mean.at(truth.X)).astype(np.float64)
    return Draw(Regression(truth.X, y), truth, {"signals": mean.support()})


def file_drawer(rng: Generator, n: Size = 50, mean: float = 1.0) -> Draw:
    """The z-scores of n independent studies of one mean."""
    return Draw(ZScores(rng.normal(mean, 1.0, n)), mean)


def _design(rng: Generator, n: int, p: int, mean: SparseMean, fixed: bool) -> SparseTruth:
    if mean.signals > p:
        raise ValueError(f"signals={mean.signals} exceeds p={p}")
    return SparseTruth(gaussian_design(rng, n, p, mean.design, mean.correlation), mean, fixed)
