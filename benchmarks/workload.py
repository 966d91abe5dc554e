"""What a row of the benchmark is."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from simstudy.engine.replay import Replay


@dataclass(frozen=True)
class Workload:
    """One method through the runner, beside a baseline that does one replication per call.

    `study` holds keywords of `simstudy.run` that give one row. `baseline` takes a replayed
    replication, does any set-up, and returns the call to time; that call draws data of the same
    size, as the runner's side must, and then does the peer's work on the replayed data. `agree`
    gets the replay and what the call returned, and raises unless both computed the same thing.

    The target is either `times_faster` than the baseline or `at_most` a multiple of it.
    """

    name: str
    study: dict[str, Any]
    baseline_name: str
    baseline: Callable[[Replay], Callable[[], Any]]
    agree: Callable[[Replay, Any], None]
    times_faster: float | None = None
    at_most: float | None = None
