import numpy as np
import pytest
from lightgbm import LGBMRegressor
from numpy.testing import assert_allclose
from scipy.special import expit
from scipy.stats import multivariate_normal
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    IsolationForest,
    RandomForestRegressor,
)
from sklearn.linear_model import LogisticRegression, QuantileRegressor, Ridge, RidgeCV
from sklearn.model_selection import ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC, OneClassSVM
from sklearn.tree import DecisionTreeClassifier

from simstudy.methods.learners import BoostedQuantiles, ForestQuantiles, LinearQuantiles, Logistic
from simstudy.methods.learners.base import predict
from simstudy.methods.learners.classifiers import (
    RELATIVE_PENALTIES,
    _prior_axes,
    fit_classifier,
    predict_odds,
)
from simstudy.methods.learners.fitting import as_learner, fit, fit_quantiles

RNG = np.random.default_rng(0)
X = RNG.normal(size=(401, 2))
Y = X[:, 0] + RNG.normal(size=401)
LABELS = (RNG.random(401) < expit(X @ [1, -2] - 1)).astype(float)


def test_a_pipeline_is_cloned_seeded_and_single_threaded():
    pipeline = make_pipeline(StandardScaler(), RandomForestRegressor(3, n_jobs=-1))
    first, again, reseeded, other_role = (
        fit(pipeline, X, Y, seed, role) for seed, role in [(1, "a"), (1, "a"), (2, "a"), (1, "b")]
    )
    assert np.array_equal(predict(first, X), predict(again, X))
    assert not np.array_equal(predict(first, X), predict(reseeded, X))
    assert not np.array_equal(predict(first, X), predict(other_role, X))
    assert first.estimator[-1].n_jobs == 1
    assert pipeline[-1].random_state is None and not hasattr(pipeline[-1], "estimators_")


def test_a_splitter_inside_a_learner_is_seeded():
    learner = RidgeCV(cv=ShuffleSplit(2))
    assert len({fit(learner, X, Y, 1, "a").estimator.best_score_ for _ in range(2)}) == 1
    assert learner.cv.random_state is None


def test_learners_are_equal_only_if_they_fit_alike():
    assert as_learner(Ridge(2.0)) == as_learner(Ridge(2.0)) != as_learner(Ridge(3.0))
    square, cube = (
        as_learner(make_pipeline(FunctionTransformer(function), Ridge()))
        for function in (lambda X: X**2, lambda X: X**3)
    )
    assert square != cube
    assert "0x" not in repr(square)


def test_linear_quantiles_agree_with_scikit_learn():
    ours, theirs = (
        fit_quantiles(learner, X, Y, (0.05, 0.7), 1, "a")(X)
        for learner in (LinearQuantiles(), QuantileRegressor(alpha=0))
    )
    assert_allclose(ours, theirs, atol=1e-7)


@pytest.mark.parametrize(
    "learner",
    [
        BoostedQuantiles(),
        ForestQuantiles(30),
        GradientBoostingRegressor(loss="quantile", n_estimators=10),
        make_pipeline(StandardScaler(), HistGradientBoostingRegressor("quantile", max_iter=10)),
        LGBMRegressor(objective="quantile", n_estimators=10, verbosity=-1),
    ],
    ids=lambda learner: type(learner).__name__,
)
def test_quantile_learners_aim_at_their_level(learner):
    quantiles = fit_quantiles(learner, X, Y, (0.2, 0.8), 1, "a")(X)
    assert_allclose((quantiles >= Y).mean(axis=1), [0.2, 0.8], atol=4 * np.sqrt(0.16 / 401))
    assert np.corrcoef(quantiles[0], X[:, 0])[0, 1] > 0.7


@pytest.mark.parametrize("units", [[1, 1], [1e-8, 1e8]])
def test_logistic_is_the_maximum_likelihood_fit(units):
    peer = LogisticRegression(C=1e12, tol=1e-12, solver="newton-cholesky").fit(X, LABELS)
    for design in X * units, np.column_stack([X * units, X[:, 0], np.ones(401)]):
        odds = predict_odds(fit_classifier(Logistic(False), design, LABELS, 1, "a"), design, 0.5)
        assert_allclose(np.log(odds), peer.decision_function(X), atol=1e-7)


def log_odds(design, labels, shrink=True):
    return np.log(
        predict_odds(fit_classifier(Logistic(shrink), design, labels, 1, "a"), design, 0.5)
    )


@pytest.mark.parametrize("shape", [(401, 2), (60, 4), (30, 90)])
def test_only_maximum_likelihood_fails_on_separated_classes(shape):
    design = np.random.default_rng(0).normal(size=shape)
    labels = (design[:, 0] > 0).astype(float)
    with pytest.raises(ValueError, match="separate the two classes"):
        log_odds(design, labels, shrink=False)
    found = log_odds(design, labels)
    assert ((found > 0) == labels).mean() > 0.9
    assert_allclose(log_odds(design * np.geomspace(1e-8, 1e8, shape[1]), labels), found, atol=1e-6)


def test_shrinking_changes_little_with_many_rows_whatever_the_units():
    rng = np.random.default_rng(0)
    design = rng.exponential(size=(20_000, 2)) ** [1, 2]
    labels = (rng.random(20_000) < expit(design @ [2, -0.5] - 1)).astype(float)
    found = log_odds(design, labels)
    assert_allclose(found, log_odds(design, labels, shrink=False), rtol=0.01, atol=0.01)
    assert_allclose(log_odds(design * [1e-8, 1e8] + [0, 1e9], labels), found, atol=1e-7)


@pytest.mark.parametrize("design", [np.ones((8, 3)), np.tile([[0.1], [0.7]], (4, 1))])
def test_columns_that_say_nothing_leave_the_overall_odds(design):
    assert_allclose(log_odds(design, np.repeat([1.0, 0.0], [2, 6])), np.log(2 / 6))


@pytest.mark.parametrize("p", [5, 60])
def test_the_prior_maximises_the_marginal_likelihood(p):
    rng = np.random.default_rng(p)
    Z = rng.normal(size=(30, p))
    response = Z @ rng.normal(size=p) / np.sqrt(p) + rng.normal(size=30)
    penalty = max(
        30 * RELATIVE_PENALTIES,
        key=lambda t: multivariate_normal(cov=np.eye(30) + Z @ Z.T / t).logpdf(response),
    )
    columns = Z @ _prior_axes(Z, response)
    assert_allclose(columns @ columns.T, Z @ Z.T / penalty, atol=1e-10)


def test_odds_of_a_tree_stay_finite():
    odds = predict_odds(fit_classifier(DecisionTreeClassifier(), X, LABELS, 1, "a"), X, 0.5)
    assert_allclose(odds, np.where(LABELS == 1, 99, 1 / 99))


def test_one_class_gives_a_constant_and_other_labels_an_error():
    assert (predict(fit_classifier(Logistic(), X, np.ones(401), 1, "a"), X) == 1).all()
    with pytest.raises(ValueError, match="0 or 1, not 2"):
        fit_classifier(Logistic(), X, 2 * LABELS, 1, "a")
    with pytest.raises(ValueError, match="no predict_proba"):
        fit_classifier(SVC(), X, LABELS, 1, "a")


@pytest.mark.parametrize("detector", [IsolationForest(), make_pipeline(OneClassSVM())], ids=repr)
def test_an_outlier_detector_does_not_pass_for_a_regressor(detector):
    with pytest.raises(ValueError, match="is an outlier detector"):
        fit(detector, X, Y, 1, "a")
