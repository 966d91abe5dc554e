"""Features as users hold them: frames, text, dates, missing values and sparse matrices."""

import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor, VotingRegressor
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

import simstudy
from simstudy.contracts import sharing
from simstudy.contracts.data import Prediction
from simstudy.methods import conformal, learners
from simstudy.methods.conformal import entries
from simstudy.methods.learners import Pretrained
from simstudy.methods.learners.scikit import encode_for
from simstudy.numerics.features import as_given, as_numbers, check_features, stack_rows

N = 59
TRAIN = np.arange(30)


def houses(rng, size):
    frame = pd.DataFrame(
        {
            "area": rng.uniform(30, 90, size),
            "rooms": rng.integers(1, 5, size),
            "town": rng.choice(["Bath", "Ely", "York"], size),
            "kind": pd.Categorical(rng.choice(["flat", "house"], size), ["house", "flat"]),
            "garden": rng.random(size) < 0.5,
            "sold": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, size), "D"),
        },
        index=rng.permutation(size) + 1000,
    )
    return frame, frame.area / 10 + 3 * (frame.town == "Ely") + rng.normal(size=size)


FRAME, PRICE = houses(np.random.default_rng(0), N + 3)
X, Y, X_TEST = FRAME[:N], PRICE[:N], FRAME[N:]
HOLES = FRAME.assign(area=FRAME.area.mask(np.arange(N + 3) % 10 == 0))
NUMBERS = FRAME[["area", "rooms"]]
ENCODED = pd.get_dummies(FRAME.assign(sold=(FRAME.sold - pd.Timestamp(0)).dt.days), dtype=float)


def ridge_on(*steps):
    return make_pipeline(make_column_transformer(*steps), Ridge())


FORMS = {
    "names": (NUMBERS, ridge_on((StandardScaler(), ["area"]))),
    "text column": (FRAME, ridge_on((OneHotEncoder(), ["town", "kind"]), ("passthrough", [0]))),
    "missing": (HOLES, ridge_on((SimpleImputer(), ["area"]))),
    "missing in an array": (HOLES[["area"]].to_numpy(), make_pipeline(SimpleImputer(), Ridge())),
    "sparse": (sparse.csr_array(ENCODED.drop(columns="sold").to_numpy(float)), Ridge()),
    "documents": (FRAME.town + " town", make_pipeline(CountVectorizer(), Ridge())),
    "list of documents": (list(FRAME.town), make_pipeline(CountVectorizer(), Ridge())),
    "objects": (FRAME.to_numpy(), ridge_on((OneHotEncoder(), [2]), ("passthrough", [0]))),
}
FUNCTIONS = {
    "split": conformal.split_conformal,
    "locally weighted": conformal.locally_weighted_conformal,
    "full": conformal.full_conformal,
    "plus": conformal.jackknife_interval,
    "minmax": lambda *data, **rest: conformal.jackknife_interval(*data, variant="minmax", **rest),
    "plain": lambda *data, **rest: conformal.jackknife_interval(*data, variant="plain", **rest),
    "cv": conformal.cv_plus_interval,
    "in sample": conformal.in_sample_interval,
    "gaussian": conformal.gaussian_interval,
    "cqr": lambda *data, **rest: conformal.quantile_conformal(
        *data, quantile_learner=learners.LinearQuantiles(), **rest
    ),
    "weighted": lambda *data, **rest: conformal.weighted_conformal(
        *data, weights=np.linspace(1, 2, N), test_weights=np.ones(3), **rest
    ),
}


def ends(sets):
    return np.array([sets.lower, sets.upper])


@pytest.mark.parametrize("form", FORMS)
def test_split_equals_the_interval_computed_by_hand(form):
    table, learner = FORMS[form]
    model = clone(learner).fit(table[:30], Y[:30])
    half = np.sort(np.abs(Y[30:] - model.predict(table[30:N])))[26]
    centre = model.predict(table[N:])
    sets = conformal.split_conformal(
        table[:N], Y, table[N:], alpha=0.1, learner=learner, train=TRAIN
    )
    assert_allclose(ends(sets), [centre - half, centre + half])
    assert_allclose(sets.prediction, centre)


