"""The registered methods: exactness under signal, guarantees, and the long runs."""

import json
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from reference_checks.selective import AS_GIVEN, agree_with_long_run
from scipy.stats import kstest

import simstudy
from simstudy.contracts.sharing import freeze
from simstudy.methods import selective
from simstudy.methods.selective import entries
from simstudy.scenarios.sparse_regression import lasso_null, sparse_linear

EXACT = [
    "polyhedral",
    "sign_marginalised",
    "polyhedral_full_target",
    "full_model",
    "chosen_target",
    "data_splitting",
    "carving",
    "randomised_splitting",
]
KNOWN = {"known_sigma": 1.0, "known_gaussian_noise": True}


def run(scenario, methods, replications, shape, **settings):
    settings = (
        {"alpha": 0.1} | settings | {f"scenario.{key}": value for key, value in shape.items()}
    )
    results = simstudy.run(
        scenario=scenario, methods=methods, replications=replications, workers=1, **settings
    )
    assert not results.summary.failed.any(), results.failures.message.tolist()
    return results


def test_pivots_are_uniform_under_signal_for_both_signs():
    shape = {"n": 40, "p": 6, "signals": 4, "design": "ar1", "offset": 1.0, "nonlinearity": 0.5}
    results = run("sparse_linear", EXACT, 2000, shape | {"noise_sd": 1.3}, intercept=True)
    assert (results.summary.verdict == "consistent").all()
    for row in results.summary.index:
        intervals = results.intervals(row)
        covered = (intervals.lower <= intervals.truth) & (intervals.truth <= intervals.upper)
        assert covered.equals(intervals["pivot"].between(0.05, 0.95))
        # One pivot from each replication, so that they are independent.
        for pick in ("first", "last"):
            pivots = intervals.groupby("replication")["pivot"].agg(pick)
            assert kstest(pivots, "uniform").pvalue > 1e-3 / (2 * len(EXACT))


def test_an_entry_gives_the_array_functions_numbers():
    rng = np.random.default_rng(17)
    for _ in range(30):
        data = sparse_linear(rng, rng).data
        freeze(data)
        answer = entries.conditional(data, 0.1, 0, **KNOWN)
        table = selective.polyhedral(data.X, data.y, sigma=1, penalty=1.5, alpha=0.1, **AS_GIVEN)
        found = answer.target.arguments[0], answer.lower, answer.upper, answer.estimate, answer.se
        assert_allclose(found, table[["variable", "lower", "upper", "estimate", "sd"]].T, rtol=1e-9)


@pytest.mark.parametrize("entry", [entries.conditional, entries.splitting, entries.scheffe])
@pytest.mark.parametrize("fault", ["X", "y", "duplicate"])
def test_entries_do_not_answer_for_bad_data(entry, fault):
    X = np.random.default_rng(18).standard_normal((30, 4))
    y = 3 * X[:, 0]
    if fault == "duplicate":
        X[:, 3] = X[:, 0]
    else:
        (X if fault == "X" else y)[2] = np.nan
    data = simstudy.Regression(X, y)
    freeze(data)
    with pytest.raises(ValueError, match=r"finite|duplicate"):
        entry(data, 0.1, 0, **KNOWN)


@pytest.mark.parametrize("entry", [entries.conditional, entries.pairs, entries.naive, entries.posi])
def test_the_signals_that_are_selected_are_counted(entry):
    X = np.random.default_rng(20).standard_normal((50, 4))
    data = simstudy.Regression(X, 5 * X[:, 1] - 5 * X[:, 3] + np.cos(np.arange(50)))
    freeze(data)
    answer = entry(data, 0.1, 0, known_signals=[0, 1], penalty=8.0, intercept=True)
    assert answer.target.arguments[0].tolist() == [1, 3] and answer.extras == {"signals_found": 1}


