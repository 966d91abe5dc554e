"""Which replications each arm still needs, and the chunks that cover them."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from simstudy.analysis.measures import coverage_precision
from simstudy.config.options import Options
from simstudy.config.plan import Arm, Design
from simstudy.contracts.batches import batch_size_of, block_of
from simstudy.store.replications import ReplicationStore

TRIAL = 20
FIRST_CHECKPOINT = 1000
# A kill loses at most the tasks in progress. A task is the chunks that a worker is given at once.
TASK_SECONDS = 1.0
SHORTEST_TASK_SECONDS = 0.1
MOST_CHUNKS = 256


def checkpoints(options: Options) -> Iterator[int]:
    """The counts at which an arm is looked at. They are fixed, so workers cannot matter."""
    if options.replications > TRIAL and not options.shard:
        yield TRIAL
    count = FIRST_CHECKPOINT
    while options.precision and count < options.replications:
        yield count
        count = 50 * math.ceil(count * 1.2 / 50)
    yield options.replications


@dataclass(eq=False)
class Progress:
    """One arm on its way to `goal`. `todo` is what no worker has been given yet, of its `share`."""

    arm: Arm
    share: range
    goals: Iterator[int]
    early_failures: int = 0
    goal: int = 0
    todo: list[range] = field(default_factory=list)
    running: int = 0
    finished: bool = False
    skipped: bool = False


@dataclass(frozen=True)
class Chunk:
    members: list[Progress]
    start: int
    stop: int

    @property
    def arms(self) -> tuple[Arm, ...]:
        return tuple(progress.arm for progress in self.members)


class Schedule:
    def __init__(
        self, arms: dict[Design, list[Arm]], store: ReplicationStore, options: Options
    ) -> None:
        self.store, self.options = store, options
        self.designs = {
            design: [Progress(arm, options.share_of(number), checkpoints(options)) for arm in own]
            for number, (design, own) in enumerate(arms.items())
        }
        self.arms = list(itertools.chain.from_iterable(self.designs.values()))
        self._seconds_each: dict[Design, float] = {}
        self._latest_each: float | None = None
        self._ready: dict[Design, None] = {}
        # Counted in replications of one arm, for the progress bar.
        self.total = sum(len(progress.share) for progress in self.arms)
        self.done = self.total - sum(map(self._count_missing, self.arms))
        errors = store.errors(
            {progress.arm.key: min(TRIAL, options.replications) for progress in self.arms}
        )
        for progress in self.arms:
            progress.early_failures = len(errors.get(progress.arm.key, ()))
            self._advance(progress)

    def next_task(self, workers: int) -> list[Chunk]:
        """Chunks of the first designs that lack replications, for about `TASK_SECONDS` of work."""
        task: list[Chunk] = []
        seconds = TASK_SECONDS
        most = min(MOST_CHUNKS, math.ceil(len(self._ready) / workers))
        for design in list(itertools.islice(self._ready, most)):
            task.append(chunk := self._next_chunk(design, workers, seconds))
            each = self._seconds_each.get(design, self._latest_each)
            seconds -= math.inf if each is None else each * (chunk.stop - chunk.start)
            if design in self._ready or seconds < TASK_SECONDS / 2:
                break
        return task

    def _next_chunk(self, design: Design, workers: int, seconds: float) -> Chunk:
        """The first missing replications of a design, for all arms that lack them."""
        waiting = [progress for progress in self.designs[design] if progress.todo]
        start = min(progress.todo[0].start for progress in waiting)
        members = [progress for progress in waiting if progress.todo[0].start == start]
        limit = min(p.todo[0].stop if p in members else p.todo[0].start for p in waiting)
        each, is_crowded = self._seconds_each.get(design), len(self._ready) > workers
        is_new = not any(self.store.count(p.arm.key) or p.running for p in self.designs[design])
        if is_new and (is_crowded or self._latest_each is not None):
            # A chunk for the trial alone would cost more than the odd failing method does.
            # Workers stop when their time is up.
            limit = members[0].share.stop
            limit = min(limit, FIRST_CHECKPOINT) if self.options.precision else limit
            each = self._latest_each or seconds / FIRST_CHECKPOINT
        if each is not None and not is_crowded:
            # Shorter towards the end, so that the workers finish together.
            rest = (limit - start) * each * len(self._ready) / (2 * workers)
            seconds = min(seconds, max(rest, SHORTEST_TASK_SECONDS))
        size = TRIAL if each is None else max(1, int(seconds / each))
        stop = limit if limit - start < 1.5 * size else start + size
        functions = [design.scenario.function, *(p.arm.method.function for p in members)]
        if largest := max(map(batch_size_of, functions)):
            stop = min(block_of(stop - 1, largest).stop, limit)
        for progress in members:
            left = range(stop, progress.todo[0].stop)
            progress.todo[:1] = [left] if left else []
            progress.running += 1
        if not any(progress.todo for progress in waiting):
            del self._ready[design]
        return Chunk(members, start, stop)

    def complete(self, chunk: Chunk, stop: int, seconds: float, failed: list[list[int]]) -> None:
        """Note that `chunk` has been stored up to `stop`, and where each of its arms failed."""
        if stop > chunk.start:
            each = self._latest_each = max(seconds, 1e-6) / (stop - chunk.start)
            self._seconds_each[chunk.members[0].arm.design] = each
        self.done += (stop - chunk.start) * len(chunk.members)
        for progress, failures in itertools.zip_longest(chunk.members, failed):
            progress.running -= 1
            progress.early_failures += sum(replication < TRIAL for replication in failures or ())
            if rest := range(stop, min(chunk.stop, progress.goal)):
                progress.todo = _join([*progress.todo, rest])
            self._advance(progress)

    def _count_missing(self, progress: Progress) -> int:
        return sum(map(len, self.store.missing(progress.arm.key, progress.share)))

    def _advance(self, progress: Progress) -> None:
        while not (progress.todo or progress.running or progress.finished):
            goal = None if self._is_settled(progress) else next(progress.goals, None)
            if goal is None:
                progress.finished = True
                self.done += self._count_missing(progress)
            else:
                wanted = range(progress.share.start, min(goal, progress.share.stop))
                progress.goal, progress.todo = goal, self.store.missing(progress.arm.key, wanted)
        if progress.todo:
            self._ready[progress.arm.design] = None

    def _is_settled(self, progress: Progress) -> bool:
        arm, goal, precision = progress.arm, progress.goal, self.options.precision
        if 0 < goal <= TRIAL and not self.options.shard:
            progress.skipped = progress.early_failures == goal
            return progress.skipped
        if precision and goal >= FIRST_CHECKPOINT:
            return coverage_precision(self.store, arm.key, goal, arm.alpha) <= precision
        return False


def _join(ranges: list[range]) -> list[range]:
    joined: list[range] = []
    for each in sorted(ranges, key=lambda each: each.start):
        if joined and joined[-1].stop == each.start:
            each = range(joined.pop().start, each.stop)
        joined.append(each)
    return joined
