"""The nonlinear terms that a logistic model of weights may use, and its missing values."""

from typing import NamedTuple

import numpy as np

from simstudy.numerics.arrays import FloatArray, IntArray

# A term is a row (kind, i, j): the product of columns i and j, the cosine of j pi times the rank of
# column i, or the sum of all squares.
PRODUCT, WAVE, RADIUS = range(3)
RANKS = np.linspace(0, 1, 33)
# Products see a column no further than this many standard deviations from its mean.
REACH = 4.0


class Filling(NamedTuple):
    """A missing value becomes its column's mean, and each `incomplete` column gains a flag."""

    means: FloatArray
    incomplete: IntArray

    @classmethod
    def of(cls, X: FloatArray) -> "Filling":
        seen = np.count_nonzero(~np.isnan(X), axis=0)
        means = np.nansum(X, axis=0) / np.maximum(seen, 1)
        # Rounding must not make a second value in a column that has one.
        means = np.fmin(np.fmax(means, np.fmin.reduce(X)), np.fmax.reduce(X))
        return cls(means, np.flatnonzero(seen < len(X)))

    def apply(self, X: FloatArray) -> FloatArray:
        missing = np.isnan(X)
        return np.column_stack([np.where(missing, self.means, X), missing[:, self.incomplete]])


class Coordinates(NamedTuple):
    """Standardised values and pi times their ranks, with a column for each point."""

    near: FloatArray
    angles: FloatArray
    radius: FloatArray

    def evaluate(self, terms: IntArray) -> FloatArray:
        """A row for each point, and a column for each term."""
        kind, i, j = terms.T
        values, product, wave = (
            np.empty((len(terms), len(self.radius))),
            kind == PRODUCT,
            kind == WAVE,
        )
        values[product] = self.near[i[product]] * self.near[j[product]]
        values[wave] = np.cos(self.angles[i[wave]] * j[wave, None])
        values[kind == RADIUS] = self.radius
        return values.T


class Basis(NamedTuple):
    """The columns of X and then three indices of them, with the quantiles of each as `knots`."""

    indices: FloatArray
    centre: FloatArray
    spread: FloatArray
    knots: FloatArray
    # The columns with more than two values. Any function of another column is linear.
    graded: IntArray

    @classmethod
    def of(cls, X: FloatArray, indices: FloatArray) -> "Basis":
        ordered = np.sort(np.column_stack([X, X @ indices]), axis=0)
        steps = np.count_nonzero(np.diff(ordered, axis=0), axis=0)
        centre, spread = ordered.mean(axis=0), np.where(steps, ordered.std(axis=0), np.inf)
        knots = (ordered[np.rint(RANKS * (len(X) - 1)).astype(np.intp)] - centre) / spread
        return cls(indices, centre, spread, knots, np.flatnonzero(steps[: X.shape[1]] > 1))

    def locate(self, X: FloatArray, ranked: IntArray) -> Coordinates:
        """Only the columns `ranked` get their angles."""
        U = (np.column_stack([X, X @ self.indices]) - self.centre) / self.spread
        U = np.ascontiguousarray(U.clip(self.knots[0], self.knots[-1]).T)
        angles = np.zeros(U.shape)
        for column in ranked:
            angles[column] = np.interp(U[column], self.knots[:, column], np.pi * RANKS)
        near = U.clip(-REACH, REACH)
        return Coordinates(near, angles, np.square(near[self.graded]).sum(axis=0))
