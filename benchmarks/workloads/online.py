"""Adaptive conformal inference."""

import warnings

import numpy as np
from numpy.testing import assert_allclose

from benchmarks.workload import Workload

# A step size whose levels never fall exactly on a rank, where MAPIE rounds either way.
ALPHA, GAMMA = 0.1, 0.00513713
RNG = np.random.Generator(np.random.SFC64(0))


def mapie_aci(replay):
    from mapie.conformity_scores import AbsoluteConformityScore
    from mapie.regression import TimeSeriesRegressor
    from sklearn.linear_model import LinearRegression

    X, y, history = replay.data.X, replay.data.y, replay.data.history
    half = history // 2

    def replicate():
        RNG.standard_normal(X.size + y.size)
        model = LinearRegression().fit(X[:half], y[:half])
        score = AbsoluteConformityScore(sym=True)
        peer = TimeSeriesRegressor(model, method="aci", cv="prefit", conformity_score=score)
        peer.fit(X[half:history], y[half:history])
        options, ends = {"confidence_level": 1 - ALPHA}, []
        with warnings.catch_warnings(action="ignore"):
            for t in range(history, len(y)):
                row = slice(t, t + 1)
                ends.append(peer.predict(X[row], allow_infinite_bounds=True, **options)[1].ravel())
                peer.adapt_conformal_inference(X[row], y[row], gamma=GAMMA, **options)
        return np.transpose(ends)

    return replicate


def same_intervals(replay, ends):
    assert_allclose(ends, [replay.answer.lower, replay.answer.upper], atol=1e-8)


WORKLOADS = [
    Workload(
        "ACI, 5000 steps",
        {
            "scenario": "stationary_stream",
            "methods": ["aci"],
            "alpha": ALPHA,
            "gamma": GAMMA,
            "sliding": False,
            "scenario.steps": 5000,
        },
        "MAPIE",
        mapie_aci,
        same_intervals,
        times_faster=1000,
    )
]
