"""Conformity scores of class labels, from a classifier's probabilities. Lower is more plausible."""

from dataclasses import dataclass
from typing import Literal, Protocol, get_args

import numpy as np

from simstudy.errors import require_known
from simstudy.numerics.arrays import FloatArray
from simstudy.numerics.compiled import compiled

LabelScoreName = Literal["lac", "aps", "raps"]

PENALTY = 0.05
FREE_LABELS = 1


class LabelScore(Protocol):
    def __call__(self, own: FloatArray, rows: FloatArray, uniforms: FloatArray) -> FloatArray:
        """The scores of the labels whose probabilities are `own`, any number to a point.

        `rows` has all of each point's probabilities, and `uniforms` one draw for each point.
        """


def score_lac(own: FloatArray, rows: FloatArray, uniforms: FloatArray) -> FloatArray:
    """1 - p(y)."""
    return 1 - own


@dataclass(frozen=True, slots=True)
class Adaptive:
    """The mass of the labels likelier than y, + u p(y) + penalty * max(rank - free_labels, 0).

    The rank counts the labels at least as likely as y. Unless `randomised`, u is 0.
    """

    randomised: bool = True
    penalty: float = 0.0
    free_labels: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.penalty < np.inf:
            raise ValueError(f"rank_penalty must be finite and at least 0, not {self.penalty!r}")
        if not isinstance(self.free_labels, int | np.integer) or self.free_labels < 0:
            raise ValueError(f"free_labels must be a whole number, not {self.free_labels!r}")

    def __call__(self, own: FloatArray, rows: FloatArray, uniforms: FloatArray) -> FloatArray:
        shares = uniforms * self.randomised
        return _accumulate(own, np.sort(rows), shares, float(self.penalty), int(self.free_labels))


@compiled
def _accumulate(
    own: FloatArray, ascending: FloatArray, shares: FloatArray, penalty: float, free_labels: int
) -> FloatArray:
    """Sums run from the likeliest label down, so that equal probabilities give equal scores."""
    scores, classes = np.empty(own.shape), ascending.shape[1]
    at_place, places = np.empty(classes), np.empty(own.shape[1], np.uint64)
    for i in range(len(own)):
        row, total, above = ascending[i], 0.0, 0.0
        for place in range(classes - 1, -1, -1):
            if place == classes - 1 or row[place] < row[place + 1]:
                above = total
            total += row[place]
            excess = max(classes - place - free_labels, 0)
            at_place[place] = above + shares[i] * row[place] + penalty * excess
        # Bisection for the first place of each label's probability, all labels in step.
        places[:], span = 0, classes
        while span > 1:
            half = span // 2
            for j in range(len(places)):
                places[j] += np.uint64(half * (row[places[j] + np.uint64(half - 1)] < own[i, j]))
            span -= half
        for j in range(len(places)):
            scores[i, j] = at_place[places[j]]
    return scores


def choose_score(
    name: LabelScoreName, randomised: bool, penalty: float | None, free_labels: int | None
) -> LabelScore:
    """The score of the method with this name. Only `raps` takes a penalty and free labels."""
    require_known("score", name, among=get_args(LabelScoreName))
    if name == "raps":
        penalty = PENALTY if penalty is None else penalty
        return Adaptive(randomised, penalty, FREE_LABELS if free_labels is None else free_labels)
    if penalty is not None or free_labels is not None:
        raise ValueError(f"rank_penalty and free_labels belong to score='raps', not to '{name}'")
    return score_lac if name == "lac" else Adaptive(randomised)
