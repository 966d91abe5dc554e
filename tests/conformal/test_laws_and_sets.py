from typing import get_args

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

from simstudy import Gaps, Groups, Outcomes, PredictionSets
from simstudy.scenarios.heteroscedastic import heteroscedastic, poisson_outliers
from simstudy.scenarios.laws import LocationScale, NoiseName, noise_law
from simstudy.scenarios.prediction import covariate_shift, linear_prediction

INF = np.inf
SCENARIOS = [(linear_prediction, {"noise": name}) for name in get_args(NoiseName)] + [
    (heteroscedastic, {"p": 3}),
    (covariate_shift, {}),
    (poisson_outliers, {}),
]


@pytest.mark.parametrize("scenario, options", SCENARIOS)
def test_outcomes_follow_the_stated_law(scenario, options):
    truth = scenario(np.random.default_rng(0), n_test=20_000, **options).truth
    assert stats.kstest(truth.law.cdf(truth.y), "uniform").pvalue > 1e-4
    law = scenario(np.random.default_rng(0), n_test=50, **options).truth.law
    for level in 0.001, 0.05, 0.5, 0.95:
        assert_allclose(law.cdf(law.quantile(level)), level, atol=1e-9)
    assert_allclose([law.cdf(np.full(50, end)) for end in (-INF, INF)], [[0] * 50, [1] * 50])


@pytest.mark.parametrize("shift", [-3, 2])
def test_likelihood_ratio_turns_training_points_into_test_points(shift):
    draw = covariate_shift(np.random.default_rng(0), n=200_000, n_test=20_000, shift=shift)
    x = np.sort(draw.data.X, axis=0)
    cumulative = draw.known["likelihood_ratio"](x).cumsum()
    levels = np.interp(draw.data.X_test[:, 0], x[:, 0], cumulative / cumulative[-1])
    assert stats.kstest(levels, "uniform").pvalue > 1e-4
    assert not draw.known["exchangeable"]


def mixed_sets():
    """An interval, an empty set, the line with two gaps, and an interval with one."""
    gaps = Gaps(np.array([2, 2, 3]), np.array([-2.0, 1.0, 0.0]), np.array([-1.0, 3.0, 0.5]))
    return PredictionSets(np.array([-1, 1, -INF, -1]), np.array([2, 0, INF, 1]), gaps)


def tally(sets, truth, alpha=0.1):
    return PredictionSets.tally([sets.score(truth, alpha)], alpha)


def test_sets_are_closed_and_their_gaps_open():
    sets = mixed_sets()
    assert sets.contains([2, 0.5, 1, 0]).tolist() == [True, False, True, True]
    assert not sets.contains([2.1, 1, 2, 0.2]).any()
    assert sets.lengths().tolist() == [3, 0, INF, 1.5]
    assert sets.lengths(-1.5, 2).tolist() == [3, 0, 2, 1.5]
    assert sets.pieces(1) == []
    assert sets.pieces(2) == [(-INF, -2), (-1, 1), (3, INF)]


def test_exact_coverage_adds_up_the_pieces():
    sets, means = mixed_sets(), np.array([0.0, 1.0, -1.0, 0.3])
    expected = [
        sum(np.diff(stats.norm.cdf(piece, mean, 2))[0] for piece in sets.pieces(point))
        for point, mean in enumerate(means)
    ]
    assert_allclose(sets.probability(LocationScale(means, 2.0)), expected)
    tallies = tally(sets, Outcomes(np.zeros(4), LocationScale(means, 2.0)))
    assert_allclose(tallies["covered"], sum(expected))


def test_tallies_keep_infinite_and_empty_sets():
    tallies = tally(mixed_sets(), np.zeros(4))
    names = "count", "covered", "infinite", "mean:empty_set_share", "mean:interval_score"
    assert [tallies[name][0] for name in names] == [4, 3, 1, 0.25, INF]
    assert tallies["length"].values.tolist() == [INF]


def test_interval_score_groups_and_oracle_difference():
    sets = PredictionSets(np.array([0.0, -3.0, 5.0]), np.array([1.0, 3.0, 6.0]))
    law = LocationScale(np.zeros(3), 1 / np.log(10), noise_law("laplace"))  # 90% within +-1
    groups = {"x": Groups.bins(np.array([-7.0, 0.2, 2.0]), 0, 2, 2)}
    y = np.array([1.5, 0.0, 4.0])
    tallies = tally(sets, Outcomes(y, None, groups))
    assert_allclose(tallies["mean:interval_score"], (8 + 20 * 1.5) / 3)
    curve = [tallies[f"curve:coverage_by_x:{part}"].values for part in ("x", "total", "count")]
    assert_allclose(curve, [[0.5, 1.5], [1, 0], [2, 1]])
    assert tallies["curve:length_by_x:total"].values.tolist() == [7, 1]
    assert_allclose(tally(sets, Outcomes(y, law))["mean:oracle_difference"], (1 + 4 + 3) / 3)


def test_rows_do_not_depend_on_their_batch():
    rng = np.random.default_rng(0)
    scores = []
    for size in 5, 1, 300, 17:
        law = LocationScale(rng.normal(size=size))
        sets = PredictionSets(rng.normal(size=size) - 1, rng.normal(size=size) + 1)
        scores.append(sets.score(Outcomes(law.sample(rng), law), 0.1))
    together = PredictionSets.tally(scores, 0.1)
    for row, score in enumerate(scores):
        for name, column in PredictionSets.tally([score], 0.1).items():
            values = (
                getattr(column, "values", column),
                getattr(together[name], "values", together[name]),
            )
            assert values[0][0] == values[1][row]


@pytest.mark.parametrize(
    "lower, upper, y, message",
    [
        ([np.nan], [1.0], [0.0], "lower limit is NaN"),
        ([0.0], [np.nan], [0.0], "upper limit is NaN"),
        ([0.0], [1.0], [np.nan], "outcome"),
        ([0.0], [1.0], [0.0, 1.0], "one length"),
    ],
)
def test_invalid_sets_fail(lower, upper, y, message):
    with pytest.raises(ValueError, match=message):
        tally(PredictionSets(np.array(lower), np.array(upper)), y)


@pytest.mark.parametrize("form", [list, pd.Series, lambda y: pd.Series(y, dtype="Float64")])
def test_a_missing_outcome_is_not_counted_as_a_miss(form):
    sets = PredictionSets([0.0, 0.0, 0.0], [1.0, 1.0, np.inf])
    assert sets.contains(form([0.5, 2.0, np.inf])).tolist() == [True, False, True]
    with pytest.raises(ValueError, match=r"y\[1\] is missing"):
        sets.contains(form([0.5, None, 0.5]))


def test_a_table_of_sets_shows_their_gaps():
    gaps = Gaps(np.array([1]), np.array([1.0]), np.array([2.0]))
    table = PredictionSets([0, 0, 1], [1, 3, 0], gaps, index=pd.Index(list("aab"))).to_frame()
    assert list(table.index) == list("aab") and list(table["length"]) == [1, 2, 0]
    assert list(table["pieces"]) == [[(0, 1)], [(0, 1), (2, 3)], []]
