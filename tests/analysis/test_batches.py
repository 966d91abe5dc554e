"""An answer with a replication axis is tallied exactly as its replications are one by one."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy.special import ndtr, ndtri

from simstudy import Curve, Estimates, Groups, Intervals, Outcomes, PredictionSets, PValues
from simstudy.answers.batches import take
from simstudy.answers.tallies import Ragged, named_tallies

SIZE = 6
A, B = np.random.default_rng(0).normal(size=(2, SIZE))
M, Y = np.random.default_rng(1).normal(size=(2, SIZE, 4))
GROUPS = {"sign": Groups((Y > 0).astype(int), ["minus", "plus"])}


class Normal:
    def __init__(self, mean):
        self.mean = mean

    def cdf(self, values):
        return ndtr(values - self.mean)

    def quantile(self, level):
        return self.mean + ndtri(level)


@dataclass
class NormalRecord(Normal):
    mean: np.ndarray


CASES = {
    "estimates": (Estimates(A, 1.0, df=B**2, extras={"a": A, "one": 1.0}), 0.5),
    "no errors": (Estimates(A, target="mean"), {"mean": B}),
    "named": (Estimates({"a": A, "b": B}, {"b": 2.0, "a": B**2}, df=B**2), {"b": 0.0, "a": A}),
    "names": (Estimates(M, Y**2, names=list("dcba")), dict(zip("abcd", Y.T, strict=True))),
    "pooled": (Intervals(M, M + 1, M, pivot=lambda truth: ndtr(M - truth)), A),
    "one-sided": (Intervals(-np.inf, A, extras={"path": Curve([1, 2, 3, 4], M)}), B),
    "named pivot": (
        Intervals({"a": A, "b": B}, 9.0, pivot=lambda t: {"b": ndtr(B - t["b"]), "a": 0.5}),
        {"a": 0.0, "b": A},
    ),
    "test": (PValues(ndtr(A), null=0.0), (B > 0) * B),
    "decided test": (PValues(ndtr(A), rejected=B > 0), True),
    "family": (PValues(ndtr(M)), Y > 0),
    "sets": (PredictionSets(M - 1, np.where(Y > 1, np.inf, M + 1), pivot=lambda y: ndtr(y - M)), Y),
    "one point": (PredictionSets(-np.inf, A), Outcomes(B, NormalRecord(A))),
    "law": (PredictionSets(M - 1, M + 1), Outcomes(Y, NormalRecord(A[:, None]), GROUPS)),
    "opaque law": (PredictionSets(M - 1, M + 1), Outcomes(Y, Normal(M))),
}


def one_by_one(answer, truth, rows):
    answers = [answer.at(row, SIZE) for row in rows]
    scores = [
        each.score(take(truth, row, SIZE), 0.1) for each, row in zip(answers, rows, strict=True)
    ]
    return answer.tally(scores, 0.1) | named_tallies([each.extras for each in answers])


def assert_same(found, expected):
    assert found.keys() == expected.keys()
    for name, column in found.items():
        for part in ("values", "sizes") if isinstance(column, Ragged) else ("real",):
            np.testing.assert_array_equal(
                getattr(column, part), getattr(expected[name], part), name
            )


@pytest.mark.parametrize("case", CASES)
def test_a_batch_gives_the_rows_of_its_replications(case):
    answer, truth = CASES[case]
    assert_same(answer.tally_batch(truth, SIZE, 0.1), one_by_one(answer, truth, range(SIZE)))
    for index in slice(2, 5), np.array([5, 0, 3]), slice(1, 2):
        rows = np.arange(SIZE)[index].tolist()
        part = answer.at(index, SIZE).tally_batch(take(truth, index, SIZE), len(rows), 0.1)
        assert_same(part, one_by_one(answer, truth, rows))


@pytest.mark.parametrize(
    ("answer", "truth", "message"),
    [
        (Estimates(A.mean(), B**2), 0.0, "first axis of the estimate"),
        (Estimates(M.T), 0.0, "first axis of the estimate"),
        (Estimates(M), np.zeros(4), "first axis of the truth"),
        (Estimates({"a": A[:3]}), {"a": 0.0}, "one value of 'a'"),
        (Estimates(A, extras={"m": M}), 0.0, "one number in each"),
        (Intervals(np.where(A > 0, np.nan, A), 9.0), 0.0, "lower limit is NaN"),
        (PValues(0.5), True, "first axis of p"),
        (PredictionSets(M, M, extras={"interval_score": A}), Y, "already a measure"),
    ],
)
def test_a_batch_of_the_wrong_shape_is_refused(answer, truth, message):
    with pytest.raises(ValueError, match=message):
        answer.tally_batch(truth, SIZE, 0.1)
