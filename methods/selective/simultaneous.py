"""Bounds that hold for every coefficient of every submodel at once, and the hybrid intervals."""

import functools
import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from simstudy.contracts.streams import stream
from simstudy.numerics.arrays import BoolArray, FloatArray
from simstudy.numerics.compiled import compiled

from .full_targets import factorise
from .lasso_fit import LassoFit
from .truncated import Truncated

BoundName = Literal["auto", "posi", "scheffe"]
Singles = NDArray[np.float32]

# PoSI's constant visits 2^p submodels. That takes a second or two for 20 columns.
POSI_COLUMNS = 25
QUICK_POSI_COLUMNS = 20
DRAWS = 1024
# A column counts as spanned by a submodel that leaves this share of its sum of squares.
SPANNED = 1e-9


@dataclass(frozen=True, eq=False)
class LargestError:
    """The law of the largest error, in sd, over a set of contrasts.

    It is the norm of `rank` t variables times an independent reach: the largest cosine between a
    random direction and a contrast. `reaches` is a sample of that, or just 1 for all contrasts.
    """

    rank: int
    df: float
    reaches: FloatArray

    def sf(self, z: FloatArray) -> FloatArray:
        """The chance of exceeding each z, plus two Monte Carlo standard errors."""
        squares = (z[:, None] / self.reaches) ** 2
        if self.df == math.inf:
            chances = special.chdtrc(self.rank, squares)
        else:
            chances = special.fdtrc(self.rank, self.df, squares / self.rank)
        error = chances.std(axis=1) / math.sqrt(len(self.reaches))
        return np.minimum(chances.mean(axis=1) + 2 * error, 1.0)


class Simultaneous(NamedTuple):
    """Estimates whose errors, in sd, are all at most `largest`."""

    estimate: FloatArray
    sd: FloatArray
    largest: LargestError

    def interval(self, alpha: float) -> tuple[FloatArray, FloatArray]:
        half = critical_value(self.largest, alpha) * self.sd
        return self.estimate - half, self.estimate + half

    def p_values(self, mean: FloatArray, upward: BoolArray) -> tuple[FloatArray, FloatArray]:
        """One-sided and two-sided. The bound has already paid for both directions."""
        either = self.largest.sf(abs(self.estimate - mean) / self.sd)
        return np.where(upward == (self.estimate > mean), either, 1.0), either


class Hybrid(NamedTuple):
    """A `Truncated` law, given also that the errors are within their bound of level 1 - beta."""

    estimate: FloatArray
    sd: FloatArray
    offsets: FloatArray
    largest: LargestError
    beta: float

    def interval(self, alpha: float) -> tuple[FloatArray, FloatArray]:
        return self.truncated().interval((alpha - self.beta) / (1 - self.beta))

    def p_values(self, mean: FloatArray, upward: BoolArray) -> tuple[FloatArray, FloatArray]:
        """Beta plus a share of the conditional p-value, or beyond the bound the simultaneous."""
        law = self.truncated()
        below, above = law.cdf(mean), law.sf(mean)
        inside = np.where(upward, above, below), 2 * np.minimum(below, above)
        outside = Simultaneous(self.estimate, self.sd, self.largest).p_values(mean, upward)
        beyond = abs(self.estimate - mean) >= law.bound * self.sd
        one, two = np.where(beyond, outside, self.beta + (1 - self.beta) * np.array(inside))
        return one, two

    def truncated(self) -> Truncated:
        bound = critical_value(self.largest, self.beta)
        return Truncated(self.estimate, self.sd, self.offsets, self.largest.df, bound)


@functools.lru_cache(maxsize=1024)
def critical_value(largest: LargestError, alpha: float) -> float:
    """The K that the largest error exceeds with probability alpha."""
    from scipy.optimize import brentq

    def excess(log_k: float) -> float:
        return float(largest.sf(np.exp([log_k]))[0]) - alpha

    high = 2.0
    while excess(high) > 0:
        high *= 2
    return math.exp(brentq(excess, -40.0, high, xtol=1e-14))


def scheffe_bound(fit: LassoFit, df: float, with_intercept: bool) -> LargestError:
    """Over every contrast in the span of X, or of its centred columns."""
    n, p = fit.X.shape
    rank = n if p > n else len(factorise(fit.X, None).kept)
    return _over_all_contrasts(max(rank - (fit.lasso.intercept and not with_intercept), 1), df)


