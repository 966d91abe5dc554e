"""Multiple-testing procedures that allow for the dependence among conformal p-values."""

import numpy as np
from numpy.typing import ArrayLike

from simstudy.numerics.arrays import BoolArray, FloatArray, as_level, as_vector
from simstudy.parameters import ALPHA

# Conformal p-values are fractions and often equal their critical value, which is a rejection.
_ROUNDING = 1 + 1e-14


def benjamini_hochberg(p: ArrayLike, *, alpha: float = ALPHA) -> BoolArray:
    """Reject the j smallest of M p-values, j being the largest with p_(j) <= alpha j / M.

    The false discovery rate is at most alpha times the share of nulls if the p-values are
    independent or positively dependent (PRDS), as conformal ones are. Benjamini and Hochberg
    (1995); Bates, Candes, Lei, Romano and Sesia (2021).
    """
    return _step_up(_as_p_values(p), as_level(alpha))


def storey(p: ArrayLike, *, alpha: float = ALPHA) -> BoolArray:
    """Benjamini-Hochberg at alpha / `null_share(p)`, which gains power when outliers are many.

    The false discovery rate is at most alpha for independent p-values and for conformal ones
    without ties. Storey, Taylor and Siegmund (2004); Bates et al. (2021).
    """
    return _step_up(_as_p_values(p), as_level(alpha) / null_share(p))


def null_share(p: ArrayLike) -> float:
    """Storey's estimate (1 + #{p > 1/2}) / (M / 2). Capping it at 1 would void the guarantee."""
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
