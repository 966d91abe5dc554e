"""Models as users hold them: fitted, frozen, from other libraries, or plainly linear."""

import builtins

import numpy as np
import pytest
from lightgbm import LGBMRegressor
from numpy.testing import assert_allclose
from quantile_forest import ExtraTreesQuantileRegressor, RandomForestQuantileRegressor
from sklearn import linear_model
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.compose import TransformedTargetRegressor
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

from simstudy.contracts import sharing
from simstudy.contracts.data import Prediction
from simstudy.methods import conformal
from simstudy.methods.conformal import entries
from simstudy.methods.learners import BoostedQuantiles, ByLevel, Pretrained
from simstudy.methods.learners.base import predict
from simstudy.methods.learners.fitting import as_learner, fit, fit_quantiles

RNG = np.random.default_rng(0)
ALL = RNG.uniform(0, 10, (435, 2))
OUTCOMES = 2 * ALL[:, 0] + RNG.normal(size=435)
X, Y, X_TEST = ALL[:30], OUTCOMES[:30], ALL[30:35]
EARLIER = ALL[35:], OUTCOMES[35:]
MODEL = linear_model.LinearRegression().fit(*EARLIER)
LOW, MEDIAN, HIGH = (
    linear_model.QuantileRegressor(quantile=level, alpha=0).fit(*EARLIER)
    for level in (0.05, 0.5, 0.95)
)
FOREST = RandomForestQuantileRegressor(10, min_samples_leaf=10, random_state=0).fit(*EARLIER)


def ends(sets):
    return np.array([sets.lower, sets.upper])


def by_hand(low, high, scale=lambda X: 1.0):
    """All 30 rows calibrate, and at 95% the quantile is the largest score."""
    most = (np.maximum(low(X) - Y, Y - high(X)) / scale(X)).max()
    return [low(X_TEST) - most * scale(X_TEST), high(X_TEST) + most * scale(X_TEST)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "learner",
    [
        Pretrained(MODEL.predict),
        Pretrained(MODEL),
        FrozenEstimator(MODEL),
        make_pipeline(FrozenEstimator(MODEL)),
    ],
)
def test_every_row_calibrates_a_pretrained_model(learner):
    expected = by_hand(MODEL.predict, MODEL.predict)
    for function in (
        conformal.split_conformal,
        conformal.full_conformal,
        conformal.jackknife_interval,
        conformal.cv_plus_interval,
    ):
        assert_allclose(ends(function(X, Y, X_TEST, learner=learner)), expected)
    weights = {"weights": np.ones(30), "test_weights": np.ones(5)}
    sets = conformal.weighted_conformal(X, Y, X_TEST, learner=learner, **weights)
    assert_allclose(ends(sets), expected)
    assert_allclose(ends(entries.split(Prediction(X, Y, X_TEST), 0.05, 1, learner)), expected)


def test_rows_that_a_pretrained_model_saw_can_be_kept_out():
    sets = conformal.split_conformal(X, Y, X_TEST, learner=Pretrained(MODEL), train=range(10))
    assert sets.extras["calibration_size"] == 20


def test_frozen_models_with_equal_settings_are_not_one_learner():
    other = linear_model.LinearRegression().fit(X, Y)
    assert as_learner(FrozenEstimator(MODEL)) != as_learner(FrozenEstimator(other))


def test_a_pretrained_scale_needs_no_rows_either():
    def scale(X):
        return 1 + X[:, 1]

    options = {"learner": FrozenEstimator(MODEL), "scale_learner": Pretrained(scale)}
    sets = conformal.locally_weighted_conformal(X, Y, X_TEST, **options)
    assert_allclose(ends(sets), by_hand(MODEL.predict, MODEL.predict, scale))
    options["scale_learner"] = Pretrained(lambda X: X[:, 1] - 5)
    with pytest.raises(ValueError, match="give a scale_floor"):
        conformal.locally_weighted_conformal(X, Y, X_TEST, **options)


def test_the_scale_around_a_pretrained_mean_is_learnt():
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, 2000)
    y = 100 + (0.2 + np.abs(x)) * rng.normal(size=2000)
    mean = Pretrained(lambda X: np.full(len(X), 100))
    sets = conformal.locally_weighted_conformal(x, y, [-2.5, 0, 2.5], learner=mean, rng=1)
    assert sets.extras["calibration_size"] == 1000
    assert (sets.lengths()[[0, 2]] > 3 * sets.lengths()[1]).all()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("variant", ["plain", "r"])
