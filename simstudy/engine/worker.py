"""The tasks that a worker process can be given."""

import functools

from simstudy.engine.heartbeat import pulse
from simstudy.engine.job import unpack_job
from simstudy.engine.preflight import find_refusal
from simstudy.engine.records import describe_error
from simstudy.engine.replicate import Lost, Outcome, Replicator
from simstudy.errors import StudyError


@functools.lru_cache(maxsize=4)
def _replicator(payload: bytes) -> Replicator:
    try:
        return Replicator(unpack_job(payload), pulse.beat)
    except Exception as error:
        raise StudyError(
            f"cannot set up the study: {describe_error(error).splitlines()[0]}"
        ) from None


def run_chunk(payload: bytes, start: int, stop: int, seconds: float, *, lost: Lost) -> Outcome:
    # Ending just after a crash keeps the next crash from costing this work again.
    stop = max(lost)[0] + 1 if lost else stop
    return _replicator(payload).run(start, stop, seconds, lost)


def check_jobs(payloads: list[bytes], *, lost: Lost) -> list[str | None]:
    """For each job, why it cannot run, if it cannot."""
    return [find_refusal(_replicator(job), place, lost) for place, job in enumerate(payloads)]


def time_trial(payload: bytes, seconds: float, *, lost: Lost) -> tuple[Outcome, Outcome]:
    """The first replication, which pays for imports and compiling, then more for `seconds`."""
    replicator = _replicator(payload)
    return replicator.run(0, 1, 0, lost), replicator.run(1, 10_000, seconds, lost)
