"""Data for prediction one step at a time."""

from dataclasses import dataclass

from simstudy.arrays import FloatArray, conform


@dataclass(frozen=True, eq=False, slots=True)
class Stream:
    """Rows in time order. The first `history` are given, and each later one needs a set.

    Outcomes are feedback: the set for row t may depend on `X[: t + 1]` and `y[:t]` only.
    """

    X: FloatArray
    y: FloatArray
    history: int

    def __post_init__(self) -> None:
        conform(self, ("X",), ("y",))
