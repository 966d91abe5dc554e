"""Inference after the LASSO, held against the time to draw the data."""

import simstudy
from benchmarks.workload import Workload

# The runner's own kind of generator, which is faster than NumPy's default. All replays share it:
# drawing the same numbers again would train the branch predictor, as no real draw can.
RNG = simstudy.stream(0, "baseline")


def normal_draw(replay):
    n, p = replay.data.X.shape
    return lambda: (RNG.standard_normal((n, p)), RNG.standard_normal(n))


def same_size(replay, drawn):
    assert (drawn[0].shape, drawn[1].shape) == (replay.data.X.shape, replay.data.y.shape)


def against_draw(name, at_most, scenario, method, n, p, **settings):
    study = {"scenario": scenario, "methods": [method], "scenario.n": n, "scenario.p": p}
    study |= {"alpha": 0.1, **settings}
    return Workload(f"{name}, {n} x {p}", study, "draw", normal_draw, same_size, at_most=at_most)


FIVE_SIGNALS = {"scenario.signals": 5, "scenario.strength": 5, "penalty": 3.0}

WORKLOADS = [
    against_draw("polyhedral", 4, "lasso_null", "polyhedral", 100, 20),
    against_draw("polyhedral", 1.8, "lasso_null", "polyhedral", 500, 50),
    against_draw("polyhedral", 1.5, "sparse_linear", "polyhedral", 200, 1000, **FIVE_SIGNALS),
    against_draw("logistic polyhedral", 1.7, "sparse_logistic", "polyhedral", 500, 50),
    against_draw("full model", 2.5, "lasso_null", "full_model", 500, 50, sigma="estimate"),
]
