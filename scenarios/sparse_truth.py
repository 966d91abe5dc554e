"""The mean of a sparse regression, and the coefficients that it gives any chosen model."""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from simstudy.numerics.arrays import FloatArray, IntArray
from simstudy.numerics.glm import Link, fit_glm

from .designs import DesignName, design_covariance

QUADRATURE_REACH = 8.5
MOST_NODES = 4001


class SparseMean(NamedTuple):
    """E[y | x], or its logit if `binary`, is offset + x'b + nonlinearity (z^2 - 1) / sqrt(2).

    The first `signals` entries of b are +size, -size, +size and so on. z is x'b scaled to
    variance 1, or the first column if there are no signals.
    """

    signals: int = 0
    size: float = 0.0
    offset: float = 0.0
    nonlinearity: float = 0.0
    binary: bool = False
    design: DesignName = "independent"
    correlation: float = 0.0

    def support(self) -> range:
        """The columns with a signal. None of them is counted if the signals have size 0."""
        return range(self.signals if self.size else 0)

    def at(self, X: FloatArray) -> FloatArray:
        direction, _ = _index(self)
        return self.of_index(X[:, : len(direction)] @ direction)

    def of_index(self, z: FloatArray) -> FloatArray:
        eta = self.offset + _index(self)[1] * z
        if self.nonlinearity:
            eta += self.nonlinearity * (z * z - 1) / math.sqrt(2)
        return expit(eta) if self.binary else eta

    def coefficients(self, columns: IntArray) -> FloatArray:
        if self.signals == 0:
            return np.zeros(len(columns))
        return np.where(columns < self.signals, self.size - 2 * self.size * (columns % 2), 0.0)

    def lies_in(self, columns: IntArray, link: Link, intercept: bool) -> bool:
        """Whether this model is right, so that every target in it is the coefficient itself."""
        if self.nonlinearity or (self.offset and not intercept):
            return False
        if link != ("logit" if self.binary else "identity"):
            return False
        return self.signals == 0 or np.count_nonzero(columns < self.signals) == self.signals


@functools.lru_cache(maxsize=64)
def _index(mean: SparseMean) -> tuple[FloatArray, float]:
    """The leading entries of the vector d for which z = x'd, and the sd of x'b."""
    support = np.arange(max(mean.signals, 1))
    signs = 1.0 - 2 * (support % 2)
    spread = math.sqrt(
        signs @ design_covariance(support, support, mean.design, mean.correlation) @ signs
    )
    return signs / spread, mean.size * spread if mean.signals else 0.0


class SparseTruth(NamedTuple):
    """Targets for the coefficients of `columns`, without that of the intercept.

    Each is what the unpenalised fit of that model would give if y were replaced by its mean.
    `link` defaults to the response's own.
    """

    X: FloatArray
    mean: SparseMean
    fixed_design: bool = False

    def projection(
        self,
        columns: IntArray,
        link: Link | None = None,
        intercept: bool = False,
        rows: IntArray | None = None,
    ) -> FloatArray:
        """The coefficients given the realised X, or given some of its rows."""
        columns, link = np.asarray(columns, np.intp), link or self._own_link()
        if len(columns) == 0 or self.mean.lies_in(columns, link, intercept):
            return self.mean.coefficients(columns)
        X = self.X if rows is None else self.X[rows]
        return _slopes(X[:, columns], self.mean.at(X), link, intercept)

    def full_model(
        self, columns: IntArray, link: Link | None = None, intercept: bool = False
    ) -> FloatArray:
        """These columns' entries of the projection on all the columns."""
        everything = np.arange(self.X.shape[1])
        return self.projection(everything, link, intercept)[np.asarray(columns, np.intp)]

    def population(
        self, columns: IntArray, link: Link | None = None, intercept: bool = False
    ) -> FloatArray:
        """The coefficients over the law of the rows. A fixed design is its own population.

        In a Gaussian design z is u = E[z | x_E] plus independent normal noise. So E[y | x_E]
        depends on u alone, and the coefficients are a multiple of those of u.
        """
        columns, link = np.asarray(columns, np.intp), link or self._own_link()
        mean = self.mean
        if self.fixed_design or len(columns) == 0 or mean.lies_in(columns, link, intercept):
            return self.projection(columns, link, intercept)
        direction, spread = _index(mean)
        law = mean.design, mean.correlation
        with_index = design_covariance(columns, np.arange(len(direction)), *law) @ direction
        slopes = np.linalg.solve(design_covariance(columns, columns, *law), with_index)
        explained = min(float(slopes @ with_index), 1.0)
        if not mean.binary or explained == 0:
            # The squared term is uncorrelated with every column.
            return spread * slopes
        return _multiple(mean, explained, link, intercept) * slopes / math.sqrt(explained)

    def _own_link(self) -> Link:
        return "logit" if self.mean.binary else "identity"


@functools.lru_cache(maxsize=1024)
def _multiple(mean: SparseMean, explained: float, link: Link, intercept: bool) -> float:
    """The population slope of y on u / sd(u), where u explains this share of the variance of z.

    The trapezoid rule converges geometrically here if its step follows the mean's steepness.
    """
    steepness = abs(_index(mean)[1]) + 6 * abs(mean.nonlinearity)
    count = 2 * math.ceil(QUADRATURE_REACH * max(2.5, 1.5 * steepness)) + 1
    if count > MOST_NODES:
        raise ValueError(f"log-odds as steep as {steepness:.3g} per sd have no computable target")
    nodes = np.linspace(-QUADRATURE_REACH, QUADRATURE_REACH, count)
    weights = np.exp(-(nodes**2) / 2)
    weights /= weights.sum()
    z = math.sqrt(explained) * nodes[:, None] + math.sqrt(1 - explained) * nodes
    probability = np.minimum(mean.of_index(z) @ weights, 1.0)
    return float(_slopes(nodes[:, None], probability, link, intercept, weights)[0])


def _slopes(
    X: FloatArray, mean: FloatArray, link: Link, intercept: bool, weights: FloatArray | float = 1.0
) -> FloatArray:
    design = np.column_stack([np.ones(len(X)), X]) if intercept else X
    return fit_glm(design, mean, link, weights).coef[int(intercept) :]
