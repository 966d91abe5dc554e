"""Verdicts that must be earned, and coverage that is computed from a law."""

import itertools
from contextlib import nullcontext
from dataclasses import dataclass

import numpy as np
import pytest
from analysis.stored import binomial_bound, results_of, row_of, study_of
from scipy import stats

import simstudy
from simstudy import Gaps, Guarantee, Intervals, Outcomes, PredictionSets, StudyError
from simstudy.analysis.curves import PIVOT_GRID, PivotSums
from simstudy.analysis.ratio import Ratio
from simstudy.answers.tallies import Ragged
from simstudy.testing import assert_coverage

INF = np.inf


def covering(hits, count, guarantee=None):
    return Intervals(0.0, 1.0, guarantee=guarantee), 2.0 * (np.arange(count) >= hits), count


def test_a_proven_shortfall_within_the_margin_is_below_and_passes_the_check():
    hits = stats.binom.ppf([0.01, 0.5, 0.75, 0.99], 20_000, 0.94).astype(int)
    results = study_of([({"hits": k}, {"m": covering(k, 20_000)}) for k in hits.tolist()], 0.05)
    assert list(results.summary["verdict"]) == ["violated"] + ["below"] * 3
    assert len(results.check()) == 1


@pytest.mark.parametrize(("hits", "count"), [(9400, 10_000), (270, 300)])
def test_below_passes_an_assertion_unless_the_estimate_is_far_below(hits, count, monkeypatch):
    results = results_of(0.05, m=covering(hits, count))
    monkeypatch.setattr("simstudy.testing.run", lambda *given, **settings: results)
    assert results.summary["verdict"].item() == "below"
    with nullcontext() if count > 300 else pytest.raises(AssertionError, match="more replications"):
        assert_coverage("given", "m")


def test_below_says_when_a_violation_is_not_ruled_out():
    short, long = (row_of(covering(*each), 0.05) for each in [(270, 300), (189_400, 200_000)])
    assert (short["verdict"], short["remark"]) == ("below", "violation not ruled out")
    assert (long["verdict"], long["remark"]) == ("below", "")


def test_more_replications_are_not_advised_where_failures_would_cost_the_verdict():
    answers = [(Intervals(0.0, 1.0), 0.5)] * 95 + [(Intervals(0.0, 1.0), 2.0)] * 5
    row = row_of(answers + [(None, 0.5)] * 2, 0.05)
    assert (row["verdict"], row["remark"]) == ("inconclusive", "2% failed")
    assert row_of([*answers, (None, 0.5)], 0.05)["remark"].endswith("replications needed")


def test_a_method_that_mostly_fails_is_not_consistent():
    hit, miss = (Intervals(0.0, 1.0), 0.5), (Intervals(0.0, 1.0), 2.0)
    answers = [hit] * 2160 + [miss] * 240
    assert row_of(answers + [(None, 0.5)] * 2)["verdict"] == "consistent"
    row = row_of(answers + [(None, 0.5)] * 7600)
    assert (row["verdict"], row["remark"], row["coverage"]) == ("inconclusive", "76% failed", 0.9)
    assert row_of(answers + [(None, 0.5)] * 72)["remark"] == "2.9% failed"


@pytest.mark.parametrize("kind", [Intervals, PredictionSets])
def test_the_whole_line_earns_nothing_but_a_one_sided_bound_can(kind):
    y = (np.arange(3000) + 0.5) / 3000
    whole = row_of((kind(-INF, np.full(3000, INF)), y, 3000))
    assert (whole["verdict"], whole["remark"]) == ("inconclusive", "all unbounded")
    mostly = row_of((kind(-INF, np.where(y < 0.8, INF, 0.9)), y, 3000))
    assert (mostly["verdict"], mostly["remark"]) == ("inconclusive", "80% unbounded")
    assert row_of((kind(-INF, np.full(3000, 0.9)), y, 3000))["verdict"] == "consistent"


def test_the_replications_that_are_said_to_be_needed_suffice():
    remark = row_of(covering(95, 100), 0.05)["remark"]
    assert remark == "about 3,000 replications needed"
    unlucky = int(stats.binom.ppf(0.1, 3000, 0.95))
    assert row_of(covering(unlucky, 3000), 0.05)["verdict"] == "consistent"


def test_the_95_percent_interval_allows_for_rare_replications_that_cover_nothing():
    rng, trials = np.random.default_rng(0), 500
    shares = rng.beta(450, 50, (trials, 60)) * (rng.random((trials, 60)) > 0.02)
    limits = np.array([Ratio.of(each).interval() for each in shares])
    assert ((limits[:, 0] > 0.882) | (limits[:, 1] < 0.882)).sum() <= binomial_bound(0.05, trials)
    y = (np.arange(100) + 0.5) / 100
    row = row_of([(PredictionSets(np.zeros(100), share), y) for share in shares[0].clip(0.85)])
    assert row["coverage_low"] < 0.882


