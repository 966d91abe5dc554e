"""Prediction sets for the next of a sample of exchangeable curves.

Each set holds the next curve with probability at least 1 - alpha, and without ties at most
1 / (m + 1) more, m being the number of curves that calibrate it. Nothing is promised between the
grid points.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from simstudy.contracts.data import Curves
from simstudy.numerics.arrays import as_level, as_vector
from simstudy.parameters import ALPHA

from ..common.defaults import TRAIN_SHARE
from ..common.splitting import draw_seed
from .bands import (
    MODULATION,
    CurveSet,
    Modulation,
    as_curves,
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
    """Give a split conformal band that holds the next curve at all grid points at once.

    The band is g +- s Q+, for a centre g and a spread s from the training curves. Q+ is the
    conformal quantile of the other curves' scores ``max_t |z(t) - g(t)| / s(t)``.

    Parameters
    ----------
    z : array_like or DataFrame
        One curve per row, and one column per grid point.
    alpha : float
        The chance that the next curve is not in the set.
    grid : array_like, optional
        The increasing grid points. By default they are equally spaced.
    modulation : {"sd", "constant", "max"}
        From the training curves, g is the mean and s is the standard deviation, 1, or the largest
        absolute residual among the curves whose sup-norm is at most the training Q+.
    train_share : float
        The share of the curves that give g and s.
    rng : Generator or int, optional
        Seeds the split.

    Returns
    -------
    CurveSet
        The band as `lower` and `upper`, the mean curve as `prediction`, and `contains`.

    Notes
    -----
    If the curves are exchangeable, the set holds the next one with probability at least 1 - alpha.

    References
    ----------
    Diquigiovanni, Fontana and Vantini (2021), The importance of being a band.

    Examples
    --------
    >>> z = np.random.default_rng(0).normal(size=(400, 20)).cumsum(axis=1)
    >>> sup_norm_band(z, rng=0).contains([np.zeros(20), np.arange(20)])
    array([ True, False])
    """
    data, share = _check_curves(z, grid), as_level(train_share, "train_share")
    return _label(calibrate_sup_norm(data, as_level(alpha), draw_seed(rng), modulation, share), z)


def l2_split_band(
    z: ArrayLike,
    *,
    alpha: float = ALPHA,
    grid: ArrayLike | None = None,
    train_share: float = TRAIN_SHARE,
    rng: np.random.Generator | int | None = None,
) -> CurveSet:
    """Give a split conformal L2 ball of curves, and its envelope as the band.

    The ball is sum_j w_j (z(t_j) - g(t_j))^2 <= Q+. Here g is the training mean, w_j is the share
    of the domain that belongs to t_j, and Q+ is the conformal quantile of the calibration scores.
    The envelope g(t_j) +- sqrt(Q+ / w_j) grows like the root of the number of grid points, because
    a thin spike has almost no L2 norm.

    Parameters
    ----------
    z, alpha, grid, train_share, rng
        As for `sup_norm_band`, whose guarantee holds for the ball.

    Returns
    -------
    CurveSet
        The band as `lower` and `upper`, the mean curve as `prediction`, and `contains`.

    Examples
    --------
    >>> z = np.random.default_rng(0).normal(size=(400, 20)).cumsum(axis=1)
    >>> l2_split_band(z, rng=0).contains([np.zeros(20), np.arange(20)])
    array([ True, False])
    """
    data, share = _check_curves(z, grid), as_level(train_share, "train_share")
    return _label(calibrate_l2(data, as_level(alpha), draw_seed(rng), share), z)


def l2_full_band(z: ArrayLike, *, alpha: float = ALPHA, grid: ArrayLike | None = None) -> CurveSet:
    """Give the full conformal set of curves for the L2 distance, and a band that holds it.

    A curve's score is its squared L2 distance from the mean of all n + 1 curves. Let d_i be curve i
    minus the mean of the n given curves. It scores at least as much as a new curve exactly when
    that lies in the ball with centre mean - d_i / (n - 1) and radius ``n |d_i| / (n - 1)``. The set
    holds the curves that lie in at least floor((n + 1) alpha) of these balls. The band is made of
    conformal quantiles of the balls' envelopes, and may be slightly wider than the set's envelope.

    Parameters
    ----------
    z, alpha, grid
        As for `sup_norm_band`, whose guarantee holds for the set.

    Returns
    -------
    CurveSet
        The band as `lower` and `upper`, the mean curve as `prediction`, and `contains`.

    Examples
    --------
    >>> z = np.random.default_rng(0).normal(size=(400, 20)).cumsum(axis=1)
    >>> l2_full_band(z).contains([np.zeros(20), np.arange(20)])
    array([ True, False])
    """
    return _label(intersect_l2_balls(_check_curves(z, grid), as_level(alpha), 0), z)


def _label(band: CurveSet, z: ArrayLike) -> CurveSet:
    return replace(band, columns=list(getattr(z, "columns", [])) or None)


def _check_curves(z: ArrayLike, grid: ArrayLike | None) -> Curves:
    curves = as_curves(z)
    points = curves.shape[1]
    midpoints = (np.arange(points) + 0.5) / points
    return Curves(curves, midpoints if grid is None else as_vector(grid, "grid", length=points))
