import numpy as np
import pytest

from simstudy import PValues


def tally(p, rejected, null, alpha=0.1):
    return PValues.tally([PValues(p, rejected).score(null, alpha)], alpha)


def test_measures_are_means_over_test_sets():
    p = [[0.01, 0.02, 0.03, 0.9], [0.5, 0.6, 0.1, 0.8]]
    row = tally(p, [[True, True, True, False], [False] * 4], [False, False, True, True])
    assert row["mean:fdr"] == pytest.approx([1 / 6])
    assert row["mean:fwer"] == row["mean:power"] == row["mean:false_positive_rate"] == [0.5]
    assert row["mean:rejections"] == [1.5]
    assert row["pivot"].values.tolist() == [0.03, 0.9, 0.1, 0.8]
    assert "count" not in row


def test_undefined_measures_are_nan():
    assert np.isnan(tally([0.01], [True], [True])["mean:power"])
    assert np.isnan(tally([0.01], [True], [False])["mean:validity_unrefuted"])
    assert tally([], [], [])["mean:fdr"] == [0]


@pytest.mark.parametrize("size", [5, 200, 5000])
def test_noise_refutes_at_most_one_percent_of_uniform_samples(size):
    rng, null, runs = np.random.default_rng(0), np.ones(size, bool), 1500
    scores = [PValues(rng.random(size), ~null).score(null, 0.1) for _ in range(runs)]
    tallies = PValues.tally(scores, 0.1)
    assert tallies["mean:validity_unrefuted"].mean() >= 0.99 - 3 * np.sqrt(0.01 / runs)
    assert (tallies["pivot"].sizes == min(size, 20)).all()


def test_an_excess_of_small_p_values_is_refuted():
    p, null = np.linspace(0.0001, 1, 10_000), np.ones(10_000, bool)
    assert tally(p, ~null, null)["mean:validity_unrefuted"] == [1]
    p[-15:] = 0.0005
    assert tally(p, ~null, null)["mean:validity_unrefuted"] == [0]


@pytest.mark.parametrize(
    ("p", "rejected", "null", "message"),
    [
        ([0.1, np.nan], [True, False], [True, True], "NaN"),
        ([0.1, 1.2], [True, False], [True, True], "outside"),
        ([0.1, 0.2], [1], [True, True], "rejected must be True or False"),
        ([0.1, 0.2], [True, False], [0.0, 2.5], "the truth must be True or False"),
    ],
)
def test_bad_answers_are_refused(p, rejected, null, message):
    with pytest.raises(ValueError, match=message):
        tally(p, rejected, null)
