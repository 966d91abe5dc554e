"""The survival methods through the runner."""

import numpy as np
import pytest
from scipy import integrate, optimize, stats

import simstudy
from simstudy.contracts.data import Censored
from simstudy.methods.learners.quantiles import PerLevel
from simstudy.methods.survival import naive_survival_bounds


def summary(**options):
    return simstudy.run(study="survival", workers=1, **options).summary.set_index("method")


def assert_near(row, measure, value, se=0.0, rounding=0.0):
    assert abs(row[measure] - value) < rounding + 4 * np.hypot(row[f"{measure}_se"], se)


def test_only_weights_keep_coverage_under_dependent_censoring():
    table = summary(
        scenario="survival_dependent",
        methods=["conformal_survival", "conformal_survival_unweighted"],
        replications=400,
        c0=4,
        **{"scenario.dependence": 1.0, "scenario.n_test": 200},
    )
    assert table.failed.tolist() == [0, 0]
    assert table.verdict.tolist() == ["consistent", "violated"]
    assert table.pivot_verdict.iloc[0] != "violated"
    assert table.capped_coverage.tolist() == pytest.approx(table.coverage.tolist())


@pytest.mark.calibration
def test_the_true_quantile_in_the_univariate_design():
    """Against an independent simulation of the same procedure."""
    options = {"scenario": "survival_univariate", "replications": 10_000}
    row = summary(methods=["conformal_survival_oracle"], **options).iloc[0]
    assert_near(row, "coverage", 0.9060, se=0.0002)
    assert_near(row, "mean_bound", 1.69, rounding=0.005)


class QuantileOfT(PerLevel):
    def train_at(self, X, y, level, seed):
        return self

    def predict(self, X):
        return survival_law(X[:, 0]).ppf(0.1)


def survival_law(x):
    return stats.lognorm(1.5, scale=np.exp(2 + 20 / np.sqrt(3000) * np.sqrt(x)))


def naive_with_true_quantile(data: Censored, alpha, rng):
    return naive_survival_bounds(
        data.X, data.time, data.X_test, alpha=alpha, quantile_learner=QuantileOfT(), rng=rng
    )


@pytest.mark.calibration
def test_naive_bounds_around_the_true_quantile():
    """Against an independent simulation of the same procedure."""
    options = {"scenario": "survival_univariate", "replications": 2000}
    row = summary(methods=[naive_with_true_quantile], **options).iloc[0]
    assert_near(row, "coverage", 0.994, rounding=0.0005)
    assert_near(row, "mean_bound", 0.26, rounding=0.005)
    assert_near(row, "observed_time_coverage", 1351 / 1501)


@pytest.mark.calibration
def test_fitted_naive_bounds_find_the_quantile_of_the_observed_time():
    def quantile(x):
        return optimize.brentq(lambda t: survival_law(x).sf(t) * np.exp(-0.4 * t) - 0.9, 0, 1)

    options = {"scenario": "survival_univariate", "replications": 500}
    row = summary(methods=["survival_naive"], **options).iloc[0]
    assert_near(row, "mean_bound", integrate.quad(quantile, 0, 4)[0] / 4)
    assert_near(row, "observed_time_coverage", 1351 / 1501)
