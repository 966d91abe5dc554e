"""Which replications each arm still needs, and the chunks that cover them."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from simstudy.analysis.measures import coverage_precision
from simstudy.config.options import Options
from simstudy.config.plan import Arm, Design
from simstudy.store.replications import ReplicationStore

TRIAL = 20
FIRST_CHECKPOINT = 1000
# A kill loses at most the chunks in progress.
CHUNK_SECONDS = 1.0
SHORTEST_CHUNK_SECONDS = 0.1


def checkpoints(options: Options) -> Iterator[int]:
    """The counts at which an arm is looked at. They are fixed, so workers cannot matter."""
    if options.replications > TRIAL:
        yield TRIAL
    count = FIRST_CHECKPOINT
    while options.precision and count < options.replications:
        yield count
        count = 50 * math.ceil(count * 1.2 / 50)
    yield options.replications


@dataclass(eq=False)
class Progress:
    """One arm on its way to `goal`. `todo` is what no worker has been given yet."""

    arm: Arm
    goals: Iterator[int]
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


class Schedule:
    def __init__(
        self, arms: dict[Design, list[Arm]], store: ReplicationStore, options: Options
    ) -> None:
        self.store, self.options = store, options
        self.designs = {
            design: [Progress(arm, checkpoints(options)) for arm in own]
            for design, own in arms.items()
        }
        self.arms = list(itertools.chain.from_iterable(self.designs.values()))
        self._seconds_each: dict[Design, float] = {}
        self._ready: dict[Design, None] = {}
        # Counted in replications of one arm, for the progress bar.
        self.total = len(self.arms) * options.replications
        self.done = sum(
            options.replications - sum(map(len, store.missing(each.arm.key, options.replications)))
            for each in self.arms
        )
        for progress in self.arms:
            self._advance(progress)

    def next_chunk(self, workers: int) -> Chunk | None:
        """The first missing replications of the first design that has any, for all arms at once."""
        design = next(iter(self._ready), None)
        if design is None:
            return None
        waiting = [progress for progress in self.designs[design] if progress.todo]
        start = min(progress.todo[0].start for progress in waiting)
        members = [progress for progress in waiting if progress.todo[0].start == start]
        stop = min(p.todo[0].stop if p in members else p.todo[0].start for p in waiting)
        stop = start + self._size(design, stop - start, workers)
        is_new = start == 0 and not any(self.store.parts(each.arm.key) for each in members)
        if is_new and len(self._ready) > workers:
            # With a design for every worker, a chunk and a file for the trial alone would cost
            # more than the odd failing method does. Workers stop when their time is up.
            stop = min(self.options.replications, FIRST_CHECKPOINT)
        for progress in members:
            rest = range(stop, progress.todo[0].stop)
            progress.todo[:1] = [rest] if rest else []
            progress.running += 1
        if not any(progress.todo for progress in waiting):
            del self._ready[design]
        return Chunk(members, start, stop)

    def complete(self, chunk: Chunk, stop: int, seconds: float) -> None:
        """Note that `chunk` has been stored up to `stop`, which may be short of its end."""
        design = chunk.members[0].arm.design
        self._seconds_each[design] = max(seconds, 1e-6) / (stop - chunk.start)
        self.done += (stop - chunk.start) * len(chunk.members)
        for progress in chunk.members:
            progress.running -= 1
            if rest := range(stop, min(chunk.stop, progress.goal)):
                progress.todo = _joined([*progress.todo, rest])
            self._advance(progress)

    def _size(self, design: Design, available: int, workers: int) -> int:
        each = self._seconds_each.get(design)
        if each is None:
            return min(available, TRIAL)
        seconds = CHUNK_SECONDS
        if len(self._ready) < workers:
            # Shorter towards the end, so that the workers finish together.
            seconds = min(seconds, max(available * each / (2 * workers), SHORTEST_CHUNK_SECONDS))
        size = max(1, int(seconds / each))
        return available if available < 1.5 * size else size

    def _advance(self, progress: Progress) -> None:
        key = progress.arm.key
        while not (progress.todo or progress.running or progress.finished):
            goal = None if self._is_settled(progress) else next(progress.goals, None)
            if goal is None:
                progress.finished = True
                self.done += sum(map(len, self.store.missing(key, self.options.replications)))
            else:
                progress.goal, progress.todo = goal, self.store.missing(key, goal)
        if progress.todo:
            self._ready[progress.arm.design] = None

    def _is_settled(self, progress: Progress) -> bool:
        key, goal, precision = progress.arm.key, progress.goal, self.options.precision
        if 0 < goal <= TRIAL:
            errors = self.store.table(key, goal, {"error"}.__contains__)
            progress.skipped = "error" in errors.column_names and errors["error"].null_count == 0
            return progress.skipped
        if precision and goal >= FIRST_CHECKPOINT:
            return coverage_precision(self.store, key, goal, progress.arm.alpha) <= precision
        return False


def _joined(ranges: list[range]) -> list[range]:
    joined: list[range] = []
    for each in sorted(ranges, key=lambda each: each.start):
        if joined and joined[-1].stop == each.start:
            each = range(joined.pop().start, each.stop)
        joined.append(each)
    return joined
