"""The array functions on ordinary and degenerate input, and against other implementations."""

import functools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference_checks.selective import AS_GIVEN
from scipy import stats

from simstudy.contracts.streams import stream
from simstudy.methods import selective
from simstudy.methods.common.splitting import draw_seed

NUMBERS = ["lasso", "estimate", "sd", "p_one_sided", "p_two_sided", "lower", "upper"]
FUNCTIONS = {
    name: functools.partial(getattr(selective, name), rng=0)
    for name in [
        "polyhedral",
        "sign_marginalised",
        "polyhedral_full_target",
        "full_model",
        "pairs",
        "naive",
        "data_splitting",
        "randomised_splitting",
        "scheffe",
        "carving",
        "hybrid",
        "posi",
    ]
} | {
    "bootstrap": functools.partial(selective.pairs, covariance="bootstrap", resamples=50, rng=0),
    "chosen_target": functools.partial(
        selective.chosen_target, choose=lambda names, signs: names, rng=0
    ),
}
WITHOUT_INTERCEPT_ROW = ("hybrid", "posi")
every_function = pytest.mark.parametrize("name", FUNCTIONS)


@pytest.fixture
def data():
    rng = np.random.default_rng(11)
    X = rng.integers(-3, 4, (80, 6)).astype(float)
    return X, (2 + X[:, 0] - X[:, 1] + 2 * rng.standard_normal(80)).round()


@every_function
def test_types_and_layouts_change_nothing(name, data):
    function, (X, y) = functools.partial(FUNCTIONS[name], intercept=True), data
    table = function(X, y, alpha=0.1)
    assert list(table) == ["variable", *NUMBERS[:3], "truncation", *NUMBERS[3:]]
    first = [] if name in WITHOUT_INTERCEPT_ROW else ["intercept"]
    assert table.variable.tolist()[: len(first) + 2] == [*first, 0, 1]
    for kind in (np.int32, np.float32):
        pd.testing.assert_frame_equal(
            function(np.asfortranarray(X, kind), y.astype(kind), alpha=0.1), table
        )
    named = function(pd.DataFrame(X, columns=list("abcdef")), pd.Series(y), alpha=0.1)
    assert named.variable.tolist()[: len(first) + 2] == [*first, "a", "b"]
    pd.testing.assert_frame_equal(named[NUMBERS], table[NUMBERS])
    assert X.flags.writeable and y.flags.writeable


@every_function
def test_an_empty_selection_is_an_empty_table(name, data):
    table = FUNCTIONS[name](*data, penalty=1e3, intercept=False)
    assert table.empty and set(NUMBERS) < set(table)


@every_function
def test_bad_input_is_named(name, data):
    function, (X, y) = FUNCTIONS[name], data
    named = pd.DataFrame(X, columns=list("abcdef"))
    for arguments, options, message in [
        ((np.where(X == 3, np.nan, X), y), {}, r"X\[.*finite"),
        ((X, np.r_[np.inf, y[1:]]), {}, r"y\[0\].*finite"),
        ((X, y[1:]), {}, "79 values"),
        ((np.c_[X, -X[:, 0]], y), {}, "column [06] of X is a duplicate"),
        ((named.assign(g=named.a), y), {}, "column '[ag]' of X is a duplicate"),
        ((named.assign(c=named.c.where(named.index != 7)), y), {}, "'c' of X is nan in row 7"),
        ((named.assign(c="red"), y), {}, "column 'c' of X holds text"),
        ((named.astype({"c": "category"}), y), {}, "column 'c' of X holds categories"),
        ((named, y), {"weights": pd.Series(1.0, list("fedcba"))}, "different orders"),
        (data, {"standardize": "no"}, "standardize must be True or False"),
        ((np.c_[X, np.ones(80)], y), {"intercept": True, "weights": [1] * 6 + [0]}, "column 6"),
        ((pd.DataFrame(X), pd.Series(y)[::-1]), {}, "different orders"),
        (data, {"penalty": -1}, "penalty must be a positive"),
        (data, {"penalty": "CV"}, "penalty must be a positive"),
        (data, {"penalty_scale": "glm"}, "did you mean 'glmnet'"),
        (data, {"penality": 1}, "did you mean 'penalty'"),
        (data, {"family": "logistic"}, "0 or 1"),
        (data, {"family": "poisson"}, "unknown family"),
        (data, {"weights": [1, 1, 1, 1, 1, -1]}, "negative"),
        (data, {"alpha": 1.5}, "alpha"),
    ]:
        with pytest.raises(ValueError, match=message):
            function(*arguments, **options)


