"""Inference after the LASSO, for one data set.

Every function takes `X` and `y` as arrays or DataFrames, and these keywords for the LASSO:
`penalty` (a number, or "cv", which voids the guarantee), `penalty_scale` (see `convert_penalty`),
`family` ("gaussian" or "logistic"), `intercept` and `weights` (one for each column; 0 leaves it
unpenalised). Nothing is centred or scaled. `rng` draws folds and resamples, where there are any.

The table has one row for each selected variable: `variable`, `lasso`, `estimate`, its `sd` before
truncation, the `truncation` set, `p_one_sided` (on the side of the LASSO's sign), `p_two_sided`,
and the equal-tailed interval `lower`, `upper`.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from numbers import Integral, Real
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from simstudy.errors import require_known, unknown
from simstudy.numerics.arrays import FloatArray, IntArray, as_level, as_matrix, as_vector
from simstudy.numerics.glm import Link
from simstudy.parameters import ALPHA

from ..common.options import spread_options
from .baselines import (
    SELECTION_SHARE,
    ignoring_selection,
    on_held_out_noise,
    on_held_out_rows,
    over_all_contrasts,
)
from .cross_validation import penalty_grid, solutions
from .lasso_fit import LassoFit, Sigma, with_intercept
from .pairs_model import RESAMPLES, Covariance
from .penalty import LassoOptions, convert_penalty, relative_weights
from .polyhedron import THRESHOLD, Sides, passing, polyhedron_offsets
from .procedures import Inference, condition, condition_chosen, condition_pairs
from .tables import Problem, RandomSource, check_problem, tabulate_law
from .truncated_normal import Truncated

if TYPE_CHECKING:
    import pandas as pd

NoiseModel = Literal["saturated", "pairs"]
Chooser = Callable[[list[Hashable], list[int]], Sequence[Hashable]]

lasso_keywords = spread_options("lasso", LassoOptions())


@lasso_keywords
def polyhedral(
    X: ArrayLike,
    y: ArrayLike,
    *,
    sigma: Sigma = None,
    alpha: float = ALPHA,
    rng: RandomSource = None,
    lasso: LassoOptions,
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
    problem = check_problem(X, y, rng, lasso)
    return problem.tabulate(condition(problem.select(one_step=True), "polyhedral", sigma), alpha)


@lasso_keywords
def sign_marginalised(
    X: ArrayLike,
    y: ArrayLike,
    *,
    sigma: Sigma = None,
    alpha: float = ALPHA,
    rng: RandomSource = None,
    lasso: LassoOptions,
) -> pd.DataFrame:
    """As `polyhedral`, given the active set alone: the truncation set is the union over signs.

    The union is found by following the solution along the line, not by trying 2^|E| signs.

    Lee, Sun, Sun and Taylor (2016); Le Duy and Takeuchi (2021).
    """
    problem = check_problem(X, y, rng, lasso)
    return problem.tabulate(
        condition(problem.select(one_step=True), "sign_marginalised", sigma), alpha
    )


@lasso_keywords
def polyhedral_full_target(
    X: ArrayLike,
    y: ArrayLike,
    *,
    sigma: Sigma = None,
    alpha: float = ALPHA,
    rng: RandomSource = None,
    lasso: LassoOptions,
) -> pd.DataFrame:
    """As `polyhedral`, for the selected variables' coefficients in the full model, (X'X)^-1 X'E[y].

    X must have full column rank. The inactive constraints move with this target and truncate it.

    Lee, Sun, Sun and Taylor (2016).
    """
    problem = check_problem(X, y, rng, lasso)
    return problem.tabulate(
        condition(problem.select(one_step=True), "polyhedral_full_target", sigma), alpha
    )


@lasso_keywords
def full_model(
    X: ArrayLike,
    y: ArrayLike,
    *,
    sigma: Sigma = None,
    alpha: float = ALPHA,
    rng: RandomSource = None,
    lasso: LassoOptions,
) -> pd.DataFrame:
    """Each selected variable's coefficient in the full model, given only that it was selected.

    Let t be the estimate, v = ((X'X)^-1)_jj, and g the score of column j against the LASSO without
    it. Then t is normal outside the interval t - v g +/- v w_j. X must have full column rank;
    the other assumptions are those of `polyhedral`.

    Liu, Markovic and Tibshirani (2018); Markovic (2019) for the logistic family.
    """
    problem = check_problem(X, y, rng, lasso)
    return problem.tabulate(condition(problem.select(one_step=True), "full_model", sigma), alpha)


@lasso_keywords
def pairs(
    X: ArrayLike,
    y: ArrayLike,
    *,
    covariance: Covariance = "sandwich",
    resamples: int = RESAMPLES,
    alpha: float = ALPHA,
    rng: RandomSource = None,
    lasso: LassoOptions,
) -> pd.DataFrame:
    """The selected model's population coefficients given (E, s), for independent rows of any law.

    The joint covariance of the refit and of X_I'r, with r its residuals, is the sandwich
    sum_i psi_i psi_i', where psi_i = r_i (V x_iE, x_iI - Q_IE V x_iE), or that of `resamples`
    refits on resampled rows, less any that are collinear. Both blocks of constraints are kept.
    The law is asymptotic, for fixed p and selections that are not rare.

    Taylor (2020), Stats 364, "Conditional inference II".
    """
    require_known("covariance", covariance, among=get_args(Covariance))
    if not isinstance(resamples, Integral) or resamples < 2:
        raise ValueError(f"resamples must be a whole number, at least 2, not {resamples!r}")
    problem = check_problem(X, y, rng, lasso)
    fit = problem.select(one_step=True)
    return problem.tabulate(condition_pairs(fit, covariance, resamples, problem.seed), alpha)


@lasso_keywords
def chosen_target(
    X: ArrayLike,
    y: ArrayLike,
    choose: Chooser,
    *,
    link: Link | None = None,
    model: NoiseModel | None = None,
    sigma: Sigma = None,
    alpha: float = ALPHA,
    rng: RandomSource = None,
    lasso: LassoOptions,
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
    problem = check_problem(X, y, rng, lasso)
    fit = problem.select()
    link = link or ("logit" if fit.logistic else "identity")
    require_known("link", link, among=get_args(Link))
    linear = link == "identity" and not fit.logistic
    model = model or ("saturated" if linear else "pairs")
    require_known("model", model, among=get_args(NoiseModel))
    if model == "saturated" and not linear:
        raise ValueError("the saturated model needs family='gaussian' and link='identity'")
    if model == "pairs" and sigma is not None:
        raise ValueError(f"the pairs model does not use sigma, but sigma is {sigma!r}")
    columns = _chosen_columns(problem, fit, choose)
    return problem.tabulate(
        condition_chosen(fit, columns, link, model == "saturated", sigma), alpha
    )


def _chosen_columns(problem: Problem, fit: LassoFit, choose: Chooser) -> IntArray:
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


@lasso_keywords
def naive(
    X: ArrayLike,
    y: ArrayLike,
    *,
    alpha: float = ALPHA,
    rng: RandomSource = None,
    lasso: LassoOptions,
) -> pd.DataFrame:
    """Least-squares t intervals on the selected columns, or Wald intervals for a logistic fit.

    They ignore the selection, and do not cover at their level.
    """
    problem = check_problem(X, y, rng, lasso)
    fit = problem.select()
    return problem.tabulate(Inference(fit, ignoring_selection(fit), fit.active), alpha)


@lasso_keywords
def data_splitting(
    X: ArrayLike,
    y: ArrayLike,
    *,
    selection_share: float = SELECTION_SHARE,
    sigma: Sigma = None,
    alpha: float = ALPHA,
    rng: RandomSource = None,
    lasso: LassoOptions,
) -> pd.DataFrame:
    """Select on a random share of the rows, and give classical intervals from the others.

    The target is the projection of the mean on the selected columns of the held-out rows, which
    are `table.attrs["held_out"]`. The penalty's scale refers to the rows that select. With
    Gaussian noise the intervals are exact if `sigma` is given. Otherwise it is estimated from the
    held-out residuals, which is conservative if the selected model is wrong.

    Cox (1975).
    """
    problem = check_problem(X, y, rng, lasso)
    share = as_level(selection_share, "selection_share")
    fit, law, held = on_held_out_rows(
        problem.X, problem.y, problem.lasso, sigma, share, problem.seed
    )
    table = problem.tabulate(Inference(fit, law, fit.active), alpha)
    table.attrs["held_out"] = sorted(held.tolist())
    return table


@lasso_keywords
def randomised_splitting(
    X: ArrayLike,
    y: ArrayLike,
    *,
    selection_share: float = SELECTION_SHARE,
    sigma: Sigma = None,
    alpha: float = ALPHA,
    rng: RandomSource = None,
    lasso: LassoOptions,
) -> pd.DataFrame:
    """Select on U = y + g e and estimate from V = y - e / g, where e is new N(0, sigma^2) noise.

    U and V are independent for Gaussian noise of known constant variance, so normal intervals
    from V are exact for the target of `polyhedral`. U holds the share 1 / (1 + g^2) of the
    information. The LASSO is fitted to U sqrt(share), which has the variance of y.

    Rasines and Young (2023).
    """
    problem = check_problem(X, y, rng, lasso)
    share = as_level(selection_share, "selection_share")
    fit, law = on_held_out_noise(problem.X, problem.y, problem.lasso, sigma, share, problem.seed)
    return problem.tabulate(Inference(fit, law, fit.active), alpha)


@lasso_keywords
def scheffe(
    X: ArrayLike,
    y: ArrayLike,
    *,
    sigma: Sigma = None,
    alpha: float = ALPHA,
    rng: RandomSource = None,
    lasso: LassoOptions,
) -> pd.DataFrame:
    """Intervals that hold at once for every coefficient of every submodel, however it is chosen.

    They are estimate +/- sd sqrt(r F(r, n - r; 1 - alpha)), with r the rank of X, or the
    chi-squared version if `sigma` is given. The noise must be Gaussian with constant variance.
    The p-values are simultaneous too.

    Scheffe (1953); Berk, Brown, Buja, Zhang and Zhao (2013).
    """
    problem = check_problem(X, y, rng, lasso)
    fit = problem.select()
    return problem.tabulate(Inference(fit, over_all_contrasts(fit, sigma), fit.active), alpha)


@lasso_keywords
def lasso_path(
    X: ArrayLike, y: ArrayLike, penalties: ArrayLike | None = None, *, lasso: LassoOptions
) -> pd.DataFrame:
    """The exact solution at each penalty: one row for each, and one column for each variable.

    `penalties` are on `penalty_scale`. By default there are 100, geometric from where nothing is
    selected down to a thousandth of that, or a hundredth if p >= n. The other keywords are those
    of `polyhedral`.
    """
    import pandas as pd

    if lasso.penalty != LassoOptions().penalty:
        raise ValueError("lasso_path takes `penalties`, not `penalty`")
    X, y, settings, names, _ = check_problem(X, y, 0, lasso)
    X = with_intercept(X) if settings.intercept else X
    n, scale, logistic = len(y), settings.penalty_scale, settings.family == "logistic"
    relative = relative_weights(settings, len(names))
    if penalties is None:
        summed = penalty_grid(X, y, relative, logistic, 100)
        penalties = [convert_penalty(value, n=n, source="sum", to=scale) for value in summed]
    given = as_vector(penalties, "penalties")
    if not len(given):
        raise ValueError("penalties is empty")
    summed = np.array([convert_penalty(value, n=n, source=scale) for value in given.tolist()])
    coefs = solutions(X, y, relative, logistic, summed)
    return pd.DataFrame(coefs, index=pd.Index(given, name="penalty"), columns=names)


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
    """Inference for the means of estimates t, given that the data D lie in {AD <= b}.

    D and t are jointly normal, `variance` is Var(t) and `cross_covariance` is Cov(D, t), with one
    column for each estimate. With Gamma = Cov(D, t) / Var(t), the remainder N = D - Gamma t is
    independent of t. Given N, t is normal and truncated to {t: A (N + Gamma t) <= b}. For the
    contrast t = eta'D with Cov(D) = S, pass eta'S eta and S eta. The one-sided p-value is against
    a positive mean.

    Lee, Sun, Sun and Taylor (2016).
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
    return tabulate_law(Truncated(t, sd, offsets), alpha, range(len(t)), True)


def file_drawer(
    z: ArrayLike, *, threshold: float = THRESHOLD, sides: Sides = 1, alpha: float = ALPHA
) -> pd.DataFrame:
    """Inference for the means of those z ~ N(mean, 1) that pass a threshold.

    With one side the rule is z > threshold, and an interval grows without bound as z nears it.
    With two it is |z| > threshold, and the lengths stay bounded. The one-sided p-value is on
    the side that was passed.

    Zhong and Prentice (2008); Fithian, Sun and Taylor (2014).
    """
    if sides not in get_args(Sides):
        raise ValueError(f"sides must be 1 or 2, not {sides!r}")
    if not isinstance(threshold, Real) or not 0 <= threshold < math.inf:
        raise ValueError(f"threshold must be a number, at least 0, not {threshold!r}")
    reported, law = passing(as_vector(z, "z"), threshold, sides)
    return tabulate_law(law, alpha, reported.tolist(), law.estimate > 0)


def _rounding(left: FloatArray, right: FloatArray) -> FloatArray:
    return 1e-14 * (np.abs(left) @ np.abs(right))
