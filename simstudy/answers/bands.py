"""Prediction and confidence bands for whole curves."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from simstudy.answers.base import Answer, Picture
from simstudy.answers.tallies import (
    Curve,
    Ragged,
    Tallies,
    interval_lengths,
    named_tallies,
    pivot_tallies,
    refuse_nan,
)
from simstudy.contracts.draw import value_of
from simstudy.numerics.arrays import BoolArray, FloatArray

MAX_CURVE_POINTS = 50


@dataclass(frozen=True, eq=False, slots=True)
class Bands(Answer):
    """A band for whole curves. The truth is one curve, or a matrix with a curve in each row.

    Parameters
    ----------
    lower, upper : array_like
        The closed limits along the grid: one band for all test curves, or a row for each.
    grid : array_like, optional
        The points, for figures.
    member : callable, optional
        For a band that is only the envelope of a smaller set. It takes the curves and says which
        lie in that set.
    pivot : callable, optional
        Takes the curves and returns p-values for as many of them as it likes.
    target, guarantee, extras
        As for every `Answer`.

    Notes
    -----
    `coverage` is that of the set, `band_coverage` that of the band at all grid points at once, and
    `pointwise_coverage` that of the band at one point. The length is the mean width over the grid.

    Examples
    --------
    >>> grid = np.linspace(0, 1, 50)
    >>> answer = Bands(np.sin(grid) - 0.5, np.sin(grid) + 0.5, grid)
    """

    lower: ArrayLike
    upper: ArrayLike
    grid: ArrayLike | None = None
    member: Callable[[FloatArray], ArrayLike] | None = None
    pivot: Callable[[FloatArray], ArrayLike] | None = None

    def score(self, truth: object, alpha: float) -> tuple[Any, ...]:
        curves = np.atleast_2d(np.asarray(value_of(self.target, truth), np.float64))
        lower, upper = self._limits(curves)
        inside = (lower <= curves) & (curves <= upper)
        in_band = inside.all(axis=1)
        in_set = in_band if self.member is None else np.asarray(self.member(curves))
        if in_set.shape != in_band.shape or in_set.dtype != bool:
            raise ValueError(f"member must return True or False for each of {len(curves)} curves")
        widths = interval_lengths(lower, upper)
        infinite = np.isinf(widths).any(axis=1).mean() * len(curves)
        whole = (np.isneginf(lower) & np.isposinf(upper)).all(axis=1).mean() * len(curves)
        named = {
            "band_coverage": np.count_nonzero(in_band) / in_band.size,
            "pointwise_coverage": np.count_nonzero(inside) / inside.size,
            **self._along_grid(inside, widths),
        }
        pivot = None if self.pivot is None else self.pivot(curves)
        return len(curves), np.count_nonzero(in_set), infinite, whole, widths.mean(), pivot, named

    def picture(self, data: object) -> Picture:
        return "band"

    def _limits(self, curves: FloatArray) -> tuple[FloatArray, FloatArray]:
        lower = np.atleast_2d(np.asarray(self.lower, np.float64))
        upper = np.atleast_2d(np.asarray(self.upper, np.float64))
        fits = lower.shape == upper.shape and lower.shape in (curves.shape, (1, curves.shape[1]))
        if not fits or curves.ndim != 2 or not curves.size:
            raise ValueError(
                "lower, upper and the test curves must have one value per grid point, but their "
                f"shapes are {np.shape(self.lower)}, {np.shape(self.upper)} and {curves.shape}"
            )
        refuse_nan(lower, "a lower limit")
        refuse_nan(upper, "an upper limit")
        refuse_nan(curves, "a test curve")
        return lower, upper

    def _along_grid(self, inside: BoolArray, widths: FloatArray) -> dict[str, Curve]:
        points = inside.shape[1]
        grid = np.arange(points) if self.grid is None else np.asarray(self.grid)
        if grid.shape != (points,):
            raise ValueError(f"the grid has shape {grid.shape} for curves of {points} points")
        kept = slice(None, None, -(-points // MAX_CURVE_POINTS))
        return {
            "coverage_by_grid": Curve(grid[kept], inside[:, kept].mean(axis=0)),
            "length_by_grid": Curve(grid[kept], widths[:, kept].mean(axis=0)),
        }

    @classmethod
    def tally(cls, scores: Sequence[Any], alpha: float) -> Tallies:
        count, covered, infinite, whole, width, pivots, named = zip(*scores, strict=True)
        return {
            "count": np.array(count, np.float64),
            "covered": np.array(covered, np.float64),
            "infinite": np.array(infinite, np.float64),
            "whole": np.array(whole, np.float64),
            "length": Ragged.of(width),
            **named_tallies(named),
            **pivot_tallies(pivots),
        }