@pytest.mark.parametrize(
    "learner",
    [
        Pretrained([LOW, HIGH]),
        Pretrained((FrozenEstimator(LOW), MEDIAN.predict, HIGH)),
        Pretrained(lambda X: (LOW.predict(X), HIGH.predict(X))),
        Pretrained(lambda X: np.column_stack([HIGH.predict(X), LOW.predict(X)])),
    ],
)
def test_pretrained_quantiles(learner, variant):
    def scale(X):
        return HIGH.predict(X) - LOW.predict(X) if variant == "r" else 1.0

    sets = conformal.quantile_conformal(X, Y, X_TEST, quantile_learner=learner, variant=variant)
    assert_allclose(ends(sets), by_hand(LOW.predict, HIGH.predict, scale))


@pytest.mark.parametrize("wrap", [FrozenEstimator, Pretrained])
def test_a_frozen_forest_is_asked_for_its_levels(wrap):
    low, high = (lambda X, q=q: FOREST.predict(X, quantiles=q) for q in (0.025, 0.975))
    sets = conformal.quantile_conformal(X, Y, X_TEST, quantile_learner=wrap(FOREST))
    assert_allclose(ends(sets), by_hand(low, high))


def test_pretrained_medians_and_single_sides():
    three = Pretrained([LOW, MEDIAN, HIGH])
    sets = conformal.quantile_conformal(X, Y, X_TEST, quantile_learner=three, variant="m")
    assert_allclose(sets.prediction, MEDIAN.predict(X_TEST))
    weights = {"weights": np.ones(30), "test_weights": np.ones(5)}
    for learner in three, FrozenEstimator(HIGH):
        score = conformal.OneSided(learner, "upper")
        sets = conformal.weighted_conformal(X, Y, X_TEST, score=score, **weights)
        assert_allclose(sets.upper, HIGH.predict(X_TEST) + (Y - HIGH.predict(X)).max())
    with pytest.raises(ValueError, match="a lower and an upper quantile must be predicted"):
        conformal.quantile_conformal(X, Y, X_TEST, quantile_learner=FrozenEstimator(HIGH))


def test_a_pretrained_classifier_gives_probabilities():
    model = linear_model.LogisticRegression().fit(EARLIER[0], EARLIER[1] > 10)
    for wrapped in Pretrained(model), Pretrained(model.predict_proba), FrozenEstimator(model):
        fitted = as_learner(wrapped, "classifier").train(X[:0], Y[:0], 0)
        assert_allclose(predict(fitted, X), model.predict_proba(X)[:, 1])


@pytest.mark.parametrize(
    "model", [MODEL, make_pipeline(StandardScaler(), linear_model.Ridge()).fit(*EARLIER)]
)
@pytest.mark.parametrize(
    "function", [conformal.locally_weighted_conformal, conformal.jackknife_interval]
)
def test_a_fitted_model_is_refitted_with_one_warning(model, function):
    with pytest.warns(UserWarning, match=r"will be refitted.*Pretrained\(model\)") as caught:
        function(X, Y, X_TEST, learner=model)
    assert [warning.filename for warning in caught] == [__file__]


class Tau(RegressorMixin, BaseEstimator):
    def __init__(self, tau=0.5):
        self.tau = tau

    def fit(self, X, y):
        self.value_ = np.quantile(y, self.tau)
        return self

    def predict(self, X):
        return np.full(len(X), self.value_)


def xgboost(**options):
    regressor = pytest.importorskip("xgboost").XGBRegressor
    return regressor(objective="reg:quantileerror", n_estimators=30, max_depth=1, **options)


@pytest.mark.parametrize(
    "make",
    [
        xgboost,
        lambda: make_pipeline(StandardScaler(), xgboost(quantile_alpha=np.array([0.1, 0.9]))),
        lambda: RandomForestQuantileRegressor(30, min_samples_leaf=50),
        lambda: make_pipeline(StandardScaler(), ExtraTreesQuantileRegressor(30, max_depth=2)),
        lambda: TransformedTargetRegressor(RandomForestQuantileRegressor(30, max_depth=2)),
        lambda: TransformedTargetRegressor(LGBMRegressor(objective="quantile", verbose=-1)),
        lambda: DummyRegressor(strategy="quantile"),
        lambda: ByLevel(Tau(), "tau"),
        lambda: ByLevel(make_pipeline(StandardScaler(), Tau()), "tau__tau"),
        lambda: ByLevel(lambda level: Tau(level)),
    ],
)
def test_quantile_regressors_of_other_libraries_aim_at_their_level(make):
    # No signal, which a forest would smooth over and so widen its quantiles.
    points, noise = EARLIER[0], EARLIER[1] - 2 * EARLIER[0][:, 0]
    quantiles = fit_quantiles(make(), points, noise, (0.2, 0.8), 1, "a")(points)
    assert_allclose((quantiles >= noise).mean(axis=1), [0.2, 0.8], atol=4 * (0.16 / 400) ** 0.5)


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (Tau(), "name its level with ByLevel"),
        (DummyRegressor(), "no quantile loss"),
        (HistGradientBoostingRegressor(), "no quantile loss"),
        (ByLevel(Tau(), "tao"), "did you mean 'tau'"),
        (ByLevel(Tau()), "a parameter's name"),
        (MODEL.predict, r"pass Pretrained\(model\)"),
    ],
)
def test_a_learner_without_a_level_is_refused(learner, message):
    with pytest.raises(ValueError, match=message):
        conformal.quantile_conformal(X, Y, X_TEST, quantile_learner=learner)


