"""One test in each replication: size, power and size-adjusted power."""

import numpy as np
import pandas as pd
import pytest
from analysis.stored import results_of, row_of, study_of
from scipy import stats
from scipy.special import ndtr

import simstudy
from simstudy import Draw, PValues
from simstudy.analysis.power import adjust_power
from simstudy.testing import assert_coverage, assert_uniform


def z_tests(delta, n, size=20_000):
    z = np.random.default_rng(n).normal(size=size) + delta * np.sqrt(n)
    scales = {"exact": 1.0, "liberal": 1.3, "timid": 0.7}
    return {
        name: (PValues(stats.norm.sf(scale * z), null=0.0), delta, size)
        for name, scale in scales.items()
    }


@pytest.fixture(scope="module")
def curves():
    cells = [({"n": n, "delta": d}, z_tests(d, n)) for n in (4, 16) for d in (0.0, 0.25, 0.5)]
    return study_of(cells, 0.05)


def test_null_rows_have_a_size_and_a_verdict_and_the_others_a_power(curves):
    null, other = (curves.summary.query(f"delta {sign} 0") for sign in ("==", ">"))
    assert list(null["verdict"]) == ["consistent", "violated", "consistent"] * 2
    assert list(null["pivot_verdict"][:2]) == ["consistent", "violated"]
    assert list(null["remark"][:3]) == ["", "", "conservative"]
    assert null["size"].equals(null["rejection_rate"]) and null["power"].isna().all()
    assert other["power"].equals(other["rejection_rate"]) and other["size"].isna().all()
    assert other[["verdict", "pivot_verdict", "guarantee"]].isna().all(axis=None)
    assert "fdr" not in curves.summary
    assert curves.check()[0].startswith("liberal at n=4 delta=0.0: guarantee violated (rejection_")


def test_size_adjusted_power_undoes_a_wrong_critical_value(curves):
    rows = curves.summary.query("delta > 0")
    exact = stats.norm.sf(stats.norm.isf(0.05) - rows["delta"] * np.sqrt(rows["n"]))
    assert (abs(rows["size_adjusted_power"] - exact) < 4 * rows["size_adjusted_power_se"]).all()
    compared = curves.compare().query("delta > 0")
    assert (compared["size_adjusted_power_difference"] == 0).all()
    assert (abs(compared["power_difference"]) > 10 * compared["power_difference_se"]).all()


def test_power_is_not_adjusted_by_the_null_of_another_design():
    cells = [({"n": n, "delta": d}, z_tests(d, n, 500)) for n, d in [(4, 0.0), (4, 0.5), (9, 0.5)]]
    adjusted = study_of(cells).summary["size_adjusted_power"]
    assert list(adjusted.notna()) == [False] * 3 + [True] * 3 + [False] * 3


@pytest.mark.parametrize("shared", [True, False])
def test_the_error_of_adjusted_power_includes_that_of_the_critical_value(shared):
    rng, found = np.random.default_rng(0), []
    for _ in range(400):
        null = rng.normal(size=1000)
        other = 1.5 + (null if shared else rng.normal(size=1000))
        power, influence = adjust_power(stats.norm.sf(other), stats.norm.sf(null), 0.05)
        found.append((power, influence @ influence))
    powers, variances = np.transpose(found)
    assert abs(np.log(powers.std() / np.sqrt(variances.mean()))) < 4 / np.sqrt(2 * 400)
    assert powers.mean() == pytest.approx(stats.norm.sf(1.6449 - 1.5), abs=4 * powers.std() / 20)


def test_a_discrete_test_is_adjusted_to_exactly_alpha():
    p = np.repeat([0.01, 0.2, 1.0], [20, 180, 800])
    assert adjust_power(p, p, 0.05)[0] == pytest.approx(0.05)


def test_a_number_is_never_read_as_whether_the_null_holds():
    for delta in (0, 1, 0.0, 1.0, np.array([0, 1])):
        p = 0.5 if np.ndim(delta) == 0 else [0.5, 0.5]
        assert "null=0.0" in results_of(m=[(PValues(p), delta)]).failures["message"].item()


def test_decisions_default_to_the_level_and_p_values_are_kept():
    answers = [PValues(0.1), PValues(0.11), PValues(0.5, rejected=True), PValues(np.nan)]
    results = results_of(m=[(answer, True) for answer in answers])
    table = results.replications(0)
    np.testing.assert_array_equal(table["rejected"], [1, 0, 1, np.nan])
    np.testing.assert_array_equal(table["p_value"], [0.1, 0.11, 0.5, np.nan])
    assert results.summary["size"].item() == pytest.approx(2 / 3)


def test_a_grid_that_misses_the_null_by_rounding_still_has_a_null_row():
    deltas = np.arange(-0.3, 0.35, 0.1)
    assert 0 not in deltas
    shares = [row_of([(PValues(0.5, null=0), delta)])["null_share"] for delta in deltas]
    assert shares == [0, 0, 0, 1, 0, 0, 0]


def test_a_hypothesis_that_holds_only_sometimes_is_judged_there():
    p, truth = np.tile([0.01] + [0.5] * 9 + [0.001] * 10, 300), np.tile([0] * 10 + [1] * 10, 300)
    row = row_of((PValues(p, null=0), truth, len(p)))
    assert (row["size"], row["power"], row["rejection_rate"]) == (0.1, 1, 0.55)
    assert (row["verdict"], row["guarantee"]) == ("consistent", "approximate size")


def test_a_family_is_matched_by_name():
    answer = PValues(pd.Series({"age": 0.6, "dose": 0.001}), null=0.0)
    row = row_of([(answer, pd.Series({"dose": 2.0, "age": 0.0}))])
    assert (row["fdr"], row["power"]) == (0, 1) and "rejection_rate" not in row


def shifted(rng, delta=0.0):
    return Draw(rng.normal(delta), delta)


def z_test(data, alpha, scale=1.0):
    return PValues(ndtr(-scale * data), null=0.0)


def test_assertions_and_precision_go_by_the_size():
    study = {"grid": {"delta": [0.0, 1.0]}, "replications": 4000, "workers": 1}
    assert_uniform(shifted, z_test, **study)
    with pytest.raises(AssertionError, match=r"delta=0.0: guarantee violated[^\n]*$"):
        assert_coverage(shifted, z_test, scale=1.3, **study)
    results = simstudy.run(shifted, z_test, precision=0.006, replications=9000, workers=1)
    assert 1000 < results.summary["replications"].item() < 2500


@pytest.mark.parametrize("p", [0.01, [0.01, 0.02]])
def test_a_boolean_truth_is_not_compared_with_a_number(p):
    (message,) = results_of(m=[(PValues(p, null=0.0), True)] * 3).failures["message"]
    assert "leave out `null`" in message
    assert row_of([(PValues(p, null=False), True)] * 3)["power"] == 1
