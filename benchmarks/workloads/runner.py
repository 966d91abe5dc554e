"""The runner's own cost, on a scenario and a method that do next to nothing."""

import itertools

import numpy as np

import simstudy
from benchmarks.workload import Workload


def one_normal(rng):
    return simstudy.Draw(rng.standard_normal(), 0.0)


def fixed_width(data, alpha):
    return simstudy.Intervals(data - 1.96, data + 1.96)


def bare_loop(replay):
    replications = itertools.count()

    def replicate():
        value = np.random.default_rng([0, next(replications)]).standard_normal()
        return value - 1.96, value + 1.96, value - 1.96 <= 0 <= value + 1.96

    return replicate


def same_width(replay, interval):
    np.testing.assert_allclose(replay.answer.upper - replay.answer.lower, interval[1] - interval[0])


WORKLOADS = [
    Workload(
        "the runner itself",
        {"scenario": one_normal, "methods": [fixed_width]},
        "bare loop",
        bare_loop,
        same_width,
        at_most=2,
    )
]
