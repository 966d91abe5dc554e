"""Log-normal survival times under exponential censoring (Candes, Lei and Ren, 2021)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from annotated_types import Interval
from numpy.random import Generator

from simstudy.answers.outcomes import Groups, Outcomes
from simstudy.contracts.data import Censored
from simstudy.contracts.draw import Draw
from simstudy.numerics.arrays import FloatArray
from simstudy.parameters import MAX_SIZE, Positive, Size

from .laws import LocationScale

# The paper's signal strengths are 20 and 30 over the root of its sample size.
UNIVARIATE_SIGNAL = 20 / math.sqrt(3000)
MULTIVARIATE_SIGNAL = 30 / math.sqrt(3000)


@dataclass(frozen=True, eq=False, slots=True)
class SurvivalTruth:
    """The test points' survival times T, and the times min(T, C) that a study would observe."""

    survival_time: Outcomes
    observed_time: FloatArray

    def capped_time(self, c0: float) -> FloatArray:
        return np.minimum(self.survival_time.y, c0)


def survival_univariate(
    rng: Generator,
    n: Size = 3000,
    n_test: Size = 3000,
    heteroscedastic: bool = False,
    censoring_rate: Positive = 0.4,
) -> Draw:
    """X ~ U(0, 4) and log T = 2 + 0.365 sqrt(x) + s N(0, 1), with s = 1.5 or 1 + x / 5."""
    return _draw_univariate(
        rng,
        n,
        n_test,
        scale=lambda x: 1 + x / 5 if heteroscedastic else 1.5,
        rate=lambda X: censoring_rate,
    )


def survival_dependent(
    rng: Generator,
    n: Size = 3000,
    n_test: Size = 3000,
    censoring_rate: Positive = 0.4,
    dependence: Annotated[float, Interval(ge=-10, le=10)] = 0.6,
) -> Draw:
    """The univariate design with s = 1 + x / 2, censored at a rate times exp(dependence (x - 2)).

    Early deaths are then commonest where follow-up is shortest, so the rows that are followed up
    to c0 look healthier than the population.
    """
    return _draw_univariate(
        rng,
        n,
        n_test,
        scale=lambda x: 1 + x / 2,
        rate=lambda X: censoring_rate * np.exp(dependence * (X[:, 0] - 2)),
    )


def survival_multivariate(
    rng: Generator,
    n: Size = 3000,
    p: Annotated[int, Interval(ge=10, le=MAX_SIZE)] = 100,
    n_test: Size = 3000,
    heteroscedastic: bool = False,
    censoring_rate: Positive = 0.4,
) -> Draw:
    """X ~ U(-1, 1)^p, log T = log 2 + 1 + 0.548 (x1^2 - x3 x5) + s N(0, 1), s = 1 or 1 + |x10|."""

    def log_law(X: FloatArray) -> LocationScale:
        location = math.log(2) + 1 + MULTIVARIATE_SIGNAL * (X[:, 0] ** 2 - X[:, 2] * X[:, 4])
        return LocationScale(location, 1 + np.abs(X[:, 9]) if heteroscedastic else 1.0)

    return _draw_censored(rng, (n, n_test), p, (-1, 1), log_law, lambda X: censoring_rate)


def _draw_univariate(
    rng: Generator,
    n: int,
    n_test: int,
    scale: Callable[[FloatArray], FloatArray | float],
    rate: Callable[[FloatArray], FloatArray | float],
) -> Draw:
    def log_law(X: FloatArray) -> LocationScale:
        return LocationScale(2 + UNIVARIATE_SIGNAL * np.sqrt(X[:, 0]), scale(X[:, 0]))

    return _draw_censored(rng, (n, n_test), 1, (0, 4), log_law, rate)


def _draw_censored(
    rng: Generator,
    sizes: tuple[int, int],
    p: int,
    support: tuple[float, float],
    log_law: Callable[[FloatArray], LocationScale],
    rate: Callable[[FloatArray], FloatArray | float],
) -> Draw:
    """Labelled rows and test points, with T and C independent given a uniform X."""

    def units(size: int) -> tuple[FloatArray, FloatArray, FloatArray]:
        X = rng.uniform(*support, (size, p))
        return X, np.exp(log_law(X).sample(rng)), rng.standard_exponential(size) / rate(X)

    (X, survival, censoring), (X_test, test_survival, test_censoring) = map(units, sizes)
    outcomes = Outcomes(test_survival, groups={"x": Groups.bins(X_test[:, 0], *support)})
    return Draw(
        Censored(X, np.minimum(survival, censoring), censoring, X_test),
        SurvivalTruth(outcomes, np.minimum(test_survival, test_censoring)),
        known={
            "follow_up": lambda X, c0: np.exp(-rate(X) * c0),
            "survival_quantile": lambda X, level: np.exp(log_law(X).quantile(level)),
        },
    )
