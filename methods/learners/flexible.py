"""Logistic regression with the nonlinear terms that the data call for."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from simstudy.numerics.arrays import FloatArray, IntArray
from simstudy.numerics.features import Features, as_numbers

from .base import Learner
from .classifiers import NEGLIGIBLE, PRIOR_VARIANCE, LogisticModel, find_directions, fit_logit
from .linear import LinearModel
from .terms import PRODUCT, RADIUS, REACH, WAVE, Basis, Coordinates, Filling

FREQUENCIES = 6
SHORTLIST = 48
ROWS_PER_TERM = 8
MOST_TERMS = 24
# The kinds of term on offer in each turn. Cosines wait for the second: one would stand in for a
# square but level off in the tails, where the largest weights are.
TURNS = (PRODUCT,), (WAVE,), (PRODUCT, WAVE), (PRODUCT, WAVE)
# The score statistic that a cosine must exceed in a column that is known to be curved.
CURVED_PRICE = 3.0
# The quantiles of the fitted log odds at which the link may bend.
BENDS = np.array([0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95])
MOST_BENDS = 3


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
    The best of K terms of pure noise seldom does so (Foster and George, 1994). Once a column is
    known to be curved, its cosines need only exceed 3. Last, the log odds may bend at up to three
    of their own quantiles, since a probability often levels off short of 0 or 1.

    When nothing enters, the fit is that of `Logistic`. There is at most one term for every 8 rows
    of the rarer class, and 24 in all. Beyond the range of the data, the added terms stay constant.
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
        fit = _Fit(Z @ directions, y)
        room = min(int(min(y.sum(), len(y) - y.sum())) // ROWS_PER_TERM, MOST_TERMS)
        axes = np.column_stack([directions @ fit.slopes, _find_axes(Z, fit.residual)])
        basis = Basis.of(X, axes)
        points, terms = basis.locate(X, basis.graded), np.empty((0, 3), np.intp)
        for turn, kinds in enumerate(TURNS):
            offered, prices = _shortlist(basis, points, fit, kinds, terms)
            fit, added = fit.grow(points.evaluate(offered), prices, room - len(terms))
            terms = np.concatenate([terms, offered[added]])
            if turn and not (len(terms) if turn == 1 else added):
                break
        straight, curved = np.split(fit.slopes, [directions.shape[1]])
        slopes = directions @ straight
        plane = LinearModel(slopes, float(fit.intercept - means @ slopes))
        link = _fit_link(fit, min(MOST_BENDS, room - len(terms)))
        return LogisticModel(_Surface(filling, plane, basis, terms, curved, link))


@dataclass(frozen=True, eq=False, slots=True)
class _Surface:
    """Log odds: a plane plus the terms, passed through the broken line `link` if there is one."""

    filling: Filling
    plane: LinearModel
    basis: Basis
    terms: IntArray
    coefficients: FloatArray
    link: tuple[FloatArray, FloatArray] | None

    takes_features = True

    def predict(self, X: Features) -> FloatArray:
        X = self.filling.apply(as_numbers(X, missing=True))
        index = self.plane.predict(X)
        if len(self.terms):
            index += self.basis.locate(X, self.terms[:, 1]).evaluate(self.terms) @ self.coefficients
        return index if self.link is None else np.interp(index, *self.link)


class _Fit:
    """A logistic fit to some columns, to which more can be offered."""

    def __init__(self, columns: FloatArray, y: FloatArray) -> None:
        standard, centre, spread = _standardise(columns)
        coefficients = fit_logit(standard, y)
        design = np.column_stack([np.ones(len(y)), standard])
        self.columns, self.y, self.index = columns, y, design @ coefficients
        self.slopes = coefficients[1:] / spread
        self.intercept = float(coefficients[0] - centre @ self.slopes)
        chance = expit(self.index)
        self.residual, self.variance = y - chance, chance * (1 - chance)
        weighted = design.T * self.variance
        prior = np.diag(np.append(NEGLIGIBLE, np.full(len(spread), 1 / PRIOR_VARIANCE)))
        # Times a new column, this gives the part of it that the present ones explain.
        self.projection = np.linalg.inv(np.linalg.cholesky(weighted @ design + prior)) @ weighted

    def test(self, values: FloatArray) -> FloatArray:
        """The score statistic for adding each column alone, or -inf for a constant one."""
        spread = values.var(axis=0)
        left = self.variance @ values**2 - np.square(self.projection @ values).sum(axis=0)
        information = np.maximum(left + spread / PRIOR_VARIANCE, NEGLIGIBLE)
        return np.where(spread > NEGLIGIBLE, (self.residual @ values) ** 2 / information, -np.inf)

    def grow(self, values: FloatArray, prices: FloatArray, most: int) -> tuple["_Fit", list[int]]:
        """The refit with the columns whose statistics exceed their prices, and which those are.

        They are selected forwards on the likelihood's quadratic expansion, which needs no refits.
        """
        standard = _standardise(values)[0]
        scores, explained = self.residual @ standard, self.projection @ standard
        information = (standard.T * self.variance) @ standard - explained.T @ explained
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
        if not added:
            return self, added
        return _Fit(np.column_stack([self.columns, values[:, added]]), self.y), added


def _standardise(columns: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The columns with mean 0 and variance 1, or all 0 if constant; their means and spreads."""
    centre, variance = columns.mean(axis=0), columns.var(axis=0)
    spread = np.where(variance > NEGLIGIBLE, np.sqrt(variance), np.inf)
    return (columns - centre) / spread, centre, spread


