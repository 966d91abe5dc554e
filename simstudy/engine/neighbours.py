"""A batched method must give a replication the same answer whatever else is in its batch."""

import warnings

import numpy as np

from simstudy.answers.base import Answer
from simstudy.answers.tallies import Ragged, Tallies
from simstudy.contracts.batches import block_of
from simstudy.contracts.streams import global_generators_state, stream
from simstudy.engine.batches import Batch, BatchReplicator
from simstudy.engine.heartbeat import IDLE, REPLICATION, SLOT
from simstudy.engine.records import is_close
from simstudy.engine.replicate import IN_BATCH

# A prime, so that it is unlikely to be the length of another axis too.
SIZE = 23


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


def _probe(replicator: BatchReplicator, slot: int, batch: Batch) -> str | None:
    size, alpha = len(batch.replications), replicator.job.arms[slot][1]

    def answer(members: Batch) -> tuple[Answer, object]:
        rng = stream(0, "neighbours")
        found = replicator.call(slot, members, 0, rng)
        return found, (rng.random(), global_generators_state())

    def tally(found: Answer, place: int) -> Tallies:
        one = found.at(place, size)
        return one.tally([one.score(batch.truth_at(place), alpha)], alpha)

    try:
        among_others, consumed = answer(batch)
    except (Exception, SystemExit):
        # The run counts it as a failure, of the replications on which it recurs.
        return None
    try:
        among_others.at(0, size)
    except ValueError as error:
        return f"its answer is not one for each replication: {error}"
    for place in sorted({0, size // 2, size - 1}):
        try:
            expected = tally(among_others, place)
        except Exception:
            continue
        try:
            among_copies, consumed_now = answer(batch.select(np.full(size, place)))
            # Data that decide how many random numbers are used decide their neighbours' too.
            is_same = consumed_now != consumed or _are_close(expected, tally(among_copies, place))
        except Exception:
            is_same = bool({"rng", "shared_seed"} & {*replicator.job.arms[slot][0].supplied})
        if not is_same:
            return (
                "its answer for one replication depends on the others in the batch; "
                "give each reduction an axis, such as mean(axis=-1)"
            )
    return None


def _are_close(one: Tallies, other: Tallies) -> bool:
    values = (
        [c.values if isinstance(c, Ragged) else c for c in own.values()] for own in (one, other)
    )
    return one.keys() == other.keys() and all(
        a.shape == b.shape and is_close(a, b).all() for a, b in zip(*values, strict=True)
    )
