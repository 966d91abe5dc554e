"""What the survival scenarios say they know is what they draw from."""

import numpy as np
import pytest

from simstudy.scenarios.survival import (
    survival_dependent,
    survival_multivariate,
    survival_univariate,
)

SIZE = 40_000
DESIGNS = [
    (survival_univariate, {}),
    (survival_univariate, {"heteroscedastic": True}),
    (survival_multivariate, {"p": 10}),
    (survival_multivariate, {"p": 10, "heteroscedastic": True}),
    (survival_dependent, {}),
]


def assert_chances(happened, chance, X):
    """In each quarter of the first feature's range, to four standard errors."""
    chance = np.broadcast_to(chance, len(X))
    for rows in np.array_split(X[:, 0].argsort(), 4):
        error = (happened[rows] - chance[rows]).sum()
        assert abs(error) < 4 * np.sqrt(np.sum(chance[rows] * (1 - chance[rows])))


@pytest.mark.parametrize(("scenario", "options"), DESIGNS)
def test_known_functions_match_the_draws(scenario, options):
    draw = scenario(np.random.default_rng(0), n=SIZE, n_test=SIZE, **options)
    data, survival = draw.data, draw.truth.survival_time.y
    assert_chances(data.censoring >= 2, draw.known["follow_up"](data.X, 2), data.X)
    for level in (0.1, 0.7):
        quantile = draw.known["survival_quantile"](data.X_test, level)
        assert_chances(survival <= quantile, level, data.X_test)
    # With T and C independent given X, the chances of outlasting a time multiply.
    quantile = draw.known["survival_quantile"](data.X, 0.1)
    assert_chances(data.time > quantile, 0.9 * draw.known["follow_up"](data.X, quantile), data.X)


def test_the_univariate_design_is_the_papers():
    draw = survival_univariate(np.random.default_rng(0), n=SIZE, n_test=SIZE)
    assert np.mean(draw.data.time == draw.data.censoring) == pytest.approx(0.87, abs=0.01)
    quantile = draw.known["survival_quantile"](draw.data.X_test, 0.1)
    assert quantile.mean() == pytest.approx(1.78, abs=0.01)