def test_the_guarantee_is_exact_only_for_gaussian_noise_of_known_size():
    data = lasso_null(np.random.default_rng(19)).data

    def guarantee(**options):
        return entries.conditional(data, 0.1, 0, **KNOWN | options).guarantee

    assert (
        guarantee()
        == guarantee(sigma=1.0)
        == simstudy.Guarantee(0.9, 0.9, exact=True, mean_length=False)
    )
    for doubt in (
        {"sigma": 2.0},
        {"sigma": "estimate"},
        {"known_sigma": None},
        {"known_gaussian_noise": False},
    ):
        assert not guarantee(**doubt).exact
    assert guarantee(penalty="cv").exact and guarantee(penalty="auto").exact
    estimated = {"sigma": "estimate", "known_linear_mean": True}
    assert guarantee(**estimated).exact
    for doubt in ({"penalty": "cv"}, {"penalty": "auto"}, {"sigma": "plug_in"}):
        assert not guarantee(**estimated | doubt).exact


def test_a_known_sigma_is_not_used_for_noise_that_is_known_not_to_be_gaussian():
    data = lasso_null(np.random.default_rng(19)).data

    def lower(**options):
        return entries.conditional(data, 0.1, 0, known_sigma=1.0, **options).lower.tolist()

    assert lower(known_gaussian_noise=False) == lower(sigma="estimate") != lower()
    assert lower(known_gaussian_noise=False, sigma=1.0) == lower()


@pytest.mark.calibration
def test_logistic_methods_cover_their_own_targets_under_signal():
    methods = [*EXACT[:-2], "pairs", "pairs_bootstrap", "probit_target"]
    shape = {"n": 1000, "p": 8, "signals": 4, "strength": 4.0, "design": "ar1", "base_rate": 0.6}
    summary = run("sparse_logistic", methods, 3000, shape, intercept=True).summary
    assert (summary.verdict == "consistent").all(), summary


WIDE, COIN = {"n": 500, "p": 50}, {"base_rate": 0.6}
HETEROSCEDASTIC = {"n": 500, "p": 10, "signals": 0, "heteroscedasticity": 1.0}
LONG_RUNS = {
    "naive": ("lasso_null", "naive", {}, {"alpha": 0.05}),
    "poly_100_20": ("lasso_null", "polyhedral", {}, {}),
    "logistic_null": ("sparse_logistic", "polyhedral", {}, {}),
    "logistic_intercept": ("sparse_logistic", "polyhedral", COIN, {"intercept": True}),
    "rosi_gauss_pearson": ("lasso_null", "full_model", WIDE, {"sigma": "plug_in"}),
    "rosi_gauss_known": ("lasso_null", "full_model", WIDE, {}),
    "rosi_logistic_pearson": (
        "sparse_logistic",
        "full_model",
        COIN,
        {"intercept": True, "sigma": "estimate"},
    ),
    "rosi_logistic_known": ("sparse_logistic", "full_model", COIN, {"intercept": True}),
    "hetero_parametric": ("sparse_linear", "polyhedral", HETEROSCEDASTIC, {"sigma": 1.0}),
    "hetero_sandwich": ("sparse_linear", "pairs", HETEROSCEDASTIC, {"small_sample": False}),
}


@pytest.mark.calibration
@pytest.mark.parametrize("name", LONG_RUNS)
def test_long_runs_agree_and_never_fail(name):
    path = Path(__file__).parents[1] / "reference" / "lasso" / "long_run.json"
    scenario, method, shape, settings = LONG_RUNS[name]
    if scenario == "sparse_logistic":
        settings = settings | {"estimator": "one_step"}
    intervals = run(scenario, [method], 100_000, shape, **settings).intervals(0)
    assert np.isfinite(intervals.to_numpy()).all() and not intervals.truth.any()
    columns = (
        intervals[name].to_numpy() for name in ("replication", "lower", "upper", "estimate", "se")
    )
    agree_with_long_run(json.loads(path.read_text())[name], 100_000, *columns)
