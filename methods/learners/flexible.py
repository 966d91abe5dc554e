"""Logistic regression with the nonlinear terms that the data call for."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from simstudy.numerics.arrays import BoolArray, FloatArray, IntArray
from simstudy.numerics.features import Features, as_numbers

from .base import Learner
from .classifiers import NEGLIGIBLE, PRIOR_VARIANCE, LogisticModel, find_directions, fit_logit
from .linear import LinearModel

# A term is a row (kind, i, j): the product of columns i and j, the cosine of j pi times the rank of
# column i, or the sum of all squares.
PRODUCT, WAVE, RADIUS = range(3)
FREQUENCIES = 6
RANKS = np.linspace(0, 1, 33)
# Products see a column no further than this many standard deviations from its mean.
REACH = 4.0
SHORTLIST = 48
ROWS_PER_TERM = 8
MOST_TERMS = 24


@dataclass(frozen=True)
class FlexibleLogistic(Learner):
    """Logistic regression that follows curvature, interactions and changes of spread.

    This is the default model of estimated weights. It starts from the fit of `Logistic`, and adds
    terms one at a time from these families:

    - the square of a column, and the product of two columns;
    - the sum of all squares, and the square of the linear fit;
    - the squares of the two axes along which the classes differ most in spread (Li, 1992);
    - six cosines of each column's rank, which follow any other shape of one column.

    A term enters if its score statistic exceeds 2 + 2 log K, where K is the size of its family.
    The best of K terms of pure noise seldom does so (Foster and George, 1994), and when none enters
    the fit is that of `Logistic`. There is at most one term for every 8 rows of the rarer class,
    and 24 in all. Beyond the range of the data, the added terms stay constant.

    A missing value takes its column's mean, and being missing is a feature of its own.

    References
    ----------
    Foster and George (1994), The risk inflation criterion for multiple regression.
    Li (1992), On principal Hessian directions for data visualization and dimension reduction.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> wide = np.repeat([0.0, 1.0], 1000)
    >>> X = rng.normal(0, 1 + wide)[:, None]
    >>> FlexibleLogistic().train(X, wide).predict(np.array([[-2.0], [0.0], [2.0]])).round(1)
    array([0.7, 0.3, 0.7])
    """

    task = "classifier"
    takes_features = True

    def train(self, X: Features, y: FloatArray, seed: int = 0) -> LogisticModel:
        numbers = as_numbers(X, missing=True)
        filling = Filling.of(numbers)
        X = filling.apply(numbers)
        Z, means, directions = find_directions(X, y, shrink=True)
        fit = _Fit.of(Z @ directions, y)
        room = min(int(min(y.sum(), len(y) - y.sum())) // ROWS_PER_TERM, MOST_TERMS)
        indices = [directions @ fit.coefficients[1:], _find_axes(Z, y - fit.chance)]
        basis = _Basis.of(X, np.column_stack(indices))
        points = basis.locate(X, basis.graded)
        terms, prices = _shortlist(basis, points, fit)
        values = points.evaluate(terms)
        centre, spread = values.mean(axis=0), values.std(axis=0)
        fit, chosen = _grow(fit, (values - centre) / spread, prices, terms[:, 0] == WAVE, room)
        straight, curved = np.split(fit.coefficients[1:], [directions.shape[1]])
        slopes, curved = directions @ straight, curved / spread[chosen]
        intercept = fit.coefficients[0] - means @ slopes - centre[chosen] @ curved
        plane = LinearModel(slopes, float(intercept))
        return LogisticModel(_Surface(filling, plane, basis, terms[chosen], curved))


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


class _Points(NamedTuple):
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


class _Basis(NamedTuple):
    """The columns of X and then three indices of them, with the quantiles of each as `knots`."""

    indices: FloatArray
    centre: FloatArray
    spread: FloatArray
    knots: FloatArray
    # The columns with more than two values. Any function of another column is linear.
    graded: IntArray

    @classmethod
    def of(cls, X: FloatArray, indices: FloatArray) -> "_Basis":
        ordered = np.sort(np.column_stack([X, X @ indices]), axis=0)
        steps = np.count_nonzero(np.diff(ordered, axis=0), axis=0)
        centre, spread = ordered.mean(axis=0), np.where(steps, ordered.std(axis=0), np.inf)
        knots = (ordered[np.rint(RANKS * (len(X) - 1)).astype(np.intp)] - centre) / spread
        return cls(indices, centre, spread, knots, np.flatnonzero(steps[: X.shape[1]] > 1))

    def locate(self, X: FloatArray, ranked: IntArray) -> _Points:
        """Only the columns `ranked` get their angles."""
        U = (np.column_stack([X, X @ self.indices]) - self.centre) / self.spread
        U = np.ascontiguousarray(U.clip(self.knots[0], self.knots[-1]).T)
        angles = np.zeros(U.shape)
        for column in ranked:
            angles[column] = np.interp(U[column], self.knots[:, column], np.pi * RANKS)
        near = U.clip(-REACH, REACH)
        return _Points(near, angles, np.square(near[self.graded]).sum(axis=0))


@dataclass(frozen=True, eq=False, slots=True)
class _Surface:
    filling: Filling
    plane: LinearModel
    basis: _Basis
    terms: IntArray
    coefficients: FloatArray

    takes_features = True

    def predict(self, X: Features) -> FloatArray:
        X = self.filling.apply(as_numbers(X, missing=True))
        if not len(self.terms):
            return self.plane.predict(X)
        values = self.basis.locate(X, self.terms[:, 1]).evaluate(self.terms)
        return self.plane.predict(X) + values @ self.coefficients


class _Fit(NamedTuple):
    """A logistic fit. `projection` gives the part of a new column that its own ones explain."""

    columns: FloatArray
    y: FloatArray
    coefficients: FloatArray
    chance: FloatArray
    variance: FloatArray
    projection: FloatArray

    @classmethod
    def of(cls, columns: FloatArray, y: FloatArray) -> "_Fit":
        coefficients, design = fit_logit(columns, y), np.column_stack([np.ones(len(y)), columns])
        chance = expit(design @ coefficients)
        variance = chance * (1 - chance)
        weighted = design.T * variance
        prior = np.diag(np.append(NEGLIGIBLE, np.full(columns.shape[1], 1 / PRIOR_VARIANCE)))
        root = np.linalg.cholesky(weighted @ design + prior)
        return cls(columns, y, coefficients, chance, variance, np.linalg.inv(root) @ weighted)

    def test(self, values: FloatArray) -> FloatArray:
        """The score statistic for adding each column alone, or -inf for a constant one."""
        spread = values.var(axis=0)
        left = self.variance @ values**2 - np.square(self.projection @ values).sum(axis=0)
        information = np.maximum(left + spread / PRIOR_VARIANCE, NEGLIGIBLE)
        scores = (self.y - self.chance) @ values
        return np.where(spread > NEGLIGIBLE, scores**2 / information, -np.inf)

    def select(self, values: FloatArray, prices: FloatArray, most: int) -> list[int]:
        """Forward selection among standardised columns, on the likelihood's quadratic expansion."""
        scores, explained = (self.y - self.chance) @ values, self.projection @ values
        information = (values.T * self.variance) @ values - explained.T @ explained
        information += np.eye(len(scores)) / PRIOR_VARIANCE
        added: list[int] = []
        while len(added) < most:
            profit = scores**2 / np.maximum(information.diagonal(), NEGLIGIBLE) - prices
            if not (profit > 0).any():
                break
            added.append(best := int(profit.argmax()))
            share = information[best] / information[best, best]
            scores = scores - share * scores[best]
            information = information - np.outer(share, information[best])
        return added


