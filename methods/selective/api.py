"""Inference after the LASSO, for one data set."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from simstudy.errors import require_known, unknown
from simstudy.numerics.arrays import IntArray, as_level, as_vector
from simstudy.numerics.glm import Link, fit_glm
from simstudy.parameters import ALPHA

from ..common.options import spread_options
from ..lasso.path import solve_path
from . import procedures
from .classical import HeldOutEstimator
from .docstrings import fill_docstring
from .lasso_fit import LassoFit, build_matrix, relative_weights
from .logistic import LogisticEstimator
from .noise import Sigma
from .pairs_model import RESAMPLES, Covariance, PairsEstimator
from .penalty import LassoOptions, convert_penalty
from .procedures import (
    CARVING_SHARE,
    SPLITTING_SHARE,
    Event,
    Inference,
    ModelEvent,
    Problem,
    Variant,
)
from .simultaneous import BoundName
from .tables import RandomSource, UserData, check_data, require_flags
from .tuning import penalty_grid

if TYPE_CHECKING:
    import pandas as pd

NoiseModel = Literal["saturated", "pairs"]
Chooser = Callable[[list[Hashable], list[int]], Sequence[Hashable]]

# A user's data come in any units, and about any origin.
lasso_keywords = spread_options("lasso", LassoOptions("auto", intercept=True, standardize=True))


@lasso_keywords
@fill_docstring
def polyhedral(
    X: ArrayLike,
    y: ArrayLike,
    *,
    sigma: Sigma = None,
    estimator: LogisticEstimator = "firth",
    alpha: float = ALPHA,
    rng: RandomSource = None,
    lasso: LassoOptions,
) -> pd.DataFrame:
    """Give intervals for the selected model, valid given the LASSO's active set E and signs s.

    With V = (X_E'X_E)^-1, the estimate V X_E'y is N(V X_E' E[y], sigma^2 V), truncated to where
    the LASSO keeps its signs. An estimate near that limit has a very long interval; `hybrid` and
    `carving` avoid that.

    Parameters
    ----------
    $data
    $sigma
    $estimator
    $level
    $penalty
    $lasso

    Returns
    -------
    $table

    Notes
    -----
    For Gaussian noise of constant variance the intervals are exact if `sigma` is given, whatever
    the mean, and p may exceed n. If sigma is estimated from the full model, the law is a
    truncated t, which is exact for a linear mean and a penalty that is a number. Otherwise, and
    for the logistic family, the level is approximate.

    With ``penalty="cv"`` the folds see a noisy copy of y, and the estimate uses the rest of the
    information, so the level is kept. The logistic family refuses it.

    References
    ----------
    Lee, Sun, Sun and Taylor (2016), Annals of Statistics 44, 907-927.

    Examples
    --------
    $example
    >>> table = selective.polyhedral(X, y)
    >>> table.variable[table.p_two_sided < 0.01].tolist()
    ['intercept', 0, 3]
    """
    return _report_conditional(check_data(X, y, lasso, sigma, rng), "polyhedral", estimator, alpha)


@lasso_keywords
@fill_docstring
def sign_marginalised(
    X: ArrayLike,
    y: ArrayLike,
    *,
    sigma: Sigma = None,
    estimator: LogisticEstimator = "firth",
    alpha: float = ALPHA,
    rng: RandomSource = None,
    lasso: LassoOptions,
) -> pd.DataFrame:
    """Give intervals for the selected model that are valid given the LASSO's active set alone.

    The truncation set is the union over signs. It is found by following the solution along a
    line, and not by trying all 2^|E| signs.

    Parameters
    ----------
    $data
    $sigma
    $estimator
    $level
    $penalty
    $lasso

    Returns
    -------
    $table

    Notes
    -----
    The assumptions and the guarantee are those of `polyhedral`.

    References
    ----------
    Lee, Sun, Sun and Taylor (2016), Annals of Statistics 44, 907-927.

    Le Duy and Takeuchi (2021). Parametric programming approach for more powerful and general lasso
    selective inference. AISTATS, 901-909.

    Examples
    --------
    $example
    >>> table = selective.sign_marginalised(X, y)
    >>> table.variable[table.p_two_sided < 0.01].tolist()
    ['intercept', 0, 3]
    """
    return _report_conditional(
        check_data(X, y, lasso, sigma, rng), "sign_marginalised", estimator, alpha
    )


@lasso_keywords
@fill_docstring
def polyhedral_full_target(
    X: ArrayLike,
    y: ArrayLike,
    *,
    sigma: Sigma = None,
    estimator: LogisticEstimator = "firth",
    alpha: float = ALPHA,
    rng: RandomSource = None,
    lasso: LassoOptions,
) -> pd.DataFrame:
    """Give intervals for the full model's coefficients, valid given the active set and signs.

    The target is (X'X)^-1 X'E[y]. The inactive constraints move with it and truncate it.

    Parameters
    ----------
    $data
    $sigma
    $estimator
    $level
    $penalty
    $lasso

    Returns
    -------
    $table

    Notes
    -----
    X must have full column rank. Otherwise this is as `polyhedral`.

    References
    ----------
    Lee, Sun, Sun and Taylor (2016), Annals of Statistics 44, 907-927.

    Examples
    --------
    $example
    >>> table = selective.polyhedral_full_target(X, y)
    >>> table.variable[table.p_two_sided < 0.01].tolist()
    ['intercept', 0, 3]
    """
    return _report_conditional(
        check_data(X, y, lasso, sigma, rng), "polyhedral_full_target", estimator, alpha
    )


@lasso_keywords
@fill_docstring
def full_model(
    X: ArrayLike,
    y: ArrayLike,
    *,
    sigma: Sigma = None,
    estimator: LogisticEstimator = "firth",
    alpha: float = ALPHA,
    rng: RandomSource = None,
    lasso: LassoOptions,
) -> pd.DataFrame:
    """Give intervals for the full model's coefficients, each valid given its own selection.

    Let t be the estimate, v = ((X'X)^-1)_jj, and g the score of column j against the LASSO without
    it. Then t is normal outside the interval t - v g +/- v lambda w_j.

    Parameters
    ----------
    $data
    $sigma
    $estimator
    $level
    $penalty
    $lasso

    Returns
    -------
    $table

    Notes
    -----
    X must have full column rank. The other assumptions are those of `polyhedral`. For the
    logistic family, coefficients near 0 are covered more often than the level says. With Firth's
    estimate and an intercept, v is taken at fitted probabilities whose mean is the share of events.

    References
    ----------
    Liu, Markovic and Tibshirani (2018), arXiv:1801.09037.

    Puhr, Heinze, Nold, Lusa and Geroldinger (2017), Statistics in Medicine 36, 2302-2317.

    Examples
    --------
    $example
    >>> table = selective.full_model(X, y)
    >>> table.variable[table.p_two_sided < 0.01].tolist()
    ['intercept', 0, 3]
    """
    return _report_conditional(check_data(X, y, lasso, sigma, rng), "full_model", estimator, alpha)


@lasso_keywords
@fill_docstring
def carving(
    X: ArrayLike,
    y: ArrayLike,
    *,
    given: Event = "signs",
    selection_share: float = CARVING_SHARE,
    sigma: Sigma = None,
    alpha: float = ALPHA,
    rng: RandomSource = None,
    lasso: LassoOptions,
) -> pd.DataFrame:
    """Select on a noisy copy of y, and infer from all of y given that selection.

    The LASSO is that of `randomised_splitting`. The intervals also use the information that the
    selection has left in the copy, so they are shorter, and they are never very long.

    Parameters
    ----------
    $data
    given : {"signs", "active_set", "variable"}
        The event, and with it the target: those of `polyhedral`, `sign_marginalised` and
        `full_model`.
    $share
    $sigma
    $level
    $penalty
    $lasso

    Returns
    -------
    $table

    Notes
    -----
    For Gaussian noise of constant variance the intervals are exact if `sigma` is given. If it is
    estimated, the level is approximate, and conservative when n - p is small. The logistic family
    is refused. The estimate itself is not confined, so `truncation` is the whole line.

    References
    ----------
    Fithian, Sun and Taylor (2014). Optimal inference after model selection. arXiv:1410.2597.

    Tian and Taylor (2018). Selective inference with a randomized response. Annals of Statistics 46,
    679-710.

    Examples
    --------
    $example
    >>> table = selective.carving(X, y, rng=1)
    >>> table.variable[table.p_two_sided < 0.01].tolist()
    ['intercept', 0, 3]
    """
    require_known("event", given, among=get_args(Event))
    carve = partial(
        procedures.carve, given=given, share=as_level(selection_share, "selection_share")
    )
    return check_data(X, y, lasso, sigma, rng).report(carve, alpha)


@lasso_keywords
@fill_docstring
def hybrid(
    X: ArrayLike,
    y: ArrayLike,
    *,
    given: ModelEvent = "signs",
    bound: BoundName = "auto",
    sigma: Sigma = None,
    alpha: float = ALPHA,
    rng: RandomSource = None,
    lasso: LassoOptions,
) -> pd.DataFrame:
    """Give intervals of bounded length for the model that the LASSO selects from all the data.

    With probability at least 1 - alpha / 10, all the estimates lie within K standard deviations of
    their targets. The intervals condition on that event as well as on the selection, and use the
    rest of alpha. No interval is therefore longer than 2 K standard deviations.

    Parameters
    ----------
    $data
    given : {"signs", "active_set"}
        The event of `polyhedral`, or that of `sign_marginalised`.
    bound : {"auto", "posi", "scheffe"}
        The source of K. "auto" is PoSI's constant for at most 20 columns, and else Scheffe's.
    $sigma
    $level
    $penalty
    $lasso

    Returns
    -------
    $table

    Notes
    -----
    Under the assumptions of `polyhedral`, the expected share of the intervals that miss (the false
    coverage rate) is at most alpha. That is an average over selections, and does not hold given
    the selected set. The p-values agree with the intervals, and so depend on alpha. The intercept
    is fitted but has no row. The logistic family is refused.

    References
    ----------
    McCloskey (2024), Biometrika 111, 109-127.

    Examples
    --------
    $example
    >>> table = selective.hybrid(X, y)
    >>> table.variable[table.p_two_sided < 0.01].tolist()
    [0, 3]
    """
    require_known("event", given, among=get_args(ModelEvent))
    require_known("bound", bound, among=get_args(BoundName))
    hybridise = partial(procedures.hybridise, given=given, bound=bound, alpha=as_level(alpha))
    return check_data(X, y, lasso, sigma, rng).report(hybridise, alpha)


@lasso_keywords
@fill_docstring
def pairs(
    X: ArrayLike,
    y: ArrayLike,
    *,
    covariance: Covariance = "sandwich",
    resamples: int = RESAMPLES,
    estimator: PairsEstimator = "mle",
    small_sample: bool = True,
    alpha: float = ALPHA,
    rng: RandomSource = None,
    lasso: LassoOptions,
) -> pd.DataFrame:
    """Give intervals for the selected model's population coefficients, with a robust covariance.

    They are valid given the LASSO's active set and signs, for independent rows of any law.

    The joint covariance of the refit and of the other columns' scores is estimated from the rows,
    so the noise may be heteroscedastic and the model wrong.

    Parameters
    ----------
    $data
    covariance : {"sandwich", "bootstrap"}
        How that covariance is estimated.
    resamples : int
        The number of bootstrap resamples. Those on which the columns are collinear are left out.
    estimator : {"mle", "one_step"}
        The estimate for the logistic family. "one_step" undercovers if the coefficients are large.
    $small_sample
    $level
    $penalty
    $lasso

    Returns
    -------
    $table

    Notes
    -----
    The level is asymptotic, for fixed p and selections that are not rare. ``penalty="cv"`` is
    refused.

    References
    ----------
    Taylor (2020), Stats 364, "Conditional inference II".

    Examples
    --------
    $example
    >>> table = selective.pairs(X, y)
    >>> table.variable[table.p_two_sided < 0.01].tolist()
    ['intercept', 0, 3]
    """
    require_known("covariance", covariance, among=get_args(Covariance))
    require_known("estimator", estimator, among=get_args(PairsEstimator))
    require_flags(small_sample=small_sample)
    if not isinstance(resamples, Integral) or resamples < 2:
        raise ValueError(f"resamples must be a whole number, at least 2, not {resamples!r}")

    def infer(problem: Problem) -> Inference:
        inference = procedures.condition_pairs(
            problem, covariance, resamples, estimator, small_sample
        )
        return _refuse_separation(inference) if estimator == "one_step" else inference

    return check_data(X, y, lasso, None, rng).report(infer, alpha)


@lasso_keywords
@fill_docstring
def chosen_target(
    X: ArrayLike,
    y: ArrayLike,
    choose: Chooser,
    *,
    link: Link | None = None,
    model: NoiseModel | None = None,
    small_sample: bool = True,
    sigma: Sigma = None,
    alpha: float = ALPHA,
    rng: RandomSource = None,
    lasso: LassoOptions,
) -> pd.DataFrame:
    """Give intervals for a model that you choose from the LASSO's active set and signs.

    The choice may depend on nothing else, and the intervals are valid given that set and its signs.

    Parameters
    ----------
    $data
    choose : callable
        ``choose(variables, signs)`` gets the selected penalised variables and their signs, and
        returns those of the model. The intercept and unpenalised variables are always in it.
    link : {"identity", "logit", "probit"}, optional
        By default the family's own.
    model : {"saturated", "pairs"}, optional
        By default "saturated" for a linear target after a Gaussian LASSO, and else "pairs".
    $small_sample
    $sigma
    $level
    $penalty
    $lasso

    Returns
    -------
    $table

    Notes
    -----
    The saturated model has the assumptions of `polyhedral`, and the pairs model those of `pairs`.
    A variable that the LASSO left out has its one-sided p-value against a positive coefficient.

    References
    ----------
    Taylor (2020), Stats 364, "Conditional inference II".

    Examples
    --------
    $example
    >>> table = selective.chosen_target(X, y, lambda variables, signs: [*variables, 1])
    >>> table.variable[table.p_two_sided < 0.01].tolist()
    ['intercept', 0, 3]
    """
    data = check_data(X, y, lasso, sigma, rng)
    link = link or lasso.link
    require_known("link", link, among=get_args(Link))
    linear = link == lasso.link == "identity"
    model = model or ("saturated" if linear else "pairs")
    require_known("model", model, among=get_args(NoiseModel))
    require_flags(small_sample=small_sample)
    if link != "identity":
        procedures.require_binary(as_vector(y, "y"))
    if model == "saturated" and not linear:
        raise ValueError("the saturated model needs family='gaussian' and link='identity'")
    if model == "pairs" and sigma is not None:
        raise ValueError(f"the pairs model does not use sigma, but sigma is {sigma!r}")
    columns, saturated = partial(_choose_columns, data.names, choose), model == "saturated"

    def infer(problem: Problem) -> Inference:
        return procedures.condition_chosen(problem, columns, link, saturated, small_sample)

    return data.report(infer, alpha)


@lasso_keywords
@fill_docstring
def naive(
    X: ArrayLike,
    y: ArrayLike,
    *,
    alpha: float = ALPHA,
    rng: RandomSource = None,
    lasso: LassoOptions,
) -> pd.DataFrame:
    """Give ordinary t intervals for the selected columns, or Wald intervals for a logistic fit.

    Parameters
    ----------
    $data
    $level
    $penalty
    $lasso

    Returns
    -------
    $table

    Notes
    -----
    They ignore the selection, and do not cover at their level.

    References
    ----------
    Taylor (2020), Stats 364, "Conditional inference II".

    Examples
    --------
    $example
    >>> table = selective.naive(X, y)
    >>> table.variable[table.p_two_sided < 0.01].tolist()
    ['intercept', 0, 3]
    """
    return check_data(X, y, lasso, None, rng).report(procedures.ignore_selection, alpha)


@lasso_keywords
@fill_docstring
def data_splitting(
    X: ArrayLike,
    y: ArrayLike,
    *,
    selection_share: float = SPLITTING_SHARE,
    sigma: Sigma = None,
    estimator: HeldOutEstimator = "firth",
    alpha: float = ALPHA,
    rng: RandomSource = None,
    lasso: LassoOptions,
) -> pd.DataFrame:
    """Select on a random share of the rows, and give classical intervals from the others.

    The target is the projection of the mean on the selected columns of the held-out rows, which
    are ``table.attrs["held_out"]``. The penalty's scale refers to the rows that select.

    Parameters
    ----------
    $data
    $share
    sigma : float or "estimate", optional
        The noise's standard deviation. By default it is 1 for the logistic family, and is estimated
        from the held-out residuals for the Gaussian.
    estimator : {"firth", "mle"}
        The estimate for the logistic family. "mle" is biased away from 0, and undercovers, when
        the coefficients are large and many columns are selected. With "firth", held-out rows that
        are nearly separated are an error, and the intervals are conditional on passing that check.
    $level
    $penalty
    $lasso

    Returns
    -------
    $table

    Notes
    -----
    With Gaussian noise of constant variance the intervals are exact if `sigma` is given. Its
    estimate is conservative if the selected model is wrong. Any penalty is valid, "cv" included.

    References
    ----------
    Cox (1975), Biometrika 62, 441-444.

    Examples
    --------
    $example
    >>> table = selective.data_splitting(X, y, rng=1)
    >>> table.variable[table.p_two_sided < 0.01].tolist()
    ['intercept', 0, 3]
    """
    require_known("estimator", estimator, among=get_args(HeldOutEstimator))
    share = as_level(selection_share, "selection_share")
    split = partial(procedures.split_rows, share=share, estimator=estimator)
    return check_data(X, y, lasso, sigma, rng).report(split, alpha)


@lasso_keywords
@fill_docstring
def randomised_splitting(
    X: ArrayLike,
    y: ArrayLike,
    *,
    selection_share: float = SPLITTING_SHARE,
    sigma: Sigma = None,
    alpha: float = ALPHA,
    rng: RandomSource = None,
    lasso: LassoOptions,
) -> pd.DataFrame:
    """Select on a noisy copy of y, and give intervals from an independent copy.

    The copies are U = y + g e and V = y - e / g, where e is new N(0, sigma^2) noise.
    U holds the share 1 / (1 + g^2) of the information. The LASSO is fitted to U sqrt(share),
    which has the variance of y. The target is that of `polyhedral`.

    Parameters
    ----------
    $data
    $share
    $sigma
    $level
    $penalty
    $lasso

    Returns
    -------
    $table

    Notes
    -----
    U and V are independent for Gaussian noise of known constant variance, so the intervals are
    then exact for any penalty, "cv" included. With an estimated sigma the level is approximate.

    References
    ----------
    Rasines and Young (2023), Biometrika 110, 597-614.

    Examples
    --------
    $example
    >>> table = selective.randomised_splitting(X, y, rng=1)
    >>> table.variable[table.p_two_sided < 0.01].tolist()
    ['intercept', 0, 3]
    """
    split = partial(procedures.split_noise, share=as_level(selection_share, "selection_share"))
    return check_data(X, y, lasso, sigma, rng).report(split, alpha)


@lasso_keywords
@fill_docstring
def posi(
    X: ArrayLike,
    y: ArrayLike,
    *,
    sigma: Sigma = None,
    alpha: float = ALPHA,
    rng: RandomSource = None,
    lasso: LassoOptions,
) -> pd.DataFrame:
    """Give intervals that cover the slopes of every submodel at once, however it was selected.

    They are estimate +/- K sd, where K is a quantile of the largest t statistic over all submodels.
    K is simulated once for each design, with a fixed seed, and is raised by two Monte Carlo
    standard errors.

    Parameters
    ----------
    $data
    $sigma
    $level
    $penalty
    $lasso

    Returns
    -------
    $table

    Notes
    -----
    The guarantee holds however the model is chosen, for Gaussian noise of constant variance. The
    p-values are simultaneous too. The intercept is fitted but has no row. The cost doubles with
    each column, from a second or two for 20, and more than 25 are refused.

    References
    ----------
    Berk, Brown, Buja, Zhang and Zhao (2013), Annals of Statistics 41, 802-837.

    Examples
    --------
    $example
    >>> table = selective.posi(X, y)
    >>> table.variable[table.p_two_sided < 0.01].tolist()
    [0, 3]
    """
    bound = partial(procedures.bound_all_models, bound="posi")
    return check_data(X, y, lasso, sigma, rng).report(bound, alpha)


@lasso_keywords
@fill_docstring
def scheffe(
    X: ArrayLike,
    y: ArrayLike,
    *,
    sigma: Sigma = None,
    alpha: float = ALPHA,
    rng: RandomSource = None,
    lasso: LassoOptions,
) -> pd.DataFrame:
    """Give intervals that cover every contrast in the span of X at once, and so any submodel.

    They are estimate +/- sd sqrt(r F(r, n - r; 1 - alpha)), with r the rank of X, or the
    chi-squared version if `sigma` is given. They are longer than those of `posi`, but much faster.

    Parameters
    ----------
    $data
    $sigma
    $level
    $penalty
    $lasso

    Returns
    -------
    $table

    Notes
    -----
    The guarantee holds however the model is chosen, for Gaussian noise of constant variance. The
    p-values are simultaneous too.

    References
    ----------
    Scheffe (1953), Biometrika 40, 87-104.
    Berk, Brown, Buja, Zhang and Zhao (2013), Annals of Statistics 41, 802-837.

    Examples
    --------
    $example
    >>> table = selective.scheffe(X, y)
    >>> table.variable[table.p_two_sided < 0.01].tolist()
    ['intercept', 0, 3]
    """
    bound = partial(procedures.bound_all_models, bound="scheffe")
    return check_data(X, y, lasso, sigma, rng).report(bound, alpha)


@lasso_keywords
@fill_docstring
def lasso_path(
    X: ArrayLike, y: ArrayLike, penalties: ArrayLike | None = None, *, lasso: LassoOptions
) -> pd.DataFrame:
    """Compute the exact LASSO solution at each of several penalties.

    Parameters
    ----------
    $data
    penalties : array_like, optional
        On `penalty_scale`. By default there are 100, geometric from where nothing is selected down
        to a thousandth of that, or a hundredth if p >= n.
    penalty
        Not used here; give `penalties`.
    $lasso

    Returns
    -------
    DataFrame
        The coefficients, with a row for each penalty and a column for each variable.

    Examples
    --------
    $example
    >>> (selective.lasso_path(X, y, [20, 4]) != 0).sum(axis=1).tolist()
    [1, 3]
    """
    import pandas as pd

    if lasso.penalty != "auto":
        raise ValueError("lasso_path takes `penalties`, not `penalty`")
    data = check_data(X, y, lasso)
    X, y, lasso = data.problem[:3]
    matrix, relative = build_matrix(X, lasso.intercept), relative_weights(X, lasso)
    n, scale, logistic = len(y), lasso.penalty_scale, lasso.family == "logistic"
    if penalties is None:
        summed = penalty_grid(matrix.X, y, relative, logistic, 100)
        penalties = [convert_penalty(value, n=n, source="sum", to=scale) for value in summed]
    given = as_vector(penalties, "penalties")
    if not len(given):
        raise ValueError("penalties is empty")
    summed = np.array([convert_penalty(value, n=n, source=scale) for value in given.tolist()])
    coefs = solve_path(matrix.X, y, np.outer(summed, relative), logistic)
    coefs = matrix.uncentre(coefs.T, np.arange(len(relative))).T
    coefs[:, 0] += data.origin
    index = pd.Index(given, name="penalty")
    return pd.DataFrame(coefs * data.units, index=index, columns=data.names)


def _report_conditional(
    data: UserData, variant: Variant, estimator: LogisticEstimator, alpha: float
) -> pd.DataFrame:
    require_known("estimator", estimator, among=get_args(LogisticEstimator))

    def infer(problem: Problem) -> Inference:
        inference = procedures.condition(problem, variant, estimator)
        return _refuse_separation(inference) if estimator == "one_step" else inference

    return data.report(infer, alpha)


def _refuse_separation(inference: Inference) -> Inference:
    """One Newton step exists even if the classes are separated, but it estimates nothing."""
    fit = inference.fit
    if fit.logistic and len(fit.active):
        fit_glm(fit.X[:, fit.active], fit.y, "logit")
    return inference


def _choose_columns(names: list[Hashable], choose: Chooser, fit: LassoFit) -> IntArray:
    places = {name: j for j, name in enumerate(names)}
    if len(places) < len(names):
        raise ValueError("the variables cannot be chosen by name: two of them have the same name")
    selected = fit.active[fit.weights[fit.active] > 0]
    signs = np.sign(fit.coef[selected]).astype(int).tolist()
    columns = set(np.flatnonzero(fit.weights == 0).tolist())
    for name in choose([names[j] for j in selected], signs):
        if name not in places:
            raise unknown("variable", name, map(str, places))
        columns.add(places[name])
    return np.array(sorted(columns), np.intp)
