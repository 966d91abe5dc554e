"""The scenarios' designs, noise and true values, against large samples."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from simstudy.numerics.glm import fit_glm
from simstudy.scenarios.designs import design_covariance, gaussian_design
from simstudy.scenarios.sparse_regression import sparse_linear, sparse_logistic

N = 100_000


@pytest.mark.parametrize(
    ("design", "correlation", "first_row"),
    [
        ("independent", 0.5, [1, 0, 0, 0]),
        ("ar1", -0.5, [1, -0.5, 0.25, -0.125]),
        ("equicorrelated", 0.7, [1, 0.7, 0.7, 0.7]),
        ("equicorrelated", -0.3, [1, -0.3, -0.3, -0.3]),
    ],
)
def test_designs_have_their_covariance(design, correlation, first_row):
    X = gaussian_design(np.random.default_rng(13), N, 4, design, correlation)
    covariance = design_covariance(np.arange(4), np.arange(4), design, correlation)
    assert_allclose(covariance[0], first_row)
    assert_allclose(X.T @ X / N, covariance, atol=4 * np.sqrt(2 / N))


@pytest.mark.parametrize(
    "options",
    [
        {"noise": "t", "df": 8},
        {"noise": "laplace"},
        {"noise": "exponential"},
        {"heteroscedasticity": 1.5},
    ],
)
def test_the_known_sigma_is_the_noises(options):
    rng = np.random.default_rng(14)
    draw = sparse_linear(rng, rng, n=N, p=2, signals=0, noise_sd=3.0, **options)
    squares = draw.data.y**2
    assert draw.known == {
        "sigma": 3.0,
        "gaussian_noise": False,
        "linear_mean": True,
        "signals": range(0),
    }
    assert abs(squares.mean() - 9) < 4 * squares.std() / np.sqrt(N)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("nonlinearity", [0.0, 0.7])
@pytest.mark.parametrize(
    ("binary", "link"), [(False, "identity"), (True, "identity"), (True, "logit"), (True, "probit")]
)
def test_targets_are_what_a_large_sample_estimates(binary, link, nonlinearity, intercept):
    rng, columns = np.random.default_rng(15), np.array([0, 2, 3])
    scenario, offset = (
        (sparse_logistic, {"base_rate": 0.7}) if binary else (sparse_linear, {"offset": 1.0})
    )
    shape = {"design": "ar1", "signals": 3, "strength": 1.5 * N**0.5, "nonlinearity": nonlinearity}
    draw = scenario(rng, rng, n=N, p=4, **shape, **offset)
    X = np.c_[draw.data.X[:, columns], np.ones((N, int(intercept)))]
    model = fit_glm(X, draw.data.y, link)
    allowed = 4 * np.linalg.norm(model.inverse @ X.T * model.scores, axis=1)[:3]
    for target in (draw.truth.population, draw.truth.projection):
        assert (np.abs(target(columns, link, intercept) - model.coef[:3]) < allowed).all()


def test_a_right_model_has_the_coefficients_as_its_targets():
    rng = np.random.default_rng(16)
    truth = sparse_logistic(rng, rng, n=400, p=5, signals=2, base_rate=0.6).truth
    X = np.c_[truth.X[:, [0, 1, 4]], np.ones(400)]
    assert_allclose(
        fit_glm(X, truth.mean.at(truth.X), "logit").coef[:3], [0.3, -0.3, 0], atol=1e-10
    )
    for target in (truth.projection, truth.full_model, truth.population):
        assert_allclose(target([0, 1, 4], "logit", True), [0.3, -0.3, 0])


def test_a_fixed_design_is_the_same_in_every_replication():
    first, second = (
        sparse_linear(np.random.default_rng(seed), np.random.default_rng(0), fixed_design=True)
        for seed in (1, 2)
    )
    assert np.array_equal(first.data.X, second.data.X)
    assert not np.array_equal(first.data.y, second.data.y)
    assert_allclose(first.truth.population([0, 7]), first.truth.projection([0, 7]))