def _find_axes(Z: FloatArray, residual: FloatArray) -> FloatArray:
    """The slopes of the two indices whose squares go most with the residual, and most against."""
    spread = np.where(Z.any(axis=0), Z.std(axis=0), np.inf)
    near = (Z / spread).clip(-REACH, REACH)
    return np.linalg.eigh((near.T * residual) @ near)[1][:, [0, -1]] / spread[:, None]


def _list_families(basis: _Basis, points: _Points, fit: _Fit) -> Iterator[tuple[IntArray, float]]:
    """Blocks of terms, each with the logarithm of the size of its family."""

    def block(kind: int, i: ArrayLike, j: ArrayLike) -> IntArray:
        return np.column_stack(np.broadcast_arrays(kind, i, j))

    p, graded = len(basis.indices), basis.graded
    log_graded = math.log(max(len(graded), 1))
    yield block(PRODUCT, graded, graded), log_graded
    for frequency in range(1, FREQUENCIES + 1):
        yield block(WAVE, graded, frequency), log_graded + math.log(FREQUENCIES)
    if p == 1:
        return
    yield np.array([(RADIUS, 0, 0), (PRODUCT, p, p)]), math.log(2)
    # Under noise, an axis that was searched for in p dimensions has a statistic of about 2 p.
    yield block(PRODUCT, [p + 1, p + 2], [p + 1, p + 2]), p + 1
    near, (i, j) = points.near[:p], np.triu_indices(p, 1)
    scores = ((near * (fit.y - fit.chance)) @ near.T)[i, j]
    variances = ((near**2 * fit.variance) @ near.T**2)[i, j] + NEGLIGIBLE
    best = _find_largest(scores**2 / variances)
    yield block(PRODUCT, i[best], j[best]), math.log(len(i))


def _shortlist(basis: _Basis, points: _Points, fit: _Fit) -> tuple[IntArray, FloatArray]:
    """The terms that look best beside the linear fit, and the statistic that each must exceed."""
    found = [
        (terms, fit.test(points.evaluate(terms)), np.full(len(terms), 2 + 2 * log_size))
        for terms, log_size in _list_families(basis, points, fit)
    ]
    terms, statistics, prices = map(np.concatenate, zip(*found, strict=True))
    best = _find_largest(statistics - prices)
    return terms[best], prices[best]


def _find_largest(values: FloatArray) -> IntArray:
    best = np.argsort(-values, kind="stable")[:SHORTLIST]
    return best[np.isfinite(values[best])]


def _grow(
    fit: _Fit, values: FloatArray, prices: FloatArray, is_wave: BoolArray, room: int
) -> tuple[_Fit, list[int]]:
    """Select and refit three times. Returns the last fit, and the terms that were added to it."""
    chosen: list[int] = []
    # Cosines wait for the second turn. One would stand in for a square but level off in the tails,
    # where the largest weights are.
    for offered in np.where(is_wave, np.inf, prices), prices.copy(), prices.copy():
        offered[chosen] = np.inf
        if added := fit.select(values, offered, room - len(chosen)):
            chosen += added
            fit = _Fit.of(np.column_stack([fit.columns, values[:, added]]), fit.y)
    return fit, chosen
