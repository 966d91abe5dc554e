"""Split conformal, weighted split conformal and CQR."""

import functools
import tempfile
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose

from benchmarks.workload import Workload
from simstudy.methods.common.splitting import random_split, take_parts
from simstudy.methods.conformal import quantile_conformal
from simstudy.scenarios.heteroscedastic import poisson_outliers

ALPHA = 0.1
RNG = np.random.Generator(np.random.SFC64(0))
FOLDER = tempfile.TemporaryDirectory()


def parts_of(data, seed):
    return take_parts(data.X, data.y, *random_split(len(data.y), 0.5, seed))


def normals(replay):
    data = replay.data
    size = (len(data.X) + len(data.X_test)) * (data.X.shape[1] + 1)
    return lambda: RNG.standard_normal(size)


def crepes_split(replay):
    from crepes import WrapRegressor
    from sklearn.linear_model import LinearRegression

    draw = normals(replay)

    def replicate():
        draw()
        parts = parts_of(replay.data, replay.shared_seed)
        peer = WrapRegressor(LinearRegression())
        peer.fit(parts.X_train, parts.y_train)
        peer.calibrate(parts.X_calibration, parts.y_calibration)
        return peer.predict_int(replay.data.X_test, confidence=1 - ALPHA)

    return replicate


def same_intervals(replay, intervals):
    assert_allclose(intervals.T, [replay.answer.lower, replay.answer.upper], atol=1e-8)


def same_as_crepes(replay, _):
    same_intervals(replay, crepes_split(replay)())


def airfoil_sized_table():
    """A stand-in with the airfoil data's shape and about its effective sample size."""
    path = Path(FOLDER.name) / "table.csv"
    values = np.random.default_rng(0).normal(size=(1503, 6))
    values[:, 5] += values[:, :5].sum(axis=1)
    np.savetxt(path, values, delimiter=",", header="a,b,c,d,e,y", comments="")
    return path


def crepes_weighted(replay):
    from crepes_weighted import WrapRegressor
    from sklearn.linear_model import LinearRegression

    def weights(X):
        return np.exp(0.9 * (X[:, 4] - X[:, 0]))

    def replicate():
        RNG.choice(RNG.permutation(1503)[752:], 188)
        parts, X_test = parts_of(replay.data, replay.shared_seed), replay.data.X_test
        peer = WrapRegressor(LinearRegression())
        peer.fit(parts.X_train, parts.y_train)
        ratios = weights(parts.X_calibration)
        peer.calibrate(parts.X_calibration, parts.y_calibration, likelihood_ratios=ratios)
        intervals = peer.predict_int(
            X_test, likelihood_ratios=weights(X_test), confidence=1 - ALPHA
        )
        return intervals, peer.cr.alphas

    return replicate


def same_but_for_one_rank(replay, result):
    """crepes-weighted takes the next score above the weighted quantile."""
    (lower, upper), scores = result[0].T, np.append(np.sort(result[1]), np.inf)
    sets = replay.answer
    finite = np.isfinite(sets.quantile) & np.isfinite(upper)
    assert finite.mean() > 0.5
    assert_allclose((lower + upper)[finite], (sets.lower + sets.upper)[finite], atol=1e-8)
    next_up = scores[np.searchsorted(scores, sets.quantile[finite] + 1e-9)]
    assert_allclose((upper - lower)[finite] / 2, next_up, atol=1e-8)


def scikit_boosting(level=0.5):
    from sklearn.ensemble import GradientBoostingRegressor

    return GradientBoostingRegressor(loss="quantile", alpha=level)


def puncc_cqr(replay):
    from deel.puncc.api.prediction import DualPredictor
    from deel.puncc.regression import CQR

    draw = normals(replay)

    def replicate():
        draw()
        X, y, X_calibration, y_calibration = parts_of(replay.data, replay.shared_seed)
        peer = CQR(DualPredictor([scikit_boosting(ALPHA / 2), scikit_boosting(1 - ALPHA / 2)]))
        peer.fit(X_fit=X, y_fit=y, X_calib=X_calibration, y_calib=y_calibration)
        return peer.predict(replay.data.X_test, alpha=ALPHA)[1:]

    return replicate


def same_cqr_and_no_longer(replay, ends):
    """With the peer's learner we give its intervals, and with ours no longer ones on average."""
    data, (lower, upper) = replay.data, ends
    train = random_split(len(data.y), 0.5, replay.shared_seed).train
    options = {"quantile_learner": scikit_boosting(), "train": train, "alpha": ALPHA}
    sets = quantile_conformal(data.X, data.y, data.X_test, **options)
    assert np.median(np.abs([sets.lower - lower, sets.upper - upper])) < 1e-8
    for alpha in 0.1, 0.05:
        ours, theirs = mean_lengths(alpha)
        assert ours <= theirs, (alpha, ours, theirs)


@functools.cache
def mean_lengths(alpha):
    lengths = []
    for seed in range(50):
        data = poisson_outliers(np.random.default_rng(seed)).data
        run = functools.partial(
            quantile_conformal, data.X, data.y, data.X_test, alpha=alpha, rng=seed
        )
        lengths.append([run().lengths(), run(quantile_learner=scikit_boosting()).lengths()])
    return np.mean(lengths, axis=(0, 2))


def study(scenario, method, **parameters):
    values = {f"scenario.{name}": value for name, value in parameters.items()}
    return {"scenario": scenario, "methods": [method], "alpha": ALPHA, **values}


WORKLOADS = [
    Workload(
        "split, OLS, 200 / 10 / 100",
        study("linear_prediction", "split", n=200, p=10, n_test=100),
        "crepes",
        crepes_split,
        same_intervals,
        times_faster=3.5,
    ),
    Workload(
        "split, OLS, 5000 / 50 / 1000",
        study("linear_prediction", "split", n=5000, p=50, n_test=1000),
        "draw",
        normals,
        same_as_crepes,
        at_most=1.6,
    ),
    Workload(
        "weighted split, airfoil-sized table",
        study(
            "table", "weighted", path=airfoil_sized_table(), tilt={"a": -0.9, "e": 0.9}, n_test=188
        ),
        "crepes-weighted",
        crepes_weighted,
        same_but_for_one_rank,
        times_faster=3.5,
    ),
    Workload(
        "CQR, boosting, 2000 / 1 / 5000",
        study("poisson_outliers", "cqr", n=2000, n_test=5000),
        "puncc",
        puncc_cqr,
        same_cqr_and_no_longer,
        times_faster=2,
    ),
]
