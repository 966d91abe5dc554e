"""Prediction sets for the next of a sample of exchangeable curves.

`z` has one curve per row and one column per grid point. Each set holds the next curve with
probability at least 1 - alpha, and without ties at most 1 / (m + 1) more, m being the number of
curves that calibrate it. Nothing is promised between the grid points.
"""

import numpy as np
from numpy.typing import ArrayLike

from simstudy.contracts.data import Curves
from simstudy.numerics.arrays import as_level, as_matrix, as_vector
from simstudy.parameters import ALPHA

from ..common.defaults import TRAIN_SHARE
from ..common.splitting import draw_seed
from .bands import (
    MODULATION,
    CurveSet,
    Modulation,
    calibrate_l2,
    calibrate_sup_norm,
    intersect_l2_balls,
)


def sup_norm_band(
    z: ArrayLike,
    *,
    alpha: float = ALPHA,
    grid: ArrayLike | None = None,
    modulation: Modulation = MODULATION,
    train_share: float = TRAIN_SHARE,
    rng: np.random.Generator | int | None = None,
) -> CurveSet:
    """The band g +- s Q+ of the score max_t |z(t) - g(t)| / s(t). The set is the band itself.

    From the training curves, g is the mean and s is 1 (`constant`), the standard deviation (`sd`),
    or the largest absolute residual among the curves whose sup-norm is at most the training Q+
    (`max`). Diquigiovanni, Fontana and Vantini (2021).
    """
    share = as_level(train_share, "train_share")
    return calibrate_sup_norm(
        _check_curves(z, grid), as_level(alpha), draw_seed(rng), modulation, share
    )


def l2_split_band(
    z: ArrayLike,
    *,
    alpha: float = ALPHA,
    grid: ArrayLike | None = None,
    train_share: float = TRAIN_SHARE,
    rng: np.random.Generator | int | None = None,
) -> CurveSet:
    """The ball sum_j w_j (z(t_j) - g(t_j))^2 <= Q+ about the training mean g, and its envelope.

    The w_j are the grid cells' shares of the domain. The envelope g(t_j) +- sqrt(Q+ / w_j) grows
    like the root of the number of grid points, because a thin spike has almost no L2 norm.
    """
    share = as_level(train_share, "train_share")
    return calibrate_l2(_check_curves(z, grid), as_level(alpha), draw_seed(rng), share)


def l2_full_band(z: ArrayLike, *, alpha: float = ALPHA, grid: ArrayLike | None = None) -> CurveSet:
    """Full conformal prediction with the squared L2 distance from the mean of all n + 1 curves.

    With d_i = z_i - mean, curve i scores at least as much as a new one exactly when that lies in
    the ball with centre mean - d_i / (n - 1) and radius n |d_i| / (n - 1). The set is the curves
    in at least floor((n + 1) alpha) balls. The band is Q- and Q+ of the balls' envelopes: it holds
    the set, and may be slightly wider than the set's own envelope.
    """
    return intersect_l2_balls(_check_curves(z, grid), as_level(alpha), 0)


def _check_curves(z: ArrayLike, grid: ArrayLike | None) -> Curves:
    if np.ndim(z) != 2:
        raise ValueError(f"z must have one curve per row, but its shape is {np.shape(z)}")
    curves = as_matrix(z, "z")
    points = curves.shape[1]
    midpoints = (np.arange(points) + 0.5) / points
    return Curves(curves, midpoints if grid is None else as_vector(grid, "grid", length=points))
