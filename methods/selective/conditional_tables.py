"""Conditional inference after the LASSO, for one data set.

Every function takes `X` and `y` as arrays or DataFrames, and these keywords for the LASSO:
`penalty` (a number, or "cv", which voids the guarantee), `penalty_scale` (see `convert_penalty`),
`family` ("gaussian" or "logistic"), `intercept` and `weights` (one for each column; 0 leaves it
unpenalised). Nothing is centred or scaled. `rng` draws folds and resamples, where there are any.

The table has one row for each selected variable: `variable`, `lasso`, `estimate`, its `sd` before
truncation, the `truncation` set, `p_one_sided` (on the side of the LASSO's sign), `p_two_sided`,
and the equal-tailed interval `lower`, `upper`.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, Unpack

import numpy as np
from numpy.typing import ArrayLike

from simstudy.errors import unknown
from simstudy.numerics.arrays import IntArray
from simstudy.numerics.glm import Link
from simstudy.parameters import ALPHA

from .full_targets import full_given_selected, full_given_signs
from .marginal_signs import partial_given_active
from .pairs_model import (
    RESAMPLES,
    Covariance,
    chosen_by_sandwich,
    chosen_by_sigma,
    refit_by_bootstrap,
    refit_by_sandwich,
)
from .reporting import LassoOptions, Problem, Seed, checked_problem, one_of, require_binary
from .selection import Selection, Sigma, noise_level
from .signs import partial_given_signs
from .truncated_normal import Truncated

if TYPE_CHECKING:
    import pandas as pd


def polyhedral(
    X: ArrayLike,
    y: ArrayLike,
    *,
    sigma: Sigma = None,
    alpha: float = ALPHA,
    rng: Seed = None,
    **lasso: Unpack[LassoOptions],
) -> pd.DataFrame:
    """The selected model's coefficients, given the active set E and its signs s.

    With V = (X_E'X_E)^-1, the estimate V X_E'y is N(V X_E' E[y], sigma^2 V), truncated to where
    the LASSO keeps its signs. This is exact for Gaussian noise of known constant variance,
    whatever the mean, and p may exceed n. Without `sigma`, it is estimated from the full model,
    which needs n > p. For the logistic family the estimate is one Newton step from the LASSO,
    sigma is 1 unless it is "estimate", and the law is asymptotic. With large coefficients one
    step falls short and the intervals undercover. A warning then points to `chosen_target`.

    Lee, Sun, Sun and Taylor (2016); Taylor and Tibshirani (2018).
    """
    return _table(checked_problem(X, y, rng, lasso), partial_given_signs, sigma, alpha)


def sign_marginalised(
    X: ArrayLike,
    y: ArrayLike,
    *,
    sigma: Sigma = None,
    alpha: float = ALPHA,
    rng: Seed = None,
    **lasso: Unpack[LassoOptions],
) -> pd.DataFrame:
    """As `polyhedral`, given the active set alone: the truncation set is the union over signs.

    The union is found by following the solution along the line, not by trying 2^|E| signs.

    Lee, Sun, Sun and Taylor (2016); Le Duy and Takeuchi (2021).
    """
    return _table(checked_problem(X, y, rng, lasso), partial_given_active, sigma, alpha)


def polyhedral_full_target(
    X: ArrayLike,
    y: ArrayLike,
    *,
    sigma: Sigma = None,
    alpha: float = ALPHA,
    rng: Seed = None,
    **lasso: Unpack[LassoOptions],
) -> pd.DataFrame:
    """As `polyhedral`, for the selected variables' coefficients in the full model, (X'X)^-1 X'E[y].

    X must have full column rank. The inactive constraints move with this target and truncate it.

    Lee, Sun, Sun and Taylor (2016).
    """
    return _table(checked_problem(X, y, rng, lasso), full_given_signs, sigma, alpha)


def full_model(
    X: ArrayLike,
    y: ArrayLike,
    *,
    sigma: Sigma = None,
    alpha: float = ALPHA,
    rng: Seed = None,
    **lasso: Unpack[LassoOptions],
) -> pd.DataFrame:
    """Each selected variable's coefficient in the full model, given only that it was selected.

    Let t be the estimate, v = ((X'X)^-1)_jj, and g the score of column j against the LASSO without
    it. Then t is normal outside the interval t - v g +/- v w_j. X must have full column rank;
    the other assumptions are those of `polyhedral`.

    Liu, Markovic and Tibshirani (2018); Markovic (2019) for the logistic family.
    """
    return _table(checked_problem(X, y, rng, lasso), full_given_selected, sigma, alpha)


def pairs(
    X: ArrayLike,
    y: ArrayLike,
    *,
    covariance: Covariance = "sandwich",
    resamples: int = RESAMPLES,
    alpha: float = ALPHA,
    rng: Seed = None,
    **lasso: Unpack[LassoOptions],
) -> pd.DataFrame:
    """The selected model's population coefficients given (E, s), for independent rows of any law.

    The joint covariance of the refit and of X_I'r, with r its residuals, is the sandwich
    sum_i psi_i psi_i', where psi_i = r_i (V x_iE, x_iI - Q_IE V x_iE), or that of `resamples`
    refits on resampled rows, less any that are collinear. Both blocks of constraints are kept.
    The law is asymptotic, for fixed p and selections that are not rare.

    Taylor (2020), Stats 364, "Conditional inference II".
    """
    one_of(covariance, Covariance, "covariance")
    if not isinstance(resamples, Integral) or resamples < 2:
        raise ValueError(f"resamples must be a whole number, at least 2, not {resamples!r}")
    return _pairs_table(checked_problem(X, y, rng, lasso), covariance, resamples, alpha)


def chosen_target(
    X: ArrayLike,
    y: ArrayLike,
    choose: Callable[[list[Any], list[int]], Sequence[Any]],
    *,
    link: Link | None = None,
    model: Literal["saturated", "pairs"] | None = None,
    sigma: Sigma = None,
    alpha: float = ALPHA,
    rng: Seed = None,
    **lasso: Unpack[LassoOptions],
) -> pd.DataFrame:
    """The coefficients of a model that is chosen from (E, s) and nothing else, given (E, s).

    `choose(variables, signs)` gets the selected penalised variables and their signs, and returns
    the variables of the model. The intercept and unpenalised variables are always in it; the
    event does not fix their signs. `link` is "identity", "logit" or "probit", by default the
    family's own. The "saturated" model, the default for a linear target after a Gaussian LASSO,
    has the assumptions of `polyhedral`. Otherwise they are those of `pairs`, with the sandwich
    covariance of the new estimate and the selection event. A variable that the LASSO left out
    has its one-sided p-value against a positive coefficient.

    Taylor (2020), Stats 364, "Conditional inference II".
    """
    problem = checked_problem(X, y, rng, lasso)
    fit = problem.select()
    link = link or ("logit" if fit.logistic else "identity")
    one_of(link, Link, "link")
    linear = link == "identity" and not fit.logistic
    model = model or ("saturated" if linear else "pairs")
    one_of(model, Literal["saturated", "pairs"], "model")
    if link != "identity":
        require_binary(fit.y)
    if model == "saturated" and not linear:
        raise ValueError("the saturated model needs family='gaussian' and link='identity'")
    if model == "pairs" and sigma is not None:
        raise ValueError(f"the pairs model does not use sigma, but sigma is {sigma!r}")
    columns = _chosen_columns(problem, fit, choose)
    if model == "pairs":
        return problem.table(fit, chosen_by_sandwich(fit, columns, link), alpha, columns)
    law = chosen_by_sigma(fit, columns, noise_level(fit, sigma)[0])
    return problem.table(fit, law, alpha, columns)


def _chosen_columns(
    problem: Problem, fit: Selection, choose: Callable[[list[Any], list[int]], Sequence[Any]]
) -> IntArray:
    places = {name: j for j, name in enumerate(problem.names)}
    if len(places) < len(problem.names):
        raise ValueError("the variables cannot be chosen by name: two of them have the same name")
    selected = fit.active[fit.weights[fit.active] > 0]
    signs = np.sign(fit.coef[selected]).astype(int).tolist()
    columns = set(np.flatnonzero(fit.weights == 0).tolist())
    for name in choose([problem.names[j] for j in selected], signs):
        if name not in places:
            raise unknown("variable", name, map(str, places))
        columns.add(places[name])
    return np.array(sorted(columns), np.intp)


def _pairs_table(
    problem: Problem, covariance: Covariance, resamples: int, alpha: float
) -> pd.DataFrame:
    fit = problem.select(one_step=True)
    if covariance == "sandwich":
        return problem.table(fit, refit_by_sandwich(fit), alpha)
    return problem.table(fit, refit_by_bootstrap(fit, resamples, problem.seed), alpha)


def _table(
    problem: Problem, law: Callable[[Selection, float], Truncated], sigma: Sigma, alpha: float
) -> pd.DataFrame:
    fit = problem.select(one_step=True)
    level = noise_level(fit, sigma)[0]
    table = problem.table(fit, law(fit, level), alpha)
    table.attrs["sigma"] = level
    return table
