"""Multiple-testing procedures that allow for the dependence among conformal p-values."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from simstudy.numerics.arrays import BoolArray, FloatArray, as_level, as_vector
from simstudy.parameters import ALPHA

# Conformal p-values are fractions and often equal their critical value, which is a rejection.
_ROUNDING = 1 + 1e-14


def benjamini_hochberg(p: ArrayLike, *, alpha: float = ALPHA) -> BoolArray:
    """Reject hypotheses by the rule of Benjamini and Hochberg.

    Of M p-values it rejects the j smallest, where j is the largest with ``p_(j) <= alpha j / M``.

    Parameters
    ----------
    p : array_like
        The p-values.
    alpha : float
        The false discovery rate to allow.

    Returns
    -------
    ndarray of bool
        Whether each hypothesis is rejected.

    Notes
    -----
    The false discovery rate is at most alpha times the share of nulls if the p-values are
    independent or positively dependent (PRDS), as conformal ones are.

    References
    ----------
    Benjamini and Hochberg (1995); Bates, Candes, Lei, Romano and Sesia (2021).

    Examples
    --------
    >>> benjamini_hochberg([0.01, 0.5, 0.03], alpha=0.05).tolist()
    [True, False, True]
    """
    return _step_up(_as_p_values(p), as_level(alpha))


def storey(p: ArrayLike, *, alpha: float = ALPHA) -> BoolArray:
    """Reject hypotheses by Storey's rule, which gains power when many of them are false.

    It is `benjamini_hochberg` at the level ``alpha / null_share(p)``.

    Parameters
    ----------
    p : array_like
        The p-values.
    alpha : float
        The false discovery rate to allow.

    Returns
    -------
    ndarray of bool
        Whether each hypothesis is rejected.

    Notes
    -----
    The false discovery rate is at most alpha for independent p-values, and for conformal ones
    without ties.

    References
    ----------
    Storey, Taylor and Siegmund (2004); Bates, Candes, Lei, Romano and Sesia (2021).

    Examples
    --------
    >>> storey([0.01, 0.02, 0.06, 0.4], alpha=0.05).tolist()
    [True, True, True, False]
    """
    return _step_up(_as_p_values(p), as_level(alpha) / null_share(p))


def null_share(p: ArrayLike) -> float:
    """Estimate the share of true hypotheses as Storey does, by ``(1 + #{p > 1/2}) / (M / 2)``.

    Parameters
    ----------
    p : array_like
        The M p-values.

    Returns
    -------
    float
        It may exceed 1, because capping it would void the guarantee of `storey`.

    Examples
    --------
    >>> null_share([0.01, 0.02, 0.06, 0.4])
    0.5
    """
    p = _as_p_values(p)
    return (1 + int(np.count_nonzero(p > 0.5))) / (0.5 * len(p))


def _step_up(p: FloatArray, level: float) -> BoolArray:
    ordered = np.sort(p)
    passing = ordered[ordered <= np.arange(1, len(p) + 1) * (level * _ROUNDING / len(p))]
    return p <= passing.max(initial=-1.0)


def _as_p_values(values: ArrayLike) -> FloatArray:
    p = as_vector(values, "p")
    if not len(p):
        raise ValueError("p must hold at least one p-value")
    if p.min() < 0 or p.max() > 1:
        raise ValueError(f"p must lie in [0, 1], but runs from {p.min()} to {p.max()}")
    return p