@every_function
def test_a_constant_column_beside_the_intercept(name, data):
    function, (X, y) = functools.partial(FUNCTIONS[name], intercept=True), data
    wider = np.c_[X, np.full(80, 7.0), np.zeros(80)]
    if "full" in name:
        with pytest.raises(ValueError, match="not identified: column 6"):
            function(wider, y)
    else:
        assert_allclose(
            function(wider, y, alpha=0.1)[NUMBERS], function(X, y, alpha=0.1)[NUMBERS], rtol=1e-7
        )


@every_function
def test_a_response_without_noise_is_refused(name, data):
    with pytest.raises(ValueError, match="fit y exactly"):
        FUNCTIONS[name](data[0], np.full(80, 3.0), intercept=True)


@every_function
@pytest.mark.parametrize("family", ["gaussian", "logistic"])
def test_tiny_tied_samples_give_a_sound_table_or_a_cause(name, family):
    rng = np.random.default_rng(12)
    causes = "not unique|more rows|exactly|collinear|separate|not identified|has no|both classes"
    for _ in range(60):
        n, p = rng.integers(1, 14), rng.integers(1, 5)
        X, y = rng.integers(0, 3, (n, p)), rng.integers(0, 2 if family == "logistic" else 4, n)
        options = {"penalty": 0.5, "penalty_scale": "sum", "intercept": bool(rng.integers(2))}
        try:
            table = FUNCTIONS[name](X, y, family=family, **options)
        except ValueError as error:
            assert pd.Series([str(error)]).str.contains(causes).all(), error
            continue
        assert np.isfinite(table[NUMBERS].to_numpy(float)).all() and (table.sd > 1e-6).all()
        assert (table.lower < table.upper).all()
        # A tie that was mistaken for a near miss would put an end about 1e16 sd away.
        assert (table.upper - table.lower < 1e9 * table.sd).all()
        for row in table.itertuples():
            assert any(low < row.estimate < high for low, high in row.truncation)


def test_separated_classes_are_refused(data):
    X, _ = data
    logistic = functools.partial(selective.polyhedral, X, X[:, 0] > 0, family="logistic")
    with pytest.raises(ValueError, match=r"nearly separates.*more rows"):
        logistic()
    with pytest.raises(ValueError, match="separate the two classes"):
        logistic(estimator="one_step")


def test_the_scales_are_scikit_learns(data):
    from sklearn.linear_model import Lasso, LogisticRegression

    X, y = data
    path = selective.lasso_path(X, y, [0.5, 0.1], penalty_scale="sklearn", standardize=False)
    for penalty, coefs in path.iterrows():
        peer = Lasso(alpha=penalty, tol=1e-14).fit(X, y)
        assert_allclose(coefs, np.r_[peer.intercept_, peer.coef_], atol=1e-9)
    path = selective.lasso_path(
        X, y > 2, [0.2], penalty_scale="sklearn_c", family="logistic", **AS_GIVEN
    )
    is_old = LogisticRegression().get_params().get("penalty") == "l2"
    l1 = {"penalty": "l1"} if is_old else {"l1_ratio": 1}
    peer = LogisticRegression(C=0.2, solver="liblinear", fit_intercept=False, tol=1e-10, **l1)
    assert_allclose(path, peer.fit(X, y > 2).coef_, atol=1e-6)
    assert selective.convert_penalty(1.5, n=100, source="sqrt_n", to="glmnet") == 0.15


@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
def test_the_path_starts_where_the_first_variable_enters(data, unit):
    X, y = data
    path = selective.lasso_path(
        np.c_[X, X[:, 0], np.zeros(80)] * unit, y, penalty_scale="sum", **AS_GIVEN
    )
    assert_allclose(path.index[0], unit * np.abs(y @ X).max(), rtol=1e-5)
    assert not path.iloc[0].any() and path.iloc[1].any()


