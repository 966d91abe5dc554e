"""Truncation sets against refitting the LASSO along each target's line, and the symmetries."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference_checks.selective import AS_GIVEN
from scipy.special import expit
from scipy.stats import kstest, norm

from simstudy.contracts.streams import stream
from simstudy.methods import selective
from simstudy.methods.common.splitting import draw_seed

from .test_solver import solve

# The laws that the quadratic approximation at the fit describes exactly.
PLAIN_PAIRS = {"estimator": "one_step", "small_sample": False}
CONDITIONAL = ["polyhedral", "sign_marginalised", "polyhedral_full_target", "full_model", "pairs"]
NUMBERS = ["lasso", "estimate", "sd", "p_one_sided", "p_two_sided", "lower", "upper"]


def problem(rng, family, n=60, p=7):
    X = rng.standard_normal((n, p)) + 0.7 * rng.standard_normal((n, 1))
    X[:, 0] = 1
    eta = 0.3 + X[:, 1] - X[:, 2]
    y = rng.random(n) < expit(eta) if family == "logistic" else eta + rng.standard_normal(n)
    return X, y.astype(float), np.r_[0, rng.uniform(1.5, 4, p - 1)]


def table_of(name, X, y, weights, family="gaussian", sigma=1.0):
    noise = PLAIN_PAIRS if name == "pairs" else {"sigma": sigma, "estimator": "one_step"}
    options = {
        "penalty": 1,
        "penalty_scale": "sum",
        "weights": weights,
        "family": family,
        **AS_GIVEN,
    }
    return getattr(selective, name)(X, y, alpha=0.1, **options, **noise)


def as_least_squares(X, y, weights, family):
    """The Gaussian problem that is the quadratic approximation at the fit."""
    if family == "gaussian":
        return X, y
    eta = X @ solve(X, y, weights, logistic=True)[0]
    root = np.sqrt(expit(eta) * expit(-eta))
    return X * root[:, None], root * eta + (y - expit(eta)) / root


def assert_matches_refits(row, X, y, weights, direction, event):
    """`direction` moves y so that the estimate rises by 1; `event` reduces signs to the event."""
    observed = event(np.sign(solve(X, y, weights)[0]) * (weights > 0))
    ends = np.array(row.truncation).ravel()
    ends = ends[np.abs(ends - row.estimate) < 1e4 * row.sd]
    grid = row.estimate + row.sd * np.linspace(-30, 30, 25)
    for t in np.r_[grid, ends - 1e-6 * row.sd, ends + 1e-6 * row.sd]:
        signs = np.sign(solve(X, y + (t - row.estimate) * direction, weights)[0]) * (weights > 0)
        inside = any(low < t < high for low, high in row.truncation)
        assert inside == np.array_equal(event(signs), observed)


@pytest.mark.parametrize("family", ["gaussian", "logistic"])
@pytest.mark.parametrize("name", CONDITIONAL)
def test_the_set_is_where_refitting_keeps_the_event(name, family):
    rng = np.random.default_rng(4)
    for _ in range(6):
        X, y, weights = problem(rng, family)
        table = table_of(name, X, y, weights, family)
        X, y = as_least_squares(X, y, weights, family)
        active = table.variable.to_numpy()
        contrasts = np.linalg.pinv(X)[active] if "full" in name else np.linalg.pinv(X[:, active])
        variances = (y - X[:, active] @ contrasts @ y) ** 2 if name == "pairs" else 1
        for row, eta in zip(table.itertuples(), contrasts, strict=True):
            variance = eta @ (variances * eta)
            assert_allclose([row.estimate, row.sd**2], [eta @ y, variance], rtol=1e-8)
            events = {
                "sign_marginalised": np.abs,
                "full_model": lambda s, j=row.variable: s[j] != 0,
            }
            event = events.get(name, np.asarray)
            assert_matches_refits(row, X, y, weights, variances * eta / variance, event)


@pytest.mark.parametrize(("n", "p", "least"), [(150, 50, 30), (25, 80, 12)])
def test_marginalising_over_many_signs(n, p, least):
    X, y, weights = problem(np.random.default_rng(5), "gaussian", n, p)
    table = table_of("sign_marginalised", X, y, weights / 2)
    assert len(table) >= least
    contrasts = np.linalg.pinv(X[:, table.variable])
    for row, eta in list(zip(table.itertuples(), contrasts, strict=True))[::4]:
        assert_matches_refits(row, X, y, weights / 2, eta / (eta @ eta), np.abs)


def neighbours(variables, signs):
    return [j + 1 for j, sign in zip(variables, signs, strict=True) if sign > 0 and j < 6] + [1]


@pytest.mark.parametrize("link", ["identity", "probit"])
def test_a_chosen_target_is_truncated_to_where_the_event_holds(link):
    rng, family = np.random.default_rng(6), "gaussian" if link == "identity" else "logistic"
    for _ in range(5):
        X, y, weights = problem(rng, family, n=120)
        options = {
            "penalty": 1,
            "penalty_scale": "sum",
            "weights": weights,
            "family": family,
            **AS_GIVEN,
        }
        sigma = 1.0 if link == "identity" else None
        table = selective.chosen_target(
            X, y, neighbours, link=link, sigma=sigma, small_sample=False, **options, alpha=0.1
        )
        Z, z = as_least_squares(X, y, weights, family)
        chosen = X[:, table.variable]
        if link == "identity":
            terms, spread = np.linalg.pinv(chosen), 1
            assert_allclose(table.estimate, terms @ y)
        else:
            terms = probit_influence(chosen, y, table.estimate.to_numpy())
            selected = Z[:, solve(Z, z, weights)[2]]
            spread = z - selected @ np.linalg.pinv(selected) @ z
        for row, term in zip(table.itertuples(), terms, strict=True):
            assert_allclose(row.sd**2, term @ term, rtol=1e-7)
            assert_matches_refits(row, Z, z, weights, spread * term / (term @ term), np.asarray)


def probit_influence(X, y, coef):
    def scores(coef):
        sign = 2 * y - 1
        return X.T * sign * norm.pdf(X @ coef) / norm.cdf(sign * (X @ coef))

    assert_allclose(scores(coef).sum(axis=1), 0, atol=1e-8)
    steps = 1e-5 * np.eye(len(coef))
    hessian = [(scores(coef - step) - scores(coef + step)).sum(axis=1) / 2e-5 for step in steps]
    return np.linalg.solve(hessian, scores(coef))


def test_the_lemma_on_the_written_out_polyhedron_agrees():
    X, y, weights = problem(np.random.default_rng(7), "gaussian")
    table = table_of("polyhedral_full_target", X, y, weights)
    active, pull = (
        table.variable.to_numpy(),
        weights[table.variable] * np.sign(table.lasso.to_numpy()),
    )
    refit, others = np.linalg.pinv(X[:, active]), np.delete(X, active, axis=1)
    score, shift = others.T - others.T @ X[:, active] @ refit, others.T @ refit.T @ pull
    room = np.delete(weights, active)
    A = np.vstack([-np.sign(pull)[:, None] * refit, score, -score])
    b = np.r_[-np.sign(pull) * (refit @ refit.T @ pull), room - shift, room + shift]
    eta = np.linalg.pinv(X)[active].T
    general = selective.polyhedral_lemma(
        y, A, b, estimate=y @ eta, variance=(eta**2).sum(axis=0), cross_covariance=eta, alpha=0.1
    )
    assert_allclose(general[["lower", "upper"]], table[["lower", "upper"]], rtol=1e-7)


def test_the_selected_model_has_the_same_reference_law():
    """There the residuals are not conditioned on: draw them afresh and keep the same event."""
    rng = np.random.default_rng(8)
    X, weights = rng.standard_normal((15, 4)) + rng.standard_normal((15, 1)), np.full(4, 4.0)
    y = X[:, 0] - 0.8 * X[:, 1] + 0.2 * rng.standard_normal(15)
    table = table_of("polyhedral", X, y, weights)
    assert 1 < len(table) < 4
    row, refit = table.iloc[0], np.linalg.pinv(X[:, table.variable])
    projection, direction = X[:, table.variable] @ refit, refit[0] / (refit[0] @ refit[0])
    (low, high), signs = row.truncation[0], np.sign(solve(X, y, weights)[0])
    mean, kept = low if np.isfinite(low) else high, []
    for t in rng.normal(mean, row.sd, 4000):
        noise = rng.standard_normal(15)
        moved = projection @ y + (t - row.estimate) * direction + noise - projection @ noise
        if np.array_equal(np.sign(solve(X, moved, weights)[0]), signs):
            kept.append(t)
    below, above = norm.cdf([low, high], mean, row.sd)
    assert 300 < len(kept) < 0.95 * 4000 * (above - below)
    assert kstest((norm.cdf(kept, mean, row.sd) - below) / (above - below), "uniform").pvalue > 1e-3


@pytest.mark.parametrize(
    ("name", "family"), list(itertools.product(CONDITIONAL, ["gaussian", "logistic"]))
)
def test_flipping_permuting_and_rescaling(name, family):
    rng = np.random.default_rng(9)
    X, y, weights = problem(rng, family)
    table = table_of(name, X, y, weights, family)
    flipped = table_of(name, X, 1 - y if family == "logistic" else -y, weights, family)
    mirrored = ["lasso", "estimate", "sd", "p_one_sided", "p_two_sided", "upper", "lower"]
    assert_allclose(flipped[mirrored] * [-1, -1, 1, 1, 1, -1, -1], table[NUMBERS], rtol=1e-7)
    order = rng.permutation(7)
    permuted = table_of(name, X[:, order], y, weights[order], family)
    permuted = permuted.iloc[np.argsort(order[permuted.variable])]
    assert_allclose(permuted[NUMBERS], table[NUMBERS], rtol=1e-7)
    for unit in [1e-8, 1e8] if family == "gaussian" else [1.0]:
        scales = 10.0 ** rng.integers(-8, 9, 7)
        scaled = table_of(name, X * scales, y * unit, weights * scales * unit, family, unit)
        back = (scales[table.variable, None] / unit) ** np.array([1, 1, 1, 0, 0, 1, 1])
        assert_allclose(scaled[NUMBERS] * back, table[NUMBERS], rtol=1e-7)


@pytest.mark.parametrize("family", ["gaussian", "logistic"])
def test_the_bootstrap_is_the_lemma_on_resampled_refits(family):
    X, y, weights = problem(np.random.default_rng(10), family, n=100)
    options = {
        "penalty": 1.5,
        "penalty_scale": "sum",
        "weights": weights,
        "family": family,
        **AS_GIVEN,
    }
    table = selective.pairs(
        X, y, covariance="bootstrap", resamples=200, rng=0, **options, **PLAIN_PAIRS, alpha=0.1
    )
    X, y = as_least_squares(X, y, 1.5 * weights, family)
    coef, score, active, *_ = solve(X, y, 1.5 * weights)
    others, draws = np.delete(np.arange(7), active), []
    assert len(others)
    for rows in stream(draw_seed(0), "bootstrap").integers(100, size=(200, 100)):
        refit = np.linalg.lstsq(X[rows][:, active], y[rows])[0]
        draws.append(np.r_[refit, (y - X[:, active] @ refit)[rows] @ X[rows][:, others]])
    cross, identity, size = np.cov(draws, rowvar=False)[:, : len(active)], np.eye(7), len(active)
    A = np.vstack(
        [-np.sign(coef[active[1:], None]) * identity[1:size], identity[size:], -identity[size:]]
    )
    b = np.r_[np.zeros(size - 1), np.tile(1.5 * weights[others], 2)]
    brute = selective.polyhedral_lemma(
        np.r_[coef[active], score[others]],
        A,
        b,
        estimate=table.estimate,
        variance=cross.diagonal(),
        cross_covariance=cross,
        alpha=0.1,
    )
    assert_allclose(np.vstack(table.truncation), np.vstack(brute.truncation), rtol=1e-7)
    assert_allclose(table[["sd", "lower", "upper"]], brute[["sd", "lower", "upper"]], rtol=1e-7)


def test_a_tie_that_the_target_does_not_move_is_no_limit():
    for seed in range(20):
        X = np.linalg.qr(np.random.default_rng(seed).standard_normal((6, 3)))[0]
        table = table_of("polyhedral_full_target", X, X @ [3, 1, 0.2], np.ones(3))
        assert_allclose(table.truncation.tolist(), [[(1, np.inf)]])


def test_orthogonal_columns_exclude_only_the_threshold_when_signs_are_marginalised():
    for seed in range(20):
        X = np.linalg.qr(np.random.default_rng(seed).standard_normal((9, 4)))[0]
        table = table_of("sign_marginalised", X, X @ [3, -2, 0.2, 1.5], np.ones(4))
        assert_allclose(table.truncation.tolist(), [[(-np.inf, -1), (1, np.inf)]] * 3)


def test_resamples_that_miss_a_rare_category_are_left_out():
    rng, rows = np.random.default_rng(21), np.arange(60)
    X = np.c_[rng.standard_normal(60), rows < 3]
    y = X @ [1, 8] + rng.standard_normal(60)
    table = selective.pairs(
        X, y, covariance="bootstrap", resamples=200, rng=0, penalty=1.5, **AS_GIVEN
    )
    resamples = stream(draw_seed(0), "bootstrap").integers(60, size=(200, 60))
    refits = [np.linalg.lstsq(X[drawn], y[drawn])[0] for drawn in resamples if drawn.min() < 3]
    assert len(refits) < 200
    assert_allclose(table.sd, np.std(refits, axis=0, ddof=1))
    with pytest.raises(ValueError, match=r"collinear in \d+ of 1000 bootstrap"):
        selective.pairs(
            rows[:, None] // 2 == rows[:20], y, covariance="bootstrap", weights=[0] * 20, **AS_GIVEN
        )
