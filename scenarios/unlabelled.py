"""Data without outcomes: rows to screen for outliers, and random curves."""

import numpy as np
from numpy.random import Generator

from simstudy.contracts.data import Curves, Screening
from simstudy.contracts.draw import Draw
from simstudy.parameters import Positive, Probability, Size


def outlier_mixture(
    rng: Generator,
    design_rng: Generator,
    n: Size = 2000,
    p: Size = 50,
    n_test: Size = 1000,
    test_sets: Size = 10,
    outlier_share: Probability = 0.1,
    outlier_variance: Positive = 2.5,
    centres: Size = 50,
) -> Draw:
    """A random one of `centres` fixed points from U(-3, 3)^p, plus normal noise.

    The noise has variance 1 for inliers and `outlier_variance` for outliers, which sit at random
    places in each test set. At a variance of 1 they are inliers, and every hypothesis is null.
    Bates, Candes, Lei, Romano and Sesia (2021).
    """
    means = design_rng.uniform(-3, 3, (centres, p))
    X = rng.standard_normal((n, p))
    X += means[rng.integers(centres, size=n)]
    inliers = np.arange(n_test) >= round(outlier_share * n_test)
    null = rng.permuted(np.tile(inliers, (test_sets, 1)), axis=1)
    X_test = rng.standard_normal((test_sets, n_test, p))
    X_test[~null] *= np.sqrt(outlier_variance)
    X_test += means[rng.integers(centres, size=null.shape)]
    return Draw(Screening(X, X_test), null | (outlier_variance == 1))


def harmonic_curves(
    rng: Generator,
    n: Size = 198,
    n_test: Size = 100,
    points: Size = 100,
    correlation: Probability = 0.6,
) -> Draw:
    """z(t) = x1 + x2 cos(6 pi t) + x3 sin(6 pi t) at the midpoints of `points` equal cells.

    The x are standard normal with a common correlation. The curves do not depend on `points`,
    so a sweep over it sees the same ones on finer grids.
    """
    grid = (np.arange(points) + 0.5) / points
    normal = rng.standard_normal((n + n_test, 4))
    x = np.sqrt(correlation) * normal[:, :1] + np.sqrt(1 - correlation) * normal[:, 1:]
    basis = np.array([np.ones(points), np.cos(6 * np.pi * grid), np.sin(6 * np.pi * grid)])
    return Draw(Curves(x[:n] @ basis, grid), x[n:] @ basis)
