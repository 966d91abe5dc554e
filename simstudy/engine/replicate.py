"""The loop over a chunk's replications: draw, answer, score."""

import contextlib
import pickle
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from simstudy.answers.tallies import Tallies
from simstudy.contracts.draw import Draw
from simstudy.contracts.sharing import current
from simstudy.contracts.streams import (
    global_generators_state,
    replication_seed,
    seed_global_generators,
)
from simstudy.engine.calls import method_caller, scenario_caller
from simstudy.engine.examples import answer_example, data_example, has_fractions
from simstudy.engine.heartbeat import DRAWING, IDLE, REPLICATION, SLOT, pulse
from simstudy.engine.job import Job
from simstudy.engine.outside_generators import refuse_if_drawn_from
from simstudy.engine.records import Recorder, copy_score

BATCH_SIZE = 512
BATCH_SECONDS = 0.025
REPEATED = (
    "the scenario drew the same data twice, so the results are those of one data set; "
    "draw from its `rng` parameter"
)
UNREPORTED = (DeprecationWarning, PendingDeprecationWarning, ImportWarning, ResourceWarning)

# Replications and slots (an arm's place in the job, or DRAWING) that crashed or hung, and how.
Lost = Mapping[tuple[int, int], str]


@dataclass(frozen=True)
class Outcome:
    """Each arm's blocks for replications `start` to `stop`, and examples by slot."""

    start: int
    stop: int
    seconds: float
    blocks: list[list[Tallies]]
    examples: dict[int, bytes]


class Replicator:
    """Runs chunks of one job, writing where it is to `beat` so that a crash can be named."""

    def __init__(self, job: Job, beat: Any) -> None:
        self.job, self.beat = job, beat
        self.seeds_globals = False
        self.drawn = scenario_caller(job.scenario, job.seed)
        self.methods = [method_caller(call, alpha) for call, alpha in job.arms]
        self.recorders: list[Recorder] = []
        self.examples: dict[int, bytes] = {}

    def run(self, start: int, stop: int, seconds: float, lost: Lost) -> Outcome:
        """Stops early, after at least one replication, once `seconds` have passed."""
        # Seeding the global generators costs more than a light replication, so it waits until
        # they are seen to be used.
        seed_global_generators(0, "unused")
        untouched = global_generators_state()
        outcome = self._attempt(start, stop, seconds, lost)
        if self.seeds_globals or global_generators_state() == untouched:
            return outcome
        self.seeds_globals = True
        return self._attempt(start, stop, seconds, lost)

    def _attempt(self, start: int, stop: int, seconds: float, lost: Lost) -> Outcome:
        began = perf_counter()
        self.recorders = [Recorder(alpha) for _, alpha in self.job.arms]
        self.examples = {}
        done = start
        with warnings.catch_warnings():
            warnings.simplefilter("always")
            warnings.showwarning = self._record_warning  # type: ignore[assignment]
            while done < stop and (done == start or perf_counter() < began + seconds):
                done = self._batch(done, min(done + BATCH_SIZE, stop), lost)
                refuse_if_drawn_from()
                if pulse.has_leaked():
                    break
        blocks = [recorder.finished() for recorder in self.recorders]
        return Outcome(start, done, perf_counter() - began, blocks, self.examples)

    def _batch(self, start: int, stop: int, lost: Lost) -> int:
        deadline = perf_counter() + BATCH_SECONDS
        first_seed = replication_seed(self.job.seed, 0)
        arms = [
            (slot, method, recorder)
            for slot, (method, recorder) in enumerate(
                zip(self.methods, self.recorders, strict=True)
            )
        ]
        for replication in range(start, stop):
            self._replicate(replication, first_seed + replication, arms, lost)
            if perf_counter() > deadline:
                break
        self.beat[SLOT] = IDLE
        current.results = current.counts = None
        for recorder in self.recorders:
            recorder.flush()
        return replication + 1

    def _replicate(self, replication: int, seed: int, arms: list[Any], lost: Lost) -> None:
        beat, seeds_globals = self.beat, self.seeds_globals
        beat[REPLICATION], beat[SLOT] = replication, DRAWING
        current.results = {} if self.job.share else None
        if lost and (replication, DRAWING) in lost:
            return self._fail_all(replication, lost[replication, DRAWING])
        try:
            if seeds_globals:
                seed_global_generators(seed, "data")
            draw, frozen = self.drawn(seed)
        except (Exception, SystemExit) as error:
            return self._fail_all(replication, error)
        if replication == 0:
            self.examples[DRAWING] = data_example(draw)
            self._warn_if_repeated(draw, seed + 1)
        for slot, method, recorder in arms:
            if lost and (replication, slot) in lost:
                recorder.fail(replication, lost[replication, slot])
                continue
            beat[SLOT] = slot
            current.counts = counts = {}  # type: ignore[var-annotated]
            try:
                if seeds_globals:
                    seed_global_generators(seed, f"method/{self.job.arms[slot][0].name}")
                answer = method(draw, frozen, seed)
                score = copy_score(answer.score(draw.truth, recorder.alpha))
                extras = answer.extras and copy_score(dict(answer.extras))
                if replication == 0:
                    self.examples[slot] = answer_example(answer, draw)
            except (Exception, SystemExit) as error:
                recorder.fail(replication, error)
            else:
                record = replication, type(answer), score, answer.guarantee, extras, counts
                recorder.pending.append(record)
        return None

    def _warn_if_repeated(self, first: Draw, next_seed: int) -> None:
        with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
            data = pickle.dumps(first.data)
            # Counts can repeat by chance.
            if has_fractions(first.data) and data == pickle.dumps(self.drawn(next_seed)[0].data):
                for recorder in self.recorders:
                    recorder.warn(0, REPEATED)

    def _fail_all(self, replication: int, error: BaseException | str) -> None:
        for recorder in self.recorders:
            recorder.fail(replication, error)

    def _record_warning(self, message: Any, category: type[Warning], *place: Any) -> None:
        slot = self.beat[SLOT]
        if slot != IDLE and not issubclass(category, UNREPORTED):
            text = " ".join(f"{category.__name__}: {message}".split())
            for recorder in self.recorders if slot == DRAWING else [self.recorders[slot]]:
                recorder.warn(self.beat[REPLICATION], text)
