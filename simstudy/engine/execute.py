"""Feeding tasks to a pool and storing what comes back."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait

from simstudy.config.plan import Arm, Design, Plan
from simstudy.engine import worker
from simstudy.engine.heartbeat import DRAWING
from simstudy.engine.identity.values import content_of
from simstudy.engine.job import Flaw, Job, pack_jobs
from simstudy.engine.pools import Pool
from simstudy.engine.recheck import MOST_ARMS, DrawHistory, Sample, spread
from simstudy.engine.replicate import Outcome
from simstudy.engine.schedule import TASK_SECONDS, Chunk, Schedule
from simstudy.errors import StudyError
from simstudy.store.replications import Tallied

CHECKS_PER_TASK = 200
# Small parts are merged during a long run too, as clusters limit the number of files.
PARTS_BETWEEN_MERGES = 500

Arms = tuple[Arm, ...]


class Dispatcher:
    """`flaws` has what is wrong with the draws of a scenario, by its name, or of one design."""

    def __init__(self, plan: Plan, pool: Pool, *, share: bool) -> None:
        self.plan, self.pool, self.share = plan, pool, share
        self.flaws: dict[str, Flaw] = {}
        self.worker_seconds = 0.0
        self._seeds_globals = False
        self._histories: dict[Design, DrawHistory] = {}
        self._payload = functools.lru_cache(maxsize=4)(self._pack)

    def _pack(self, *groups: Arms) -> bytes:
        jobs = [Job.of(arms, self.share, self.flaw_of(arms[0])) for arms in groups]
        return pack_jobs(jobs, self.plan.sources, with_files=self.pool.remote)

    def check(
        self, groups: Sequence[Sequence[Arm]] | None = None, *, may_fail: bool = False
    ) -> None:
        """Draw once from every design, and refuse the study if one cannot be drawn or used.

        With `may_fail`, a scenario that only raises errors is left to fail in the run.
        """
        jobs = list(map(tuple, self.plan.arms_by_design().values() if groups is None else groups))
        firsts: dict[str, list[Arm]] = {}
        for first, *_ in jobs:
            firsts.setdefault(first.design.scenario.name, []).append(first)
        # The checks that cost more than a draw are made on some cells of each scenario.
        probed = {arm for own in firsts.values() for arm in spread(own, MOST_ARMS)}
        workers = self.pool.size()
        tasks = _cut(jobs, min(CHECKS_PER_TASK, math.ceil(len(jobs) / workers)))
        while turn := list(itertools.islice(tasks, workers)):
            futures = [
                self.pool.submit(worker.check_jobs, self._pack(*own), [a[0] in probed for a in own])
                for own in turn
            ]
            for own, future in zip(turn, futures, strict=True):
                for (arm, *_), finding in zip(own, future.result(), strict=True):
                    if finding.refusal is not None and not (may_fail and finding.always_fails):
                        raise StudyError(self.locate(arm, finding.refusal))
                    if finding.flaw == "unsteady":
                        self.flaws[arm.design.scenario.name] = finding.flaw
                    elif finding.flaw:
                        self.flaws[arm.design.key] = finding.flaw

    def flaw_of(self, arm: Arm) -> Flaw | None:
        return self.flaws.get(arm.design.scenario.name) or self.flaws.get(arm.design.key)

    def locate(self, arm: Arm, reason: str) -> str:
        values = next(
            row.values
            for row in self.plan.rows
            if row.arm.design is arm.design and row.arm.method is arm.method
        )
        cell = " ".join(f"{key}={value}" for key, value in values.items())
        return f"at {cell}: {reason}" if cell else reason

    def compute(self, sample: Sample, seconds: float | None) -> list[Outcome]:
        """The outcomes of all of `sample`, or of what one worker does of it in `seconds`."""
        outcomes: list[Outcome] = []
        while len(outcomes) < len(sample):
            # A task that ends early is taken up again at its next range.
            rest = [((arm,), span) for arm, span in sample[len(outcomes) :]]
            outcomes += self._submit(rest, seconds or math.inf).result()
            if seconds is not None:
                break
        return outcomes

    def trial(self, arms: Sequence[Arm], seconds: float) -> tuple[Outcome, Outcome]:
        """The first replication, which pays for imports and compiling, then more for `seconds`."""
        (first,) = self._submit([(tuple(arms), range(1))], 0).result()
        (rest,) = self._submit([(tuple(arms), range(1, 10**7))], seconds).result()
        return first, rest

    def _submit(self, work: Sequence[tuple[Arms, range]], seconds: float) -> Future[list[Outcome]]:
        payload, spans = self._payload(*(arms for arms, _ in work)), [span for _, span in work]
        return self.pool.submit(worker.run_task, payload, spans, seconds, self._seeds_globals)

    def carry_out(self, schedule: Schedule, after_storing: Callable[[list[Chunk]], None]) -> None:
        """`after_storing` is told of each task's chunks, and with none at least every second."""
        running: dict[Future[list[Outcome]], list[Chunk]] = {}
        store, merged = schedule.store, len(schedule.store.parts.parts)
        while True:
            workers = self.pool.size()
            # One task more than there are workers, so that none waits while a part is written.
            while len(running) <= workers and (task := schedule.next_task(workers)):
                work = [(chunk.arms, range(chunk.start, chunk.stop)) for chunk in task]
                running[self._submit(work, 2 * TASK_SECONDS)] = task
            after_storing([])
            if not running:
                return
            for future in wait(running, TASK_SECONDS, FIRST_COMPLETED).done:
                task, outcomes = running.pop(future), future.result()
                self._refuse_changed_inputs()
                self._store(schedule, task, outcomes)
                after_storing(task[: len(outcomes)])
            if len(store.parts.parts) > merged + PARTS_BETWEEN_MERGES:
                store.merge({key for p in schedule.arms for key in (p.arm.key, p.arm.design.key)})
                merged = len(store.parts.parts)

    def _refuse_changed_inputs(self) -> None:
        """A worker that read a file now would mix its new content with the old."""
        for path, content in self.plan.inputs.items():
            if not path.is_file() or content_of(path) != content:
                raise StudyError(
                    f"{path} changed during the run. What is stored is from its earlier content; "
                    "restore that to resume, or use recompute=all"
                )

    def _store(self, schedule: Schedule, task: list[Chunk], outcomes: list[Outcome]) -> None:
        tallied, examples = [], {}
        for chunk, outcome in zip(task, outcomes, strict=False):
            arms, span = chunk.arms, range(outcome.start, outcome.stop)
            design = arms[0].design
            if self.flaw_of(arms[0]) == "unsteady":
                if design not in self._histories:
                    own = (progress.arm for progress in schedule.designs[design])
                    self._histories[design] = DrawHistory(own, schedule.store)
                self._histories[design].add(arms[0], outcome)
            for slot, example in outcome.examples.items():
                examples[design.key if slot == DRAWING else arms[slot].key] = example
            for arm, blocks in zip(arms, outcome.blocks, strict=True):
                tallied.append(Tallied(arm.key, span, blocks, arm.method.name))
            self._seeds_globals |= outcome.seeded
            self.worker_seconds += outcome.seconds
        if examples:
            schedule.store.write_examples(examples)
        schedule.store.write_all(tallied)
        for chunk in task[len(outcomes) :]:
            schedule.complete(chunk, chunk.start, 0, [])
        for chunk, outcome in zip(task, outcomes, strict=False):
            schedule.complete(chunk, outcome.stop, outcome.seconds, outcome.failed)


def _cut(jobs: list[Arms], size: int) -> Iterator[list[Arms]]:
    return (jobs[first : first + size] for first in range(0, len(jobs), max(size, 1)))
