"""CPU time per replication: ours through the runner, and the baseline's in turns with it."""

import statistics
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil
from threadpoolctl import threadpool_limits

from benchmarks.workload import Workload
from simstudy.api import registry_of
from simstudy.engine.replay import replay_arm
from simstudy.engine.schedule import Schedule
from simstudy.engine.session import Session, open_session
from simstudy.store.files import Folder
from simstudy.store.replications import ReplicationStore

ROUNDS = 3
ROUND_SECONDS = 1.5
# The time of a slow replication varies with its data, so both sides must see enough of the same.
LEAST_REPLICATIONS = 20


@dataclass(frozen=True)
class Timing:
    """Medians over the rounds, in milliseconds."""

    ours: float
    baseline: float


def timed(workload: Workload) -> Timing:
    study = workload.study | {"workers": 1}
    with open_session(study, registry_of(None), bare_names=True) as session, threadpool_limits(1):
        arms = [row.arm for row in session.plan.rows]
        # The first trial takes the start-up: imports, and loading or compiling code.
        session.dispatcher.trial(arms, 0.2)
        _, trial = session.dispatcher.trial(arms, 0.2)
        count = max(
            LEAST_REPLICATIONS, int(ROUND_SECONDS / trial.seconds * (trial.stop - trial.start))
        )
        calls, began = [], time.process_time()
        while len(calls) < LEAST_REPLICATIONS and (not calls or time.process_time() < began + 30):
            replay = replay_arm(arms[0], len(calls))
            calls.append(workload.baseline(replay))
            workload.agree(replay, calls[-1]())
        rounds = [(_ours(session, count), _baseline(calls)) for _ in range(ROUNDS)]
    return Timing(*(1000 * statistics.median(times) for times in zip(*rounds, strict=True)))


def _ours(session: Session, count: int) -> float:
    """Draw, method, scoring and storing to disk, in the worker and in this process together."""
    options = session.options.model_copy(update={"replications": count})
    with tempfile.TemporaryDirectory() as folder:
        store = ReplicationStore(Folder(Path(folder)))
        before = count_cpu_seconds()
        schedule = Schedule(session.plan.arms_by_design(), store, options)
        session.dispatcher.carry_out(schedule, lambda chunks: None)
        seconds = count_cpu_seconds() - before
        for progress in schedule.arms:
            if "error" in store.table(progress.arm.key, count, "error".__eq__).column_names:
                raise RuntimeError(f"{progress.arm.method.name} failed, so its time means nothing")
    return seconds / count


def count_cpu_seconds() -> float:
    children = (child.cpu_times() for child in psutil.Process().children(recursive=True))
    return time.process_time() + sum(times.user + times.system for times in children)


def _baseline(calls: list) -> float:
    count, batch, began = 0, 1, time.process_time()
    while (seconds := time.process_time() - began) < ROUND_SECONDS:
        for turn in range(count, count + batch):
            calls[turn % len(calls)]()
        count += batch
        # Reading the clock costs a system call, too much to pay on every light call.
        batch = max(1, min(count, int(0.05 * count / max(seconds, 1e-4))))
    return seconds / count
