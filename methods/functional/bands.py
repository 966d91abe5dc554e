"""Conformal sets of curves. `api` has the formulas."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, cast, get_args

import numpy as np
from numpy.typing import ArrayLike

from simstudy.answers.bands import Bands
from simstudy.contracts.data import Curves
from simstudy.contracts.sharing import shared
from simstudy.errors import require_known
from simstudy.numerics.arrays import BoolArray, FloatArray, as_matrix, is_pandas
from simstudy.numerics.features import Given

from ..common.calibration import pivot_point, smoothed_p_value
from ..common.ranks import has_ties, lower_quantile, lower_rank, rank_guarantee, upper_quantile
from ..common.scores import Band
from ..common.splitting import random_split

Modulation = Literal["constant", "sd", "max"]
# From new curves to the margins by which the others outscore them.
Margins = Callable[[FloatArray], FloatArray]

MODULATION: Modulation = "sd"
# Keeps the modulation positive where the training curves all agree.
FLOOR_SHARE = 1e-6
# Equal curves must tie, though their sums of squares may be rounded differently.
ROUNDING = 1 + 1e-11


@dataclass(frozen=True, eq=False, slots=True)
class CurveSet(Bands):
    """A conformal set of curves, with the band that it lies in.

    Attributes
    ----------
    lower, upper : ndarray
        The band, at each point of the grid.
    prediction : ndarray
        The mean curve.
    columns : list or None
        The names of the grid points, if a DataFrame gave them.
    guarantee : Guarantee
        The bounds on the chance that the set holds a new curve.

    Examples
    --------
    >>> curves = np.random.default_rng(0).normal(size=(200, 10))
    >>> band = sup_norm_band(curves, rng=1)
    >>> band.contains([np.zeros(10), np.full(10, 9.0)]).tolist()
    [True, False]
    """

    prediction: FloatArray | None = field(default=None, kw_only=True)
    columns: list[Hashable] | None = field(default=None, kw_only=True)

    def contains(self, z: ArrayLike) -> BoolArray:
        """Whether the set itself holds a curve, or each row of a matrix of curves."""
        labels = list(cast(Given, z).axes[-1]) if is_pandas(z) else None
        if labels and self.columns and labels != self.columns:
            raise ValueError(f"the band has the columns {self.columns} but z has {labels}")
        curves = as_curves(z if np.ndim(z) > 1 else np.atleast_2d(z), np.size(self.lower))
        if self.member is not None:
            return np.asarray(self.member(curves))
        inside = np.less_equal(self.lower, curves) & np.less_equal(curves, self.upper)
        return np.asarray(inside.all(axis=1))


def as_curves(z: Given, points: int | None = None) -> FloatArray:
    """Finite doubles, with one curve per row."""
    if np.ndim(z) != 2:
        raise ValueError(f"z must have one curve per row, but its shape is {np.shape(z)}")
    return as_matrix(z.toarray() if hasattr(z, "toarray") else z, "z", columns=points)


def calibrate_sup_norm(
    data: Curves, alpha: float, seed: int, modulation: Modulation, train_share: float
) -> CurveSet:
    centre, training, calibration = _split_residuals(data.z, train_share, seed)
    scale = _fit_modulation(training, modulation, alpha)
    scores = (calibration / scale).max(axis=-1)
    return CurveSet(
        *Band(centre, centre, scale, scale).widened(upper_quantile(scores, alpha)),
        data.grid,
        pivot=partial(_pivot, partial(_sup_margins, scores, centre, scale), seed),
        prediction=centre,
        guarantee=rank_guarantee(len(scores), alpha, not has_ties(scores)),
    )


def calibrate_l2(data: Curves, alpha: float, seed: int, train_share: float) -> CurveSet:
    centre, _, calibration = _split_residuals(data.z, train_share, seed)
    weights = _quadrature(data.grid)
    scores = calibration**2 @ weights
    quantile, reach = float(upper_quantile(scores, alpha)) * ROUNDING, weights**-0.5
    return CurveSet(
        *Band(centre, centre, reach, reach).widened(np.sqrt(quantile)),
        data.grid,
        member=partial(_is_in_ball, centre, weights, quantile),
        pivot=partial(_pivot, partial(_l2_margins, scores, centre, weights), seed),
        prediction=centre,
        guarantee=rank_guarantee(len(scores), alpha, not has_ties(scores)),
    )


def intersect_l2_balls(data: Curves, alpha: float, seed: int) -> CurveSet:
    n, weights = len(data.z), _quadrature(data.grid)
    if n < 2:
        raise ValueError(f"full conformal prediction needs at least 2 curves, not {n}")
    mean = _mean(data.z)
    deviations = data.z - mean
    squares = deviations**2 @ weights
    margins = partial(_full_margins, squares, mean, weights, deviations)
    # One row for each grid point, and one column for each ball.
    centres = -deviations.T / (n - 1)
    reach = np.outer(weights**-0.5, np.sqrt(squares) * (ROUNDING * n / (n - 1)))
    return CurveSet(
        mean + lower_quantile(centres - reach, alpha),
        mean + upper_quantile(centres + reach, alpha),
        data.grid,
        member=partial(_is_outscored, margins, lower_rank(n, alpha)),
        pivot=partial(_pivot, margins, seed),
        prediction=mean,
        guarantee=rank_guarantee(n, alpha, not has_ties(squares)),
    )


@shared
def _split_residuals(z: FloatArray, train_share: float, seed: int) -> tuple[FloatArray, ...]:
    """The training mean, and the training and calibration curves' distances from it."""
    train, calibration = (z[rows] for rows in random_split(len(z), train_share, seed))
    centre = _mean(train)
    if not np.isfinite(calibration).all():
        raise ValueError("the curves hold NaN or infinite values")
    return centre, np.abs(train - centre), np.abs(calibration - centre)


