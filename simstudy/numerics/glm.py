"""Unpenalised linear, logit and probit fits. Methods estimate with them, and truths project."""

import math
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import expit, log_expit, log_ndtr

from simstudy.numerics.arrays import FloatArray

Link = Literal["identity", "logit", "probit"]

LOG_ROOT_TWO_PI = math.log(2 * math.pi) / 2


class Glm(NamedTuple):
    """`scores` and `curvature` are each row's first and negated second derivative of the
    log-likelihood in its linear predictor. `inverse` is that of the observed information."""

    coef: FloatArray
    inverse: FloatArray
    scores: FloatArray
    curvature: FloatArray


def fit_glm(X: FloatArray, y: FloatArray, link: Link, weights: FloatArray | float = 1.0) -> Glm:
    """Maximise the weighted likelihood by Newton's method. A binary y may be a probability."""
    coef, eta = np.zeros(X.shape[1]), np.zeros(len(y))
    scores, curvature = _derivatives(y, eta, link)
    inverse = _inverse(X, weights * curvature)
    if inverse is None:
        n, p = X.shape
        raise ValueError(f"the model's {p} columns are collinear on its {n} rows")
    if link == "identity":
        coef = inverse @ ((weights * y) @ X)
        # A second step recovers the digits that the normal equations lose.
        coef += inverse @ ((weights * (y - X @ coef)) @ X)
        return Glm(coef, inverse, y - X @ coef, curvature)
    for _ in range(100):
        step = inverse @ ((weights * scores) @ X)
        change = X @ step
        while (largest := np.abs(change).max()) > 0.5 and (
            np.sum(weights * (_loss(y, eta + change, link) - _loss(y, eta, link))) > 0
        ):
            step, change = step / 2, change / 2
        coef, eta = coef + step, eta + change
        scores, curvature = _derivatives(y, eta, link)
        inverse = _inverse(X, weights * curvature)
        if inverse is None:
            break
        if largest < 1e-6:
            return Glm(coef, inverse, scores, curvature)
    raise ValueError(f"the model's columns separate the two classes, so it has no {link} estimate")


def _derivatives(y: FloatArray, eta: FloatArray, link: Link) -> tuple[FloatArray, FloatArray]:
    if link == "identity":
        return y - eta, np.ones(len(y))
    if link == "logit":
        one, zero = expit(eta), expit(-eta)
        return y * zero - (1 - y) * one, one * zero
    log_density = -(eta**2) / 2 - LOG_ROOT_TWO_PI
    up, down = np.exp(log_density - log_ndtr(eta)), np.exp(log_density - log_ndtr(-eta))
    return y * up - (1 - y) * down, y * up * (up + eta) + (1 - y) * down * (down - eta)


def _loss(y: FloatArray, eta: FloatArray, link: Link) -> FloatArray:
    log_cdf = log_expit if link == "logit" else log_ndtr
    return -y * log_cdf(eta) - (1 - y) * log_cdf(-eta)


def _inverse(X: FloatArray, weights: FloatArray) -> FloatArray | None:
    """(X'WX)^-1, or None if some variance inflation factor shows it to be singular."""
    gram = (X.T * weights) @ X
    norms = np.sqrt(gram.diagonal())
    if not (norms > 0).all():
        return None
    scale = norms[:, None] * norms
    try:
        inverse = np.linalg.inv(gram / scale)
    except np.linalg.LinAlgError:
        return None
    inflation = inverse.diagonal()
    return inverse / scale if ((inflation > 0.5) & (inflation < 1e12)).all() else None