@pytest.mark.parametrize("form", ["text column", "sparse", "list of documents"])
def test_refits_get_the_features_as_given(form):
    table, learner = FORMS[form]
    y = PRICE.to_numpy()
    residuals = np.abs(y[:21] - clone(learner).fit(table[:21], y[:21]).predict(table[:21]))
    p = conformal.full_conformal_p_values(
        table[:20], y[:20], table[20:21], y[20:21], learner=learner
    )
    assert_allclose(p, np.mean(residuals >= residuals[-1]))

    halves = slice(0, 30), slice(30, N)
    predictions, errors = [], []
    for held, kept in halves, halves[::-1]:
        model = clone(learner).fit(table[kept], y[kept])
        errors += list(np.abs(y[held] - model.predict(table[held])))
        predictions += [model.predict(table[N:])] * len(y[held])
    sets = conformal.cv_plus_interval(
        table[:N], Y, table[N:], alpha=0.1, learner=learner, folds=np.arange(N) < 30
    )
    assert_allclose(sets.upper, np.sort(np.transpose(predictions) + errors)[:, 53])
    assert_allclose(sets.prediction, np.mean(predictions, axis=0))


@pytest.mark.parametrize("name", FUNCTIONS)
def test_our_learners_encode_columns_and_the_result_can_be_pickled(name):
    dummies = ENCODED.to_numpy(float)
    expected = FUNCTIONS[name](dummies[:N], Y, dummies[N:], alpha=0.2, rng=1)
    sets = pickle.loads(pickle.dumps(FUNCTIONS[name](X, Y, X_TEST, alpha=0.2, rng=1)))
    assert np.isfinite(ends(sets)).all() and sets.contains(sets.prediction).all()
    assert_allclose(ends(sets), ends(expected), rtol=1e-6)
    assert_allclose(sets.prediction, expected.prediction, rtol=1e-6)
    if expected.pivot is not None:
        assert_allclose(sets.pivot(np.full(3, 6.0)), expected.pivot(np.full(3, 6.0)), rtol=1e-6)


@pytest.mark.parametrize("name", ["plus", "cv"])
def test_closed_forms_equal_refits_with_rare_and_new_levels(name):
    towns = FRAME.assign(town=["Wells", *FRAME.town[1:-1], "Ripon"])
    formula, refits = (
        FUNCTIONS[name](towns[:N], Y, towns[N:], alpha=0.1, rng=1, closed_form=closed_form)
        for closed_form in (True, False)
    )
    assert_allclose(ends(formula), ends(refits), rtol=1e-6)
    lengths = conformal.gaussian_interval(towns[:N], Y, towns[N:]).lengths()
    assert np.isinf(lengths).tolist() == [False, False, True]


def test_polars_frames_stay_polars_frames():
    polars = pytest.importorskip("polars")
    rows, points = check_features(*(polars.from_pandas(part) for part in (X, X_TEST)))
    both = as_given(stack_rows(rows[:2], points))
    assert isinstance(both, polars.DataFrame)
    assert both["town"].to_list() == [*X.town[:2], *X_TEST.town]
    assert as_numbers(points).shape == (3, ENCODED.shape[1])