def test_a_valid_method_that_seldom_gives_the_whole_line_is_seldom_called_violated():
    usual, wholes = (0.9 - 0.044) / 0.956, np.arange(101)
    high = [Ratio.of(np.where(np.arange(100) < k, 1, usual)).upper_limit(0.0005) for k in wholes]
    assert stats.binom.pmf(wholes, 100, 0.044) @ (np.array(high) < 0.9) <= 0.0005


def with_pivots(pivots):
    answer = Intervals(
        -9.0, np.ones(len(pivots)), pivot=lambda truth: pivots, guarantee=Guarantee()
    )
    return answer, 0.0, len(pivots)


def test_pivots_reach_a_verdict_at_ordinary_sizes():
    rng, studies = np.random.default_rng(1), 100

    def passes(size, law=lambda u: u):
        cells = [({"at": at}, {"m": with_pivots(law(rng.random(size)))}) for at in range(studies)]
        verdicts = study_of(cells).summary["pivot_verdict"]
        return (verdicts == "consistent").sum()

    assert passes(1000) > 0.35 * studies and passes(3000) > 0.95 * studies
    # This law is just 0.05 from the diagonal, at one half.
    assert passes(3000, lambda u: np.interp(u, [0, 0.55, 1], [0, 0.5, 1])) <= binomial_bound(
        0.05, studies
    )


def test_the_sums_of_the_pivots_are_those_of_their_shares():
    rng = np.random.default_rng(2)
    sizes, groups = rng.poisson(6, 80), rng.integers(2, size=80)
    sizes[:10] = np.minimum(sizes[:10], 1) * groups[:10]
    pivots, sums = Ragged(rng.integers(51, size=sizes.sum()) / 50, sizes), PivotSums(2)
    for rows in np.arange(80) < 10, np.arange(80) >= 10:
        sums.add(groups[rows], pivots.select(rows))
    for group, (point, t) in itertools.product((0, 1), enumerate(PIVOT_GRID)):
        direct = Ratio.of(pivots.sums(pivots.values <= t), 1.0 * sizes * (groups == group))
        assert vars(sums.finish()[group, point]) == pytest.approx(vars(direct), abs=1e-9)


def test_a_few_infinite_sets_leave_the_median_length_finite():
    upper = np.where(np.arange(1000) == 7, INF, 2.0)
    sets = [(PredictionSets(0.0, scale * upper), np.ones(1000)) for scale in (1, 2, 3)]
    finite = [(PredictionSets(0.0, np.ones(1000)), np.ones(1000))] * 3
    results = results_of(finite=finite, sets=sets)
    row = results.summary.loc[1]
    assert (row["length_median"], row["length_mean"], row["infinite_share"]) == (4, INF, 0.001)
    assert results.compare()["length_ratio_median"].item() == 4


@dataclass
class Poisson:
    mean: np.ndarray
    shift: float = 0.0

    def cdf(self, values):
        return stats.poisson.cdf(values, self.mean, self.shift)

    def quantile(self, level):
        return stats.poisson.ppf(level, self.mean, self.shift)


@pytest.mark.parametrize("shift", [0, -3, 1000])
def test_exact_coverage_keeps_the_atoms_at_closed_ends(shift):
    law = Poisson(np.array([0.5, 3.0, 8.0]), shift)
    lower, upper = law.quantile(0.05), law.quantile(0.95)
    gaps = Gaps(np.array([2]), np.array([5.0 + shift]), np.array([8.0 + shift]))
    values = np.arange(60.0)[:, None] + shift
    for sets in (
        PredictionSets(lower, upper),
        PredictionSets(lower, upper, gaps),
        PredictionSets(lower, lower),
    ):
        inside = np.array([sets.contains(np.repeat(value, 3)) for value in values])
        expected = (stats.poisson.pmf(values, law.mean, shift) * inside).sum(axis=0)
        np.testing.assert_allclose(sets.probability(law), expected)


@pytest.mark.parametrize("mean", [3.0, 4.5])
def test_a_law_that_the_hits_refute_is_an_error(mean):
    law, y = Poisson(np.full((1000, 20), 3.0)), np.random.default_rng(3).poisson(mean, (1000, 20))
    results = results_of(
        m=(PredictionSets(law.quantile(0.05), law.quantile(0.95)), Outcomes(y, law), 1000)
    )
    if mean == 3:
        assert results.summary["coverage"].item() == pytest.approx(
            np.diff(stats.poisson.cdf([0, 6], 3))
        )
    else:
        with pytest.raises(StudyError, match=r"do not follow their `law`.*0\.917.*held 0\.8"):
            print(results.summary)


def test_built_in_methods_with_infinite_lengths_or_no_mean_length():
    results = simstudy.run("jumping_stream", "aci", replications=40, workers=1)
    aci = results.summary.loc[0]
    assert results.warnings.empty
    assert 0 < aci["infinite_share"] < 0.01 and aci["length_mean"] == INF > aci["length_median"]
    methods = ["one_sided_truncation", "unadjusted"]
    summary = simstudy.run("file_drawer", methods, replications=50, workers=1).summary
    assert list(summary["length_mean"].isna()) == [True, False]
    assert summary["length_median"].notna().all()
