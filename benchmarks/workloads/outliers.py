"""Conformal outlier p-values, beside the model's own work."""

import numpy as np
from numpy.testing import assert_array_equal

from benchmarks.workload import Workload
from simstudy.contracts.streams import integer_seed
from simstudy.methods.common.splitting import random_split
from simstudy.methods.outliers.pvalues import as_detector

RNG = np.random.Generator(np.random.SFC64(0))


def fit_and_score(replay):
    from sklearn.ensemble import IsolationForest

    X, X_test = replay.data.X, replay.data.X_test[0]
    train, calibration = (X[rows] for rows in random_split(len(X), 0.5, replay.shared_seed))
    points = np.vstack([calibration, X_test])
    role = f"outliers/{as_detector(IsolationForest())!r}"
    seed = integer_seed(integer_seed(replay.shared_seed, role), "random_state")

    def replicate():
        RNG.standard_normal(X.size + X_test.size)
        scores = IsolationForest(random_state=seed).fit(train).score_samples(points)
        return np.split(scores, [len(calibration)])

    return replicate


def same_p_values(replay, scores):
    calibration, test = scores
    p = (1 + (calibration <= test[:, None]).sum(axis=1)) / (len(calibration) + 1)
    assert_array_equal(replay.answer.p[0], p)


WORKLOADS = [
    Workload(
        "outlier p-values, isolation forest, 2000 / 50 / 1000",
        {
            "scenario": "outlier_mixture",
            "methods": ["outlier_marginal"],
            "alpha": 0.1,
            "scenario.test_sets": 1,
        },
        "fit and scoring",
        fit_and_score,
        same_p_values,
        at_most=1.1,
    )
]
