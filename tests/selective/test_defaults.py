"""The array functions' defaults: an intercept, standardised columns and a penalty without units."""

import inspect

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm, t

from simstudy.methods import selective

from .test_array_functions import FUNCTIONS, NUMBERS, WITHOUT_INTERCEPT_ROW, every_function

# R's mtcars, from Motor Trend (1974) by way of Henderson and Velleman (1981).
MTCARS = {
    "mpg": "21 21 22.8 21.4 18.7 18.1 14.3 24.4 22.8 19.2 17.8 16.4 17.3 15.2 10.4 10.4 14.7 32.4 "
    "30.4 33.9 21.5 15.5 15.2 13.3 19.2 27.3 26 30.4 15.8 19.7 15 21.4",
    "wt": "2.62 2.875 2.32 3.215 3.44 3.46 3.57 3.19 3.15 3.44 3.44 4.07 3.73 3.78 5.25 5.424 "
    "5.345 2.2 1.615 1.835 2.465 3.52 3.435 3.84 3.845 1.935 2.14 1.513 3.17 2.77 3.57 2.78",
    "hp": "110 110 93 110 175 105 245 62 95 123 123 180 180 180 205 215 230 66 52 65 97 150 150 "
    "245 175 66 91 113 264 175 335 109",
}


def whole_numbers(n, p, family="gaussian"):
    """They can be moved far from the origin without being rounded."""
    rng = np.random.default_rng(30)
    X = (20 * rng.standard_normal((n, p)) + 10 * rng.standard_normal((n, 1))).round()
    y = (X[:, 0] - X[:, 1] + 0.3 * X[:, 2] + 25 * rng.standard_normal(n)).round()
    return X, (y > 5).astype(float) if family == "logistic" else y


def slopes(table):
    return table[table.variable != "intercept"].reset_index(drop=True)


def test_cars_have_their_least_squares_coefficients():
    cars = pd.DataFrame({name: np.array(text.split(), float) for name, text in MTCARS.items()})
    table = selective.polyhedral(cars[["wt", "hp"]], cars.mpg).set_index("variable")
    assert_allclose(table.estimate, [37.22727011645, -3.87783074240, -0.03177294698], rtol=1e-9)
    assert table.upper["wt"] < 0


def test_columns_far_from_zero_are_no_finding():
    rng = np.random.default_rng(31)
    tables = [
        slopes(
            selective.polyhedral(rng.normal([50, 170, 70], 10, (100, 3)), rng.normal(120, 15, 100))
        )
        for _ in range(100)
    ]
    p_values = np.concatenate([table.p_two_sided for table in tables])
    assert 10 < len(p_values) < 80 and p_values.min() > 1e-3 / len(p_values)


def test_a_given_penalty_means_what_it_does_in_glmnet():
    from sklearn.datasets import load_diabetes

    # coef(glmnet(X, y, lambda = 3, thresh = 1e-20)) in glmnet 4.1.6.
    glmnet = [-221.981, 0, -11.65755, 5.53218, 0.88789, -0.01721, 0, -0.73411, 0, 41.92208, 0.07131]
    X, y = load_diabetes(return_X_y=True, scaled=False)
    table = selective.polyhedral(X, y, penalty=3, penalty_scale="glmnet")
    assert table.variable.tolist() == ["intercept", 1, 2, 3, 4, 6, 8, 9]
    assert_allclose(table.lasso, [value for value in glmnet if value], atol=1e-5)
    assert_allclose(selective.lasso_path(X, y, [3], penalty_scale="glmnet"), [glmnet], atol=1e-5)


@every_function
@pytest.mark.parametrize(
    ("n", "p", "options"),
    [(60, 6, {}), (40, 60, {}), (120, 6, {"family": "logistic"}), (60, 6, {"penalty": "cv"})],
)
def test_units_and_origins_change_no_selection_or_p_value(name, n, p, options):
    X, y = whole_numbers(n, p, options.get("family"))
    try:
        table = slopes(FUNCTIONS[name](X, y, **options))
    except ValueError as error:
        assert any(cause in str(error) for cause in ("more rows", "at most 25", "has no", "'cv'"))
        assert p > n or options
        return
    assert len(table)
    y_units = [1.0] if "family" in options else [0.01, 100, 1e-120, 1e180]
    for y_unit in y_units:
        units = np.sqrt(y_unit) * 10.0 ** np.random.default_rng(32).uniform(-150, 150, p)
        moved = slopes(FUNCTIONS[name](X * units, y * y_unit, **options))
        assert moved.variable.tolist() == table.variable.tolist()
        back = (units[table.variable.tolist(), None] / y_unit) ** np.array([1, 1, 1, 0, 0, 1, 1])
        assert_allclose(moved[NUMBERS] * back, table[NUMBERS], rtol=1e-5)
    far = FUNCTIONS[name](
        X + 1e13 * np.arange(p) / 64, y if "family" in options else y - 1e14, **options
    )
    assert_allclose(slopes(far)[NUMBERS], table[NUMBERS], rtol=1e-6)
    assert np.isfinite(far[NUMBERS].to_numpy()).all()


