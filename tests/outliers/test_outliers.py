from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import LocalOutlierFactor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import OneClassSVM

import simstudy
from simstudy.methods.outliers import (
    benjamini_hochberg,
    conformal_p_values,
    hybrid_bounds,
    outlier_p_values,
    probability_valid,
    storey,
    uniform_bounds,
)
from simstudy.methods.outliers.entries import conditional
from simstudy.scenarios.unlabelled import outlier_mixture

ADJUSTMENTS = ["simes", "dkwm", "asymptotic", "monte_carlo"]


def test_probability_valid_has_the_known_closed_forms():
    assert probability_valid([0.3, 0.5]) == pytest.approx(2 * 0.3 * 0.5 - 0.3**2)
    assert probability_valid([0.9, 0.5]) == pytest.approx(0.25)
    assert probability_valid([0.0, 1.0]) == 0
    assert probability_valid(np.ones(3000)) == pytest.approx(1)
    # The bounds of marginal p-values: a ballot theorem gives (n + 1)^(n - 1) / (n + 1)^n.
    assert probability_valid(np.arange(1, 501) / 501) == pytest.approx(1 / 501)


@pytest.mark.parametrize("adjustment", ADJUSTMENTS)
def test_bounds_hold_as_often_as_computed(adjustment):
    bounds, runs = uniform_bounds(80, delta=0.2, adjustment=adjustment), 20_000
    held = (np.sort(np.random.default_rng(0).random((runs, 80))) <= bounds).all(axis=1)
    assert held.mean() == pytest.approx(probability_valid(bounds), abs=4 * np.sqrt(0.16 / runs))


@pytest.mark.parametrize("n", [1, 2, 3, 4, 11, 200])
@pytest.mark.parametrize("delta", [1e-6, 0.05, 0.5, 0.95])
@pytest.mark.parametrize("adjustment", ["simes", "dkwm", "monte_carlo"])
def test_finite_sample_bounds_are_valid_at_every_size(n, delta, adjustment):
    bounds = uniform_bounds(n, delta=delta, adjustment=adjustment)
    assert (np.diff(bounds) >= 0).all()
    assert probability_valid(bounds) >= 1 - delta - 1e-11


def test_monte_carlo_spends_all_of_delta_and_no_more():
    bounds, simes = (uniform_bounds(500, delta=0.1, adjustment=a) for a in ("monte_carlo", "simes"))
    assert 0.9 <= probability_valid(bounds) < 0.9005
    assert (bounds <= uniform_bounds(500, delta=0.0899, adjustment="simes")).all()
    assert bounds[250] < simes[250] - 0.1
    assert probability_valid(hybrid_bounds(500, delta=0.1, delta_hat=0.04)) < 0.899


@pytest.mark.parametrize("seed", range(30))
def test_p_values_and_rejections_equal_exact_arithmetic(seed):
    rng = np.random.default_rng(seed)
    calibration, test = rng.normal(size=39).round(1), rng.normal(1.5, 2, 20).round(1)
    exact = [Fraction(1 + int((calibration >= score).sum()), 40) for score in test]
    p = conformal_p_values(calibration, test)
    assert p.tolist() == list(map(float, exact))
    share = Fraction(1 + sum(value > 0.5 for value in exact), 10)
    level = Fraction(1, 10)
    for reject, q in ((benjamini_hochberg, level), (storey, level / share)):
        cut = max((v for j, v in enumerate(sorted(exact), 1) if v <= q * j / 20), default=-1)
        assert reject(p, alpha=0.1).tolist() == [value <= cut for value in exact]


@pytest.mark.parametrize("reject", [benjamini_hochberg, storey])
def test_the_false_discovery_rate_is_controlled(reject):
    rng, proportions = np.random.default_rng(0), []
    for _ in range(3000):
        test = rng.normal(size=40) + np.repeat([0, 3], 20)
        rejected = reject(conformal_p_values(rng.normal(size=100), test), alpha=0.2)
        proportions.append(rejected[:20].sum() / max(rejected.sum(), 1))
    mean, error = np.mean(proportions), 4 * np.std(proportions) / np.sqrt(3000)
    assert 0.09 - error < mean < (0.1 if reject is benjamini_hochberg else 0.2) + error


@pytest.mark.parametrize(
    "learner",
    [
        None,
        OneClassSVM(gamma=0.1),
        LocalOutlierFactor(novelty=True),
        make_pipeline(StandardScaler(), GaussianMixture()),
    ],
)
def test_any_one_class_model_finds_distant_points(learner):
    rng = np.random.default_rng(0)
    X, X_test = rng.normal(size=(198, 3)), np.array([[0, 0, 0], [9, -9, 9]])
    p = outlier_p_values(X, X_test, learner=learner, rng=1)
    assert p[0] > 0.3 and p[1] <= 0.02
    frames = pd.DataFrame(X), pd.DataFrame(X_test.astype(np.float32))
    assert_array_equal(outlier_p_values(*frames, learner=learner, rng=1), p)


