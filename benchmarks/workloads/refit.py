"""Jackknife+, CV+ and full conformal."""

import numpy as np
from numpy.testing import assert_allclose

from benchmarks.workload import Workload
from benchmarks.workloads.split import ALPHA, normals, study
from simstudy.methods.conformal import cv_plus_interval, full_conformal, jackknife_interval
from simstudy.methods.conformal.jackknives import random_folds
from simstudy.methods.learners import LeastSquares, Ridge
from simstudy.methods.learners.fitting import fit

LASSO_PENALTY = 10.0


def mapie_jackknife_plus(replay):
    from mapie.regression import CrossConformalRegressor
    from sklearn.linear_model import LinearRegression
    from sklearn.model_selection import LeaveOneOut

    data, draw = replay.data, normals(replay)

    def replicate():
        draw()
        peer = CrossConformalRegressor(LinearRegression(), 1 - ALPHA, cv=LeaveOneOut())
        return peer.fit_conformalize(data.X, data.y).predict_interval(data.X_test)[1][..., 0].T

    return replicate


def same_ends(replay, ends):
    assert_allclose(ends, [replay.answer.lower, replay.answer.upper], atol=1e-6)


def puncc_cv_plus(replay):
    from deel.puncc.api.prediction import BasePredictor
    from deel.puncc.regression import CVPlus
    from sklearn import linear_model

    data, draw = replay.data, normals(replay)

    def replicate():
        draw()
        peer = CVPlus(BasePredictor(linear_model.Ridge(1.0)), K=10, random_state=1)
        peer.fit(data.X, data.y)
        return peer.predict(data.X_test, alpha=ALPHA)[1:]

    return replicate


def same_on_its_folds(replay, ends):
    from sklearn.model_selection import KFold

    data, folds = replay.data, np.empty(len(replay.data.y), int)
    for fold, (_, held) in enumerate(KFold(10, shuffle=True, random_state=1).split(data.X)):
        folds[held] = fold
    sets = cv_plus_interval(data.X, data.y, data.X_test, alpha=ALPHA, learner=Ridge(), folds=folds)
    assert_allclose(ends, [sets.lower, sets.upper], atol=1e-8)


def ten_forests(replay):
    """The same forests as ours, seeds included, and their predictions."""
    from sklearn.ensemble import RandomForestRegressor

    data, seed = replay.data, replay.shared_seed
    folds = random_folds(len(data.y), 10, seed)

    def replicate():
        table, residuals = np.empty((len(data.X_test), 10)), np.empty(len(data.y))
        for fold in range(10):
            held, forest = folds == fold, RandomForestRegressor(min_samples_leaf=5)
            model = fit(forest, data.X[~held], data.y[~held], seed, f"fold {fold}")
            residuals[held] = np.abs(data.y[held] - model.predict(data.X[held]))
            table[:, fold] = model.predict(data.X_test)
        return table[:, folds], residuals

    return replicate


def same_order_statistics(replay, fits):
    table, residuals = fits
    same_ends(replay, [np.sort(table - residuals)[:, 49], np.sort(table + residuals)[:, 450]])


def online_cp(name, **options):
    def baseline(replay):
        import online_cp

        data, draw = replay.data, normals(replay)

        def replicate():
            draw()
            peer = getattr(online_cp, name)(**options)
            peer.learn_initial_training_set(data.X.copy(), data.y.copy())
            sets = [peer.predict(x, epsilon=ALPHA) for x in data.X_test]
            return np.array([[found.lower, found.upper] for found in sets]).T

        return replicate

    return baseline


def same_refits(replay, ends):
    """The peer's sets have two signed tails and ours one absolute, from the same crossings."""
    X, y, X_test = replay.data.X, replay.data.y, replay.data.X_test
    inverse = np.linalg.inv(X.T @ X + np.eye(X.shape[1]))
    coefficients, leverage = inverse @ X.T @ y, X_test @ inverse @ X.T
    residuals, stretch = y - X @ coefficients, 1 + np.diag(X_test @ inverse @ X_test.T)
    same_sign, opposite = residuals / (1 + leverage), -residuals / (1 - leverage)
    theirs = np.sort(same_sign)[:, [4, 95]].T
    lows, highs = np.sort(np.sort([same_sign, opposite], axis=0))
    assert_allclose(ends, X_test @ coefficients + stretch * theirs, atol=1e-6)
    same_ends(replay, X_test @ coefficients + stretch * [lows[:, 9], highs[:, 90]])


def same_within_its_range(replay, ends):
    """The peer cuts its sets off a quarter of the outcomes' range beyond them."""
    y = replay.data.y
    ours = np.array([replay.answer.lower, replay.answer.upper])
    within = np.abs(ours - (y.min() + y.max()) / 2) < 0.75 * np.ptp(y)
    assert within.mean() > 0.9
    assert_allclose(ends[within], ours[within], atol=1e-6)


def with_our_learner(function, learner):
    def baseline(replay):
        data, draw = replay.data, normals(replay)

        def replicate():
            draw()
            sets = function(data.X, data.y, data.X_test, alpha=ALPHA, learner=learner)
            return sets.lower, sets.upper

        return replicate

    return baseline


def row(method, n, p, n_test, learner="least_squares"):
    return study("linear_prediction", method, n=n, p=p, n_test=n_test) | {"learner": learner}


WORKLOADS = [
    Workload(
        "jackknife+, OLS, 100 / 20 / 100",
        row("jackknife_plus", 100, 20, 100),
        "MAPIE",
        mapie_jackknife_plus,
        same_ends,
        times_faster=200,
    ),
    Workload(
        "jackknife+, OLS, 1000 / 20 / 1000",
        row("jackknife_plus", 1000, 20, 1000),
        "MAPIE",
        mapie_jackknife_plus,
        same_ends,
        times_faster=200,
    ),
    Workload(
        "CV+, ridge, K = 10, 500 / 10 / 100",
        row("cv_plus", 500, 10, 100, "ridge"),
        "puncc",
        puncc_cv_plus,
        same_on_its_folds,
        times_faster=25,
    ),
    Workload(
        "full conformal, ridge, 100 / 20 / 100",
        row("full", 100, 20, 100, {"use": "ridge", "intercept": False}),
        "online-cp",
        online_cp("ConformalRidgeRegressor", a=1.0),
        same_refits,
        times_faster=15,
    ),
    Workload(
        "full conformal, lasso, 100 / 20 / 100",
        row("full", 100, 20, 100, {"use": "lasso", "penalty": LASSO_PENALTY, "intercept": False}),
        "online-cp",
        online_cp("ConformalLassoRegressor", lam=LASSO_PENALTY),
        same_within_its_range,
        times_faster=500,
    ),
    Workload(
        "CV+, 100-tree forest, 500 / 10 / 100",
        row("cv_plus", 500, 10, 100, "forest"),
        "the ten fits and predictions",
        ten_forests,
        same_order_statistics,
        at_most=1.1,
    ),
    *(
        Workload(
            f"{name}, scikit-learn's {theirs}, 500 / 20 / 100",
            row(method, 500, 20, 100, {"_target_": f"sklearn.linear_model.{theirs}"}),
            "the draw and the array function with our learner",
            with_our_learner(function, ours),
            same_ends,
            at_most=1.5,
        )
        for name, method, function, theirs, ours in [
            (
                "jackknife+",
                "jackknife_plus",
                jackknife_interval,
                "LinearRegression",
                LeastSquares(),
            ),
            ("full conformal", "full", full_conformal, "Ridge", Ridge()),
        ]
    ),
]
