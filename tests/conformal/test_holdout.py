from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.ensemble import RandomForestClassifier

from simstudy.methods import conformal
from simstudy.methods.common.scores import Band
from simstudy.methods.learners import (
    ForestQuantiles,
    LeastSquares,
    LinearQuantiles,
    Logistic,
    Pretrained,
    Spline,
)


def unit_weights(X, y, X_test, **options):
    weights = {"weights": np.ones(len(X)), "test_weights": np.ones(len(X_test))}
    return conformal.weighted_conformal(X, y, X_test, **weights, **options)


HOLDOUT = {
    "split": conformal.split_conformal,
    "spline": partial(conformal.split_conformal, learner=Spline()),
    "local": conformal.locally_weighted_conformal,
    "boosted": conformal.quantile_conformal,
    "forest": partial(conformal.quantile_conformal, quantile_learner=ForestQuantiles(3, 5)),
    "r": partial(conformal.quantile_conformal, quantile_learner=LinearQuantiles(), variant="r"),
    "m": partial(conformal.quantile_conformal, quantile_learner=LinearQuantiles(), variant="m"),
    "weighted": unit_weights,
}
FUNCTIONS = HOLDOUT | {
    "estimated": partial(conformal.weighted_conformal, weight_learner=Logistic()),
    "in_sample": conformal.in_sample_interval,
    "gaussian": conformal.gaussian_interval,
}
every_function = pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)


def sample(n=62, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n + 9, 2))
    return X[:n], X[:n, 0] + rng.normal(size=n), X[n:]


def ends(sets):
    return np.array([sets.lower, sets.upper])


@every_function
@pytest.mark.parametrize("x_unit, y_unit", [(1e-8, 1e8), (1e8, 1e-8), ([1e-8, 1e8], 1)])
def test_units_do_not_matter(function, x_unit, y_unit):
    X, y, X_test = sample()
    scaled = function(X * x_unit, y * y_unit, X_test * x_unit, rng=1, alpha=0.1)
    assert_allclose(
        ends(scaled) / y_unit, ends(function(X, y, X_test, rng=1, alpha=0.1)), atol=1e-5
    )


@every_function
def test_integers_float32_and_dataframes_agree(function):
    arrays = [np.round(10 * array) for array in sample()]
    expected = ends(function(*arrays, rng=1, alpha=0.1))
    for convert in (np.int16, np.float32, pd.DataFrame, np.ndarray.tolist, np.asfortranarray):
        assert np.array_equal(ends(function(*map(convert, arrays), rng=1, alpha=0.1)), expected)


@every_function
def test_constant_outcome_is_covered_by_a_point(function):
    X, y, X_test = sample()
    sets = function(X, np.full_like(y, 0.3), X_test, rng=1, alpha=0.1)
    assert sets.contains(np.full(9, 0.3)).all()
    assert np.median(sets.lengths()) < 1e-12


@every_function
def test_constant_features_give_one_interval(function):
    X, y, X_test = sample()
    sets = function(np.full_like(X, 0.1), y, np.full_like(X_test, 0.1), rng=1, alpha=0.1)
    assert np.ptp(ends(sets), axis=1).max() < 1e-12
    assert 0.75 < np.mean((sets.lower[0] <= y) & (y <= sets.upper[0])) <= 1


@pytest.mark.parametrize("function", HOLDOUT.values(), ids=HOLDOUT)
@pytest.mark.parametrize("n", [1, 2, 16])
def test_too_few_rows_give_the_whole_line(function, n):
    assert ends(function(*sample(n), rng=1, alpha=0.1)).tolist() == [[-np.inf] * 9, [np.inf] * 9]


