import numpy as np
import pytest
from numpy.testing import assert_allclose

from simstudy.scenarios.lei_settings import _mixed_columns, _splines, lei_settings


@pytest.mark.parametrize("setting", "ABC")
def test_columns_have_unit_norm_over_all_rows_and_only_a_has_a_law(setting):
    draw = lei_settings(np.random.default_rng(0), setting, n=30, p=12, n_test=20)
    X = np.vstack([draw.data.X, draw.data.X_test])
    assert_allclose([X.sum(axis=0), (X**2).sum(axis=0) - 1], 0, atol=1e-12)
    assert (draw.truth.law is not None) == (setting == "A")


def test_the_law_of_a_has_the_stated_coefficients_and_noise():
    draw = lei_settings(np.random.default_rng(0), p=6, n_test=4000, signals=2, magnitude=8.0)
    mean = draw.truth.law.quantile(0.5)
    coefficients = np.linalg.lstsq(draw.data.X_test, mean)[0]
    assert_allclose(np.sort(np.abs(coefficients)), [0, 0, 0, 0, 8, 8], atol=1e-9)
    assert np.std(draw.truth.y - mean) == pytest.approx(1, abs=4 / np.sqrt(8000))


def test_each_column_is_a_weighted_average_of_a_new_one_and_five_predecessors():
    X = _mixed_columns(np.random.default_rng(0), 40_000, 12)
    for j in range(1, 12):
        design = np.column_stack([X[:, :j], np.ones(len(X))])
        fit, squares = np.linalg.lstsq(design, X[:, j])[:2]
        error = 4 * np.sqrt(squares / len(X) * np.linalg.inv(design.T @ design).diagonal()[:j])
        weights, columns = fit[:j], min(j + 1, 6)
        assert (weights > -error).all() and (np.abs(weights[:-5]) < error[:-5]).all()
        # The new column, whose standard deviation is 1 or 1/2, has the rest of 1 / columns.
        own = np.sqrt(squares[0] / len(X)) * np.array([1, 2])
        assert np.abs(weights.sum() + own - 1 / columns).min() < np.linalg.norm(error) + 0.005


def test_the_spline_basis_at_its_knots():
    expected = [[0, 0, 0, 0], [0.25, 0.5, 0.25, 0], [0, 0, 0, 1]]
    assert_allclose(_splines(np.array([-1.0, 0.0, 1.0])), expected, atol=1e-15)


@pytest.mark.parametrize("setting", "ABC")
def test_the_smallest_draws_are_finite(setting):
    for seed in range(30):
        draw = lei_settings(np.random.default_rng(seed), setting, n=1, p=1, n_test=1, signals=1)
        assert np.isfinite([draw.data.X[0], draw.data.y, draw.truth.y]).all()


def test_too_many_signals():
    with pytest.raises(ValueError, match="signals=10 cannot exceed p=3"):
        lei_settings(np.random.default_rng(0), p=3)
