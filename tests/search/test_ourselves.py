"""The search turned on every built-in method that claims an approximate guarantee.

Each has its defaults, and designs that meet its stated assumptions at sizes that users would run.
"""

from typing import NamedTuple

import pytest

import simstudy

pytestmark = pytest.mark.calibration

ALPHA, TOLERANCE = 0.1, 0.03
DESIGNS = ["independent", "ar1", "equicorrelated"]
SPARSE = {"p": (5, 30), "signals": (0, 5), "design": DESIGNS, "correlation": (0.0, 0.8)}
LINEAR = SPARSE | {
    "n": (50, 500),
    "strength": (0.0, 10.0),
    "noise": ["t", "laplace", "exponential"],
}
LOGISTIC = SPARSE | {"n": (100, 1000), "strength": (0.0, 30.0)}
PAIRS = LINEAR | {"n": (100, 1000), "heteroscedasticity": (0.0, 1.0), "nonlinearity": (0.0, 1.0)}
CONDITIONAL = ["polyhedral", "polyhedral_full_target", "sign_marginalised", "full_model"]
STREAMS = ["stationary_stream", "drifting_stream", "jumping_stream", "noise_stream"]


class Hunt(NamedTuple):
    scenario: str | None
    methods: list[str]
    over: dict
    budget: int
    settings: dict


HUNTS = {
    "shift": Hunt(
        "covariate_shift",
        ["weighted_estimated", "full_weighted_estimated"],
        {"n": (100, 1000), "n_test": (20, 200), "p": (1, 20), "shift": (-4.0, 4.0)},
        2000,
        {},
    ),
    "survival": Hunt(
        "survival_dependent",
        ["conformal_survival_estimated"],
        {"n": (200, 2000), "censoring_rate": (0.1, 0.8), "dependence": (-1.0, 1.0)},
        2000,
        {"n_test": 200},
    ),
    "treatment": Hunt(
        "treatment",
        ["counterfactual_estimated"],
        {
            "n": (200, 1000),
            "p": (2, 20),
            "population": ["everyone", "treated", "controls"],
            "correlation": (0.0, 0.9),
            "heteroscedastic": [False, True],
        },
        2000,
        {"n_test": 200},
    ),
    "online": Hunt(
        None, ["dtaci"], {"scenario": STREAMS, "n": (50, 1000), "steps": (500, 3000)}, 2000, {}
    ),
    "outliers": Hunt(
        "outlier_mixture",
        ["outlier_asymptotic"],
        {"n": (400, 2000), "outlier_share": (0.0, 0.5), "outlier_variance": (1.5, 4.0)},
        2000,
        {"p": 5, "n_test": 100, "test_sets": 1},
    ),
    "gaussian": Hunt("linear_prediction", ["gaussian"], {"n": (25, 200), "p": (1, 20)}, 2000, {}),
    "linear": Hunt(
        "sparse_linear", [*CONDITIONAL, "chosen_target", "data_splitting"], LINEAR, 6000, {}
    ),
    "estimated_sigma": Hunt(
        "sparse_linear",
        ["carving", "hybrid", "randomised_splitting"],
        LINEAR | {"noise": ["normal"]},
        2000,
        # The hybrid's constant is costly, and is computed once for each design.
        {"sigma": "estimate", "fixed_design": True},
    ),
    "logistic": Hunt(
        "sparse_logistic",
        [*CONDITIONAL, "data_splitting", "pairs", "probit_target"],
        LOGISTIC,
        2000,
        {},
    ),
    "pairs": Hunt("sparse_linear", ["pairs", "pairs_bootstrap"], PAIRS, 2000, {}),
}


def search(scenario, methods, over, budget, settings):
    results = simstudy.worst(scenario, methods, over=over, budget=budget, alpha=ALPHA, **settings)
    print(results)
    return results.summary.to_dict("records")


def bound_shortfall(row):
    """The lower end of a 99.8% interval for how far the row falls short of its guarantee."""
    measure = row["guarantee"].partition(" ")[2]
    gap = max(row["guarantee_lower"] - row[measure], row[measure] - row["guarantee_upper"])
    return gap - 3.1 * row[f"{measure}_se"]


@pytest.mark.parametrize("name", HUNTS)
def test_no_default_is_found_far_below_its_guarantee(name):
    rows = search(*HUNTS[name])
    assert [row["method"] for row in rows if not bound_shortfall(row) < TOLERANCE] == []


def test_the_failure_of_the_one_step_logistic_estimate_is_found():
    over = {"strength": (0.0, 40.0), "n": (100, 2000), "signals": (0, 10), "p": (10, 50)}
    (row,) = search("sparse_logistic", ["polyhedral"], over, 2000, {"estimator": "one_step"})
    assert row["verdict"] == "violated" and row["coverage_high"] < 0.5