def test_equal_rows_tie_whatever_the_rounding():
    class ByPosition(GaussianMixture):
        def score_samples(self, X):
            return super().score_samples(X) - 1e-12 * np.arange(len(X))

    assert (outlier_p_values(np.ones((50, 2)), np.ones((5, 2)), learner=ByPosition()) == 1).all()


@pytest.mark.parametrize("adjustment", [None, *ADJUSTMENTS])
def test_degenerate_scores(adjustment):
    calibration, test = np.arange(30) // 2, np.array([-1, 3, 14, 15])
    plain = conformal_p_values(calibration, test, adjustment=adjustment)
    assert plain[0] == 1 and (np.diff(plain) <= 0).all()
    for scale in (1e-8, 1e8, np.float32(1)):
        scaled = pd.Series(calibration * scale), test * scale
        assert_array_equal(conformal_p_values(*scaled, adjustment=adjustment), plain)
    assert conformal_p_values(np.ones(30), [1], adjustment=adjustment) == [1]
    assert conformal_p_values(calibration, [], adjustment=adjustment).size == 0


def test_no_calibration_points_give_p_values_of_one():
    assert conformal_p_values([], [5.0]) == outlier_p_values([[1.0]], [[9.0]]) == [1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: conformal_p_values([1, np.nan], [1]), r"calibration_scores\[1\] is nan"),
        (lambda: conformal_p_values([1, 2], [1], adjustment="asymptotic"), "at least 3"),
        (lambda: conformal_p_values([1, 2], [1], adjustment="sims"), "unknown adjustment"),
        (lambda: conformal_p_values([1, 2], [1], adjustment="dkwm", delta=0), "delta must"),
        (lambda: conformal_p_values([], [1], adjustment="simes"), "at least 1"),
        (lambda: benjamini_hochberg([0.1, 1.1], alpha=0.1), "p must lie"),
        (lambda: storey([], alpha=0.1), "at least one"),
        (lambda: outlier_p_values(np.eye(3), np.eye(2)), "X_test has 2 columns"),
        (lambda: outlier_p_values(np.eye(3), np.eye(3), learner=LocalOutlierFactor()), "novelty"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_the_truth_marks_the_points_with_the_larger_variance():
    rng = np.random.default_rng(0)
    draw = outlier_mixture(rng, rng, centres=1, test_sets=2)
    noise = draw.data.X_test - draw.data.X.mean(axis=0)
    assert (draw.truth.sum(axis=1) == 900).all() and (draw.truth[0] != draw.truth[1]).any()
    assert noise[draw.truth].var() == pytest.approx(1, rel=4 * np.sqrt(2 / 90_000))
    assert noise[~draw.truth].var() == pytest.approx(2.5, rel=4 * np.sqrt(2 / 10_000))
    assert outlier_mixture(rng, rng, test_sets=1, outlier_variance=1).truth.all()


def test_validity_separates_the_two_kinds_of_p_value():
    sizes = {"scenario.n": 200, "scenario.outlier_variance": 2.5, "scenario.test_sets": 4}
    results = simstudy.run(study="outliers", replications=40, workers=1, **sizes)
    rows = results.summary.set_index("method")
    assert results.check() == [] and (rows.fits == 1).all()
    assert rows.validity_unrefuted["outlier_marginal"] < 0.5
    assert rows.validity["outlier_marginal"] < 0.1 and rows.validity["outlier_simes"] > 0.8
    assert rows.validity_unrefuted["outlier_simes"] > 0.95 - 4 * np.sqrt(0.05 / 40)


@pytest.mark.parametrize("adjustment", [None, "simes"])
def test_validity_is_exact_when_the_inliers_fill_their_law(adjustment):
    rng, inliers = np.random.default_rng(0), (np.arange(20_000) + 0.5) / 20_000
    null, found, expected = np.ones(20_000, bool), [], []
    bounds = uniform_bounds(9, delta=0.3, adjustment="simes") if adjustment else np.r_[1:10] / 10
    for calibration in rng.random((100, 9)):
        p = conformal_p_values(calibration, inliers, adjustment=adjustment, delta=0.3)
        found.append(simstudy.PValues(p, ~null).score(null, 0.1)[1]["validity"])
        expected.append((np.sort(1 - calibration) <= bounds).all())
    assert found == expected and 0 < sum(found) < 100


def test_validity_is_audited_only_where_it_could_be_refuted():
    def guarantee(n_test):
        rng = np.random.default_rng(0)
        data = outlier_mixture(rng, rng, n=40, p=2, n_test=n_test, test_sets=2).data
        return conditional(data, 0.1, 0, OneClassSVM()).guarantee

    assert guarantee(50)[:4] == pytest.approx((0.9405, 1, True, "validity_unrefuted"))
    assert guarantee(49)[:4] == pytest.approx((0, 0.145, True, "fdr"))
