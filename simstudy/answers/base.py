"""The contract between an answer and the runner."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Literal, Self

import numpy as np

from simstudy.answers.batches import Index, named_batch_tallies, take
from simstudy.answers.tallies import Curve, Tallies, join_tallies
from simstudy.contracts.draw import Target
from simstudy.contracts.guarantee import Guarantee

Picture = Literal["sets", "steps", "band"]


@dataclass(frozen=True, eq=False, slots=True, kw_only=True)
class Answer(ABC):
    """What a method returns.

    Parameters
    ----------
    target : str or Target, optional
        The part of the truth that the answer is about. By default it is the whole truth.
    guarantee : Guarantee, optional
        What the method promises. By default that is about 1 - alpha coverage.
    extras : dict of float or Curve, optional
        Values of the method's own, such as an effective sample size, to be averaged.

    Notes
    -----
    Every kind of answer takes these three keywords. Subclass this only for a new kind.

    Examples
    --------
    >>> promise = simstudy.Guarantee(lower=0.95)
    >>> answer = simstudy.Intervals(0.1, 0.9, target="mean", guarantee=promise, extras={"steps": 7})
    >>> isinstance(answer, Answer)
    True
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

    def tally_batch(self, truth: object, size: int, alpha: float) -> Tallies:
        """The tallies and extras of `size` replications, whose values lead with that axis.

        The rows are those that `score` and `tally` give one at a time. One replication that is
        not valid raises for the whole batch; `at` serves to find it.
        """
        with np.errstate(all="ignore"):
            own = self._tally_batch(truth, size, alpha)
        return join_tallies(own, named_batch_tallies(self.extras, size))

    def _tally_batch(self, truth: object, size: int, alpha: float) -> Tallies:
        scores = [self.at(at, size).score(take(truth, at, size), alpha) for at in range(size)]
        return self.tally(scores, alpha)

    def at(self, index: Index, size: int) -> Self:
        """Of a batch of `size`, one replication's answer or, for several, a smaller batch."""
        own = [each.name for each in fields(self) if each.name not in ("guarantee", "names")]
        return replace(self, **{name: take(getattr(self, name), index, size) for name in own})

    def picture(self, data: object) -> Picture | None:
        """How `plot.example` draws `lower` and `upper` over the truth, if it can.

        They are "sets" at test points, sets at "steps" in time, or a "band" around curves.
        """
        return None

    @classmethod
    def default_guarantee(cls, alpha: float) -> Guarantee:
        """What a method that promises nothing is held to."""
        return Guarantee(lower=1 - alpha, exact=False)
