"""The loop over a chunk's replications: draw, answer, score."""

import functools
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from time import perf_counter

from simstudy.answers.base import Answer
from simstudy.answers.tallies import Tallies
from simstudy.contracts.draw import Draw
from simstudy.contracts.sharing import current
from simstudy.contracts.streams import replication_seed
from simstudy.engine.calls import Answerer, prepare_method, prepare_scenario, role_of
from simstudy.engine.examples import (
    Example,
    answer_example,
    data_example,
    digest_data,
)
from simstudy.engine.generators import seed_all_generators
from simstudy.engine.heartbeat import DRAWING, IDLE, REPLICATION, SLOT, pulse
from simstudy.engine.job import Job
from simstudy.engine.outside_generators import refuse_if_drawn_from
from simstudy.engine.records import Recorder, copy_score

# Scores are tallied after this many replications, or sooner if they are slow or large.
LAP_SIZE, LAP_SECONDS, LAP_BYTES = 512, 0.025, 2**21
TASK_BYTES = 2**23
REPEATED = (
    "the scenario drew the same data twice, so the results are those of one data set; "
    "draw from its `rng` parameter"
)
UNREPORTED = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)
# A step is its replication, with the chunk's place in its task above it and a flag for a batch.
IN_BATCH, PLACE = 2**35, 2**36

# Steps and slots (an arm's place in the job, or DRAWING) that crashed or hung, and how.
Lost = Mapping[tuple[int, int], str]


class Budget:
    """A task ends after its time, when it holds much, or when its worker has leaked memory."""

    def __init__(self, seconds: float) -> None:
        self._looked = perf_counter()
        self.deadline, self.is_spent, self._bytes = self._looked + seconds, False, 0

    def spend(self, size: int) -> None:
        self._bytes += size
        now = perf_counter()
        self.is_spent = now > self.deadline or self._bytes > TASK_BYTES
        if now > self._looked + LAP_SECONDS:
            self._looked = now
            self.is_spent |= pulse.has_leaked()


@dataclass(frozen=True)
class Outcome:
    """For each arm its blocks from `start` to `stop`, where it failed and its extras' names.

    `examples` are by slot. `seeded` says whether the global generators had to be.
    """

    start: int
    stop: int
    seconds: float
    blocks: list[list[Tallies]]
    failed: list[list[int]]
    extras: list[set[str]]
    examples: dict[int, Example]
    seeded: bool