def test_boosting_learns_from_missing_values():
    rng = np.random.default_rng(0)
    x = np.where(rng.random(400) < 0.3, np.nan, rng.random(400))
    y = 50 * np.isnan(x) + rng.normal(size=400)
    sets = conformal.quantile_conformal(x, y, [np.nan, 0.5], rng=1)
    assert_allclose(sets.upper, [52, 2], atol=2)


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (HOLES, "column 'area' of X is missing at position 0.*impute"),
        (FRAME.assign(sold=FRAME.sold.mask(np.arange(N + 3) == N + 1)), "'sold' of X_test is miss"),
        (FRAME.assign(area=np.inf), "column 'area' of X is inf"),
        (FRAME.assign(id=[f"no. {k}" for k in range(N + 3)]), "column 'id', which holds 62 diff"),
        (FRAME.assign(code=[1, "a"] * 31), "column 'code', which holds mixed"),
        (FRAME.assign(month=FRAME.sold.dt.to_period("M")), "column 'month', which holds period"),
        (np.ones((N + 3, 2, 2)), "need rows and columns"),
    ],
)
def test_our_learners_refuse_by_column(table, message):
    with pytest.raises(ValueError, match=message):
        conformal.split_conformal(table[:N], Y, table[N:], train=TRAIN)


SHUFFLED = Y.sort_index()
DAYS = pd.to_timedelta(Y.round(), "D")


@pytest.mark.parametrize(
    ("function", "changes", "message"),
    [
        *(
            (name, {"X": X.sort_values("area")}, "X and y have the same labels")
            for name in FUNCTIONS
        ),
        ("split", {"y": Y.reset_index(drop=True)}, "X and y have different labels"),
        ("split", {"train": SHUFFLED > 6}, "y and train have the same labels"),
        ("split", {"train": X.index[:30]}, "row numbers, not index labels"),
        ("cv", {"folds": X.town.astype("string").mask(Y > 6)}, "a label for each"),
        ("cv", {"folds": SHUFFLED > 6}, "y and folds"),
        ("full", {"weights": SHUFFLED.abs(), "test_weights": [1, 1, 1]}, "y and weights"),
        ("full", {"weights": Y.abs(), "test_weights": PRICE[N:][::-1]}, "X_test and test_weights"),
        ("split", {"X_test": X_TEST[X.columns[::-1]]}, "X has the columns"),
        ("split", {"X_test": X_TEST.astype({"rooms": str})}, "'rooms' holds numbers"),
        ("split", {"X_test": X_TEST.assign(kind=1)}, "'kind' holds categories"),
        ("split", {"X_test": X_TEST.assign(sold=18_000)}, "'sold' holds dates"),
        ("split", {"X_test": X_TEST.assign(sold=X_TEST.sold.dt.tz_localize("UTC"))}, "'sold'"),
        ("split", {"y": DAYS.mask(np.arange(N) == 3)}, "y holds dates or durations"),
        ("split", {"y": DAYS.to_numpy()}, "y holds dates or durations"),
        ("split", {"y": X[["sold"]]}, "column 'sold' of y holds dates"),
    ],
)
def test_arguments_that_disagree_are_refused(function, changes, message):
    options = {"X": X, "y": Y, "X_test": X_TEST} | changes
    data = [options.pop(name) for name in ("X", "y", "X_test")]
    with pytest.raises(ValueError, match=message):
        FUNCTIONS[function](*data, **options)


def test_given_quantiles_and_scores_are_checked_too():
    pairs = pd.DataFrame({"low": Y - 1, "high": Y + 1})
    with pytest.raises(ValueError, match="quantiles and y"):
        conformal.conformalize_quantiles(pairs, SHUFFLED, pairs)
    with pytest.raises(ValueError, match="has the columns"):
        conformal.conformalize_quantiles(pairs, Y, pairs[["high", "low"]], sort=False)
    with pytest.raises(ValueError, match="scores and weights"):
        conformal.conformal_quantile(Y, weights=SHUFFLED.abs(), test_weights=[1])


