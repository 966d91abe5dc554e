"""The treatment-effect methods through the runner."""

import numpy as np
import pytest

import simstudy


def test_only_weights_carry_coverage_to_other_populations():
    results = simstudy.run(
        study="counterfactual_weights", replications=400, workers=1, **{"scenario.n_test": 100}
    )
    assert results.summary.verdict.tolist().count("violated") == 2
    assert results.check() == []


def test_every_method_is_scored_against_its_own_target():
    table = simstudy.run(
        study="treatment_effects",
        replications=8,
        workers=1,
        quantile_learner="quantile_linear",
        **{"scenario.control": "random", "scenario.n_test": 200},
    ).summary
    assert (table.failed == 0).all()
    assert (table.infinite_share == 0).all()
    assert (table.coverage > 0.95 - 5 * table.coverage_se).all()


@pytest.mark.calibration
def test_weighted_and_unweighted_coverage_around_the_true_mean():
    """Against an independent simulation of the same procedures, whose errors are 0.0006."""
    table = simstudy.run(
        study="counterfactual_weights",
        replications=10_000,
        workers=1,
        **{"scenario.population": "everyone"},
    ).summary
    assert (abs(table.coverage - [0.9568, 0.9330]) < 4 * np.hypot(table.coverage_se, 0.0006)).all()


@pytest.mark.calibration
@pytest.mark.parametrize("population", ["everyone", "treated", "controls"])
def test_effects_are_covered_when_the_two_noises_oppose_each_other(population):
    scenario = {"control": "random", "noise_correlation": -0.95, "population": population}
    table = simstudy.run(
        study="treatment_effects",
        methods=["ite_seen", "ite_naive", "ite_nested_exact"],
        replications=100,
        workers=1,
        **{f"scenario.{key}": value for key, value in scenario.items()},
    ).summary
    assert (table.verdict == "consistent").all()


@pytest.mark.parametrize("correlation", [0.0, 0.9])
def test_estimated_propensities_keep_the_level_with_100_features(correlation):
    """Maximum likelihood, on 250 rows, covers about 0.86 and 0.73 here."""
    sizes = {"n": 500, "p": 100, "n_test": 100, "correlation": correlation}
    row = simstudy.run(
        scenario="treatment",
        methods=["counterfactual_oracle"],
        replications=100,
        alpha=0.025,
        workers=1,
        propensity="estimated",
        **{f"scenario.{name}": value for name, value in sizes.items()},
    ).summary.iloc[0]
    assert row.failed == 0 and row.infinite_share < 0.2
    assert row.coverage > 0.975 - 4 * row.coverage_se > 0.94
