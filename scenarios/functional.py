"""Random curves on [0, 1]."""

import numpy as np
from numpy.random import Generator

from simstudy.contracts.data import Curves
from simstudy.contracts.draw import Draw
from simstudy.parameters import Probability, Size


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