@every_function
def test_bad_input_is_named(function):
    X, y, X_test = sample()
    frames = pd.DataFrame(X, columns=["a", "b"]), y, pd.DataFrame(X_test, columns=["b", "a"])
    for arrays, message in [
        ((X, np.append(y[1:], np.nan), X_test), r"y\[61\] is nan"),
        ((X, y, X_test + np.inf), r"column 0 of X_test is inf"),
        ((X, y[1:], X_test), "61 values where 62"),
        ((X, y, X_test[:, :1]), "1 columns where 2"),
        ((X, y, X_test[0]), "a table of one row"),
        (frames, "but X_test has"),
    ]:
        with pytest.raises(ValueError, match=message):
            function(*arrays)
    with pytest.raises(ValueError, match="alpha"):
        function(X, y, X_test, alpha=1.0)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"train": [0, 1], "calibration": [1, 2]}, "row 1 appears more than once"),
        ({"train": [0, 62]}, "row numbers from 0 to 61"),
        ({"train": [0.5]}, "row numbers"),
        ({"train": []}, "no rows to fit"),
        ({"train_share": 1.0}, "train_share"),
        ({"learner": Logistic()}, "a regressor is needed.*methods.classification"),
        ({"learner": "forest"}, "not 'forest'; only a study"),
        ({"learner": LeastSquares}, r"as in LeastSquares\(\)"),
        ({"score": "cqr", "quantile_learner": LeastSquares()}, "a quantile regressor is needed"),
        ({"score": "signed"}, "unknown score 'signed'"),
        ({"weight_learner": Logistic()}, "either weights"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        unit_weights(*sample(), **options)


def test_a_classifier_that_memorises_does_not_inflate_the_test_weights():
    X, y, _ = sample(1000)
    forest = RandomForestClassifier(20)
    sets = conformal.weighted_conformal(
        X[:700], y[:700], X[700:], weight_learner=forest, rng=1, alpha=0.1
    )
    assert np.isinf(sets.upper).mean() < 0.05
    assert not sets.guarantee.exact


def test_negative_weights_are_named():
    with pytest.raises(ValueError, match=r"weights\[1\] is -1"):
        conformal.conformal_quantile([1, 2], weights=[1, -1], test_weights=[1], alpha=0.1)


def test_a_mask_and_its_complement_are_a_split():
    by_mask = conformal.split_conformal(*sample(), train=np.arange(62) < 20, alpha=0.1)
    by_rest = conformal.split_conformal(*sample(), calibration=np.arange(20, 62), alpha=0.1)
    assert np.array_equal(ends(by_mask), ends(by_rest))
    assert by_mask.extras == {"rank": 39, "calibration_size": 42}


def test_an_outcome_that_ties_with_the_quantile_is_inside():
    rng = np.random.default_rng(0)
    centre, scale, y = rng.normal(size=5000), rng.lognormal(size=5000), rng.poisson(2, 5000) / 10
    assert (centre + np.abs(y - centre) < y).any()
    for band in Band(centre, centre), Band(centre, centre + 1, scale, 2 * scale):
        lower, upper = band.widened(band.scores(y))
        assert ((lower <= y) & (y <= upper)).all()
        assert np.minimum(y - lower, upper - y).max() < 1e-12


def test_ties_withdraw_the_upper_bound_and_the_beta_law():
    X, y, X_test = sample()
    zero = Pretrained(lambda X: np.zeros(len(X)))
    tied = conformal.split_conformal(X, y.round(), X_test, learner=zero, train=[], alpha=0.1)
    assert (tied.guarantee.upper, tied.extras) == (1, None)
    untied = conformal.split_conformal(X, y, X_test, learner=zero, train=[], alpha=0.1)
    assert untied.guarantee.upper == pytest.approx(0.9 + 1 / 63)


@pytest.mark.parametrize("variant", ["r", "m"])
def test_cqr_variants_follow_their_formulas(variant):
    X, y, X_test = sample(200)
    learner, points = LinearQuantiles(), np.vstack([X[101:], X_test])
    low, median, high = (
        learner.train_at(X[:101], y[:101], level, 0).predict(points) for level in (0.05, 0.5, 0.95)
    )
    below, above = (high - low, high - low) if variant == "r" else (median - low, high - median)
    scores = np.maximum((low[:99] - y[101:]) / below[:99], (y[101:] - high[:99]) / above[:99])
    quantile = np.sort(scores)[89]
    sets = conformal.quantile_conformal(
        X, y, X_test, quantile_learner=learner, variant=variant, train=np.arange(101), alpha=0.1
    )
    expected = np.array([low - quantile * below, high + quantile * above])[:, 99:]
    assert_allclose(ends(sets), expected, atol=1e-5)


@pytest.mark.parametrize("side, sign", [("lower", -1), ("upper", 1)])
def test_one_sided_score_spends_all_of_alpha_on_one_side(side, sign):
    X, y, _ = sample(200)
    score = conformal.OneSided(LinearQuantiles(), side)
    sets = unit_weights(X, y, X[101:], score=score, train=np.arange(101), alpha=0.1)
    assert sets.contains(y[101:]).sum() == 90
    assert sets.contains(np.full(99, -sign * 1e300)).all()


@pytest.mark.parametrize("intercept", [True, False])
def test_gaussian_interval_is_the_textbook_one(intercept):
    X, y, X_test = sample(12)
    Z, Z_test = (np.column_stack([np.ones(len(A)), A]) if intercept else A for A in (X, X_test))
    inverse, df = np.linalg.inv(Z.T @ Z), 12 - Z.shape[1]
    coefficients = inverse @ Z.T @ y
    variance = np.sum((y - Z @ coefficients) ** 2) / df * (1 + np.diag(Z_test @ inverse @ Z_test.T))
    expected = stats.t.interval(0.9, df, Z_test @ coefficients, np.sqrt(variance))
    assert_allclose(
        ends(conformal.gaussian_interval(X, y, X_test, intercept=intercept, alpha=0.1)), expected
    )
    doubled = conformal.gaussian_interval(
        np.tile(X, 2), y, np.tile(X_test, 2), intercept=intercept, alpha=0.1
    )
    assert_allclose(ends(doubled), expected)


def test_gaussian_interval_is_infinite_where_nothing_is_known():
    assert np.isinf(conformal.gaussian_interval(*sample(3), alpha=0.1).lengths()).all()
    X, y, _ = sample()
    sets = conformal.gaussian_interval(X[:, [0, 0]], y, [[1.0, 1.0], [1.0, 1.1]], alpha=0.1)
    assert np.isinf(sets.lengths()).tolist() == [False, True]


def test_in_sample_interval_holds_k_of_its_own_rows():
    X, y, _ = sample(49)
    assert conformal.in_sample_interval(X, y, X, alpha=0.1).contains(y).sum() == 45


def test_conformalize_quantiles_checks_its_input():
    with pytest.raises(ValueError, match="3 columns where 2"):
        conformal.conformalize_quantiles(np.zeros((5, 3)), np.zeros(5), np.zeros((1, 2)))
    sets = conformal.conformalize_quantiles([[0, 0]] * 9, range(9), [[2, 1]], alpha=0.1)
    assert_allclose(ends(sets), [[-7], [10]])


def test_estimated_weights_correct_a_shift_spread_over_many_features():
    """A ridge fit alone leaves the weights too even, and covers about 0.85 here."""
    rng, shift, coverage = np.random.default_rng(0), np.full(100, 0.1), []
    for _ in range(100):
        X = rng.normal(size=(600, 100))
        X[400:] += shift
        y = np.exp(X @ shift / 2) * rng.normal(size=600)
        sets = conformal.weighted_conformal(
            X[:400], y[:400], X[400:], weight_learner=Logistic(), rng=rng, alpha=0.1
        )
        coverage.append(sets.contains(y[400:]).mean())
    assert np.mean(coverage) > 0.9 - 4 * np.std(coverage) / 10 > 0.87
