"""Feeding chunks to a pool and storing what comes back."""

import functools
import math
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait

from simstudy.engine import worker
from simstudy.engine.heartbeat import DRAWING
from simstudy.engine.job import Job, packed
from simstudy.engine.pools import Pool
from simstudy.engine.replicate import Outcome
from simstudy.engine.schedule import CHUNK_SECONDS, Chunk, Schedule
from simstudy.errors import StudyError
from simstudy.plan import Arm, Plan

CHECKS_PER_TASK = 50


class Dispatcher:
    def __init__(self, plan: Plan, pool: Pool, *, share: bool) -> None:
        self.plan, self.pool, self.share = plan, pool, share
        self.payload = functools.lru_cache(maxsize=64)(self._payload)

    def _payload(self, *arms: Arm) -> bytes:
        job = Job.of(list(arms), share=self.share)
        return packed(job, self.plan.sources, with_files=self.pool.remote)

    def check(self, jobs: list[list[Arm]] | None = None) -> None:
        """Draw once from every design, and refuse the study if one cannot be drawn or used."""
        jobs = list(self.plan.arms_by_design().values()) if jobs is None else jobs
        workers = self.pool.size()
        size = min(CHECKS_PER_TASK, math.ceil(len(jobs) / workers)) or 1
        for first in range(0, len(jobs), size * workers):
            turn = jobs[first : first + size * workers]
            payloads = [self.payload(*arms) for arms in turn]
            batches = [payloads[at : at + size] for at in range(0, len(turn), size)]
            futures = [self.pool.submit(worker.check_jobs, batch) for batch in batches]
            reasons = [reason for future in futures for reason in future.result()]
            for arms, reason in zip(turn, reasons, strict=True):
                if reason is not None:
                    raise StudyError(self._located(arms[0], reason))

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
                _store(schedule, chunk, outcome)
                schedule.complete(chunk, outcome.stop, outcome.seconds)


def _store(schedule: Schedule, chunk: Chunk, outcome: Outcome) -> None:
    store, arms = schedule.store, [progress.arm for progress in chunk.members]
    for slot, content in outcome.examples.items():
        store.write_example(arms[0].design.key if slot == DRAWING else arms[slot].key, content)
    for arm, blocks in zip(arms, outcome.blocks, strict=True):
        store.write(arm.key, range(outcome.start, outcome.stop), blocks)
