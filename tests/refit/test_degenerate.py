"""Every array function gives the right answer, or an error that names the cause."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from refit.designs import draw

from simstudy.methods import conformal
from simstudy.methods.learners import Lasso, LeastSquares, Ridge

FUNCTIONS = {
    "full": conformal.full_conformal,
    "cv_plus": partial(conformal.cv_plus_interval, folds=2),
    **{
        variant: partial(conformal.jackknife_interval, variant=variant)
        for variant in ("plain", "plus", "minmax")
    },
}


@pytest.fixture(params=FUNCTIONS)
def function(request):
    return partial(FUNCTIONS[request.param], alpha=0.2, rng=0)


@pytest.fixture(params=[LeastSquares(), Ridge(), Lasso()], ids=repr)
def learner(request):
    return request.param


def ends(sets):
    return np.array([sets.lower, sets.upper])


@pytest.mark.parametrize("design", ["tall", "wide", "singletons", "collinear", "repeated wide"])
@pytest.mark.parametrize(("a", "b"), [(1e-8, 1e8), (1e8, 1e-8), (1e8, 1e8), (1e-8, 1e-8)])
def test_units_do_not_matter(function, design, a, b):
    X, y, X_test = draw(design, 0)
    for plain, scaled in [(LeastSquares(),) * 2, (Ridge(), Ridge(a * a)), (Lasso(), Lasso(a * b))]:
        found = ends(function(a * X, b * y, a * X_test, learner=scaled)) / b
        assert_allclose(found, ends(function(X, y, X_test, learner=plain)), rtol=1e-6)


@pytest.mark.parametrize("design", ["tall", "far"])
def test_least_squares_ignores_each_column_s_units_and_origin(function, design):
    X, y, X_test = draw(design, 0)
    units, origin = np.array([1e-8, 1, 1e8]), np.array([0, 1e8, 0])
    found = ends(function(X * units + origin, y + 1e8, X_test * units + origin)) - 1e8
    assert_allclose(found, ends(function(X, y, X_test)), rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("design", ["tall", "wide"])
def test_a_vanishing_ridge_penalty_has_a_limit(function, design):
    data = draw(design, 0)
    found = ends(function(*data, learner=Ridge(1e-20)))
    assert_allclose(found, ends(function(*data, learner=Ridge(1e-7))), rtol=1e-5)


@pytest.mark.parametrize("closed_form", [True, False])
@pytest.mark.parametrize("value", [0.0, 0.1])
def test_a_constant_outcome_is_covered_tightly(function, learner, value, closed_form):
    X, _, X_test = draw("tall", 0)
    sets = function(X, np.full(17, value), X_test, learner=learner, closed_form=closed_form)
    assert sets.contains(np.full(5, value)).all()
    assert sets.lengths().max() < 1e-5


@pytest.mark.parametrize("closed_form", [True, False])
@pytest.mark.parametrize("n", [2, 3])
def test_too_few_rows_give_the_whole_line(function, learner, n, closed_form):
    sets = function(*draw("tall", 0, n=n), learner=learner, closed_form=closed_form)
    assert_array_equal(ends(sets), [[-np.inf] * 5, [np.inf] * 5])


def test_one_row(learner):
    data = [[1.0]], [2.0], [[3.0]]
    assert conformal.full_conformal(*data, learner=learner, alpha=0.1).pieces(0) == [
        (-np.inf, np.inf)
    ]
    with pytest.raises(ValueError, match="at least 2"):
        conformal.jackknife_interval(*data, learner=learner, alpha=0.1)


def test_other_containers_and_types(function, learner):
    data = [np.round(4 * part) for part in draw("tall", 0)]
    expected = ends(function(*data, learner=learner))
    for convert in (np.int32, np.float32, np.asfortranarray, np.ndarray.tolist, pd.DataFrame):
        assert_array_equal(ends(function(*map(convert, data), learner=learner)), expected)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize(("part", "name"), [(0, "X"), (1, "y"), (2, "X_test")])
def test_values_that_are_not_finite_are_named(function, part, name, bad):
    data = draw("tall", 0)
    data[part][2] = bad
    with pytest.raises(ValueError, match=rf"^{name}\[2|of {name} is .* at position 2"):
        function(*data)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"alpha": 10}, "alpha"),
        ({"grid": 2}, "grid"),
        ({"bisections": 1.5}, "bisections"),
        ({"weights": np.ones(17)}, "test_weights"),
        ({"weights": -np.ones(17), "test_weights": np.ones(5)}, r"weights\[0\]"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        conformal.full_conformal(*draw("tall", 0), **options)


@pytest.mark.parametrize(("rows", "test"), [(0.0, 0.0), (0.0, 1.0), (1.0, 1e300)])
def test_weightless_rows_give_the_whole_line(learner, rows, test):
    weights = {"weights": np.full(17, rows), "test_weights": np.full(5, test)}
    sets = conformal.full_conformal(*draw("tall", 0), learner=learner, **weights, alpha=0.1)
    assert np.isinf(ends(sets)).all()