def _mean(z: FloatArray) -> FloatArray:
    # From the first curve, so that a point at which all agree has residuals of exactly zero.
    mean = z[0] + (z - z[0]).mean(axis=0)
    if not np.isfinite(mean).all():
        raise ValueError("the curves hold NaN or infinite values")
    return mean


def _fit_modulation(distances: FloatArray, modulation: Modulation, alpha: float) -> FloatArray:
    require_known("modulation", modulation, among=get_args(Modulation))
    if modulation == "constant":
        return np.ones(distances.shape[1])
    if modulation == "sd":
        scale = np.sqrt((distances**2).mean(axis=0))
    else:
        norms = distances.max(axis=1)
        scale = distances[norms <= upper_quantile(norms, alpha)].max(axis=0)
    return np.maximum(scale, FLOOR_SHARE * scale.max() or 1.0)


def _quadrature(grid: FloatArray) -> FloatArray:
    """Each point's share of the domain. Cells meet half way, and the outer two are symmetric."""
    widths = np.gradient(grid) if len(grid) > 1 else np.ones(1)
    if not (np.diff(grid) > 0).all():
        raise ValueError("the grid must be strictly increasing")
    return widths / widths.sum()


def _margins(scores: FloatArray, new: FloatArray) -> FloatArray:
    """scores - new, and zero where they differ by rounding only."""
    margins = scores - new
    margins[np.abs(margins) <= (ROUNDING - 1) * scores] = 0
    return margins


def _sup_margins(
    scores: FloatArray, centre: FloatArray, scale: FloatArray, curve: FloatArray
) -> FloatArray:
    return scores - (np.abs(curve - centre) / scale).max()


def _l2_margins(
    scores: FloatArray, centre: FloatArray, weights: FloatArray, curve: FloatArray
) -> FloatArray:
    return _margins(scores, (curve - centre) ** 2 @ weights)


def _full_margins(
    squares: FloatArray,
    mean: FloatArray,
    weights: FloatArray,
    deviations: FloatArray,
    curves: FloatArray,
) -> FloatArray:
    """For each new curve and each i, a number with the sign of R_i - R_new."""
    n, new = len(squares), curves - mean
    own = ((n - 1) * new**2 @ weights)[..., None] + 2 * (new * weights) @ deviations.T
    return _margins((n + 1) * squares, own)


def _is_in_ball(
    centre: FloatArray, weights: FloatArray, quantile: float, curves: FloatArray
) -> BoolArray:
    return (curves - centre) ** 2 @ weights <= quantile


def _is_outscored(margins: Margins, times: int, curves: FloatArray) -> BoolArray:
    return (margins(curves) >= 0).sum(axis=1) >= times


def _pivot(margins: Margins, seed: int, curves: FloatArray) -> float:
    """The smoothed p-value of one test curve."""
    row, uniform = pivot_point(len(curves), seed)
    return smoothed_p_value(margins(curves[row]), 0.0, uniform)
