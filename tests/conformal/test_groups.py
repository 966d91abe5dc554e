"""Intervals that are calibrated within groups."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from simstudy.methods.conformal import (
    locally_weighted_conformal,
    quantile_conformal,
    split_conformal,
)
from simstudy.methods.learners import LinearQuantiles, Pretrained

ZERO = Pretrained(lambda X: np.zeros(len(X)))
RNG = np.random.default_rng(0)
FRAME = pd.DataFrame({"age": RNG.uniform(20, 80, 150).round(), "site": RNG.choice(3, 150)})
FRAME.loc[[0, 149], "age"] = 40
FRAME["city"] = pd.Categorical.from_codes(FRAME["site"] - 1, ["Bern", "Basel"])
X, X_TEST = FRAME[:120], FRAME[120:]
Y = RNG.normal(size=120) * (1 + X["site"])
BANDS = (FRAME["age"] >= 40).astype(int) + (FRAME["age"] >= 78)


@pytest.mark.parametrize(
    "options, groups, labels",
    [
        ({"groups": "site"}, FRAME["site"], ["0", "1", "2"]),
        ({"groups": 2}, FRAME["site"], ["0", "1", "2"]),
        ({"groups": "City"}, FRAME["site"], ["Bern", "Basel", "missing"]),
        ({"groups": {"age": [40, 78]}}, BANDS, ["< 40", "40 to 78", ">= 78"]),
        ({"groups": lambda X: X["age"] > 50}, FRAME["age"] > 50, ["False", "True"]),
        ({"groups": BANDS[:120], "test_groups": BANDS[120:]}, BANDS, ["0", "1", "2"]),
    ],
)
def test_each_point_gets_the_quantile_of_its_group(options, groups, labels):
    sets = split_conformal(X, Y, X_TEST, alpha=0.2, learner=ZERO, **options)
    for half, group in zip(sets.upper, groups[120:], strict=True):
        peers = sorted([*Y[groups[:120] == group].abs(), np.inf])
        assert half == pytest.approx(
            next(r for k, r in enumerate(peers, 1) if 5 * k >= 4 * len(peers))
        )
    assert sets.groups["group"].labels.tolist() == labels
    smallest = min((groups[:120] == group).sum() for group in groups[120:])
    upper = min(0.8 + 1 / (smallest + 1), 1)
    assert sets.guarantee[:4] == (0.8, pytest.approx(upper), True, "coverage_by_group")
    assert_allclose(pickle.loads(pickle.dumps(sets)).lower, -sets.upper)


@pytest.mark.parametrize(
    "function, options",
    [
        (split_conformal, {}),
        (locally_weighted_conformal, {}),
        (quantile_conformal, {"quantile_learner": LinearQuantiles()}),
    ],
)
def test_a_group_is_calibrated_as_if_it_were_alone(function, options):
    numbers, points = X[["age", "site"]].to_numpy(), X_TEST[["age", "site"]].to_numpy()
    options = options | {"alpha": 0.2, "train": range(50)}
    together = function(numbers, Y, points, groups=2, **options)
    for site in range(3):
        rows = (numbers[:, 1] == site) & (np.arange(120) >= 50)
        alone = function(numbers, Y, points, calibration=rows, **options)
        assert_allclose(*(sets.upper[points[:, 1] == site] for sets in (together, alone)))


def test_missing_values_form_a_group_beside_the_cuts():
    x = np.tile([1, np.nan, 3], 4)
    sets = split_conformal(
        x, np.tile([1, 5, 9], 4), x[:3], alpha=0.2, learner=ZERO, groups={1: [2]}
    )
    assert_allclose(sets.upper, [1, 5, 9])
    assert sets.groups["group"].labels.tolist() == ["< 2", ">= 2", "missing"]


@pytest.mark.parametrize(
    "options, message",
    [
        ({"groups": "sites"}, "did you mean 'site'"),
        ({"groups": 0}, "number from 1 to 3"),
        ({"groups": lambda X: X.index}, "give cut points"),
        ({"groups": {"age": [60, 40]}}, "increasing"),
        ({"groups": {"age": [40], "site": [1]}}, "one column"),
        ({"groups": {"city": [40]}}, "'city' must hold numbers"),
        ({"groups": BANDS[:120]}, "test_groups"),
        ({"groups": BANDS[:120], "test_groups": ["a"] * 30}, "different types"),
        ({"groups": BANDS[:120], "test_groups": BANDS[:30]}, "indexes"),
        ({"groups": [0] * 9, "test_groups": [0] * 30}, "a group each"),
    ],
)
def test_faults_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        split_conformal(X, Y, X_TEST, learner=ZERO, **options)


def test_a_number_that_names_another_column_is_refused():
    numbered = FRAME.set_axis(range(3), axis=1)
    data = numbered[:120], Y, numbered[120:]
    with pytest.raises(ValueError, match="for the name, pass '1'"):
        split_conformal(*data, learner=ZERO, groups=1)
    named = split_conformal(*data, learner=ZERO, groups="1")
    assert_allclose(named.upper, split_conformal(X, Y, X_TEST, learner=ZERO, groups="site").upper)


def test_cut_points_must_be_numbers():
    with pytest.raises(ValueError, match="must be numbers"):
        split_conformal(X, Y, X_TEST, learner=ZERO, groups={"age": ["2021-01-01"]})