class Replicator:
    """Runs chunks of one job, writing where it is to `beat` so that a crash can be named."""

    def __init__(self, job: Job, beat: memoryview) -> None:
        self.job, self.beat = job, beat
        self.scenario = prepare_scenario(job.scenario, job.seed)
        self.methods = [prepare_method(call, alpha) for call, alpha in job.arms]
        self.roles = [role_of(call) for call, _ in job.arms]
        self.first_seed = replication_seed(job.stream_seed, 0)
        self.recorders = [Recorder(alpha) for _, alpha in job.arms]
        self.examples: dict[int, Example] = {}
        self.lost: Lost = {}
        self.first_step, self.seeds_globals = 0, True
        self.records_draws = job.flaw == "unsteady"

    def run(self, chunk: range, budget: Budget, lost: Lost, place: int, seeded: bool) -> Outcome:
        began = perf_counter()
        self.recorders = [Recorder(alpha) for _, alpha in self.job.arms]
        self.examples, self.lost = {}, lost
        self.first_step, self.seeds_globals = place * PLACE, seeded
        with warnings.catch_warnings():
            warnings.simplefilter("always")
            warnings.showwarning = self._record_warning  # type: ignore[assignment]
            done = chunk.start
            while done < chunk.stop and not budget.is_spent:
                done = self._run_lap(range(done, chunk.stop), budget.deadline)
                self.beat[SLOT] = IDLE
                current.results = current.counts = None
                budget.spend(sum(recorder.flush() for recorder in self.recorders))
                refuse_if_drawn_from()
        finished = range(chunk.start, done)
        return Outcome(
            chunk.start,
            done,
            blocks=[recorder.finish(finished) for recorder in self.recorders],
            failed=[[at for at in each.failures if at in finished] for each in self.recorders],
            extras=[recorder.extra_names for recorder in self.recorders],
            examples=self.examples if chunk.start == 0 else {},
            seconds=perf_counter() - began,
            seeded=seeded,
        )

    def draw(self, replication: int) -> tuple[Draw, bool]:
        """One replication's draw, and whether its data are read-only."""
        seed = self.first_seed + replication
        if self.seeds_globals:
            seed_all_generators(seed, "data")
        return self.scenario(seed)

    def replay(self, replication: int) -> tuple[Draw, Answer]:
        """The draw and the first arm's answer. Errors are raised."""
        draw, frozen = self.draw(replication)
        seed_all_generators(self.first_seed + replication, self.roles[0])
        return draw, self.methods[0](draw, frozen, self.first_seed + replication)

    def _run_lap(self, wanted: range, deadline: float) -> int:
        """Do the first of the `wanted` replications, and return the one to go on from."""
        deadline = perf_counter() + LAP_SECONDS
        arms = list(enumerate(self.methods))
        for replication in wanted[:LAP_SIZE]:
            if (drawn := self._try_draw(replication)) is not None:
                self._answer(replication, *drawn, arms)
            if replication == wanted.start:
                size = sum(recorder.measure_latest() for recorder in self.recorders)
                last = replication + LAP_BYTES // (1 + size)
            if replication >= last or perf_counter() > deadline:
                break
        return replication + 1

    def _try_draw(self, replication: int) -> tuple[Draw, bool] | None:
        self.beat[REPLICATION] = step = self.first_step + replication
        self.beat[SLOT] = DRAWING
        current.results = {} if self.job.share else None
        if self.lost and (step, DRAWING) in self.lost:
            self._fail_all(replication, self.lost[step, DRAWING])
            return None
        try:
            drawn = self.draw(replication)
        except (Exception, SystemExit) as error:
            self._fail_all(replication, error)
            return None
        if replication == 0 or self.records_draws:
            self._note_draw(replication, drawn[0])
        return drawn

    def _answer(
        self, replication: int, draw: Draw, frozen: bool, arms: list[tuple[int, Answerer]]
    ) -> None:
        beat, lost, seed = self.beat, self.lost, self.first_seed + replication
        beat[REPLICATION] = step = self.first_step + replication
        for slot, method in arms:
            recorder = self.recorders[slot]
            if lost and (step, slot) in lost:
                recorder.fail(replication, lost[step, slot])
                continue
            beat[SLOT] = slot
            current.counts = counts = {}  # type: ignore[var-annotated]
            try:
                if self.seeds_globals:
                    seed_all_generators(seed, self.roles[slot])
                current.saved, began = 0.0, perf_counter()
                answer = method(draw, frozen, seed)
                recorder.seconds[replication] = self._time_call(slot, began)
                score = copy_score(answer.score(draw.truth, recorder.alpha))
                extras = answer.extras and copy_score(dict(answer.extras))
                if replication == 0:
                    self.examples[slot] = answer_example(answer, draw)
            except (Exception, SystemExit) as error:
                recorder.fail(replication, error)
            else:
                record = replication, type(answer), score, answer.guarantee, extras, counts
                recorder.pending.append(record)

    def _time_call(self, slot: int, began: float) -> float:
        """With the shared work that it was spared. A first call loads code, and is not timed."""
        seconds, called = perf_counter() - began + current.saved, _called_roles()
        if self.roles[slot] in called:
            return seconds
        called.add(self.roles[slot])
        return float("nan")

    def _note_draw(self, replication: int, draw: Draw) -> None:
        if self.records_draws:
            digest = digest_data(draw.data)
            for recorder in self.recorders:
                recorder.draws[replication] = digest
        if replication == 0:
            self.examples[DRAWING] = data_example(draw)
            for recorder in self.recorders if self.job.flaw == "constant" else ():
                recorder.warn(0, REPEATED)

    def _fail_all(self, replication: int, error: BaseException | str) -> None:
        for recorder in self.recorders:
            recorder.fail(replication, error)

    def _record_warning(self, message: object, category: type[Warning], *place: object) -> None:
        slot, step = self.beat[SLOT], self.beat[REPLICATION]
        if slot != IDLE and not issubclass(category, UNREPORTED):
            text = " ".join(f"{category.__name__}: {message}".split())
            text += " (counted once for each batch)" if step & IN_BATCH else ""
            for recorder in self.recorders if slot == DRAWING else [self.recorders[slot]]:
                recorder.warn(step % IN_BATCH, text)


@functools.cache
def _called_roles() -> set[str]:
    """In a cache, since a worker empties those between runs."""
    return set()
