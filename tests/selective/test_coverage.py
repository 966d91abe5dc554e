"""The level of the defaults where the lectures' versions lose it."""

import numpy as np
import pytest
from scipy.stats import kstest

from .test_entries import run

FLOOR = 0.885
# What the array functions do unless told otherwise.
USERS_LASSO = {"penalty": "auto", "intercept": True, "standardize": True}
GIVEN_EVENT = ["polyhedral", "sign_marginalised", "polyhedral_full_target", "full_model"]
PARTIAL = ["polyhedral", "sign_marginalised", "carving", "hybrid", "randomised_splitting"]
DESIGN_D = {"design": "ar1", "fixed_design": True}


def assert_covers(results, least=0.9, most=1.0, errors=3.5):
    summary = results.summary
    allowed = errors * summary.coverage_se
    within = summary.coverage.between(least - allowed, most + allowed)
    assert within.all(), summary[["method", "coverage", "coverage_se"]]


def assert_uniform(results):
    for row in results.summary.index:
        # One pivot from each replication, so that they are independent.
        pivots = results.intervals(row).groupby("replication")["pivot"].last()
        assert kstest(pivots, "uniform").pvalue > 1e-3 / len(results.summary)


def assert_above_floor(results):
    """Within Monte Carlo error. The figures themselves are shown with -s."""
    summary = results.summary
    print(*(f"{r.method} {r.coverage:.3f} ({r.coverage_se:.3f})" for r in summary.itertuples()))
    assert_covers(results, FLOOR, errors=2)


@pytest.mark.parametrize(("strength", "one_step"), [(15, 0.80), (30, 0.13)])
def test_large_logistic_coefficients(strength, one_step):
    shape = {"signals": 5, "strength": strength}
    assert_covers(run("sparse_logistic", ["polyhedral", "pairs"], 300, shape), most=0.9)
    lecture = run("sparse_logistic", ["polyhedral"], 300, shape, estimator="one_step")
    assert_covers(lecture, one_step, one_step)


@pytest.mark.parametrize(("n", "plug_in"), [(30, 0.875), (25, 0.843), (22, 0.757)])
def test_sigma_from_few_residuals(n, plug_in):
    results = run("lasso_null", ["polyhedral", "full_model"], 2000, {"n": n}, sigma="estimate")
    assert_covers(results, most=0.9)
    assert_uniform(results)
    assert_covers(
        run("lasso_null", ["polyhedral"], 2000, {"n": n}, sigma="plug_in"), plug_in, plug_in
    )


def test_a_cross_validated_penalty():
    methods = ["polyhedral", "full_model", "chosen_target", "carving"]
    results = run("sparse_linear", methods, 400, {"n": 30, "p": 8, "signals": 0}, penalty="cv")
    assert_covers(results, most=0.9)
    assert_uniform(results)


def test_data_splitting_with_large_logistic_coefficients_and_many_columns():
    # This penalty selects about as many columns as cross-validation does.
    shape = {"signals": 5, "strength": 30}
    assert_covers(run("sparse_logistic", ["data_splitting"], 400, shape, penalty=0.35))


def test_the_pairs_model_on_few_rows():
    assert_covers(run("lasso_null", ["pairs"], 1000, {"n": 25}))


@pytest.mark.calibration
@pytest.mark.parametrize("strength", [0, 6, 15, 30])
def test_logistic_signals(strength):
    methods = [*GIVEN_EVENT, "pairs", "data_splitting"]
    assert_above_floor(run("sparse_logistic", methods, 1500, {"signals": 5, "strength": strength}))


@pytest.mark.calibration
@pytest.mark.parametrize("lasso", [{}, USERS_LASSO], ids=["given", "auto"])
@pytest.mark.parametrize("signals", [0, 5])
@pytest.mark.parametrize("df", [2, 10, 80])
def test_sigma_from_the_full_model(df, signals, lasso):
    shape = {"n": 20 + df + bool(lasso), "signals": signals, "design": "ar1"}
    methods = [*PARTIAL, *GIVEN_EVENT[2:], "chosen_target"]
    results = run("sparse_linear", methods, 2500, shape, sigma="estimate", bound="scheffe", **lasso)
    assert_above_floor(results)


@pytest.mark.calibration
@pytest.mark.parametrize("df", [2, 10])
def test_the_truncated_t_is_exact(df):
    shape = {"n": 20 + df, "design": "ar1"}
    results = run("sparse_linear", [*GIVEN_EVENT, "chosen_target"], 4000, shape, sigma="estimate")
    assert_covers(results, most=0.9)
    assert_uniform(results)


@pytest.mark.calibration
@pytest.mark.parametrize("lasso", [{"penalty": 2.5}, USERS_LASSO], ids=["given", "auto"])
@pytest.mark.parametrize("signals", [0, 5])
@pytest.mark.parametrize(("n", "p"), [(25, 60), (100, 200)])
def test_sigma_from_the_scaled_lasso(n, p, signals, lasso):
    shape = {"n": n, "p": p, "signals": signals, "strength": 5, "design": "ar1"}
    assert_above_floor(run("sparse_linear", PARTIAL, 2500, shape, sigma="estimate", **lasso))


@pytest.mark.calibration
@pytest.mark.parametrize("signals", [0, 5])
def test_cross_validation_is_exact_for_a_known_sigma(signals):
    methods = [*GIVEN_EVENT, "chosen_target", "carving"]
    results = run("sparse_linear", methods, 2000, DESIGN_D | {"signals": signals}, penalty="cv")
    assert_above_floor(results)
    assert_uniform(results)


@pytest.mark.calibration
@pytest.mark.parametrize(("n", "p"), [(22, 20), (25, 20), (100, 20), (30, 60)])
def test_cross_validation_with_an_estimated_sigma(n, p):
    methods = ["polyhedral", "carving", "hybrid", "randomised_splitting"] + ["full_model"] * (n > p)
    shape, options = {"n": n, "p": p, "signals": 0}, {"sigma": "estimate", "bound": "scheffe"}
    assert_above_floor(run("sparse_linear", methods, 2000, shape, penalty="cv", **options))


@pytest.mark.calibration
@pytest.mark.parametrize("noise", ["t", "exponential"])
def test_noise_that_is_not_gaussian(noise):
    shape = DESIGN_D | {"noise": noise}
    methods = [*PARTIAL, "full_model", "posi", "pairs"]
    assert_above_floor(run("sparse_linear", methods, 2000, shape, sigma="estimate", **USERS_LASSO))


@pytest.mark.calibration
def test_carving_and_hybrid_intervals_are_half_as_long():
    medians = {"polyhedral": 11.8, "randomised_splitting": 7.5, "carving": 6.1, "hybrid": 5.8}
    results = run("sparse_linear", list(medians), 2500, DESIGN_D, selection_share=0.8)
    assert_above_floor(results)
    found = np.sqrt(100) * results.summary.length_median
    print(found.round(2).tolist())
    # The figures are for another draw of the fixed design.
    np.testing.assert_allclose(found, list(medians.values()), rtol=0.1)