@pytest.mark.parametrize(("floor", "cap"), [(None, 90), (10, None), (30, 70)])
def test_outcomes_that_pile_up_at_an_end(floor, cap):
    """Without the pile the true quantiles are 6.6 apart. Boosting that stalls gives 12 to 53."""
    for seed in range(4):
        rng = np.random.default_rng(seed)
        x = rng.uniform(0, 10, 2000)
        y = np.clip(10 * x + 2 * rng.normal(size=2000), floor, cap)
        sets = conformal.quantile_conformal(x, y, np.linspace(0, 10, 101), alpha=0.1, rng=seed)
        assert sets.lengths().mean() < 1.15 * 6.6


def test_boosting_follows_a_strong_signal_at_extreme_levels():
    """Started from the marginal 0.5% quantile, the fit stays near it across the whole range."""
    rng = np.random.default_rng(0)
    points = rng.uniform(0, 10, (1500, 3))
    y = 10 * points[:, 0] + 2 * rng.normal(size=1500)
    low, high = fit_quantiles(BoostedQuantiles(), points, y, (0.005, 0.995), 1, "a")(points)
    assert (high - low).mean() < 2 * (2 * 2.576 * 2)


def test_a_missing_openmp_library_is_named_with_its_remedy(monkeypatch):
    def without_openmp(name, *rest, load=builtins.__import__, **options):
        if name == "lightgbm":
            raise OSError("libgomp.so.1: cannot open shared object file")
        return load(name, *rest, **options)

    monkeypatch.setattr(builtins, "__import__", without_openmp)
    with pytest.raises(ValueError, match=r"brew install libomp.*ForestQuantiles"):
        conformal.quantile_conformal(X, Y, X_TEST)


def count_fits(monkeypatch, function, learner, features=X, **options):
    monkeypatch.setattr(sharing.current, "counts", {})
    sets = function(features, Y, features[:1], alpha=0.2, learner=learner, rng=1, **options)
    return sets, sharing.current.counts["fits"]


@pytest.mark.parametrize(
    "function", [conformal.jackknife_interval, conformal.cv_plus_interval, conformal.full_conformal]
)
@pytest.mark.parametrize(
    "learner", [linear_model.LinearRegression(), linear_model.Ridge(30, fit_intercept=False)]
)
def test_plain_linear_models_get_the_closed_forms(monkeypatch, function, learner):
    sets, fits = count_fits(monkeypatch, function, learner)
    refitted, refits = count_fits(monkeypatch, function, learner, closed_form=False)
    assert fits == 1 and refits >= 10
    searched = function is conformal.full_conformal
    assert_allclose(ends(sets), ends(refitted), atol=2e-3 if searched else 1e-9)
    assert_allclose(sets.prediction, refitted.prediction)


def test_a_plain_lasso_is_followed_exactly(monkeypatch):
    lasso = linear_model.Lasso(5.0, tol=1e-12)
    sets, fits = count_fits(monkeypatch, conformal.full_conformal, lasso)
    searched, _ = count_fits(
        monkeypatch, conformal.full_conformal, lasso, closed_form=False, bisections=25
    )
    assert fits == 2 and sets.guarantee.exact
    assert_allclose(ends(sets), ends(searched), atol=1e-6)
    assert_allclose(sets.prediction, searched.prediction)


@pytest.mark.parametrize(
    "learner",
    [
        linear_model.LinearRegression(positive=True),
        linear_model.Ridge(solver="lsqr", max_iter=1),
        linear_model.RidgeCV(),
    ],
)
def test_other_linear_models_are_refitted(monkeypatch, learner):
    assert count_fits(monkeypatch, conformal.cv_plus_interval, learner)[1] == 10


def test_estimators_and_splitters_inside_a_parameter_grid_are_seeded():
    inner = GridSearchCV(RandomForestRegressor(2), {"max_depth": [3]}, cv=KFold(2, shuffle=True))
    for candidate in RandomForestRegressor(2, n_jobs=-1), make_pipeline(inner):
        search = GridSearchCV(Pipeline([("model", Tau())]), [{"model": [candidate]}], cv=2)
        first, again, other = (fit(search, X, Y, seed, "a") for seed in (1, 1, 2))
        assert np.array_equal(predict(first, X), predict(again, X))
        assert not np.array_equal(predict(first, X), predict(other, X))
        assert first.estimator.best_score_ == again.estimator.best_score_
    assert inner.estimator.random_state is None and inner.cv.random_state is None
