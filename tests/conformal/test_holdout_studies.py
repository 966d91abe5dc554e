from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import simstudy
from simstudy.methods.conformal import entries
from simstudy.scenarios.heteroscedastic import heteroscedastic
from simstudy.scenarios.prediction import linear_prediction

AIRFOIL = Path(__file__).parents[3] / "shared" / "reference" / "airfoil.csv"


def run(**options):
    results = simstudy.run(workers=1, **{"alpha": 0.1, **options})
    assert results.failures.empty
    return results


def by_method(results):
    return results.summary.set_index("method")


def assert_near(row, value, se=0.0, measure="coverage"):
    assert abs(row[measure] - value) < 4 * np.hypot(row[f"{measure}_se"], se)


def test_coverage_over_training_sets_is_beta():
    sizes = {"scenario.n": 50, "scenario.p": 2, "scenario.n_test": 1000}
    results = run(scenario="linear_prediction", methods=["split"], replications=3000, **sizes)
    row, replications = results.summary.iloc[0], results.replications(0)
    assert (row["rank"], row["calibration_size"], row["pivot_verdict"]) == (24, 25, "consistent")
    coverage = replications["covered"] / replications["count"]
    assert stats.kstest(coverage, stats.beta(24, 2).cdf).pvalue > 1e-4


def test_weights_mend_a_shift():
    methods = ["split", "weighted", "weighted_estimated"]
    summary = by_method(run(scenario="covariate_shift", methods=methods, replications=1500))
    assert summary["verdict"].tolist() == ["violated", "consistent", "consistent"]
    assert summary["pivot_verdict"].tolist()[:2] == ["violated", "consistent"]
    # E[w]^2 / E[w^2] for w = exp(2 x) on (-1, 1) is tanh(2) / 2.
    assert_allclose(summary["effective_sample_size"].iloc[1:], 200 * np.tanh(2) / 2, rtol=0.02)


def test_overcoverage_under_a_shift_breaks_no_bound():
    options = {"scenario": "covariate_shift", "methods": ["split"], "scenario.shift": -2}
    row = run(replications=200, **options).summary.iloc[0]
    assert row["coverage"] > 0.95 and row["verdict"] == "consistent"
    assert "rank" not in row


def test_sharing_changes_no_number_and_fits_are_counted():
    options = {
        "scenario": "heteroscedastic",
        "methods": ["split", "locally_weighted", "cqr", "cqr_m", "weighted_cqr", "regular_oracle"],
        "learner": {"use": "forest", "n_estimators": 2},
        "quantile_learner": {"use": "quantile_boosting", "trees": 3},
        "replications": 3,
    }
    shared, apart = (by_method(run(share=share, **options)) for share in (True, False))
    assert shared["fits"].tolist() == [1, 2, 2, 3, 2, 1]
    columns = ["coverage", "length_mean", "fits"]
    assert shared[columns].equals(apart[columns])
    assert shared.loc["cqr", "length_mean"] == shared.loc["weighted_cqr", "length_mean"]


def test_oracles_have_their_known_lengths():
    draw = linear_prediction(np.random.default_rng(0), n=30, p=5)
    known = draw.known["law"], draw.known["test_features"]
    length = 2 * stats.norm.isf(0.05)
    assert_allclose(entries.super_oracle(draw.data, 0.1, 1, *known).lengths(), length)
    assert_allclose(entries.quantile_oracle(draw.data, 0.1, known[0]).lengths(), length)

    regular = entries.regular_oracle(draw.data, 0.1, 1, *known, fresh_points=100_000)
    X = np.column_stack([np.ones(30), draw.data.X])
    bias = np.linalg.lstsq(X, draw.data.y - known[0](draw.data.X).location)[0]
    error = stats.foldnorm(abs(bias[0]) / np.hypot(1, np.linalg.norm(bias[1:])))
    expected = 2 * error.ppf(0.9) * np.hypot(1, np.linalg.norm(bias[1:]))
    assert_allclose(regular.lengths(), expected, rtol=0.005)

    compared = entries.split_against_oracle(draw.data, 0.1, 1, *known, fresh_points=100_000)
    excess = entries.split(draw.data, 0.1, 1).lengths() - regular.lengths()
    assert_allclose(compared.extras["regular_oracle_excess"], excess)


def test_super_oracle_is_the_best_constant_width():
    draw = heteroscedastic(np.random.default_rng(0))
    known = draw.known["law"], draw.known["test_features"]
    sets = entries.super_oracle(draw.data, 0.1, 1, *known, fresh_points=200_000)
    assert_allclose(sets.lengths(), 1.2815, rtol=0.005)


@pytest.mark.calibration
@pytest.mark.parametrize(
    "study", ["heteroscedastic", "covariate_shift", "conformal_ranks", "oracle_gap", "cqr"]
)
def test_study_shows_what_it_says(study):
    results = run(study=study)
    assert results.check() == []
    assert "inconclusive" not in results.summary["verdict"].tolist()
    if study == "oracle_gap":
        for method, measure, rate in [
            ("split_against_oracle", "regular_oracle_gap", -0.5),
            ("split_against_oracle", "oracle_difference", -0.5),
            ("cqr", "oracle_difference", -0.5),
            ("regular_oracle", "super_oracle_gap", -1),
        ]:
            rows = by_method(results).loc[method]
            slope = np.polyfit(np.log(rows["scenario.n"].astype(float)), np.log(rows[measure]), 1)
            assert slope[0] == pytest.approx(rate, abs=0.1)


@pytest.mark.calibration
def test_baselines_in_the_design_of_barber_et_al():
    options = {"learner.intercept": False, "learner": "least_squares", "replications": 5000}
    methods = ["in_sample", "gaussian", "split"]
    summary = by_method(run(scenario="linear_prediction", methods=methods, **options))
    assert_near(summary.loc["in_sample"], 0.815, se=0.002)
    assert_near(summary.loc["gaussian"], 0.9)
    assert_near(summary.loc["split"], 46 / 51)
    assert summary.loc["gaussian", "pivot_verdict"] == "consistent"


@pytest.mark.calibration
@pytest.mark.skipif(not AIRFOIL.exists(), reason="needs the UCI airfoil data")
def test_airfoil():
    options = {"study": "airfoil", "scenario.path": AIRFOIL, "replications": 40_000}
    summary = by_method(run(**options))
    for method, coverage in ("split", 0.8218), ("weighted", 0.9082), ("weighted_estimated", 0.91):
        assert_near(summary.loc[method], coverage, se=0.0003)
    plain = {"scenario.path": AIRFOIL, "scenario.log_columns": [1, 5], "replications": 20_000}
    assert_near(run(scenario="table", methods=["split"], **plain).summary.iloc[0], 340 / 377)
