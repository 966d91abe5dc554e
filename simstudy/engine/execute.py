"""Feeding chunks to a pool and storing what comes back."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait

from simstudy.config.plan import Arm, Plan
from simstudy.engine import worker
from simstudy.engine.heartbeat import DRAWING
from simstudy.engine.identity.values import content_of
from simstudy.engine.job import Job, pack_job
from simstudy.engine.pools import Pool
from simstudy.engine.replicate import Outcome
from simstudy.engine.schedule import CHUNK_SECONDS, Chunk, Schedule
from simstudy.errors import StudyError

CHECKS_PER_TASK, BYTES_PER_TASK = 50, 2**22


class Dispatcher:
    def __init__(self, plan: Plan, pool: Pool, *, share: bool) -> None:
        self.plan, self.pool, self.share = plan, pool, share
        self.payload = functools.lru_cache(maxsize=4)(self._payload)

    def _payload(self, *arms: Arm) -> bytes:
        job = Job.of(list(arms), share=self.share)
        return pack_job(job, self.plan.sources, with_files=self.pool.remote)

    def check(self, jobs: list[list[Arm]] | None = None) -> None:
        """Draw once from every design, and refuse the study if one cannot be drawn or used."""
        jobs = list(self.plan.arms_by_design().values()) if jobs is None else jobs
        workers = self.pool.size()
        batches = self._batches(jobs, min(CHECKS_PER_TASK, math.ceil(len(jobs) / workers)))
        while turn := list(itertools.islice(batches, workers)):
            futures = [self.pool.submit(worker.check_jobs, [*batch.values()]) for batch in turn]
            for batch, future in zip(turn, futures, strict=True):
                for arm, reason in zip(batch, future.result(), strict=True):
                    if reason is not None:
                        raise StudyError(self._located(arm, reason))

    def _batches(self, jobs: list[list[Arm]], size: int) -> Iterator[dict[Arm, bytes]]:
        """Payloads by their first arm. Each holds what its functions capture, which may be much."""
        batch: dict[Arm, bytes] = {}
        for arms in jobs:
            batch[arms[0]] = self.payload(*arms)
            if (
                len(batch) == size
                or sum(map(len, batch.values())) > BYTES_PER_TASK
                or arms is jobs[-1]
            ):
                yield batch
                batch = {}

    def _located(self, arm: Arm, reason: str) -> str:
        values = next(row.values for row in self.plan.rows if row.arm is arm)
        cell = " ".join(f"{key}={value}" for key, value in values.items())
        return f"at {cell}: {reason}" if cell else reason

    def trial(self, arms: list[Arm], seconds: float) -> tuple[Outcome, Outcome]:
        return self.pool.submit(worker.time_trial, self.payload(*arms), seconds).result()

    def _submit(self, chunk: Chunk) -> Future[Outcome]:
        payload = self.payload(*(progress.arm for progress in chunk.members))
        return self.pool.submit(
            worker.run_chunk, payload, chunk.start, chunk.stop, 2 * CHUNK_SECONDS
        )

    def _refuse_changed_inputs(self) -> None:
        """A worker that read a file now would mix its new content with the old."""
        for path, content in self.plan.inputs.items():
            if not path.is_file() or content_of(path) != content:
                raise StudyError(
                    f"{path} changed during the run. What is stored is from its earlier content; "
                    "restore that to resume, or use recompute=all"
                )

    def carry_out(self, schedule: Schedule, report: Callable[[int, int], None]) -> None:
        running: dict[Future[Outcome], Chunk] = {}
        while True:
            report(schedule.done, schedule.total)
            workers = self.pool.size()
            # One chunk more than there are workers, so that none waits while a part is written.
            while len(running) <= workers and (chunk := schedule.next_chunk(workers)):
                running[self._submit(chunk)] = chunk
            if not running:
                return
            for future in wait(running, CHUNK_SECONDS, FIRST_COMPLETED).done:
                chunk, outcome = running.pop(future), future.result()
                self._refuse_changed_inputs()
                _store(schedule, chunk, outcome)
                schedule.complete(chunk, outcome.stop, outcome.seconds)


def _store(schedule: Schedule, chunk: Chunk, outcome: Outcome) -> None:
    store, arms = schedule.store, [progress.arm for progress in chunk.members]
    for slot, content in outcome.examples.items():
        store.write_example(arms[0].design.key if slot == DRAWING else arms[slot].key, content)
    for arm, blocks in zip(arms, outcome.blocks, strict=True):
        store.write(arm.key, range(outcome.start, outcome.stop), blocks)