@every_function
@pytest.mark.parametrize("family", ["gaussian", "logistic"])
def test_the_intercept_is_an_unpenalised_column_of_ones(name, family):
    X, y = whole_numbers(150, 5, family)
    X, y = X + 15 * np.arange(5), y + 40 * (family == "gaussian")
    options = {"penalty": 8.0 if family == "gaussian" else 0.5, "family": family}
    if family == "logistic" and name in (
        "randomised_splitting",
        "scheffe",
        "carving",
        "hybrid",
        "posi",
    ):
        with pytest.raises(ValueError, match="polyhedral and data_splitting are valid"):
            FUNCTIONS[name](X, y, **options)
        return
    table = FUNCTIONS[name](X, y, **options, standardize=False, weights=X.std(axis=0))
    if name in WITHOUT_INTERCEPT_ROW:
        assert "intercept" not in table.variable.tolist()
        return
    weights = np.r_[0, X.std(axis=0)]
    plain = {"intercept": False, "standardize": False, "weights": weights}
    ones = FUNCTIONS[name](np.c_[np.ones(150), X], y, **options, **plain)
    assert_allclose(table[NUMBERS], ones[NUMBERS], rtol=1e-5)
    assert_allclose(np.vstack(table.truncation), np.vstack(ones.truncation), rtol=1e-5)
    if name != "data_splitting":
        assert_allclose(FUNCTIONS[name](X, y, **options)[NUMBERS], table[NUMBERS], rtol=1e-6)


def test_the_default_penalty_is_a_threshold_for_z_scores_and_can_be_given_back():
    X, y = whole_numbers(80, 40)
    given = selective.polyhedral(X, y, sigma=25.0)
    assert_allclose(given.attrs["penalty"], 25 * norm.isf(1 / 40))
    assert given.attrs["sigma"] == 25
    table = selective.polyhedral(X, y, penalty_scale="glmnet")
    again = selective.polyhedral(X, y, penalty=table.attrs["penalty"], penalty_scale="glmnet")
    assert_allclose(again[NUMBERS], table[NUMBERS])


@pytest.mark.parametrize("size", [0, 1, 1e8])
def test_without_residuals_sigma_is_the_scaled_lassos(size):
    rng = np.random.default_rng(33)
    X = rng.standard_normal((60, 200))
    y = size * X[:, :3].sum(axis=1) + rng.standard_normal(60)
    sigma = selective.polyhedral(X, y).attrs["sigma"]
    coef = selective.lasso_path(X, y, [sigma * norm.isf(1 / 200)]).to_numpy()[0]
    assert_allclose(np.sqrt(np.mean((y - coef[0] - X @ coef[1:]) ** 2)), sigma, rtol=1e-6)
    assert 0.7 < sigma < 1.7


def test_help_shows_every_option():
    for name in set(FUNCTIONS) - {"bootstrap"}:
        function = getattr(selective, name)
        signature = inspect.signature(function)
        assert len(str(signature)) < 300 and signature.parameters["alpha"].default == 0.05
        assert all(f"\n{option} :" in function.__doc__ for option in signature.parameters)


@pytest.mark.parametrize("name", ["carving", "randomised_splitting"])
def test_the_lasso_of_a_noisy_copy_is_on_the_scale_of_y(name):
    rng = np.random.default_rng(34)
    X = rng.normal(50, 10, (100, 2))
    y = 120 + X @ [3, -2] + 1e-4 * rng.standard_normal(100)
    assert_allclose(FUNCTIONS[name](X, y).lasso, [120, 3, -2], rtol=1e-4)


@pytest.mark.parametrize(("penalty", "df"), [("auto", 6), ("cv", 3)])
def test_cross_validation_halves_the_degrees_of_freedom_of_randomised_splitting(penalty, df):
    table = selective.randomised_splitting(*whole_numbers(13, 6), penalty=penalty, rng=0)
    assert_allclose(table.upper - table.estimate, t.isf(0.025, df) * table.sd)


def test_errors_speak_of_the_data_as_given():
    rng = np.random.default_rng(35)
    X = pd.DataFrame(rng.standard_normal((40, 2)), columns=["age", "dose"])
    y = X.age + rng.standard_normal(40)
    held = selective.data_splitting(X, y, rng=0).attrs["held_out"]
    rare = X.index == X.index.difference(held)[0]
    with pytest.raises(ValueError, match="column 'rare' of X is selected, but on the held-out"):
        selective.data_splitting(X.assign(rare=rare), y + 50 * rare, rng=0)
    with pytest.raises(ValueError, match="column 'year' of X is constant"):
        selective.full_model(X.assign(year=2020), y)
    with pytest.raises(ValueError, match="40 rows and 40 columns with an intercept"):
        selective.full_model(rng.standard_normal((40, 40)), y)
    with pytest.raises(ValueError, match="needs both classes, but every y is 1"):
        selective.polyhedral(X, np.ones(40), family="logistic")
