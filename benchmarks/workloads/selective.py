"""Inference after the LASSO, held against the time to draw the data, and against R's glmnet."""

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


def cv_glmnet(replay):
    """Its defaults, in this process: ten folds, and 100 penalties where we have 50."""
    from rpy2 import robjects

    X, y, draw = replay.data.X, replay.data.y, normal_draw(replay)
    matrix = robjects.r.matrix(robjects.FloatVector(X.ravel("F")), nrow=len(X))
    response = robjects.FloatVector(y)
    select = robjects.r(
        "function(X, y) which(coef(glmnet::cv.glmnet(X, y), s = 'lambda.min')[-1] != 0) - 1L"
    )
    return lambda: (draw(), list(select(matrix, response)))


def same_signals(replay, result):
    """The folds differ, so only the signals must agree, and not the null columns beside them."""
    assert set(range(5)) <= set(result[1]) & set(replay.answer.target.arguments[0])


def against_draw(name, at_most, scenario, method, n, p, **settings):
    study = {"scenario": scenario, "methods": [method], "scenario.n": n, "scenario.p": p}
    study |= {"alpha": 0.1, **settings}
    return Workload(f"{name}, {n} x {p}", study, "draw", normal_draw, same_size, at_most=at_most)


FIVE_SIGNALS = {"scenario.signals": 5, "scenario.strength": 5, "penalty": 3.0}

WORKLOADS = [
    against_draw("polyhedral", 4, "lasso_null", "polyhedral", 100, 20),
    against_draw("polyhedral", 1.8, "lasso_null", "polyhedral", 500, 50),
    against_draw("polyhedral", 1.5, "sparse_linear", "polyhedral", 200, 1000, **FIVE_SIGNALS),
    against_draw("logistic polyhedral", 2.2, "sparse_logistic", "polyhedral", 500, 50),
    against_draw("full model", 2.5, "lasso_null", "full_model", 500, 50, sigma="plug_in"),
    against_draw(
        "full model, truncated t", 4, "lasso_null", "full_model", 500, 50, sigma="estimate"
    ),
    against_draw("carving", 10, "lasso_null", "carving", 100, 20),
    Workload(
        "cross-validated LASSO, 300 x 3000",
        {
            "scenario": "sparse_linear",
            "methods": ["polyhedral"],
            "scenario.n": 300,
            "scenario.p": 3000,
            "scenario.strength": 12,
            "penalty": "cv",
        },
        "R cv.glmnet",
        cv_glmnet,
        same_signals,
        times_faster=2,
    ),
]
