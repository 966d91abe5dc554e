"""Conditional laws after a logistic LASSO.

The selection event limits the scores, and is the same whichever estimate is reported. One Newton
step from the LASSO undoes too little of its shrinkage when the coefficients are large, so the
default is Firth's estimate, with the event's limits carried over to its scale.
"""

from collections.abc import Callable
from typing import Literal

import numpy as np
from scipy.special import expit, logit

from simstudy.contracts.sharing import shared
from simstudy.numerics.arrays import FloatArray

from .classical import pearson_sigma
from .firth import fit_firth
from .full_targets import (
    factorise,
    full_contrasts,
    identify,
    logistic_scores_when_left_out,
    outside_penalty,
)
from .lasso_fit import LassoFit
from .noise import Sigma, is_estimated
from .penalty import as_positive
from .separation import given_overlap
from .truncated import Truncated

LogisticEstimator = Literal["firth", "one_step"]


def find_dispersion(fit: LassoFit, sigma: Sigma, estimator: LogisticEstimator) -> float:
    """Sigma: 1, or as given, or from the full model's Pearson residuals."""
    if sigma is None:
        return 1.0
    if not is_estimated(sigma):
        return as_positive(sigma, "sigma")
    full, df = identify(fit), len(fit.y) - len(fit.coef)
    if estimator == "firth":
        return pearson_sigma(fit.y, fit.X @ _fit_all(fit.X, fit.y)[0], True, df)
    eta = fit.X @ (fit.coef + full.solve(fit.score))
    return pearson_sigma(fit.y, eta, True, df, fit.curvature)


def firth_law(
    fit: LassoFit, one_step_law: Callable[[LassoFit, float], Truncated], full: bool, sigma: float
) -> Truncated:
    """Firth's estimate in the full or the selected model, under the event of `one_step_law`."""
    law = one_step_law(fit, sigma)
    if len(fit.active) == 0:
        return law
    if full:
        columns, firth = np.arange(len(fit.coef)), _fit_all(fit.X, fit.y)
        estimate, variance = _full_estimates(fit)
    else:
        columns, firth = fit.active, fit_firth(fit.X, fit.y, fit.active, fit.refit)
        estimate = fit.matrix.uncentre(firth[0], columns)
        variance = fit.matrix.variances(firth[1], columns)
    sd = sigma * np.sqrt(variance)
    # An offset is a change in the score times the sd.
    law = Truncated(estimate, sd, law.offsets * (sd / law.sd)[:, None, None])
    return given_overlap(law, fit.matrix, columns, firth, fit.active, sigma)


def firth_given_selected(fit: LassoFit, sigma: float) -> Truncated:
    """Firth's estimate in the full model, given only that its own variable is selected."""
    identify(fit)
    estimate, variance = _full_estimates(fit)
    if not np.ptp(fit.X, axis=0).all():
        # A constant column is an intercept, whoever added it.
        variance = _variances_at_event_rate(fit)
    law = outside_penalty(fit, estimate, variance, logistic_scores_when_left_out(fit), sigma)
    if len(fit.active) == 0:
        return law
    columns, firth = np.arange(len(fit.coef)), _fit_all(fit.X, fit.y)
    return given_overlap(law, fit.matrix, columns, firth, fit.active, sigma)


def _variances_at_event_rate(fit: LassoFit) -> FloatArray:
    """Those of the full model, with Firth's intercept moved to predict the events that were seen.

    Firth's fit adds up to half an event for each column. If events are rare, it thus overstates the
    information, which misplaces the limits of the selection. Puhr et al. (2017) move the intercept.
    """
    from scipy.optimize import brentq

    eta, rate = fit.X @ _fit_all(fit.X, fit.y)[0], fit.y.mean()
    reach = np.abs(eta).max() + abs(logit(rate)) + 1
    eta += brentq(lambda shift: expit(eta + shift).mean() - rate, -reach, reach)
    full = factorise(fit.X, expit(eta) * expit(-eta))
    return np.array([contrast @ full.solve(contrast) for contrast in full_contrasts(fit)])


def _full_estimates(fit: LassoFit) -> tuple[FloatArray, FloatArray]:
    if len(fit.active) == 0:
        return np.empty(0), np.empty(0)
    (coef, inverse), contrasts = _fit_all(fit.X, fit.y), full_contrasts(fit)
    return contrasts @ coef, np.vecdot(contrasts @ inverse, contrasts)


@shared
def _fit_all(X: FloatArray, y: FloatArray) -> tuple[FloatArray, FloatArray]:
    return fit_firth(X, y, np.arange(X.shape[1]), np.zeros(X.shape[1]))
