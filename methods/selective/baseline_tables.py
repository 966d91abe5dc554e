"""Intervals to compare the conditional ones with. Keywords and tables are as for `polyhedral`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

from numpy.typing import ArrayLike

from simstudy.numerics.arrays import as_level
from simstudy.parameters import ALPHA

from .baselines import (
    SELECTION_SHARE,
    ignoring_selection,
    on_held_out_noise,
    on_held_out_rows,
    over_all_contrasts,
)
from .reporting import LassoOptions, Seed, checked_problem
from .selection import Sigma

if TYPE_CHECKING:
    import pandas as pd


def naive(
    X: ArrayLike,
    y: ArrayLike,
    *,
    alpha: float = ALPHA,
    rng: Seed = None,
    **lasso: Unpack[LassoOptions],
) -> pd.DataFrame:
    """Least-squares t intervals on the selected columns, or Wald intervals for a logistic fit.

    They ignore the selection, and do not cover at their level.
    """
    problem = checked_problem(X, y, rng, lasso)
    fit = problem.select()
    return problem.table(fit, ignoring_selection(fit), alpha)


def data_splitting(
    X: ArrayLike,
    y: ArrayLike,
    *,
    selection_share: float = SELECTION_SHARE,
    sigma: Sigma = None,
    alpha: float = ALPHA,
    rng: Seed = None,
    **lasso: Unpack[LassoOptions],
) -> pd.DataFrame:
    """Select on a random share of the rows, and give classical intervals from the others.

    The target is the projection of the mean on the selected columns of the held-out rows, which
    are `table.attrs["held_out"]`. The penalty's scale refers to the rows that select. With
    Gaussian noise the intervals are exact if `sigma` is given. Otherwise it is estimated from the
    held-out residuals, which is conservative if the selected model is wrong.

    Cox (1975).
    """
    problem = checked_problem(X, y, rng, lasso)
    share = as_level(selection_share, "selection_share")
    fit, law, held = on_held_out_rows(
        problem.X, problem.y, problem.lasso, sigma, share, problem.seed
    )
    table = problem.table(fit, law, alpha)
    table.attrs["held_out"] = sorted(held.tolist())
    return table


def randomised_splitting(
    X: ArrayLike,
    y: ArrayLike,
    *,
    selection_share: float = SELECTION_SHARE,
    sigma: Sigma = None,
    alpha: float = ALPHA,
    rng: Seed = None,
    **lasso: Unpack[LassoOptions],
) -> pd.DataFrame:
    """Select on U = y + g e and estimate from V = y - e / g, where e is new N(0, sigma^2) noise.

    U and V are independent for Gaussian noise of known constant variance, so normal intervals
    from V are exact for the target of `polyhedral`. U holds the share 1 / (1 + g^2) of the
    information. The LASSO is fitted to U sqrt(share), which has the variance of y.

    Rasines and Young (2023).
    """
    problem = checked_problem(X, y, rng, lasso)
    share = as_level(selection_share, "selection_share")
    fit, law = on_held_out_noise(problem.X, problem.y, problem.lasso, sigma, share, problem.seed)
    return problem.table(fit, law, alpha)


def scheffe(
    X: ArrayLike,
    y: ArrayLike,
    *,
    sigma: Sigma = None,
    alpha: float = ALPHA,
    rng: Seed = None,
    **lasso: Unpack[LassoOptions],
) -> pd.DataFrame:
    """Intervals that hold at once for every coefficient of every submodel, however it is chosen.

    They are estimate +/- sd sqrt(r F(r, n - r; 1 - alpha)), with r the rank of X, or the
    chi-squared version if `sigma` is given. The noise must be Gaussian with constant variance.
    The p-values are simultaneous too.

    Scheffe (1953); Berk, Brown, Buja, Zhang and Zhao (2013).
    """
    problem = checked_problem(X, y, rng, lasso)
    fit = problem.select()
    return problem.table(fit, over_all_contrasts(fit, sigma), alpha)