def posi_bound(fit: LassoFit, df: float) -> LargestError:
    """Over every slope of every submodel (Berk, Brown, Buja, Zhang and Zhao 2013)."""
    X = fit.X[:, int(fit.lasso.intercept) :]
    if X.shape[1] > POSI_COLUMNS:
        raise ValueError(
            f"PoSI's constant visits every submodel, so it takes at most {POSI_COLUMNS} columns, "
            f"not {X.shape[1]}; use scheffe, or hybrid with Scheffe's bound"
        )
    gram = factorise(fit.X, None).gram[-X.shape[1] :, -X.shape[1] :]
    used = gram.diagonal() > 0
    if not (used.any() and len(fit.active) > fit.lasso.intercept):
        # No interval needs it.
        return _over_all_contrasts(1, df)
    gram = gram[np.ix_(used, used)]
    # Neither the units nor the signs of the columns may change the Monte Carlo error.
    norms = np.sqrt(gram.diagonal()) * np.where(gram[0] < 0, -1, 1)
    correlation = (gram / np.outer(norms, norms)).round(11) + 0.0
    return _over_submodels(correlation.tobytes(), len(norms), df)


def named_bound(name: BoundName, fit: LassoFit, df: float) -> LargestError:
    is_quick = fit.X.shape[1] - fit.lasso.intercept <= QUICK_POSI_COLUMNS
    if name == "posi" or (name == "auto" and is_quick):
        return posi_bound(fit, df)
    return scheffe_bound(fit, df, with_intercept=False)


@functools.lru_cache(maxsize=256)
def _over_all_contrasts(rank: int, df: float) -> LargestError:
    return LargestError(rank, df, np.ones(1))


@functools.lru_cache(maxsize=64)
def _over_submodels(correlation: bytes, p: int, df: float) -> LargestError:
    return LargestError(p, df, _sample_reaches(correlation, p))


@functools.lru_cache(maxsize=64)
def _sample_reaches(correlation: bytes, p: int) -> FloatArray:
    gram = np.frombuffer(correlation).reshape(p, p).copy()
    values, vectors = np.linalg.eigh(gram)
    root = (vectors * np.sqrt(np.maximum(values, 0))) @ vectors.T
    directions = stream(0, "posi").standard_normal((p, DRAWS))
    scores = root @ (directions / np.linalg.norm(directions, axis=0))
    return np.minimum(_largest_over_submodels(gram, scores.astype(np.float32)), 1.0, dtype=float)


@compiled
def _largest_over_submodels(gram: FloatArray, scores: Singles) -> Singles:
    """For each column e of noise, max |r'e| / |r| over the residuals r of a column on any others.

    `scores` is X'e for unit columns. Submodels are visited depth first, and level d of the stacks
    holds the Gram matrix and the scores with the first d columns of the submodel swept out.
    """
    p, draws = scores.shape
    grams, swept = np.empty((p + 1, p, p)), np.empty((p + 1, p, draws), np.float32)
    following, largest = np.zeros(p + 1, np.intp), np.zeros(draws, np.float32)
    for j in range(p):
        for i in range(p):
            grams[0, j, i] = gram[j, i]
        for i in range(draws):
            swept[0, j, i], largest[i] = scores[j, i], max(largest[i], abs(scores[j, i]))
    depth = 0
    while depth >= 0:
        k = following[depth]
        if k == p:
            depth -= 1
            continue
        following[depth] += 1
        old, new, pivot = grams[depth], grams[depth + 1], swept[depth, k]
        if old[k, k] < SPANNED:
            continue
        for j in range(p):
            slope = old[j, k] / old[k, k] if old[j, j] >= SPANNED else 0.0
            # Only later columns can join the submodel, so only they are needed.
            for i in range(k + 1, p):
                new[j, i] = old[j, i] - slope * old[k, i]
            new[j, j] = old[j, j] - slope * old[j, k]
            if new[j, j] >= SPANNED:
                step, scale = np.float32(slope), np.float32(1 / math.sqrt(new[j, j]))
                before, after = swept[depth, j], swept[depth + 1, j]
                for i in range(draws):
                    after[i] = value = before[i] - step * pivot[i]
                    # A maximum, in a form that compiles to vector instructions.
                    excess = abs(value) * scale - largest[i]
                    largest[i] += np.float32(0.5) * (excess + abs(excess))
        depth += 1
        following[depth] = k + 1
    return largest