def test_test_points_get_the_categories_and_units_of_the_labelled_rows():
    other = X_TEST.assign(
        kind=pd.Categorical(["flat", "barn", "flat"]), sold=X_TEST.sold.dt.as_unit("s")
    )
    rows, points = check_features(X, other)
    pd.testing.assert_frame_equal(as_given(rows), X)
    assert as_given(points).kind.cat.codes.tolist() == [1, 2, 1]
    pd.testing.assert_series_equal(as_given(points).sold, X_TEST.sold)
    reordered = X_TEST.assign(kind=X_TEST.kind.cat.reorder_categories(["flat", "house"]))
    codes = as_given(check_features(X, reordered)[1]).kind.cat.codes
    assert codes.tolist() == X_TEST.kind.cat.codes.tolist()
    both = as_given(stack_rows(rows[:1], points))
    assert both.kind.cat.categories.tolist() == ["house", "flat", "barn"]
    assert both.kind.tolist()[1:] == ["flat", "barn", "flat"]


@pytest.mark.parametrize("first", [pd.DataFrame, np.array, sparse.csr_array, sparse.coo_matrix])
@pytest.mark.parametrize("second", [pd.DataFrame, np.ndarray.tolist, sparse.csc_array])
def test_the_forms_of_rows_and_test_points_may_differ(first, second):
    values = NUMBERS.to_numpy()
    rows, points = check_features(first(values[:N]), second(values[N:]))
    assert type(as_given(points)) is type(as_given(rows))
    assert_allclose(as_numbers(stack_rows(rows, points)), values)


def test_a_model_that_changes_its_frame_changes_nothing_else():
    def model(frame):
        frame["area"] /= 10
        return frame["area"]

    before = X.copy()
    sets = conformal.split_conformal(X, Y, X_TEST, learner=Pretrained(model))
    assert_allclose(sets.prediction, X_TEST.area / 10)
    pd.testing.assert_frame_equal(X, before)
    with pytest.raises(ValueError, match="another order"):
        conformal.split_conformal(X, Y, X_TEST, learner=Pretrained(lambda f: f.area.sort_index()))


def test_a_study_keeps_numbers_as_an_array_and_anything_else_as_given():
    numeric = Prediction(HOLES[["area", "garden"]][:N], Y, HOLES[["area", "garden"]][N:])
    assert type(numeric.X) is np.ndarray and np.isnan(numeric.X[0, 0])
    assert list(as_given(numeric.features)) == ["area", "garden"]
    pd.testing.assert_frame_equal(Prediction(X, Y, X_TEST).X_test, X_TEST)
    with pytest.raises(ValueError, match="indexes of X and y"):
        Prediction(X, SHUFFLED, X_TEST)


def test_methods_get_their_own_frames_and_still_share_fits(monkeypatch):
    monkeypatch.setattr(sharing.current, "results", {})
    data = Prediction(X, Y, X_TEST)
    assert not sharing.freeze(data)
    first, second = copy.deepcopy(data), copy.deepcopy(data)
    first.X["area"] = 0.0
    pd.testing.assert_frame_equal(second.X, X)
    assert entries.split(first, 0.1, 1).prediction is entries.split(second, 0.2, 1).prediction


def draw_houses(rng, numeric=False):
    frame, price = houses(rng, 50)
    frame = frame[["area", "rooms"]] if numeric else frame
    return simstudy.Draw(Prediction(frame[:40], price[:40], frame[40:]), price[40:].to_numpy())


def on_area_alone(data, alpha):
    X, X_test = (np.asarray(table)[:, 0].astype(float) for table in (data.X, data.X_test))
    return conformal.in_sample_interval(X, data.y, X_test, alpha=alpha)


def test_a_study_passes_names_on_to_its_learner():
    by_name = make_pipeline(make_column_transformer(("passthrough", ["area"])), LinearRegression())
    summary = simstudy.run(
        draw_houses,
        ["in_sample", on_area_alone],
        learner=by_name,
        grid={"numeric": [False, True]},
        replications=2,
        workers=1,
    ).summary
    assert not summary["failed"].any()
    assert_allclose(summary["length_mean"], summary["length_mean"].iloc[0])


