"""The contract between an answer and the runner."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from simstudy.answers.tallies import Curve, Tallies
from simstudy.contracts.draw import Target
from simstudy.contracts.guarantee import Guarantee

Picture = Literal["sets", "steps", "band"]


@dataclass(frozen=True, eq=False, slots=True, kw_only=True)
class Answer(ABC):
    """What a method returns.

    `target` names the part of the truth that the answer is about. `extras` are numbers or curves
    of the method's own, such as an effective sample size, to be averaged over replications.
    """

    target: Target | str | None = None
    guarantee: Guarantee | None = None
    extras: Mapping[str, float | Curve] | None = None

    @abstractmethod
    def score(self, truth: object, alpha: float) -> Any:
        """Take from the truth what `tally` needs. This runs once per replication: keep it light."""

    @classmethod
    @abstractmethod
    def tally(cls, scores: Sequence[Any], alpha: float) -> Tallies:
        """Reduce many scores to one row each. No row may depend on the others in the batch.

        Raise for an answer that is not valid; the runner then finds its replication and fails it.
        """

    def picture(self, data: object) -> Picture | None:
        """How `plot.example` draws `lower` and `upper` over the truth, if it can.

        They are "sets" at test points, sets at "steps" in time, or a "band" around curves.
        """
        return None

    @classmethod
    def default_guarantee(cls, alpha: float) -> Guarantee:
        """What a method that promises nothing is held to."""
        return Guarantee(lower=1 - alpha, exact=False)
