"""Named parameters, t intervals, and the measures of estimates."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from analysis.stored import results_of, row_of, study_of
from scipy import stats

import simstudy
from simstudy import Draw, Estimates, Guarantee, Intervals, Target
from simstudy.config.options import Expectation
from simstudy.testing import assert_coverage

NAMES = ["up", "down", "narrow", "fine", "wide"]
BIAS, SE = np.array([0.3, -0.3, 0, 0, 0]), np.array([1.3, 1.3, 0.805, 1, 1.5])


def five(size=20_000):
    estimates = BIAS + np.random.default_rng(0).normal(size=(size, 5))
    answer = Estimates(estimates, np.tile(SE, (size, 1)), names=NAMES)
    return answer, dict.fromkeys(NAMES, 0.0), size


def test_each_parameter_has_its_own_row():
    answer, _, size = given = five()
    summary = results_of(0.05, ols=given).summary.set_index("parameter")
    covered = np.abs(answer.estimate) <= stats.norm.isf(0.025) * SE
    assert list(summary.index) == NAMES
    np.testing.assert_allclose(summary["bias"], answer.estimate.mean(axis=0))
    np.testing.assert_allclose(summary["empirical_se"], answer.estimate.std(axis=0, ddof=1))
    np.testing.assert_allclose(summary["coverage"], covered.mean(axis=0))
    np.testing.assert_allclose(summary["simultaneous_coverage"], covered.all(axis=1).mean())
    np.testing.assert_allclose(summary["fcr"], 1 - covered.mean())
    assert list(summary["verdict"] == "violated") == [name == "narrow" for name in NAMES]
    assert summary["remark"]["wide"] == "conservative"
    assert (summary["replications"] == size).all()


def test_check_and_expectations_go_by_parameter():
    answer, truth, size = five(3000)
    answer = replace(answer, guarantee=Guarantee(0.95, exact=False, pivots="none"))
    cells = [({}, {"ols": (answer, truth, size)})]
    (finding,) = study_of(cells, 0.05).check()
    assert finding.startswith("ols at parameter=narrow: guarantee violated (coverage 0.8")
    expect = [Expectation(method="ols", where={"parameter": "narrow"})]
    assert study_of(cells, 0.05, expect).check() == []


def two_effects(rng):
    return Draw(rng.normal([1.0, 5.0]), pd.Series({"dose": 1.0, "age": 5.0}))


def reordered(data, scale=1.0):
    if data[0] > 3.5 and scale < 1:
        raise ArithmeticError("no fit")
    return Estimates(pd.Series({"age": data[1], "dose": data[0]}), {"dose": scale, "age": 1.0})


def test_a_run_matches_by_name_and_a_failed_fit_is_one_failure():
    methods = {"right": reordered, "short": {"use": reordered, "scale": 0.7}}
    results = simstudy.run(two_effects, methods, replications=1000, workers=1)
    summary = results.summary
    assert list(summary["parameter"]) == ["age", "dose"] * 2
    assert (abs(summary["coverage"][:3] - 0.95) < 4 * summary["coverage_se"][:3]).all()
    assert summary["failed"][2] == summary["failed"][3] == results.failures["count"].sum() > 0
    assert results.failures["row"].tolist() == [2]
    assert results.intervals(3)["estimate"][7] == results.replay(3, 7).answer.estimate["dose"]
    compared = results.compare().set_index("parameter")["coverage_difference"]
    assert compared["age"] == 0 > compared["dose"]
    assert "dose" in simstudy.table(results)
    with pytest.raises(AssertionError, match=r"^[^\n]*parameter=dose: guarantee violated[^\n]*$"):
        assert_coverage(
            two_effects,
            lambda x: Estimates(x, [0.7, 1], names=["dose", "age"]),
            replications=4000,
            workers=1,
        )


@pytest.mark.parametrize(
    "answer",
    [
        Intervals({"b": 1.5, "a": 0.5}, {"a": 1.5, "b": 2.5}),
        Intervals(pd.Series({"b": 1.5, "a": 0.5}), np.inf),
        Intervals([1.5, 0.5], [2.5, 1.5], names=["b", "a"]),
        Intervals([1.5, 0.5], [2.5, 1.5], estimate=pd.Series({"b": 2.0, "a": 1.0})),
        Estimates({"b": 2.0, "a": 1.0}, 0.1, df={"a": 3, "b": 9}),
    ],
)
@pytest.mark.parametrize("kind", [dict, pd.Series])
def test_every_way_of_naming(answer, kind):
    summary = results_of(m=[(answer, kind({"a": 1.0, "unasked": 7.0, "b": 2.0}))] * 2).summary
    assert summary[["parameter", "coverage"]].to_numpy().tolist() == [["b", 1], ["a", 1]]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (Estimates({"dose": 1.0, "aeg": 1.0}), "the truth has no 'aeg'"),
        (Estimates({"dose": 1.0, "age": 1.0}, {"dose": 1.0}), "standard error has no 'age'"),
        (Estimates([1.0, 2.0], names=["age", "age"]), "must be distinct"),
        (Estimates([1.0, 2.0, 3.0], names=["age", "dose"]), "2 values for 3"),
        (Estimates({"dose": [1.0, 2.0]}), "one value of 'dose'"),
        (Estimates({0: 1.0}), "must be distinct words"),
        (Estimates([1.0, 2.0]), "needs names or a target"),
        (Estimates({"dose": 1.0}, df=3), "without a standard error"),
        (Estimates({"dose": 1.0}, 1.0, df=0), "df must be positive"),
    ],
)
def test_names_that_do_not_fit_are_refused(answer, message):
    results = results_of(m=[(answer, {"dose": 1.0, "age": 2.0})])
    assert message in results.failures["message"].item()


def test_a_name_that_is_answered_only_sometimes_is_scored_there():
    truth, both = {"a": 0.0, "b": 0.0, "never": 0.0}, Estimates({"a": 1.0, "b": 3.0}, 1.0)
    answers = [Estimates({"a": 2.0}, 1.0), both, None, Estimates({}, {}), both]
    results = results_of(m=[(answer, truth) for answer in answers])
    found = results.summary[["parameter", "failed", "empty", "bias"]].to_numpy().tolist()
    assert found == [["a", 1, 1, pytest.approx(4 / 3)], ["b", 1, 2, 3]]
    np.testing.assert_array_equal(results.replications(1)["count"], [0, 1, np.nan, 0, 1])


def test_plain_vectors_and_chosen_targets_are_pooled_and_say_so():
    named = pd.Series({"b": 2.0, "a": 1.0})
    truth = {"a": 1.0, "b": 2.0, "all": [1.0, 2.0], "given": lambda model: named[::-1]}
    summary = results_of(
        named=[(Estimates(named, 1.0), truth)] * 2,
        vector=[(Estimates([1.0, 2.0], 1.0, target="all"), truth)] * 2,
        chosen=[(Estimates(named, 1.0, target=Target("given", ("model",))), truth)] * 2,
    ).summary
    assert list(summary["parameter"]) == ["b", "a", "pooled", "pooled"]
    assert list(summary["remark"].str.endswith("pooled")) == [False, False, True, True]
    assert (summary["mse"] == 0).all() and summary["empirical_se"][2:].isna().all()


def test_a_named_pivot_gets_the_truth_in_the_form_of_the_limits():
    truth = pd.Series({"a": 0.1, "b": 0.7})
    as_dict = Intervals({"b": 0, "a": 0}, 1.0, pivot=lambda t: {"a": t["a"], "b": t["b"]})
    as_vector = Intervals([0, 0], 1.0, pivot=lambda t: t, names=["b", "a"])
    results = results_of(m=[(as_dict, truth), (as_vector, truth)])
    assert [results.pivots(row).tolist() for row in (0, 1)] == [[0.7, 0.7], [0.1, 0.1]]


def test_a_target_of_a_series_is_its_entry_and_not_its_method():
    assert (
        row_of([(Estimates(3.0, target="mean"), pd.Series({"mean": 1.0, "sd": 9.0}))])["bias"] == 2
    )


def test_t_intervals_are_exact_and_power_is_that_of_the_interval():
    x = np.random.default_rng(1).normal(size=(40_000, 4))
    mean, se = x.mean(axis=1), stats.sem(x, axis=1)
    half = stats.t.isf(0.025, 3) * se
    given = Intervals(mean - half, mean + half, mean, se), Estimates(mean, se, df=3)
    results = results_of(0.05, limits=(given[0], 0.0, len(x)), df=(given[1], 0.0, len(x)))
    test = stats.ttest_1samp(x, 0, axis=1)
    for row in results.summary.itertuples():
        assert row.power == pytest.approx((test.pvalue < 0.05).mean()) == 1 - row.coverage
        assert (row.missed_below, row.missed_above) == ((mean < -half).mean(), (mean > half).mean())
        assert row.verdict == "consistent"
    np.testing.assert_allclose(results.pivots(1), stats.t.cdf(test.statistic, 3))
    np.testing.assert_allclose(results.intervals(1)["upper"], mean + half)


def skewed_pair(seed, size=400):
    x = np.random.default_rng(seed).gamma(4, size=(size, 12))
    mean = Estimates(x.mean(axis=1), stats.sem(x, axis=1), df=11)
    trimmed = Estimates(stats.trim_mean(x, 0.25, axis=1), 0.8 * stats.sem(x, axis=1))
    return {"mean": (mean, 4.0, size), "trimmed": (trimmed, 4.0, size)}


MEASURES = [
    "bias",
    "mse",
    "rmse",
    "relative_bias",
    "empirical_se",
    "model_se",
    "model_se_error_pct",
]
MEASURES += ["coverage", "bias_eliminated_coverage", "missed_below", "missed_above", "fcr"]


def test_new_measures_by_their_definitions():
    methods = skewed_pair(0)
    results, answer = results_of(**methods), methods["trimmed"][0]
    row, errors = results.summary.loc[1], answer.estimate - 4
    centred = abs(errors - errors.mean()) <= stats.norm.isf(0.05) * answer.se
    assert row["rmse"] == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert row["relative_bias"] == pytest.approx(errors.mean() / 4)
    assert row["bias_eliminated_coverage"] == centred.mean()
    differences = results.compare().iloc[0][[f"{name}_difference" for name in MEASURES]]
    expected = results.summary[MEASURES].diff().iloc[1]
    np.testing.assert_allclose(differences.to_numpy(float), expected, atol=1e-12)
    assert "relative_bias" not in row_of([(Estimates(1.0), 0.0), (Estimates(1.0), 2.0)])


def test_errors_and_paired_errors_match_the_spread_of_repeated_studies():
    studies = 150
    results = study_of([({"seed": seed}, skewed_pair(seed)) for seed in range(studies)])
    differences = [f"{name}_difference" for name in MEASURES]
    own = results.summary.query("method == 'trimmed'")
    for table, names in ((own, MEASURES), (results.compare(), differences)):
        for name in names:
            ratio = table[name].std() / np.sqrt(np.mean(table[f"{name}_se"] ** 2))
            assert abs(np.log(ratio)) < 4 / np.sqrt(2 * studies), name


def test_wild_estimates_are_pointed_out_and_kept():
    estimates, se = np.random.default_rng(2).normal(size=2000), np.ones(2000)
    assert row_of((Estimates(estimates, se), 0.0, 2000))["wild"] == 0
    estimates[[3, 1500]], se[700] = [40, -1e6], 5000
    row = row_of((Estimates(estimates, se), 0.0, 2000))
    assert row["wild"] == 3 and "3 wild estimates" in row["remark"]
    assert row["bias"] == pytest.approx(estimates.mean())


def test_no_mean_length_where_the_answer_says_that_none_exists():
    upper = 1 / np.random.default_rng(3).random(100)
    heavy = Intervals(0.0, upper, guarantee=Guarantee(0.9, mean_length=False))
    results = results_of(plain=(Intervals(0.0, upper), 0.5, 100), heavy=(heavy, 0.5, 100))
    assert results.summary["length_mean"][0] == pytest.approx(upper.mean())
    assert results.summary.loc[1, ["length_mean", "length_mean_se"]].isna().all()
    assert results.summary["length_median"][1] == pytest.approx(np.median(upper))
    assert results.compare()["length_difference_mean"].isna().all()


FRAME = pd.DataFrame({"b": [5.5, 5.5], "a": [1.0, 1.0]})
MATRIX = pd.DataFrame({"b": [5.5, 7.0], "a": [1.0, 3.0]}, ["x", "y"])


@pytest.mark.parametrize(
    ("answers", "biases"),
    [
        ([(Estimates(FRAME[:1], 1.0), pd.Series({"a": 1.0, "b": 5.0}))], {"b": 0.5, "a": 0}),
        ([(Estimates(FRAME[:1].T, 1.0), pd.Series({"a": 1.0, "b": 5.0}))], {"b": 0.5, "a": 0}),
        ([(Estimates({"a": 1.0, "b": 6.0}), FRAME[:1])], {"a": 0, "b": 0.5}),
        ((Estimates(FRAME + 1, 1.0), FRAME[["a", "b"]], 2), {"b": 1, "a": 1}),
        ((Estimates(FRAME.to_numpy(), names=["b", "a"]), FRAME[["a", "b"]], 2), {"b": 0, "a": 0}),
        (
            [(Estimates(MATRIX + 1, MATRIX), MATRIX.iloc[::-1, ::-1])],
            {"x:b": 1, "x:a": 1, "y:b": 1, "y:a": 1},
        ),
    ],
)
def test_a_data_frame_is_matched_by_name(answers, biases):
    summary = results_of(m=answers).summary
    assert dict(zip(summary["parameter"], summary["bias"], strict=True)) == biases
