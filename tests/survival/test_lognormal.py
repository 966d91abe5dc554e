"""The censored log-normal regression against its likelihood, maximised by a general optimiser."""

import numpy as np
import pytest
from scipy import optimize, stats

from simstudy.methods.survival.lognormal import LogNormalSurvival


def sample(seed, n, coefficients, scale=0.8):
    rng = np.random.default_rng(seed)
    X = 1 + 2 * rng.standard_normal((n, len(coefficients)))
    survival = np.exp(1 + X @ coefficients + scale * rng.standard_normal(n))
    censoring = rng.exponential(2.5, n)
    return X, np.minimum(survival, censoring), survival < censoring


@pytest.mark.parametrize(("seed", "ridge"), [(0, 1e-6), (1, 1.0), (2, 30.0)])
def test_fit_maximises_the_penalised_likelihood(seed, ridge):
    X, time, event = sample(seed, 150, [0.3, -0.2])

    def loss(parameters):
        intercept, *slopes, log_scale = parameters
        law = stats.norm(intercept + X @ slopes, np.exp(log_scale))
        likelihood = np.where(event, law.logpdf(np.log(time)), law.logsf(np.log(time))).sum()
        return ridge / 2 * np.sum((slopes * X.std(axis=0) / np.exp(log_scale)) ** 2) - likelihood

    expected = optimize.minimize(loss, np.zeros(4)).x
    fit = LogNormalSurvival(ridge).fit_censored(X, time, event)
    assert [fit.intercept, *fit.coefficients, np.log(fit.scale)] == pytest.approx(
        expected, abs=2e-4
    )


def test_quantiles_see_through_heavy_censoring():
    X, time, event = sample(3, 40_000, [0.3, -0.2])
    assert event.mean() < 0.4
    fit = LogNormalSurvival().fit_censored(X, time, event)
    expected = stats.lognorm(0.8, scale=np.exp(1 + X[:20] @ [0.3, -0.2])).ppf(0.1)
    assert fit.quantile(X[:20], 0.1) == pytest.approx(expected, rel=0.05)


def test_the_default_penalty_shrinks_useless_columns():
    X, time, event = sample(4, 400, np.zeros(60))
    chosen = LogNormalSurvival().fit_censored(X, time, event)
    plain = LogNormalSurvival(1e-6).fit_censored(X, time, event)
    assert np.linalg.norm(chosen.coefficients) < 0.3 * np.linalg.norm(plain.coefficients)


@pytest.mark.parametrize("unit", [1e-8, 1e8])
def test_units_do_not_matter(unit):
    X, time, event = sample(5, 100, [0.3, -0.2])
    expected = LogNormalSurvival().fit_censored(X, time, event).quantile(X, 0.1)
    fit = LogNormalSurvival().fit_censored(X / unit, time * unit, event)
    assert fit.quantile(X / unit, 0.1) == pytest.approx(expected * unit, rel=1e-6, abs=0)


def test_times_without_noise_are_reproduced():
    X = np.linspace(0, 1, 30)[:, None]
    time = np.exp(1 + X[:, 0])
    fit = LogNormalSurvival().fit_censored(X, np.full(30, 0.7), np.ones(30, bool))
    assert fit.quantile(X, 0.1) == pytest.approx(0.7, rel=1e-3)
    fit = LogNormalSurvival(1e-6).fit_censored(X, time, np.ones(30, bool))
    assert fit.quantile(X, 0.1) == pytest.approx(time, rel=1e-3)


def test_without_events_no_quantile_is_in_sight():
    X, time, _ = sample(6, 20, [0.3])
    fit = LogNormalSurvival().fit_censored(X, time, np.zeros(20, bool))
    assert np.isposinf(fit.quantile(X, 0.1)).all()
