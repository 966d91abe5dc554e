"""Batched designs whose coverage and power are known exactly, for searches to be held to.

Each draws sufficient statistics, so that a replication costs the same at any sample size.
"""

import numpy as np
from scipy import special, stats

import simstudy

Z = special.ndtri(0.975)


@simstudy.batched
def binomial(rng, size, n=30, p=0.3):
    return simstudy.Draw(data=rng.binomial(n, p, size), truth=p, known={"n": n})


@simstudy.batched
def wald(data, alpha, known_n):
    share = data / known_n
    half = special.ndtri(1 - alpha / 2) * np.sqrt(share * (1 - share) / known_n)
    return simstudy.Intervals(share - half, share + half)


def wald_coverage(n, p):
    """For one n and any number of p."""
    share = np.arange(n + 1)[:, None] / n
    covers = np.abs(share - p) <= Z * np.sqrt(share * (1 - share) / n)
    return (stats.binom.pmf(np.arange(n + 1)[:, None], n, p) * covers).sum(axis=0)


@simstudy.batched
def clusters(rng, size, groups=10, members=5, correlation=0.0, bias=0.0):
    """The z statistic of a mean that ignores both its clusters and a bias of measurement."""
    shift, spread = _cluster_law(groups, members, correlation, bias)
    return simstudy.Draw(data=rng.normal(shift, spread, size), truth=0.0)


def _cluster_law(groups, members, correlation, bias):
    return bias * np.sqrt(groups * members), np.sqrt(1 + (members - 1) * correlation)


@simstudy.batched
def z(data):
    return simstudy.Estimates(data, np.ones_like(data))


def cluster_coverage(groups=10, members=5, correlation=0.0, bias=0.0):
    shift, spread = _cluster_law(groups, members, correlation, bias)
    return special.ndtr((Z - shift) / spread) - special.ndtr((-Z - shift) / spread)


@simstudy.batched
def confounded(
    rng, size, n=100, gamma=0.0, rho=0.0, noise=1.0, scale=1.0, level=0.05, inflation=1.0, beta=0.0
):
    """The estimates of two correlated slopes, each in units of its standard error."""
    first, second = rng.normal(size=(2, size))
    shift = _pretest_shift(n, gamma, rho, noise, scale)
    data = beta + first, shift - rho * first + np.sqrt(1 - rho**2) * second
    known = {"rho": rho, "level": level, "inflation": inflation}
    return simstudy.Draw(data=data, truth=beta, known=known)


def _pretest_shift(n, gamma, rho, noise, scale):
    return gamma * scale * np.sqrt(n * (1 - rho**2)) / noise


@simstudy.batched
def pretest(data, known_rho, known_level, known_inflation):
    """The interval for the first slope, after dropping the second if it is not significant."""
    first, second = data
    is_kept = np.abs(second) > special.ndtri(1 - known_level / 2)
    estimate = np.where(is_kept, first, first + known_rho * second)
    return simstudy.Estimates(
        estimate, known_inflation * np.where(is_kept, 1, np.sqrt(1 - known_rho**2))
    )


def pretest_coverage(n, gamma, rho, noise, scale, level, inflation, beta):
    """The short model's estimate is independent of the pretest, and the long one's is not."""
    shift, cut = _pretest_shift(n, gamma, rho, noise, scale), special.ndtri(1 - level / 2)
    root, half = np.sqrt(1 - rho**2), Z * inflation
    dropped = special.ndtr(cut - shift) - special.ndtr(-cut - shift)
    short = special.ndtr(half - rho * shift / root) - special.ndtr(-half - rho * shift / root)
    long = 0.0
    for node, weight in zip(*np.polynomial.legendre.leggauss(48), strict=True):
        centre = shift - rho * half * node
        kept = 1 - special.ndtr((cut - centre) / root) + special.ndtr((-cut - centre) / root)
        long = long + weight * half * stats.norm.pdf(half * node) * kept
    return dropped * short + long


@simstudy.batched
def two_samples(rng, size, n=30, effect=0.2):
    """The difference of two means and their pooled variance."""
    difference = rng.normal(effect, np.sqrt(2 / n), size)
    variance = rng.chisquare(2 * n - 2, size) / (2 * n - 2)
    return simstudy.Draw(data=(difference, variance), truth=effect, known={"n": n})


@simstudy.batched
def t_test(data, alpha, known_n):
    difference, variance = data
    statistic = difference / np.sqrt(2 * variance / known_n)
    return simstudy.PValues(2 * special.stdtr(2 * known_n - 2, -np.abs(statistic)), null=0.0)


def t_power(n, effect=0.2):
    cut, law = stats.t.isf(0.025, 2 * n - 2), stats.nct(2 * n - 2, effect * np.sqrt(n / 2))
    return law.sf(cut) + law.cdf(-cut)
