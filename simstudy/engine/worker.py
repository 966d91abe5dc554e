"""The tasks that a worker process can be given."""

import functools

from simstudy.engine.batches import BatchReplicator, make_replicator
from simstudy.engine.generators import Tripwire
from simstudy.engine.heartbeat import DRAWING, pulse
from simstudy.engine.job import unpack_jobs
from simstudy.engine.preflight import Finding, inspect_job
from simstudy.engine.records import describe_error
from simstudy.engine.replicate import IN_BATCH, PLACE, Budget, Lost, Outcome, Replicator
from simstudy.errors import StudyError


@functools.lru_cache(maxsize=4)
def _replicators(payload: bytes) -> list[Replicator]:
    try:
        return [make_replicator(job, pulse.beat) for job in unpack_jobs(payload)]
    except Exception as error:
        problem = describe_error(error).splitlines()[0]
        raise StudyError(f"cannot set up the study: {problem}") from None


def run_task(
    payload: bytes, chunks: list[range], seconds: float, seeded: bool, *, lost: Lost
) -> list[Outcome]:
    """The outcomes of the first chunks, as far as `seconds` and memory go.

    Seeding the global generators costs more than a light replication. Unless they are known to be
    `seeded`, the task is tried without, and done again if it has used them.
    """
    replicators = _replicators(payload)
    if lost:
        # Ending just after a crash keeps the next crash from costing this work again.
        step, slot = max(lost, key=lambda each: (each[0] & ~IN_BATCH, not each[0] & IN_BATCH))
        last, replication = divmod(step & ~IN_BATCH, PLACE)
        chunks = chunks[: last + 1]
        # A block is drawn and answered whole, so ending within that would only repeat its crash.
        is_block = isinstance(replicators[last], BatchReplicator) and slot == DRAWING
        if not (is_block or step & IN_BATCH):
            chunks[last] = range(chunks[last].start, replication + 1)
    while True:
        tripwire, budget, outcomes = Tripwire(), Budget(seconds), []
        for place, (replicator, chunk) in enumerate(zip(replicators, chunks, strict=False)):
            outcomes.append(replicator.run(chunk, budget, lost, place, seeded))
            if budget.is_spent:
                break
        if not seeded and tripwire.is_tripped():
            seeded = True
        elif not tripwire.has_missed_numba():
            return outcomes


def check_jobs(payload: bytes, probed: list[bool], *, lost: Lost) -> list[Finding]:
    """What stands in the way of each job. Those that are `probed` are looked at more closely."""
    pairs = enumerate(zip(_replicators(payload), probed, strict=True))
    return [inspect_job(replicator, place, lost, closely) for place, (replicator, closely) in pairs]
