"""Settings A, B and C of Lei, G'Sell, Rinaldo, Tibshirani and Wasserman (2018)."""

from typing import Literal

import numpy as np
from numpy.random import Generator

from simstudy.answers.outcomes import Outcomes
from simstudy.contracts.data import Prediction
from simstudy.contracts.draw import Draw
from simstudy.numerics.arrays import FloatArray
from simstudy.parameters import Positive, Size

from .laws import LocationScale

MAD_TO_SD = 1.4826
PREDECESSORS = 5
SKEW_SHAPE = 5.0


def lei_settings(
    rng: Generator,
    setting: Literal["A", "B", "C"] = "A",
    n: Size = 100,
    p: Size = 10,
    n_test: Size = 100,
    signals: Size = 10,
    magnitude: Positive = 1.0,
) -> Draw:
    """`signals` columns, picked at random, have coefficients of plus or minus `magnitude`.

    A is linear and Gaussian. B has an additive spline mean and t(2) noise. C is linear in mixed,
    correlated columns, with t(2) noise that grows with the mean. Columns are centred and scaled to
    unit Euclidean norm over training and test rows together, so rows are exchangeable and not
    independent. In B and C the noise is scaled over all rows too: the test noise then depends on
    the training data, so there is no law to compute coverage from and hits are counted.
    """
    if signals > p:
        raise ValueError(f"signals={signals} cannot exceed p={p}")
    rows = n + n_test
    X = _mixed_columns(rng, rows, p) if setting == "C" else rng.standard_normal((rows, p))
    X -= X.mean(axis=0)
    norms = np.sqrt(np.einsum("ij,ij->j", X, X))
    X /= np.where(norms > 0, norms, 1)
    active = X[:, rng.choice(p, signals, replace=False)]
    features = np.hstack([_splines(x) for x in active.T]) if setting == "B" else active
    mean = features @ rng.choice([-magnitude, magnitude], features.shape[1])
    if setting == "A":
        noise = rng.standard_normal(rows)
    else:
        noise = rng.standard_t(2, rows)
        noise /= MAD_TO_SD * np.median(np.abs(noise - np.median(noise)))
    if setting == "C" and mean.any():
        cubes = np.abs(mean) ** 3
        noise *= 1 + 2 * cubes / cubes.mean()
    y = mean + noise
    law = LocationScale(mean[n:]) if setting == "A" else None
    return Draw(Prediction(X[:n], y[:n], X[n:]), Outcomes(y[n:], law))


def _splines(x: FloatArray) -> FloatArray:
    """Four cubic B-splines with a knot at the median, as R's `bs(x, df = 4)`."""
    from scipy.interpolate import BSpline

    knots = np.repeat([x.min(), np.median(x), x.max()], [4, 1, 4])
    return BSpline.construct_fast(knots, np.eye(5)[:, 1:], 3)(x)


def _mixed_columns(rng: Generator, rows: int, p: int) -> FloatArray:
    """Normal, Bernoulli or skew-normal columns, each then mixed with its mixed predecessors."""
    from scipy.linalg import solve_banded

    kind = rng.integers(3, size=p)
    columns = rng.standard_normal((p, rows))
    columns[kind == 1] = columns[kind == 1] > 0
    normal = columns[kind == 2]
    delta = SKEW_SHAPE / np.hypot(1, SKEW_SHAPE)
    skewed = delta * np.abs(normal) + np.sqrt(1 - delta**2) * rng.standard_normal(normal.shape)
    skewed_mean = delta * np.sqrt(2 / np.pi)
    columns[kind == 2] = (skewed - skewed_mean) / np.sqrt(1 - skewed_mean**2)
    # mix[lag, j] weighs column j - lag in column j. The recursion is a banded triangular system.
    mix = np.triu(rng.random((min(PREDECESSORS + 1, p), p)))
    # The authors' code averages the weighted columns, which leaves predecessors a small part.
    mix /= mix.sum(axis=0) * np.count_nonzero(mix, axis=0)
    bands = np.array([-np.roll(weights, -lag) for lag, weights in enumerate(mix)])
    bands[0] = 1
    return np.ascontiguousarray(solve_banded((len(mix) - 1, 0), bands, mix[0, :, None] * columns).T)
