"""A quantile model for censored times: the log-normal accelerated failure time model."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import log_ndtr, ndtri

from simstudy.numerics.arrays import BoolArray, FloatArray
from simstudy.parameters import Positive

# A ridge this weak changes no usable fit, but gives the likelihood a maximum when the events lie
# on a plane.
_WEAK_RIDGE = 1e-6
_EVIDENCE_UPDATES = 3
_MAX_NEWTON_STEPS = 100
_TOLERANCE = 1e-7


@dataclass(frozen=True, eq=False, slots=True)
class LogNormalFit:
    """log T = intercept + x'coefficients + scale N(0, 1)."""

    intercept: float
    coefficients: FloatArray
    scale: float

    def quantile(self, X: FloatArray, level: float) -> FloatArray:
        """The quantile of T at each row. It is infinite if the model saw no event."""
        with np.errstate(over="ignore"):
            return np.exp(self.intercept + X @ self.coefficients + self.scale * ndtri(level))


@dataclass(frozen=True, slots=True)
class LogNormalSurvival:
    """Linear regression of log T with normal noise, fitted by the censored likelihood.

    Parameters
    ----------
    ridge : float, optional
        The standardised slopes, divided by the noise scale, are penalised by ``ridge / 2`` times
        their squared norm. By default the penalty is moved towards the maximum of the marginal
        likelihood, which matters when there are few events for each column.

    Notes
    -----
    An event contributes its density, and a censored row its chance of surviving that long.

    References
    ----------
    MacKay (1992). Bayesian interpolation. Neural Computation 4.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> x, censoring = rng.normal(size=400), rng.uniform(1, 9, size=400)
    >>> time = np.minimum(rng.lognormal(x), censoring)
    >>> learner = LogNormalSurvival(ridge=1.0)
    >>> survival_bounds(x, time, censoring, [0.0], survival_learner=learner, rng=1).upper
    array([inf])
    """

    ridge: Positive | None = None

    def fit_censored(self, X: FloatArray, time: FloatArray, event: BoolArray) -> LogNormalFit:
        if not event.any():
            return LogNormalFit(np.inf, np.zeros(X.shape[1]), 1.0)
        # A time of 0 has no logarithm; it counts as half the shortest positive one.
        shortest = time.min(where=time > 0, initial=time.max() or 1.0)
        columns = np.column_stack([X, np.log(np.maximum(time, shortest / 2))])
        centre = columns.mean(axis=0)
        spread = np.where(np.ptp(columns, axis=0) > 0, columns.std(axis=0), 1.0)
        design = np.column_stack([np.ones(len(X)), (columns - centre) / spread])
        theta = self._maximise(_Likelihood(design[event], design[~event]))
        scale = spread[-1] / theta[-1]
        coefficients = -scale * theta[1:-1] / spread[:-1]
        intercept = centre[-1] - scale * theta[0] - centre[:-1] @ coefficients
        return LogNormalFit(float(intercept), coefficients, float(scale))

    def _maximise(self, likelihood: _Likelihood) -> FloatArray:
        theta = np.zeros(likelihood.censored.shape[1])
        theta[-1] = 1.0
        slopes = slice(1, -1)
        ridge = np.full(len(theta), _WEAK_RIDGE)
        ridge[slopes] = self.ridge or len(theta) - 2
        theta, curvature = likelihood.maximise(theta, ridge)
        for _ in range(0 if self.ridge else _EVIDENCE_UPDATES):
            determined = (1 - ridge * np.diag(np.linalg.inv(curvature)))[slopes].sum()
            squared_norm = float(theta[slopes] @ theta[slopes])
            ridge[slopes] = max(determined, _WEAK_RIDGE) / max(squared_norm, _WEAK_RIDGE**2)
            theta, curvature = likelihood.maximise(theta, ridge)
        return theta


class _Likelihood:
    """The log-likelihood in Olsen's (1978) parameters, in which it is concave.

    A row (1, x, log time) times theta is its standardised residual, so theta[-1] is 1 / scale.
    """

    def __init__(self, events: FloatArray, censored: FloatArray) -> None:
        self.event_count = len(events)
        self.event_gram = events.T @ events
        self.censored = censored

    def maximise(self, theta: FloatArray, ridge: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Damped Newton steps from `theta`. Returns the maximum and minus the Hessian there."""
        quadratic = self.event_gram + np.diag(ridge)
        value, hazard, residual = self._evaluate(theta, quadratic)
        for _ in range(_MAX_NEWTON_STEPS):
            gradient = -quadratic @ theta - hazard @ self.censored
            gradient[-1] += self.event_count / theta[-1]
            weighted = self.censored * np.sqrt(np.maximum(hazard * (hazard - residual), 0))[:, None]
            curvature = quadratic + weighted.T @ weighted
            curvature[-1, -1] += self.event_count / theta[-1] ** 2
            step = np.linalg.solve(curvature, gradient)
            while gradient @ step > _TOLERANCE:
                trial = theta + step
                if trial[-1] > 0 and (found := self._evaluate(trial, quadratic))[0] > value:
                    theta, (value, hazard, residual) = trial, found
                    break
                step /= 2
            else:
                break
        return theta, curvature

    def _evaluate(
        self, theta: FloatArray, quadratic: FloatArray
    ) -> tuple[float, FloatArray, FloatArray]:
        """The penalised log-likelihood, and the censored rows' normal hazards and residuals."""
        residual = self.censored @ theta
        log_survival = log_ndtr(-residual)
        hazard = np.exp(-(residual**2) / 2 - log_survival) / np.sqrt(2 * np.pi)
        events = self.event_count * np.log(theta[-1]) - theta @ quadratic @ theta / 2
        return events + log_survival.sum(), hazard, residual