def test_cross_validation_takes_the_least_held_out_error(data):
    from sklearn.linear_model import LassoCV
    from sklearn.model_selection import PredefinedSplit

    X, y = data
    folds = PredefinedSplit(stream(draw_seed(0), "penalty folds").permutation(80) % 10)
    grid = np.abs((y - y.mean()) @ X).max() / 80 * (1 + 1e-6) * np.geomspace(1, 1e-3, 50)
    peer = LassoCV(alphas=grid, cv=folds, tol=1e-12).fit(X, y)
    table = selective.naive(X, y, penalty="cv", standardize=False, rng=0, alpha=0.1)
    assert_allclose(table.lasso[1:], peer.coef_[peer.coef_ != 0], atol=1e-8)


def test_scheffe_and_splitting_have_their_textbook_lengths(data):
    X, y = data
    sigma = np.sqrt(np.linalg.lstsq(X, y)[1][0] / 74)
    table = selective.scheffe(X, y, alpha=0.1, **AS_GIVEN)
    sd = sigma * np.linalg.norm(np.linalg.pinv(X[:, table.variable]), axis=1)
    assert_allclose(table.upper - table.estimate, sd * np.sqrt(6 * stats.f.isf(0.1, 6, 74)))
    assert_allclose(table.p_two_sided, stats.f.sf((table.estimate / sd) ** 2 / 6, 6, 74))
    table = selective.data_splitting(
        X, y, selection_share=0.25, sigma=2, rng=0, alpha=0.1, **AS_GIVEN
    )
    held = table.attrs["held_out"]
    contrasts = np.linalg.pinv(X[held][:, table.variable])
    assert len(held) == 60
    half = stats.norm.isf(0.05) * 2 * np.linalg.norm(contrasts, axis=1)
    assert_allclose(table.upper, contrasts @ y[held] + half)


@pytest.mark.parametrize("name", ["polyhedral", "data_splitting", "randomised_splitting"])
@pytest.mark.parametrize("option", ["penalty", "sigma"])
@pytest.mark.parametrize("value", [[1.0] * 6, np.ones(6)])
def test_a_vector_for_a_number_is_named(name, option, value, data):
    with pytest.raises(ValueError, match=f"{option} must be a positive number"):
        FUNCTIONS[name](*data, **{option: value})


def test_a_series_is_labelled_by_its_name():
    rng = np.random.default_rng(0)
    dose = pd.Series(rng.normal(size=50), name="dose")
    y = 3 * dose + rng.normal(size=50)
    table = selective.polyhedral(dose, y)
    assert table.equals(selective.polyhedral(dose.to_frame(), y))
    assert list(table["variable"]) == ["intercept", "dose"]
    assert list(selective.polyhedral(dose.rename(None), y)["variable"]) == ["intercept", 0]
    with pytest.raises(ValueError, match=r"column 'dose' of X is nan in row 0.*from X and y"):
        selective.polyhedral(dose.shift(), y)


@pytest.mark.parametrize("form", [list, np.array, pd.Series, pd.Categorical, pd.DataFrame])
def test_a_text_response_is_told_how_to_recode(form):
    X = np.random.default_rng(0).normal(size=(40, 3))
    with pytest.raises(ValueError, match=r"labels 'ill' and 'well'.*y == 'well'"):
        selective.polyhedral(X, form(["well", "ill"] * 20), family="logistic")


def test_a_text_response_with_missing_values_is_not_told_to_count_them_as_a_class():
    X = np.random.default_rng(0).normal(size=(30, 3))
    with pytest.raises(ValueError, match=r"y == 'well'.*drop the rows where y is missing"):
        selective.polyhedral(X, pd.Series(["well", "ill", None] * 10), family="logistic")


def test_the_name_of_the_response_is_not_its_values():
    with pytest.raises(ValueError, match=r"as in data\['price'\]"):
        selective.polyhedral(np.eye(3), "price")
