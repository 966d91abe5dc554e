import numpy as np
import pytest

from simstudy import Bands

CURVES = np.array([[0.0, 0.0], [1.0, 2.0], [1.5, 0.0], [5.0, 5.0]])


def tally(answer, curves=CURVES):
    return Bands.tally([answer.score(curves, 0.1)], 0.1)


def test_set_band_and_pointwise_coverage_are_kept_apart():
    row = tally(Bands([-1, -2], [1, 2], member=lambda curves: (curves**2).sum(axis=1) <= 1))
    assert (row["count"], row["covered"], row["infinite"]) == ([4], [1], [0])
    assert row["mean:band_coverage"] == [0.5]
    assert row["mean:pointwise_coverage"] == [5 / 8]
    assert row["length"].values == [3]
    assert row["curve:coverage_by_grid:total"].values.tolist() == [0.5, 0.75]


def test_each_curve_may_have_its_own_band():
    lower, upper = CURVES - 1, CURVES + 1
    upper[0, 0], upper[3, 1] = np.inf, 0
    row = tally(Bands(lower, upper))
    assert (row["covered"], row["infinite"], row["length"].values) == ([3], [1], [np.inf])


def test_one_true_curve_on_a_fine_grid():
    row = tally(Bands(-np.ones(999), np.ones(999)), np.zeros(999))
    assert (row["count"], row["covered"]) == ([1], [1])
    assert row["curve:length_by_grid:x"].sizes <= 50


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        (Bands([0, np.nan], [1, 1]), "lower limit is NaN"),
        (Bands([0, 0, 0], [1, 1, 1]), "one value per grid point"),
        (Bands([0, 0], [1, 1], grid=[1, 2, 3]), "the grid has shape"),
        (Bands([0, 0], [1, 1], member=lambda curves: curves[:, 0]), "True or False"),
    ],
)
def test_bad_answers_are_refused(answer, message):
    with pytest.raises(ValueError, match=message):
        tally(answer)
