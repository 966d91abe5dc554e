import numpy as np
import pytest

import simstudy


def run(**keywords):
    return simstudy.run(workers=1, alpha=0.1, **keywords).summary.set_index("method")


def assert_covers(row, value, se=0.0):
    assert row.failed == 0
    assert row.coverage == pytest.approx(value, abs=3.5 * np.hypot(row.coverage_se, se))


def test_the_method_table_counts_every_fit():
    fits = run(study="method_table", replications=2, **{"scenario.n_test": 2}).fits.to_dict()
    # One fit centres the search and one gives the pivot; a point takes 41 trials and 2 x 10 more.
    full = 2 + 2 * 61
    family = {"jackknife": 101, "jackknife_plus": 100, "jackknife_minmax": 100}
    assert fits == {"split": 1, "cv_plus": 10, "full": full, **family}


@pytest.mark.calibration
def test_setting_a():
    table = run(study="conformal_settings", replications=10_000, **{"scenario.setting": "A"})
    for method, coverage, length in [("full", 91 / 101, 3.545), ("split", 46 / 51, 3.825)]:
        assert_covers(table.loc[method], coverage)
        assert table.length_mean[method] == pytest.approx(length, abs=3.5 * 0.008)
        assert table.pivot_verdict[method] == "consistent"


@pytest.mark.calibration
@pytest.mark.parametrize("setting", "BC")
def test_rows_scaled_together_are_exchangeable(setting):
    sizes = {"scenario.setting": setting, "scenario.p": 20, "learner.penalty": 2}
    assert_covers(run(study="conformal_sparse", replications=4000, **sizes).iloc[0], 91 / 101)


@pytest.mark.calibration
def test_the_jackknife_fails_at_p_equal_to_n():
    table = run(study="jackknife", replications=2000, **{"scenario.p": 100})
    expected = {"jackknife": 0.533, "jackknife_plus": 0.924, "jackknife_minmax": 0.984}
    for method, coverage in (expected | {"cv_plus": 0.985}).items():
        assert_covers(table.loc[method], coverage, se=0.007)


@pytest.mark.calibration
@pytest.mark.parametrize(
    ("learner", "p"), [("least_squares", 18), ("ridge", 40), ("lasso", 5), ("lasso", 40)]
)
def test_full_conformal_is_exact_where_sets_have_gaps_or_no_end(learner, p):
    sizes = {"scenario.n": 24, "scenario.p": p, "scenario.n_test": 3, "learner": learner}
    row = run(scenario="linear_prediction", methods=["full"], replications=6000, **sizes).iloc[0]
    assert_covers(row, 23 / 25)
    assert row.pivot_verdict == "consistent"


@pytest.mark.calibration
def test_weights_mend_full_conformal_under_a_shift():
    methods = ["full", "full_weighted", "full_weighted_estimated"]
    table = run(scenario="covariate_shift", methods=methods, replications=4000)
    assert list(table.verdict[methods]) == ["violated", "consistent", "consistent"]
    assert list(table.pivot_verdict[methods[:2]]) == ["violated", "consistent"]
