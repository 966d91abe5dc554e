"""Survival, treatment, online, outlier and curve methods on data and models as users hold them."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.compose import make_column_transformer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression, QuantileRegressor
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import OneClassSVM

from simstudy.contracts.data import Stream
from simstudy.methods.functional import l2_full_band, l2_split_band, sup_norm_band
from simstudy.methods.learners import LinearQuantiles, Pretrained
from simstudy.methods.online import aci, dtaci, entries
from simstudy.methods.outliers import conformal_p_values, outlier_p_values
from simstudy.methods.survival import LogNormalSurvival, naive_survival_bounds, survival_bounds
from simstudy.methods.treatment import (
    counterfactual_intervals,
    effect_intervals,
    seen_effect_intervals,
)

N = 600
RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(
    {
        "age": RNG.normal(size=N + 9),
        "site": RNG.choice(["a", "b", "c"], N + 9),
        "stage": pd.Categorical(RNG.choice(["early", "late"], N + 9)),
        "entry": pd.Timestamp("2020-01-01") + pd.to_timedelta(RNG.integers(900, size=N + 9), "D"),
    },
    index=RNG.permutation(N + 9),
)
NUMBERS = np.column_stack(
    [
        FRAME.age,
        pd.get_dummies(FRAME[["site", "stage"]]),
        (FRAME.entry - pd.Timestamp("1970-01-01")).dt.days,
    ]
).astype(float)
AGE = NUMBERS[:N, 0]
CENSORING = RNG.exponential(8, N)
TIME = np.minimum(RNG.lognormal(1 + AGE / 2, 0.5), CENSORING)
TREATED = RNG.random(N) < 0.4 + 0.2 * (AGE > 0)
Y = AGE + 3 * TREATED + RNG.normal(size=N)
SEEN = np.arange(9) % 2, np.linspace(0, 3, 9)


def survival(X, X_test, quantiles=None, classifier=None, time=TIME, other=CENSORING, **options):
    options |= {"survival_learner": quantiles} if quantiles else {}
    options |= {"censoring_learner": classifier} if classifier else {}
    return survival_bounds(
        X, time, other, X_test, **{"alpha": 0.2, "c0": [2, 4], "rng": 0} | options
    )


def naive(X, X_test, quantiles=None, classifier=None, time=TIME, **options):
    options |= {"quantile_learner": quantiles or LinearQuantiles()}
    return naive_survival_bounds(X, time, X_test, alpha=0.2, rng=0, **options)


def treatment(
    function, X, X_test, quantiles=None, classifier=None, time=Y, other=TREATED, **options
):
    options |= {"propensity_learner": classifier} if classifier else {}
    options |= {"quantile_learner": quantiles or LinearQuantiles(), "alpha": 0.2, "rng": 0}
    seen = options.pop("seen", SEEN) if function is seen_effect_intervals else ()
    return function(X, other, time, X_test, *seen, **options)


counterfactual = partial(treatment, counterfactual_intervals)
seen_effect = partial(treatment, seen_effect_intervals)
effect = partial(treatment, effect_intervals)
METHODS = {
    "survival": survival,
    "naive survival": naive,
    "counterfactual": counterfactual,
    "seen effect": seen_effect,
    **{n: partial(effect, construction=n) for n in ("naive", "nested_inexact", "nested_exact")},
}
each_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


def assert_same(found, expected):
    assert np.isfinite(expected.lower).all() and expected.lower.any()
    for name in "lower", "upper", "prediction":
        assert_allclose(getattr(found, name), getattr(expected, name), atol=1e-6)


def with_encoder(model):
    columns = (SimpleImputer(strategy="constant"), ["age"]), (OneHotEncoder(), ["site"])
    return make_pipeline(make_column_transformer(*columns), model)


def with_gaps():
    """A frame with missing ages, and what `with_encoder` makes of it."""
    gaps = np.arange(N + 9) % 7 == 0
    encoded = np.column_stack([np.where(gaps, 0, FRAME.age), NUMBERS[:, 1:4]])
    return FRAME.assign(age=FRAME.age.mask(gaps)), encoded


@each_method
def test_our_learners_encode_text_categories_and_dates(method):
    assert_same(method(FRAME[:N], FRAME[N:]), method(NUMBERS[:N], NUMBERS[N:]))


@each_method
def test_pipelines_get_the_frame_with_its_missing_values(method):
    frame, encoded = with_gaps()
    models = QuantileRegressor(alpha=0.01), LogisticRegression()
    found = method(frame[:N], frame[N:], *map(with_encoder, models))
    assert_same(found, method(encoded[:N], encoded[N:], *models))


@each_method
def test_sparse_matrices(method):
    X = sparse.csr_array(NUMBERS[:, :4])
    assert_same(method(X[:N], X[N:]), method(NUMBERS[:N, :4], NUMBERS[N:, :4]))


def test_the_default_learners_take_a_missing_feature_or_refuse_it_by_column():
    frame, _ = with_gaps()
    sets = counterfactual_intervals(frame[:N], TREATED, Y, frame[N:], rng=0)
    assert np.isfinite(sets.lengths()).all()
    assert sets.balance.to_frame().index.tolist() == list(FRAME)
    with pytest.raises(ValueError, match="column 'age' of X is missing"):
        survival(frame[:N], frame[N:])


def test_functions_and_survival_models_of_the_user_get_the_frame():
    class OnAge:
        def fit_censored(self, X, time, event):
            self.fit = LogNormalSurvival().fit_censored(X[["age"]].to_numpy(), time, event)
            return self

        def quantile(self, X, level):
            return self.fit.quantile(X[["age"]].to_numpy(), level)

    frames, ages = (FRAME[:N], FRAME[N:]), (AGE, NUMBERS[N:, 0])
    found = survival(*frames, OnAge(), follow_up=lambda X, c0: 0.3 + 0.4 * (X.age > 0))
    assert_same(found, survival(*ages, follow_up=lambda X, c0: 0.3 + 0.4 * (X[:, 0] > 0)))
    frames = [frame[["age"]] for frame in frames]
    found = counterfactual(*frames, propensity=lambda X: 0.3 + 0.4 * (X.age > 0))
    assert_same(found, counterfactual(*ages, propensity=lambda X: 0.3 + 0.4 * (X[:, 0] > 0)))
    with pytest.raises(ValueError, match="another order"):
        counterfactual(*frames, propensity=lambda X: 0.3 + 0.4 * (X.age.sort_values() > 0))


@each_method
def test_arguments_that_disagree_are_refused(method):
    X, X_test = FRAME[:N], FRAME[N:]
    with pytest.raises(ValueError, match="different orders"):
        method(X, X_test, time=pd.Series(TIME, X.index).sort_index())
    with pytest.raises(ValueError, match="has the columns"):
        method(X, X_test.iloc[:, ::-1])
    with pytest.raises(ValueError, match="column 'entry' holds dates"):
        method(X, X_test.assign(entry=1.0))
    durations = pd.Series(pd.to_timedelta(TIME, "D"), X.index).mask(np.arange(N) == 3)
    with pytest.raises(ValueError, match="dates or durations"):
        method(X, X_test, time=durations)


def test_every_argument_by_row_must_have_the_same_index():
    X, X_test = FRAME[:N], FRAME[N:]
    for method, values in (survival, CENSORING), (counterfactual, TREATED):
        with pytest.raises(ValueError, match="different orders"):
            method(X, X_test, other=pd.Series(values, X.index).sort_index())
        with pytest.raises(ValueError, match="not index labels"):
            method(X, X_test, train=X.index[:100])
    with pytest.raises(ValueError, match="X_test and y_test"):
        seen_effect(X, X_test, seen=(SEEN[0], pd.Series(SEEN[1])))
    for method in aci, dtaci:
        with pytest.raises(ValueError, match="different orders"):
            method(pd.Series(Y), pd.Series(AGE)[::-1], window=20)
        with pytest.raises(ValueError, match="dates or durations"):
            method(pd.to_timedelta([1, None, 3], "D"), window=1)


@each_method
def test_results_can_be_pickled(method):
    sets = method(FRAME[:N], FRAME[N:])
    assert_same(pickle.loads(pickle.dumps(sets)), sets)


def test_pivots_survive_pickling():
    for sets in (
        survival(AGE, AGE[:9], follow_up=lambda X, c0: 1),
        counterfactual(AGE, AGE[:9], propensity=0.5),
    ):
        assert pickle.loads(pickle.dumps(sets)).pivot(TIME[:9]) == sets.pivot(TIME[:9])


# With 19 calibration rows at alpha = 0.05, Q+ is the largest score; with fewer it is infinite.
X19 = np.arange(1.0, 20)[:, None]
BAND = Pretrained(lambda X: np.column_stack([X - 1, X + 1]))


@pytest.mark.parametrize("frozen", [False, True])
def test_a_pretrained_survival_quantile_is_calibrated_on_every_row(frozen):
    fitted = LinearRegression().fit(X19, X19[:, 0])
    model, time = FrozenEstimator(fitted) if frozen else Pretrained(fitted), X19[:, 0] / 2
    options = {"c0": 50, "follow_up": lambda X, c0: 1, "survival_learner": model}
    for sets in (
        survival_bounds(X19, time, np.full(19, 60), [[30]], **options),
        naive_survival_bounds(X19, time, [[30]], quantile_learner=model),
    ):
        assert_allclose([sets.lower, sets.prediction], [[30 - 9.5], [30]])


def test_rows_are_still_spent_on_weights_and_on_c0():
    def count_rows(**options):
        model = Pretrained(lambda X: X[:, 0])
        sets = survival(AGE, AGE[:9], model, other=np.full(N, 99.0), **options)
        return sets.extras["effective_sample_size"]

    constant = Pretrained(lambda X: np.full(len(X), 0.5))
    assert count_rows(c0=2, classifier=constant) == N
    assert count_rows(c0=2) == count_rows(follow_up=lambda X, c0: 1) == N / 2
    with pytest.raises(ValueError, match="holds for one c0"):
        count_rows(classifier=constant)
    with pytest.raises(ValueError, match="give one c0"):
        count_rows(follow_up=lambda X, c0: 1, calibration=np.arange(N))


@pytest.mark.parametrize("frozen", [False, True])
def test_pretrained_arms_are_calibrated_on_every_unit(frozen):
    X, treated = np.vstack([X19, X19]), np.repeat([1, 0], 19)
    units = X, treated, np.where(treated, X[:, 0] + 3, 2.0), [[5.0]]
    classifier = FrozenEstimator(LogisticRegression().fit(np.zeros((2, 1)), [0, 1]))
    options = {
        "quantile_learner": BAND,
        "control_learner": Pretrained(lambda X: np.zeros((len(X), 2))),
        **({"propensity_learner": classifier} if frozen else {"propensity": 0.5}),
    }
    for sets, expected in [
        (counterfactual_intervals(*units, **options), [2, 5, 8]),
        (counterfactual_intervals(*units, arm=0, **options), [-2, 0, 2]),
        (seen_effect_intervals(*units, [1], [10], **options), [8, 10, 12]),
        (seen_effect_intervals(*units, [0], [1], **options), [1, 4, 7]),
        (effect_intervals(*units, construction="naive", alpha=0.1, **options), [0, 5, 10]),
    ]:
        assert_allclose(np.ravel([sets.lower, sets.prediction, sets.upper]), expected, atol=1e-9)


def test_nested_intervals_fit_their_own_ends_beside_pretrained_arms():
    treated = Pretrained(lambda X: np.column_stack([X + 2, X + 4]))
    sets = effect(AGE, AGE[:50], treated, control_learner=BAND, propensity=0.5)
    assert abs(sets.prediction.mean() - 3) < 0.5
    assert sets.contains(np.full(50, 3)).all() and sets.lengths().max() < 12


def test_a_bare_fitted_model_is_warned_of_once():
    with pytest.warns(UserWarning, match="will be refitted") as caught:
        survival(AGE, AGE[:9], classifier=LogisticRegression().fit(AGE[:, None], TREATED))
    assert len(caught) == 1


def test_a_stream_may_be_a_frame_and_its_model_pretrained():
    found, expected = (entries.aci(Stream(X[:N], Y, 200), 0.1, 0) for X in (FRAME, NUMBERS))
    assert_same(found, expected)
    found = entries.aci(Stream(FRAME[:N], Y, 200), 0.1, 0, Pretrained(lambda X: X.age))
    assert_same(found, pickle.loads(pickle.dumps(aci(Y, AGE, alpha=0.1, window=200))))
    assert_array_equal(found.prediction, AGE[200:])


def test_outliers_among_frames_and_sparse_rows():
    def p_values(X, learner=None):
        return outlier_p_values(X[:N], X[N:], learner=learner, rng=0)

    (frame, encoded), svm = with_gaps(), OneClassSVM(gamma=0.3)
    assert_array_equal(p_values(FRAME), p_values(NUMBERS))
    assert_array_equal(p_values(frame, with_encoder(svm)), p_values(encoded, svm))
    assert_array_equal(
        p_values(sparse.csr_matrix(NUMBERS[:, :4]), svm), p_values(NUMBERS[:, :4], svm)
    )
    assert len(np.unique(p_values(frame))) > 5
    with pytest.raises(ValueError, match="has the columns"):
        outlier_p_values(FRAME[:N], FRAME[N:].iloc[:, ::-1])


def test_a_pretrained_detector_is_calibrated_on_every_row():
    X, X_test = NUMBERS[:30, :1], NUMBERS[N:, :1]
    model = GaussianMixture().fit(NUMBERS[30:N, :1])
    expected = conformal_p_values(-model.score_samples(X), -model.score_samples(X_test))
    for learner in (
        FrozenEstimator(model),
        Pretrained(model),
        Pretrained(lambda X: -model.score_samples(X)),
    ):
        assert_array_equal(outlier_p_values(X, X_test, learner=learner), expected)


@pytest.mark.parametrize(
    "function", [l2_full_band, partial(l2_split_band, rng=0), partial(sup_norm_band, rng=0)]
)
def test_bands_know_their_columns_and_can_be_pickled(function):
    z = pd.DataFrame(np.random.default_rng(1).normal([0, 5, 9], size=(900, 3)), columns=[*"abc"])
    band = function(z[:800], alpha=0.5)
    copy, new = pickle.loads(pickle.dumps(band)), z[800:]
    assert_allclose(copy.prediction, [0, 5, 9], atol=0.2)
    assert 0.3 < band.contains(new).mean() < 0.7
    assert_array_equal(copy.contains(new), band.contains(new.to_numpy()))
    assert copy.pivot(new.to_numpy()) == band.pivot(new.to_numpy())
    assert_same(function(sparse.csr_array(z[:800]), alpha=0.5), band)
    for reordered in new[[*"cba"]], new.iloc[0][::-1]:
        with pytest.raises(ValueError, match="has the columns"):
            band.contains(reordered)
    with pytest.raises(ValueError, match="dates or durations"):
        function(z.assign(c=pd.NaT))


@each_method
def test_contains_refuses_outcomes_in_another_order(method):
    sets = method(FRAME[:N], FRAME[N:])
    assert sets.index.equals(FRAME.index[N:])
    with pytest.raises(ValueError, match="different orders"):
        sets.contains(FRAME.age[N:][::-1])