def _fit_link(fit: _Fit, most: int) -> tuple[FloatArray, FloatArray] | None:
    """The corners of a broken line from the fitted log odds to better ones, if it should bend."""
    corners = np.quantile(fit.index, [0, *BENDS, 1])
    hinges, at_corners = (np.maximum(x[:, None] - corners[1:-1], 0) for x in (fit.index, corners))
    prices = np.full(len(BENDS), _price(math.log(len(BENDS))))
    link, added = _Fit(fit.index[:, None], fit.y).grow(hinges, prices, most)
    heights = link.intercept + np.column_stack([corners, at_corners[:, added]]) @ link.slopes
    return (corners, heights) if added else None


def _price(log_family_size: float) -> float:
    return 2 + 2 * log_family_size


def _find_axes(Z: FloatArray, residual: FloatArray) -> FloatArray:
    """The slopes of the two indices whose squares go most with the residual, and most against."""
    spread = np.where(Z.any(axis=0), Z.std(axis=0), np.inf)
    near = (Z / spread).clip(-REACH, REACH)
    return np.linalg.eigh((near.T * residual) @ near)[1][:, [0, -1]] / spread[:, None]


def _list_families(
    basis: Basis, points: Coordinates, fit: _Fit, kinds: tuple[int, ...]
) -> Iterator[tuple[IntArray, float]]:
    """Blocks of terms of these kinds, each with the logarithm of the size of its family."""

    def block(kind: int, i: ArrayLike, j: ArrayLike) -> IntArray:
        return np.column_stack(np.broadcast_arrays(kind, i, j))

    p, graded = len(basis.indices), basis.graded
    log_graded = math.log(max(len(graded), 1))
    if WAVE in kinds:
        for frequency in range(1, FREQUENCIES + 1):
            yield block(WAVE, graded, frequency), log_graded + math.log(FREQUENCIES)
    if PRODUCT in kinds:
        yield block(PRODUCT, graded, graded), log_graded
    if PRODUCT in kinds and p > 1:
        yield np.array([(RADIUS, 0, 0), (PRODUCT, p, p)]), math.log(2)
        # Under noise, an axis that was searched for in p dimensions has a statistic of about 2 p.
        yield block(PRODUCT, [p + 1, p + 2], [p + 1, p + 2]), p + 1
        near, (i, j) = points.near[:p], np.triu_indices(p, 1)
        scores = ((near * fit.residual) @ near.T)[i, j]
        variances = ((near**2 * fit.variance) @ near.T**2)[i, j] + NEGLIGIBLE
        best = _find_largest(scores**2 / variances)
        yield block(PRODUCT, i[best], j[best]), math.log(len(i))


def _shortlist(
    basis: Basis, points: Coordinates, fit: _Fit, kinds: tuple[int, ...], chosen: IntArray
) -> tuple[IntArray, FloatArray]:
    """The new terms that look best beside the fit, and the statistic that each must exceed."""
    found = [
        (terms, fit.test(points.evaluate(terms)), np.full(len(terms), _price(log_size)))
        for terms, log_size in _list_families(basis, points, fit, kinds)
    ]
    terms, statistics, prices = map(np.concatenate, zip(*found, strict=True))
    kind, i, j = chosen.T
    curved = i[(kind == WAVE) | ((kind == PRODUCT) & (i == j))]
    prices[(terms[:, 0] == WAVE) & np.isin(terms[:, 1], curved)] = CURVED_PRICE
    prices[(terms[:, None] == chosen).all(axis=2).any(axis=1)] = np.inf
    best = _find_largest(statistics - prices)
    return terms[best], prices[best]


def _find_largest(values: FloatArray) -> IntArray:
    best = np.argsort(-values, kind="stable")[:SHORTLIST]
    return best[np.isfinite(values[best])]
