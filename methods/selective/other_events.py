"""Array functions for selection events other than the LASSO's."""

from __future__ import annotations

import math
from numbers import Real
from typing import TYPE_CHECKING, get_args

import numpy as np
from numpy.typing import ArrayLike

from simstudy.numerics.arrays import FloatArray, as_level, as_matrix, as_vector
from simstudy.parameters import ALPHA

from .polyhedron import THRESHOLD, Sides, passing, polyhedron_offsets
from .tables import tabulate_law
from .truncated import Truncated

if TYPE_CHECKING:
    import pandas as pd


def polyhedral_lemma(
    D: ArrayLike,
    A: ArrayLike,
    b: ArrayLike,
    *,
    estimate: ArrayLike,
    variance: ArrayLike,
    cross_covariance: ArrayLike,
    alpha: float = ALPHA,
) -> pd.DataFrame:
    """Give intervals for the means of estimates t, valid given that the data D have AD <= b.

    D and t are jointly normal, `variance` is Var(t) and `cross_covariance` is Cov(D, t), with one
    column for each estimate. With Gamma = Cov(D, t) / Var(t), the remainder N = D - Gamma t is
    independent of t. Given N, t is normal and truncated to {t: A (N + Gamma t) <= b}.

    Parameters
    ----------
    D : array_like of shape (m,)
        The data on which the selection was made.
    A, b : array_like of shapes (k, m) and (k,)
        The k inequalities of the selection.
    estimate, variance : array_like of shape (targets,)
        For the contrast t = eta'D with Cov(D) = S, the variance is eta'S eta.
    cross_covariance : array_like of shape (m, targets)
        For that contrast, S eta.
    alpha : float
        One minus the level of the intervals.

    Returns
    -------
    DataFrame
        As for `polyhedral`, without `lasso`. The one-sided p-value is against a positive mean.

    References
    ----------
    Lee, Sun, Sun and Taylor (2016), Annals of Statistics 44, 907-927.

    Examples
    --------
    A standard normal variable that is seen only if it is at least 2:

    >>> from simstudy.methods import selective
    >>> table = selective.polyhedral_lemma(
    ...     [2.5], [[-1]], [-2], estimate=[2.5], variance=[1], cross_covariance=[[1]]
    ... )
    >>> table.p_one_sided.round(3).tolist()
    [0.273]
    """
    data = as_vector(D, "D")
    constraints = as_matrix(A, "A", columns=len(data))
    bounds = as_vector(b, "b", length=len(constraints))
    t = as_vector(estimate, "estimate").copy()
    variances = as_vector(variance, "variance", length=len(t))
    cross = as_matrix(cross_covariance, "cross_covariance", columns=len(t))
    if len(cross) != len(data):
        raise ValueError(f"cross_covariance has {len(cross)} rows where {len(data)} are needed")
    if variances.min() <= 0:
        raise ValueError(f"variance must be positive, not {variances.min()}")
    slack = bounds - constraints @ data
    broken = np.flatnonzero(slack < -_rounding(constraints, data))
    if len(broken):
        raise ValueError(f"D is not in the event: row {broken[0]} of AD exceeds b")
    # Without this, a constraint that is tight but does not move would truncate at the estimate.
    moves = constraints @ cross
    moves[np.abs(moves) <= _rounding(constraints, cross)] = 0
    sd = np.sqrt(variances)
    offsets = polyhedron_offsets(np.maximum(slack, 0), np.ascontiguousarray((moves / sd).T))
    return tabulate_law(
        Truncated(t, sd, offsets), as_level(alpha), range(len(t)), np.ones(len(t), bool)
    )


def file_drawer(
    z: ArrayLike, *, threshold: float = THRESHOLD, sides: Sides = 1, alpha: float = ALPHA
) -> pd.DataFrame:
    """Give intervals for the means of those z ~ N(mean, 1) that pass a threshold.

    With one side the rule is z > threshold, and an interval grows without bound as z nears it.
    With two it is ``|z| > threshold``, and the lengths stay bounded.

    Parameters
    ----------
    z : array_like of shape (n,)
        Independent z-scores.
    threshold : float
        Only the z-scores beyond it are reported.
    sides : {1, 2}
        Whether large values alone are reported, or large absolute values.
    alpha : float
        One minus the level of the intervals.

    Returns
    -------
    DataFrame
        As for `polyhedral`, without `lasso`, with a row for each z that passes. The one-sided
        p-value is on the side that was passed.

    References
    ----------
    Zhong and Prentice (2008), Biostatistics 9, 621-634; Fithian, Sun and Taylor (2014).

    Examples
    --------
    >>> from simstudy.methods import selective
    >>> selective.file_drawer([0.3, 2.5, -4.0], threshold=2.0, sides=2).variable.tolist()
    [1, 2]
    """
    if sides not in get_args(Sides):
        raise ValueError(f"sides must be 1 or 2, not {sides!r}")
    if not isinstance(threshold, Real) or not 0 <= threshold < math.inf:
        raise ValueError(f"threshold must be a number, at least 0, not {threshold!r}")
    reported, law = passing(as_vector(z, "z"), threshold, sides)
    return tabulate_law(law, as_level(alpha), reported.tolist(), law.estimate > 0)


def _rounding(left: FloatArray, right: FloatArray) -> FloatArray:
    return 1e-14 * (np.abs(left) @ np.abs(right))
