"""A batched method must give a replication the same answer whatever else is in its batch."""

import contextlib
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from simstudy.answers.base import Answer
from simstudy.answers.tallies import Ragged, Tallies
from simstudy.contracts.batches import block_of
from simstudy.contracts.streams import global_generators_state, stream
from simstudy.engine.batches import Batch, BatchReplicator
from simstudy.engine.heartbeat import IDLE, REPLICATION, SLOT
from simstudy.engine.records import describe_error, is_close
from simstudy.engine.replicate import IN_BATCH

# A prime, so that it is unlikely to be the length of another axis too.
SIZE = 23
# What happens with one stream of random numbers may be chance.
STREAMS = 8


def find_leak(replicator: BatchReplicator) -> str | None:
    """Why one of the job's batched methods must be refused, if one must."""
    beat, span = replicator.beat, block_of(0, replicator.largest)
    try:
        with warnings.catch_warnings(action="ignore"):
            block = replicator.draw_block(span if replicator.scenario_size else span[:SIZE])
            for slot, size in enumerate(replicator.sizes):
                beat[REPLICATION] = step = replicator.first_step + IN_BATCH
                beat[SLOT] = slot
                name = replicator.job.arms[slot][0].name
                try:
                    batch = block.batch(span[: min(size, SIZE)]) if size else None
                except TypeError as error:
                    return f"method '{name}' is batched: {error}"
                except ValueError:
                    # Draws of different shapes are answered one at a time.
                    continue
                if (
                    batch
                    and (step, slot) not in replicator.lost
                    and (leak := _probe(replicator, slot, batch))
                ):
                    return f"method '{name}' is batched, but {leak}"
    finally:
        beat[SLOT] = IDLE
    return None


class _Call(NamedTuple):
    """What a method gave or raised, and where it left the generators."""

    result: Answer | BaseException
    consumed: object


def _probe(replicator: BatchReplicator, slot: int, batch: Batch) -> str | None:
    size, alpha = len(batch.replications), replicator.job.arms[slot][1]

    def call(members: Batch, seed: int = 0) -> _Call:
        rng = stream(seed, "neighbours")
        result: Answer | BaseException
        try:
            result = replicator.call(slot, members, seed, rng)
        except (Exception, SystemExit) as error:
            result = error
        return _Call(result, (rng.random(), global_generators_state()))

    def tally(found: _Call, place: int) -> Tallies | None:
        if not isinstance(found.result, BaseException):
            with contextlib.suppress(Exception):
                one = found.result.at(place, size)
                return one.tally([one.score(batch.truth_at(place), alpha)], alpha)
        return None

    among_others = call(batch)
    if isinstance(among_others.result, BaseException):
        return _probe_error(call, batch, among_others.result)
    try:
        among_others.result.at(0, size)
    except ValueError as problem:
        return f"its answer is not one for each replication: {problem}"
    for place in sorted({0, size // 2, size - 1}):
        copies = batch.select(np.full(size, place))
        expected = tally(among_others, place)
        if expected is None or _are_close(expected, tally(call(copies), place)):
            continue
        # Data that decide how many random numbers are used decide their neighbours' too.
        if any(call(batch, s).consumed != call(copies, s).consumed for s in range(STREAMS)):
            continue
        # The run itself warns of a method that does not repeat itself.
        if _are_close(expected, tally(call(batch), place)):
            return (
                "its answer for one replication depends on the others in the batch; "
                "give each reduction an axis, such as mean(axis=-1)"
            )
    return None


def _probe_error(
    call: Callable[[Batch, int], _Call], batch: Batch, error: BaseException
) -> str | None:
    """Arrays that are broadcast along the wrong axis would pass in a batch as long as that axis.

    Any other error is a failure, which the run counts for the replications on which it recurs.
    """
    size = len(batch.replications)
    singles = [batch.select(slice(place, place + 1)) for place in range(size)]
    if isinstance(error, MemoryError) or any(
        isinstance(call(batch, seed).result, Answer)
        or not all(
            isinstance(call(single, seed * size + place).result, Answer)
            for place, single in enumerate(singles)
        )
        for seed in range(STREAMS)
    ):
        return None
    return (
        f"it fails on {size} replications together and on none of them alone, as when "
        f"keepdims=True is missing: {describe_error(error).splitlines()[0]}"
    )


def _are_close(one: Tallies, other: Tallies | None) -> bool:
    if other is None:
        return False
    values = (
        [c.values if isinstance(c, Ragged) else c for c in own.values()] for own in (one, other)
    )
    return one.keys() == other.keys() and all(
        a.shape == b.shape and is_close(a, b).all() for a, b in zip(*values, strict=True)
    )
