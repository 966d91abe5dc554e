"""The treatment scenario draws from the laws and populations that it states."""

import numpy as np
import pytest
from scipy import integrate, stats

from simstudy.scenarios.treatment import treatment

SIZE = 20_000


def draw(**options):
    return treatment(np.random.default_rng(0), n=SIZE, p=2, n_test=SIZE, **options)


def propensity(x):
    return (1 + stats.beta(2, 4).cdf(x)) / 4


def assert_mean(values, expected):
    assert abs(values.mean() - expected) <= 4 * values.std() / np.sqrt(len(values))


def test_the_design_is_the_papers():
    found = draw(correlation=0.9)
    X, treated, y = found.data.X, found.data.treated, found.data.y
    assert found.known["propensity"](X) == pytest.approx(propensity(X[:, 0]))
    assert_mean(stats.norm.ppf(X).prod(axis=1), 0.9)
    assert_mean((treated - propensity(X[:, 0])) * X[:, 0], 0)
    mean = (2 / (1 + np.exp(-12 * (X - 0.5)))).prod(axis=1)
    assert stats.kstest(((y - mean) / -np.log(X[:, 0]))[treated], "norm").pvalue > 1e-3
    assert (y[~treated] == 0).all()


@pytest.mark.parametrize(
    ("population", "density", "treated_share"),
    [
        ("everyone", lambda x: 1, 5 / 12),
        ("treated", lambda x: propensity(x) * 12 / 5, 1),
        ("controls", lambda x: (1 - propensity(x)) * 12 / 7, 0),
    ],
)
def test_test_units_come_from_the_population(population, density, treated_share):
    found = draw(population=population)
    assert len(found.data.X_test) == SIZE
    assert_mean(found.data.X_test[:, 0], integrate.quad(lambda x: x * density(x), 0, 1)[0])
    assert_mean(found.known["seen_outcomes"].treated, treated_share)
    assert np.array_equal(found.data.y, draw().data.y)


@pytest.mark.parametrize("noise_correlation", [-0.8, 0.0, 0.6])
@pytest.mark.parametrize("target", ["y0", "y1", "effect"])
def test_laws_hold_even_for_a_method_that_saw_outcomes(target, noise_correlation):
    found = draw(control="random", noise_correlation=noise_correlation)
    outcomes, seen = getattr(found.truth, target), found.known["seen_outcomes"]
    uniform = outcomes.law.cdf(outcomes.y)
    above = seen.y > found.known["outcome_mean"](found.data.X_test, 1)
    for rows in (above, ~above, seen.treated):
        assert stats.kstest(uniform[rows], "uniform").pvalue > 1e-4


def test_the_seen_outcome_belongs_to_the_seen_effect():
    found = draw()
    seen, effect = found.known["seen_outcomes"], found.truth.seen_effect
    assert np.array_equal(seen.y, np.where(seen.treated, effect.y, 0))
    assert effect.law is None
    assert found.truth.y0.law is None
