"""Potential outcomes under confounded assignment (Lei and Candes, 2021)."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
from annotated_types import Interval
from numpy.random import Generator
from scipy.special import expit, ndtr

from simstudy.answers.outcomes import Groups, Outcomes
from simstudy.contracts.data import Observational, Population, SeenOutcomes
from simstudy.contracts.draw import Draw
from simstudy.numerics.arrays import FloatArray
from simstudy.parameters import MAX_SIZE, Size

from .designs import Correlation, gaussian_design
from .laws import LocationScale


@dataclass(frozen=True, eq=False, slots=True)
class PotentialOutcomes:
    """Y(0), Y(1) and Y(1) - Y(0) of the test units.

    `seen_effect` belongs to a second, independent unit at each test point, the one whose arm and
    outcome a method may ask for. Seeing it tells nothing about the other three, so they keep their
    laws; it has none, being partly seen.
    """

    y0: Outcomes
    y1: Outcomes
    effect: Outcomes
    seen_effect: Outcomes


def treatment(
    rng: Generator,
    n: Size = 1000,
    p: Annotated[int, Interval(ge=2, le=MAX_SIZE)] = 10,
    n_test: Size = 1000,
    population: Population = "everyone",
    correlation: Correlation = 0.0,
    heteroscedastic: bool = True,
    control: Literal["zero", "random"] = "zero",
    noise_correlation: Correlation = 0.0,
) -> Draw:
    """X = Phi(Z) with equicorrelated Z, and Y(1) = f(x1) f(x2) + s N(0, 1), s = -log x1 or 1.

    Y(0) is zero, as in the paper, or x1 + x2 + s N(0, 1). The two noises have the correlation
    `noise_correlation`, which no data can reveal but on which the effect's spread depends.
    """
    model = _OutcomeModel(heteroscedastic, control == "random", noise_correlation)

    def features(size: int) -> FloatArray:
        return ndtr(gaussian_design(rng, size, p, "equicorrelated", correlation))

    X = features(n)
    treated = rng.random(n) < propensity(X)
    y0, y1 = model.sample(rng, X)
    X_test = _draw_population(rng, features, n_test, population)
    truth, seen = _draw_test_units(rng, model, X_test, population)
    return Draw(
        Observational(X, treated, np.where(treated, y1, y0), X_test, population),
        truth,
        known={"propensity": propensity, "outcome_mean": model.mean, "seen_outcomes": seen},
    )


def propensity(X: FloatArray) -> FloatArray:
    """(1 + the Beta(2, 4) distribution function at x1) / 4, between 1/4 and 1/2."""
    x = X[:, 0]
    return (2 - np.square(np.square(1 - x)) * (1 + 4 * x)) / 4


@dataclass(frozen=True, slots=True)
class _OutcomeModel:
    heteroscedastic: bool
    random_control: bool
    noise_correlation: float

    def mean(self, X: FloatArray, arm: int) -> FloatArray:
        if arm == 1:
            return 4 * expit(12 * (X[:, 0] - 0.5)) * expit(12 * (X[:, 1] - 0.5))
        return X[:, 0] + X[:, 1] if self.random_control else np.zeros(len(X))

    def scale(self, X: FloatArray) -> FloatArray | float:
        return -np.log(X[:, 0]) if self.heteroscedastic else 1.0

    def sample(self, rng: Generator, X: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Y(0) and Y(1). Both noises are always drawn, so that designs share random numbers."""
        first, second = self.scale(X) * rng.standard_normal((2, len(X)))
        rho = self.noise_correlation
        control_noise = rho * first + np.sqrt(1 - rho**2) * second if self.random_control else 0.0
        return self.mean(X, 0) + control_noise, self.mean(X, 1) + first

    def laws(self, X: FloatArray) -> tuple[LocationScale | None, LocationScale, LocationScale]:
        """Of Y(0), unless it is constant, of Y(1) and of the effect."""
        treated = LocationScale(self.mean(X, 1), self.scale(X))
        if not self.random_control:
            return None, treated, treated
        control = LocationScale(self.mean(X, 0), treated.scale)
        spread = treated.scale * np.sqrt(2 - 2 * self.noise_correlation)
        return control, treated, LocationScale(treated.location - control.location, spread)


def _treated_share(X: FloatArray, population: Population) -> FloatArray | float:
    return propensity(X) if population == "everyone" else float(population == "treated")


def _draw_population(
    rng: Generator, features: Callable[[int], FloatArray], size: int, population: Population
) -> FloatArray:
    """The first `size` units that belong to the population."""
    if population == "everyone":
        return features(size)
    batches: list[FloatArray] = []
    while sum(map(len, batches)) < size:
        X = features(size)
        batches.append(X[(rng.random(size) < propensity(X)) == (population == "treated")])
    return np.concatenate(batches)[:size]


def _draw_test_units(
    rng: Generator, model: _OutcomeModel, X: FloatArray, population: Population
) -> tuple[PotentialOutcomes, SeenOutcomes]:
    outcomes = functools.partial(Outcomes, groups={"x": Groups.bins(X[:, 0], 0, 1)})
    y0, y1 = model.sample(rng, X)
    seen0, seen1 = model.sample(rng, X)
    treated = rng.random(len(X)) < _treated_share(X, population)
    y0_law, y1_law, effect_law = model.laws(X)
    truth = PotentialOutcomes(
        outcomes(y0, y0_law),
        outcomes(y1, y1_law),
        outcomes(y1 - y0, effect_law),
        outcomes(seen1 - seen0),
    )
    return truth, SeenOutcomes(treated, np.where(treated, seen1, seen0))
