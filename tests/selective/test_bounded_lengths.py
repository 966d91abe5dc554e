"""PoSI's constant, and the lengths and p-values of the hybrid and carved intervals."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference_checks.selective import AS_GIVEN
from scipy import stats

from simstudy.methods import selective
from simstudy.methods.selective import simultaneous


def correlated(rng, n=30, p=6):
    X = rng.standard_normal((n, p)) + rng.standard_normal((n, 1))
    return X, X[:, 0] - 0.5 * X[:, 1] + rng.standard_normal(n)


def posi_constant(X, **options):
    table = selective.posi(X, 9 * X[:, 0] + np.cos(np.arange(len(X))), alpha=0.1, **options)
    return ((table.upper - table.estimate) / table.sd).iloc[0]


@pytest.mark.parametrize(("n", "sigma"), [(30, 1.0), (12, None), (5, 1.0)])
def test_posi_covers_all_the_submodels_written_out(n, sigma):
    rng, draws = np.random.default_rng(40), 20_000
    X, _ = correlated(rng, n)
    centred = X - X.mean(axis=0)
    subsets = (
        s for size in range(1, min(6, n - 1) + 1) for s in itertools.combinations(range(6), size)
    )
    contrasts = np.vstack([np.linalg.pinv(centred[:, subset]) for subset in subsets])
    contrasts /= np.linalg.norm(contrasts, axis=1, keepdims=True)
    largest = abs(contrasts @ rng.standard_normal((n, draws))).max(axis=0)
    if sigma is None:
        largest /= np.sqrt(rng.chisquare(n - 7, draws) / (n - 7))
    missed, error = np.mean(largest > posi_constant(X, sigma=sigma)), np.sqrt(0.09 / draws)
    # The constant's own Monte Carlo margin is below 0.01.
    assert 0.09 - 4 * error < missed < 0.1 + 4 * error


def test_posi_for_one_column_is_the_t_interval_and_for_orthogonal_ones_sidaks():
    X = np.linalg.qr(np.random.default_rng(41).standard_normal((30, 12)))[0]
    assert_allclose(posi_constant(X[:, :1]), stats.t.isf(0.05, 28))
    sidak = stats.norm.isf((1 - 0.9 ** (1 / 12)) / 2)
    assert 0 < posi_constant(X, sigma=1.0, **AS_GIVEN) - sidak < 0.06


def test_posi_is_computed_once_for_a_design_and_refuses_too_many_columns():
    X, _ = correlated(np.random.default_rng(42), 40, 26)
    constant = posi_constant(X[:, :8])
    computed = simultaneous._sample_reaches.cache_info().misses
    assert posi_constant(X[:, :8] * [1, -2, 4, -1, 1, 1, 8, 1], penalty=2.0) == pytest.approx(
        constant
    )
    assert simultaneous._sample_reaches.cache_info().misses == computed
    with pytest.raises(ValueError, match="at most 25 columns, not 26; use scheffe"):
        posi_constant(X)


@pytest.mark.parametrize("sigma", [1.0, None])
def test_lengths_are_bounded_and_the_selections_are_the_promised_ones(sigma):
    rng = np.random.default_rng(43)
    for seed in range(15):
        X, y = correlated(rng)
        options = {"sigma": sigma, "rng": seed}
        hybrid, bound = (
            selective.hybrid(X, y, **options),
            selective.posi(X, y, alpha=0.005, **options),
        )
        assert (
            hybrid.variable.tolist() == selective.polyhedral(X, y, **options).variable.tolist()[1:]
        )
        assert (hybrid.lower >= bound.lower).all() and (hybrid.upper <= bound.upper).all()
        carved = selective.carving(X, y, **options)
        split = selective.randomised_splitting(X, y, selection_share=0.8, **options)
        assert carved.lasso.equals(split.lasso)
        if sigma:
            assert (carved.upper - carved.lower < split.upper - split.lower).all()


@pytest.mark.parametrize("name", ["hybrid", "posi", "carving", "polyhedral"])
@pytest.mark.parametrize("options", [{"sigma": 1.0}, {}, {"penalty": "cv"}])
def test_p_values_agree_with_intervals(name, options):
    X, y = correlated(np.random.default_rng(44), 40)
    function = getattr(selective, name)
    table = function(X, y, rng=0, alpha=0.1, **options)
    assert ((table.lower > 0) | (table.upper < 0)).tolist() == (table.p_two_sided < 0.1).tolist()
    if name != "hybrid":
        for k in np.flatnonzero(table.p_two_sided.between(1e-6, 0.99)):
            row = function(X, y, rng=0, alpha=table.p_two_sided[k], **options).iloc[k]
            assert min(abs(row.lower), abs(row.upper)) < 1e-6 * row.sd