BARE = {
    "forest": RandomForestRegressor(3),
    "search": GridSearchCV(Ridge(), {"alpha": [0.1, 10]}, cv=2),
    "ensemble": VotingRegressor([("a", Ridge()), ("b", KNeighborsRegressor())]),
    "boosting": HistGradientBoostingRegressor(max_iter=3, min_samples_leaf=3),
}


@pytest.mark.parametrize("learner", BARE.values(), ids=BARE)
def test_a_bare_estimator_gets_text_and_dates_in_numbers(learner):
    frame = FRAME.assign(town=FRAME.town.mask(np.arange(N + 3) == N, "Wells"))
    (numbers,) = map(as_numbers, check_features(frame))
    found, expected = (
        conformal.split_conformal(each[:N], Y, each[N:], alpha=0.1, learner=learner, rng=1)
        for each in (frame, numbers)
    )
    assert_allclose([found.lower, found.upper], [expected.lower, expected.upper])


@pytest.mark.parametrize(
    "estimator, columns, is_encoded",
    [
        (Ridge(), ["area", "garden"], False),
        (Ridge(), ["area", "kind"], True),
        (HistGradientBoostingRegressor(), ["area", "kind"], False),
        (GridSearchCV(HistGradientBoostingRegressor(), {}), ["area", "kind"], False),
        (HistGradientBoostingRegressor(), ["kind", "sold"], True),
        (HistGradientBoostingRegressor(categorical_features=["town"]), ["area", "town"], False),
        (make_pipeline(OneHotEncoder(), Ridge()), ["town"], False),
        (GridSearchCV(make_pipeline(OneHotEncoder(), Ridge()), {}), ["town"], False),
        (FrozenEstimator(Ridge()), ["kind"], False),
        (type("Mine", (Ridge,), {"__module__": "mine"})(), ["town"], False),
    ],
)
def test_only_estimators_that_cannot_take_a_column_get_it_encoded(estimator, columns, is_encoded):
    (features,) = check_features(FRAME[columns])
    assert (encode_for(estimator, features) is not features) == is_encoded


@pytest.mark.parametrize("name", ["full_conformal", "jackknife_interval"])
def test_plain_linear_regression_gets_the_closed_form_on_text(name):
    found, own = (
        getattr(conformal, name)(X, Y, X_TEST, alpha=0.1, learner=learner)
        for learner in (LinearRegression(), learners.LeastSquares())
    )
    assert found.guarantee.exact and found.lower.tolist() == own.lower.tolist()


@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_contains_checks_the_index_of_the_outcomes(function):
    sets, outcomes = function(NUMBERS[:N], Y, NUMBERS[N:], alpha=0.1, rng=1), PRICE[N:]
    expected = ((sets.lower <= outcomes) & (outcomes <= sets.upper)).tolist()
    for form in outcomes, outcomes.to_numpy(), outcomes.to_frame():
        assert sets.contains(form).tolist() == expected
    with pytest.raises(ValueError, match="X_test and y have the same labels in different orders"):
        sets.contains(outcomes[::-1])


@pytest.mark.parametrize(
    "function",
    [conformal.split_conformal, conformal.jackknife_interval, conformal.full_conformal],
)
def test_sets_make_a_table_that_joins_their_test_points(function):
    X = pd.DataFrame({"x": np.random.default_rng(0).normal(size=63)}, np.arange(63)[::-1])
    y = 2 * X["x"] + np.cos(X.index)
    sets = function(X[:60], y[:60], X[60:])
    table = X[60:].join(sets.to_frame())
    assert list(table) == ["x", "prediction", "lower", "upper", "length"]
    expected = [sets.prediction, sets.lower, sets.upper, sets.upper - sets.lower]
    assert_allclose(table.iloc[:, 1:].T, expected)
    assert str(sets).split()[:5] == ["prediction", "lower", "upper", "length", "2"]
    assert sets._repr_html_().count("<td>") == 12
