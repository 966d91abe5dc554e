"""The summary's numbers against hand calculations and textbook formulas."""

import numpy as np
import pytest
import scipy.stats
from analysis.stored import results_of, row_of

import simstudy
from simstudy import Curve, Draw, Estimates, Guarantee, Intervals, PValues
from simstudy.analysis.quantiles import median_interval, quantiles
from simstudy.analysis.ratio import Grouping, Ratio, RatioSums
from simstudy.analysis.rounding import with_error

INF = np.inf


def test_a_small_study_by_hand():
    row = row_of(
        [
            (Intervals([-1, 1, 0], [1, 2, INF]), 0.0),
            (Intervals([], []), 0.0),
            (Intervals(2.0, 5.0), 0.0),
            (Intervals(np.nan, 5.0), 0.0),
        ]
    )
    assert (row["replications"], row["failed"], row["empty"]) == (4, 1, 1)
    expected = {
        "coverage": 2 / 4,
        "coverage_se": np.hypot(2 - 1.5, 0 - 0.5) / 4,
        "length_median": 2.5,
        "length_mean": INF,
        "infinite_share": 1 / 4,
        "fcr": (1 / 3 + 0 + 1) / 3,
        "simultaneous_coverage": 1 / 3,
    }
    assert {name: row[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    "answer",
    [
        Intervals([0, 1], [1, 2, 3]),
        Intervals(0.0, 1.0, extras={"coverage": 0.3}),
        Intervals(0.0, 1.0, extras={"alpha": 0.3}),
        Intervals(0.0, 1.0, estimate=np.nan),
        Intervals(0.0, 1.0, se=-1.0),
        Intervals(0.0, 1.0, pivot=lambda truth: 1.5),
        Intervals(0.0, 1.0, extras={"fcr": 0.0}),
        Estimates(INF),
    ],
)
def test_an_invalid_answer_fails_only_its_own_replication(answer):
    good = type(answer)(0.0, 1.0)
    row = row_of([(good, 0.5), (answer, 0.5), (good, 0.5)])
    assert (row["failed"], row["coverage"]) == (1, 1)


@pytest.mark.parametrize("hits", [0, 1, 17, 40])
def test_single_intervals_get_the_clopper_pearson_interval(hits):
    share = Ratio.of((np.arange(40) < hits).astype(float), np.ones(40))
    exact = scipy.stats.binomtest(hits, 40).proportion_ci()
    assert share.interval() == pytest.approx(exact)
    assert share.share_se == pytest.approx(np.sqrt(hits * (40 - hits) / 40**3))


def test_copies_within_a_replication_add_no_precision():
    hits = (np.arange(500) < 450).astype(float)
    single, copied = Ratio.of(hits, np.ones(500)), Ratio.of(50 * hits, np.full(500, 50.0))
    assert copied.share_se == pytest.approx(single.share_se)
    assert copied.interval() == pytest.approx(single.interval(), abs=2e-4)


def test_blocks_and_a_large_offset_do_not_change_a_ratio():
    rng = np.random.default_rng(0)
    values, sums = 1e8 + rng.normal(size=1000), RatioSums()
    for block in np.split(values, 10):
        sums.add(Grouping(np.zeros(100, int)), block)
    assert sums.finish(1).se == pytest.approx(scipy.stats.sem(values), rel=1e-7)


def test_quantiles_keep_infinities():
    assert quantiles(np.array([INF, 1, INF, INF]), [0, 0.25, 0.5]) == [1, INF, INF]
    values = np.random.default_rng(0).normal(size=11)
    assert quantiles(values.copy(), [0.05, 0.5]) == pytest.approx(np.quantile(values, [0.05, 0.5]))


def test_the_medians_interval_is_the_sign_tests():
    # For 100 values the textbook interval runs from the 40th to the 61st.
    assert median_interval(np.arange(1.0, 101)) == (50.5, 40, 61)


@pytest.mark.parametrize(
    ("hits", "count", "guarantee", "verdict"),
    [
        (9000, 10_000, None, "consistent"),
        (90, 100, None, "inconclusive"),
        (8700, 10_000, None, "violated"),
        (8850, 10_000, None, "below"),
        (8850, 10_000, Guarantee(0.9), "violated"),
        (9500, 10_000, Guarantee(0.9), "consistent"),
        (9500, 10_000, Guarantee(0.9, 0.91), "violated"),
        (99, 100, Guarantee(0.5, every_replication=True), "violated"),
    ],
)
def test_verdicts(hits, count, guarantee, verdict):
    assert row_of(hits_and_misses(hits, count, guarantee))["verdict"] == verdict


def hits_and_misses(hits, count, guarantee=None):
    answer = Intervals(0.0, 1.0, guarantee=guarantee)
    return [(answer, 0.5)] * hits + [(answer, 2.0)] * (count - hits)


def test_the_chance_of_a_false_alarm_is_shared_by_the_whole_table():
    assert 0.0005 / 20 < scipy.stats.binom.cdf(865, 1000, 0.9) < 0.0005
    short, fine = (hits_and_misses(hits, 1000, Guarantee(0.9)) for hits in (865, 900))
    assert row_of(short)["verdict"] == "violated"
    others = {f"other_{at}": fine for at in range(19)}
    assert results_of(short=short, **others).summary["verdict"][0] == "inconclusive"


@pytest.mark.parametrize(
    ("false", "count", "verdict"),
    [(10, 100, "inconclusive"), (200, 2000, "consistent"), (300, 2000, "violated")],
)
def test_an_error_rate_is_consistent_only_once_an_excess_is_ruled_out(false, count, verdict):
    answers = [
        (PValues([0.5, 0.5], [at < false, False]), np.array([True, False])) for at in range(count)
    ]
    assert row_of(answers)["verdict"] == verdict


def test_the_weakest_of_varying_guarantees_is_tested():
    strong = hits_and_misses(850, 1000, Guarantee(0.95, 0.96, every_replication=True))
    row = row_of(strong + hits_and_misses(850, 1000, Guarantee(0.8, 0.99, exact=False)))
    stated = row["guarantee"], row["guarantee_lower"], row["guarantee_upper"]
    assert (row["verdict"], *stated) == ("consistent", "approximate coverage", 0.8, 0.99)


def test_the_paired_error_of_coverage_allows_for_unequal_counts():
    rng = np.random.default_rng(0)
    counts = rng.integers(1, 20, size=(2, 300))
    covered = rng.binomial(counts, [[0.9], [0.6]])
    first, second = (
        [
            (Intervals(np.zeros(k), 1.0), 2.0 * (np.arange(k) >= c))
            for c, k in zip(*own, strict=True)
        ]
        for own in zip(covered, counts, strict=True)
    )
    left_out = (covered.sum(1)[:, None] - covered) / (counts.sum(1)[:, None] - counts)
    jackknife = np.sqrt(299) * np.diff(left_out, axis=0).std()
    found = results_of(first=first, second=second).compare()["coverage_difference_se"]
    assert found.item() == pytest.approx(jackknife, rel=0.01)


def test_paired_differences_and_curves_against_the_raw_values():
    def method(x, alpha, half):
        return Intervals(x - half, x + half, extras={"path": Curve([1, 2], [x, 2 * x])})

    methods = {"a": {"use": method, "half": 1.0}, "b": {"use": method, "half": 1.5}}
    results = simstudy.run(lambda rng: Draw(rng.normal(), 0.0), methods, workers=1)
    x = results.intervals(0)["lower"].to_numpy() + 1
    gained = (abs(x) <= 1.5) & (abs(x) > 1)
    (compared,) = results.compare("a").to_dict("records")
    assert compared["coverage_difference"] == pytest.approx(gained.mean())
    assert compared["coverage_difference_se"] == pytest.approx(gained.std() / np.sqrt(1000))
    assert compared["length_ratio_median"] == pytest.approx(1.5)
    assert compared["length_difference_median"] == pytest.approx(1)
    curve = results.curve(0, "path")
    np.testing.assert_allclose(curve["value"], [x.mean(), 2 * x.mean()])
    np.testing.assert_allclose(curve["se"], scipy.stats.sem(x) * np.array([1, 2]))


@pytest.mark.parametrize(
    ("value", "error", "shown"),
    [
        (0.59312, 0.00247, ("0.5931", "0.0025")),
        (0.59312, 0.00996, ("0.593", "0.010")),
        (1234.5, 120.0, ("1230", "120")),
        (-0.00001, 0.012, ("0.000", "0.012")),
        (1.0, 0.0, ("1", "0")),
        (INF, np.nan, ("inf", "")),
    ],
)
def test_digits_match_the_error(value, error, shown):
    assert with_error(value, error) == shown


def test_an_empty_selection_never_consults_the_truth():
    answers = [
        Intervals([], []),
        Intervals(np.empty(0), np.empty(0), target="absent"),
        Estimates([], []),
    ]
    for answer in answers:
        row = row_of([(answer, np.zeros(20))] * 3)
        assert (row["failed"], row["empty"]) == (0, 3)


def test_a_one_sided_interval_may_give_its_infinite_end_once():
    answers = [Intervals(-INF, [1.0, -1.0]), Intervals([-1.0, 1.0], INF)]
    values = row_of([(answer, 0.0) for answer in answers])
    assert (values["coverage"], values["intervals_per_replication"]) == (0.5, 2)
