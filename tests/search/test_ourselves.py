"""The search turned on every built-in method that claims an approximate guarantee.

Each has its defaults, and designs that meet its stated assumptions at sizes that users would run.
"""

from typing import NamedTuple

import pytest

import simstudy

pytestmark = pytest.mark.calibration

ALPHA, TOLERANCE = 0.1, 0.03
DESIGNS = ["independent", "ar1", "equicorrelated"]
SKEWED = ["t", "laplace", "exponential"]
SPARSE = {"p": (5, 30), "signals": (0, 5), "design": DESIGNS, "correlation": (0.0, 0.8)}
# A study's default penalty is a number, and that of the functions on arrays is "auto".
LINEAR = SPARSE | {
    "n": (50, 500),
    "strength": (0.0, 10.0),
    "noise": SKEWED,
    "penalty": [1.5, "auto"],
}
WIDE = LINEAR | {"n": (40, 100), "p": (100, 400), "noise": ["normal"]}
LOGISTIC = SPARSE | {"n": (100, 1000), "strength": (0.0, 30.0), "penalty": [1.0, "auto"]}
# The corner of those ranges in which the classes can nearly be separated, searched more closely.
SEPARABLE = LOGISTIC | {"n": (100, 250), "p": (15, 30), "signals": (3, 5), "strength": (15.0, 30.0)}
RARE = LOGISTIC | {"n": (300, 2000), "base_rate": (0.03, 0.3)}
PAIRS = LINEAR | {"n": (100, 1000), "heteroscedasticity": (0.0, 1.0), "nonlinearity": (0.0, 1.0)}
CONDITIONAL = ["polyhedral", "polyhedral_full_target", "sign_marginalised", "full_model"]
BINARY = [*CONDITIONAL, "chosen_target", "data_splitting", "pairs", "probit_target"]
RANDOMISED = ["carving", "randomised_splitting"]
STREAMS = ["stationary_stream", "drifting_stream", "jumping_stream", "noise_stream"]
SHIFT = {"n": (100, 1000), "n_test": (20, 200), "p": (1, 20), "shift": (-4.0, 4.0)}
CENSORING = {"n": (200, 2000), "censoring_rate": (0.1, 0.8)}


class Hunt(NamedTuple):
    scenario: str | None
    methods: list[str]
    over: dict
    budget: int
    settings: dict = {}  # noqa: RUF012


HUNTS = {
    "shift": Hunt(
        "covariate_shift", ["weighted_estimated", "full_weighted_estimated"], SHIFT, 3000
    ),
    "survival": Hunt(
        "survival_dependent",
        ["conformal_survival_estimated"],
        CENSORING | {"dependence": (-1.0, 1.0)},
        3000,
        {"n_test": 200},
    ),
    "censored_features": Hunt(
        "survival_multivariate",
        ["conformal_survival_estimated"],
        CENSORING | {"p": (10, 50), "heteroscedastic": [False, True]},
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
        3000,
        {"n_test": 200},
    ),
    "online": Hunt(
        None, ["dtaci"], {"scenario": STREAMS, "n": (50, 1000), "steps": (500, 3000)}, 4000
    ),
    "outliers": Hunt(
        "outlier_mixture",
        ["outlier_asymptotic"],
        {"n": (400, 2000), "outlier_share": (0.0, 0.5), "outlier_variance": (1.5, 4.0)},
        4000,
        # Only ranks matter to the guarantee, and this learner is the fastest.
        {"learner": "one_class_svm", "p": 5, "n_test": 100, "test_sets": 1},
    ),
    # With this many test points, the audit is of validity given the calibration set.
    "calibration_sets": Hunt(
        "outlier_mixture",
        ["outlier_asymptotic"],
        {"n": (100, 1000), "p": (2, 10)},
        4000,
        {"learner": "one_class_svm", "n_test": 3000, "test_sets": 1, "outlier_share": 0.0},
    ),
    "gaussian": Hunt("linear_prediction", ["gaussian"], {"n": (25, 200), "p": (1, 20)}, 8000),
    "oracles": Hunt(
        "heteroscedastic",
        ["super_oracle", "regular_oracle"],
        {"n": (20, 1000), "p": (1, 10), "noise": ["normal", *SKEWED]},
        3000,
        {"n_test": 200},
    ),
    "unequal_folds": Hunt(
        "linear_prediction",
        ["cv_plus"],
        {"n": (21, 199), "p": (1, 200), "noise": ["normal", *SKEWED]},
        4000,
    ),
    "refits": Hunt(
        "covariate_shift",
        ["full", "full_weighted"],
        {"n": (20, 200), "p": (1, 10), "noise": ["normal", *SKEWED]},
        2000,
        {"learner": "ridge", "closed_form": False, "n_test": 2, "shift": 0.0},
    ),
    "linear": Hunt(
        "sparse_linear", [*CONDITIONAL, "chosen_target", "data_splitting"], LINEAR, 30_000
    ),
    "estimated_sigma": Hunt(
        "sparse_linear",
        [*RANDOMISED, "hybrid"],
        LINEAR | {"noise": ["normal"]},
        20_000,
        # The hybrid's default constant is costly, and is computed once for each design.
        {"sigma": "estimate", "fixed_design": True},
    ),
    "wide": Hunt(
        "sparse_linear",
        ["polyhedral", "sign_marginalised", "data_splitting", *RANDOMISED, "hybrid", "scheffe"],
        WIDE,
        10_000,
        {"sigma": "estimate"},
    ),
    "logistic": Hunt("sparse_logistic", BINARY, LOGISTIC, 20_000),
    "separation": Hunt("sparse_logistic", BINARY, SEPARABLE, 10_000),
    "rare_events": Hunt("sparse_logistic", BINARY, RARE, 15_000, {"intercept": True}),
    "pairs": Hunt("sparse_linear", ["pairs"], PAIRS, 40_000),
    "bootstrap": Hunt("sparse_linear", ["pairs_bootstrap"], PAIRS, 8000),
}


def search(scenario, methods, over, budget, settings):
    results = simstudy.worst(
        scenario, methods, over=over, budget=budget, alpha=ALPHA, workers=1, **settings
    )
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
