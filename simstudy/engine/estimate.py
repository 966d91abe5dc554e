"""What a plan would cost, from a short trial of some of its designs."""

import random
from dataclasses import dataclass

from simstudy.config.plan import Arm
from simstudy.engine.resume import reconcile
from simstudy.engine.session import Session
from simstudy.store.columns import as_table
from simstudy.store.files import Folder, Memory
from simstudy.store.output import earlier_run
from simstudy.store.parts import encode
from simstudy.store.replications import ReplicationStore

SAMPLE = 12
TRIAL_SECONDS = 0.25


@dataclass(frozen=True)
class Cost:
    """`seconds` are those of one worker."""

    seconds: float
    bytes: float
    sampled: int


def estimated_cost(session: Session) -> Cost:
    """Designs are sampled at random, as a regular step could fall in with a sweep."""
    options = session.options
    output = options.output and options.output.expanduser()
    store, earlier = (
        ReplicationStore(Folder(output) if output else Memory()),
        output and earlier_run(output),
    )
    planned = dict.fromkeys(row.arm for row in session.plan.rows)
    stored = reconcile(planned, earlier.lineages if earlier else {}, store, options).stored
    work: list[tuple[list[Arm], int]] = []
    for number, arms in enumerate(session.plan.arms_by_design().values()):
        share = options.share_of(number)
        missing = {arm: sum(map(len, store.missing(stored[arm].key, share))) for arm in arms}
        if any(missing.values()):
            work.append(([arm for arm in arms if missing[arm]], max(missing.values())))
    sample = random.Random(0).sample(work, min(SAMPLE, len(work)))
    session.dispatcher.check([arms for arms, _ in sample])
    seconds = size = 0.0
    for arms, replications in sample:
        each, bytes_each, fixed = _trial(session, arms, TRIAL_SECONDS / len(sample))
        seconds += each * replications
        size += bytes_each * replications + fixed
    scale = len(work) / max(len(sample), 1)
    return Cost(seconds * scale, size * scale, len(sample))


def _trial(session: Session, arms: list[Arm], seconds: float) -> tuple[float, float, int]:
    """The seconds and bytes of one more replication, and the bytes that do not grow."""
    first, rest = session.dispatcher.trial(arms, seconds)
    count = rest.stop - rest.start
    one, many = (
        sum(len(encode(as_table([blocks]))) for blocks in run.blocks) for run in (first, rest)
    )
    bytes_each = max(many - one, 0) / (count - 1) if count > 1 else 100 * len(arms)
    return (
        rest.seconds / count,
        bytes_each,
        sum(array.nbytes for own in first.examples.values() for array in own.values()),
    )
