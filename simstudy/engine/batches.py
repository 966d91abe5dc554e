"""Replications a block at a time, for jobs whose scenario or some of whose methods are batched.

A block is always drawn and answered whole, so the chunks that ask for it change no number.
"""

import copy
import dataclasses
from collections.abc import Collection, Sequence
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from simstudy.answers.base import Answer
from simstudy.answers.batches import take
from simstudy.contracts.batches import LARGEST_BLOCK, batch_size_of, block_of
from simstudy.contracts.draw import Draw
from simstudy.contracts.sharing import current, freeze
from simstudy.engine.calls import KNOWN, Answerer
from simstudy.engine.examples import answer_example
from simstudy.engine.generators import seed_all_generators
from simstudy.engine.heartbeat import DRAWING, REPLICATION, SLOT
from simstudy.engine.job import Job
from simstudy.engine.records import AnsweredBatch
from simstudy.engine.replicate import IN_BATCH, Replicator
from simstudy.numerics.arrays import IntArray

# A block that is cut short is drawn again for its rest, which may add at most a quarter.
REDRAW_FACTOR = 4


class Batch(NamedTuple):
    """`truths` has each replication's own, where they could not be stacked into `draw`."""

    replications: IntArray
    draw: Draw
    frozen: bool
    truths: list[object] | None = None

    def select(self, places: slice | IntArray) -> "Batch":
        size = len(self.replications)
        draw = _take_draw(self.draw, places, size)
        truths = self.truths and [self.truths[at] for at in np.arange(size)[places]]
        return Batch(self.replications[places], draw, freeze(draw.data), truths)

    def single(self, replication: int) -> tuple[Draw, bool]:
        place = int(self.replications.searchsorted(replication))
        draw = _take_draw(self.draw, place, len(self.replications))
        if self.truths:
            draw = dataclasses.replace(draw, truth=self.truths[place])
        return draw, freeze(draw.data)

    def truth_at(self, place: int) -> object:
        return (
            self.truths[place]
            if self.truths
            else take(self.draw.truth, place, len(self.replications))
        )


class Block:
    """The draws of one block, made singly or as one `whole`. Those that failed are left out.

    Of the known values, only those that a batched method has `asked` for are stacked.
    """

    def __init__(
        self,
        singles: dict[int, tuple[Draw, bool]],
        whole: Batch | None = None,
        asked: Collection[str] = (),
    ) -> None:
        self._singles, self._whole, self._asked = singles, whole, asked
        self._batches: dict[range, Batch | None] = {}

    def single(self, replication: int) -> tuple[Draw, bool] | None:
        return self._whole.single(replication) if self._whole else self._singles.get(replication)

    def batch(self, wanted: range) -> Batch | None:
        """Methods get the same arrays, so that they can share work."""
        if wanted not in self._batches:
            self._batches[wanted] = self._make_batch(wanted)
        return self._batches[wanted]

    def _make_batch(self, wanted: range) -> Batch | None:
        if (whole := self._whole) is not None:
            first = wanted.start - int(whole.replications[0])
            is_all = len(wanted) == len(whole.replications)
            return whole if is_all else whole.select(slice(first, first + len(wanted)))
        members = [each for each in wanted if each in self._singles]
        if not members:
            return None
        draws = [self._singles[each][0] for each in members]
        data = stack([each.data for each in draws])
        known = stack(
            [{k: v for k, v in (each.known or {}).items() if k in self._asked} for each in draws]
        )
        truths = [each.truth for each in draws]
        try:
            return Batch(np.array(members), Draw(data, stack(truths), known), freeze(data))
        except (TypeError, ValueError):
            return Batch(np.array(members), Draw(data, None, known), freeze(data), truths)


class BatchReplicator(Replicator):
    def __init__(self, job: Job, beat: memoryview) -> None:
        super().__init__(job, beat)
        self.scenario_size = batch_size_of(job.scenario.function)
        most = self.scenario_size or LARGEST_BLOCK
        self.sizes = [min(batch_size_of(call.function), most) for call, _ in job.arms]
        self.largest = max(self.scenario_size, *self.sizes)
        self._asked = {
            name.removeprefix(KNOWN)
            for call, _ in job.arms
            for name in call.supplied
            if name.startswith(KNOWN) and batch_size_of(call.function)
        }

    def draw(self, replication: int) -> tuple[Draw, bool]:
        if not self.scenario_size:
            return super().draw(replication)
        return self._draw_whole(block_of(replication, self.largest)).single(replication)

    def replay(self, replication: int) -> tuple[Draw, Answer]:
        if not self.sizes[0]:
            return super().replay(replication)
        draw, frozen = self.draw(replication)
        block = self.draw_block(block_of(replication, self.largest))
        own = block_of(replication, self.sizes[0])
        try:
            batch = block.batch(own)
            assert batch is not None
            answer = self.call(0, batch, own.start)
        except Exception:
            seed_all_generators(self.first_seed + replication, self.roles[0])
            return draw, self._singly(0, block)(draw, frozen, self.first_seed + replication)
        place = int(batch.replications.searchsorted(replication))
        return draw, answer.at(place, len(batch.replications))

    def call(self, slot: int, batch: Batch, start: int, rng: Generator | None = None) -> Answer:
        if self.seeds_globals:
            seed_all_generators(self.first_seed + start, self.roles[slot])
        return self.methods[slot](batch.draw, batch.frozen, self.first_seed + start, rng)

    def draw_block(self, span: range) -> Block:
        if not self.scenario_size:
            drawn = ((replication, self._try_draw(replication)) for replication in span)
            return Block({at: own for at, own in drawn if own is not None}, asked=self._asked)
        self.beat[REPLICATION] = step = self.first_step + IN_BATCH + span.start
        self.beat[SLOT] = DRAWING
        error: BaseException | str | None = self.lost.get((step, DRAWING))
        try:
            if error is None:
                whole = self._draw_whole(span)
                for replication in span if self.records_draws else span[: span.start == 0]:
                    self._note_draw(replication, whole.single(replication)[0])
                return Block({}, whole)
        except (Exception, SystemExit) as raised:
            error = raised
        for recorder in self.recorders:
            recorder.fail_all(span, error or "")
        return Block({})

    def _draw_whole(self, span: range) -> Batch:
        seed = self.first_seed + span.start
        if self.seeds_globals:
            seed_all_generators(seed, "data")
        draw, frozen = self.scenario(seed, len(span))
        if _take_draw(draw, 0, len(span)).data is draw.data:
            raise ValueError("a batch's data must be arrays that lead with the replication")
        return Batch(np.arange(span.start, span.stop), draw, frozen)

    def _run_lap(self, wanted: range, deadline: float) -> int:
        began, span = perf_counter(), block_of(wanted.start, self.largest)
        wanted = range(wanted.start, min(wanted.stop, span.stop))
        block = self.draw_block(span)
        current.results = {} if self.job.share else None
        answered, singly = self._answer_batches(block, wanted)
        plain = [(slot, method) for slot, method in enumerate(self.methods) if not self.sizes[slot]]
        deadline = max(deadline, began + (1 + REDRAW_FACTOR) * (perf_counter() - began))
        for replication in wanted if plain or singly else ():
            arms = plain + [(s, self._singly(s, block)) for s, own in singly if replication in own]
            if arms and (drawn := block.single(replication)) is not None:
                current.results = {} if self.job.share else None
                self._answer(replication, *drawn, arms)
            if perf_counter() > deadline:
                wanted = range(wanted.start, replication + 1)
                break
        for slot, each in answered:
            self.recorders[slot].add_batch(each, wanted)
        return wanted.stop

    def _answer_batches(
        self, block: Block, wanted: range
    ) -> tuple[list[tuple[int, AnsweredBatch]], list[tuple[int, range]]]:
        """The answers by slot, and the batches to do again one replication at a time."""
        answered, singly = [], []
        for slot, size in enumerate(self.sizes):
            start = wanted.start
            while size and start < wanted.stop:
                own = block_of(start, size)
                start = own.stop
                self.beat[REPLICATION] = step = self.first_step + IN_BATCH + own.start
                self.beat[SLOT] = slot
                try:
                    if (step, slot) in self.lost:
                        singly.append((slot, own))
                    elif (batch := block.batch(own)) is not None:
                        answered.append((slot, self._answer_batch(slot, batch, own.start)))
                except (Exception, SystemExit):
                    singly.append((slot, own))
        return answered, singly

    def _answer_batch(self, slot: int, batch: Batch, start: int) -> AnsweredBatch:
        current.counts = counts = {}  # type: ignore[var-annotated]
        current.saved, began = 0.0, perf_counter()
        answer, size = self.call(slot, batch, start), len(batch.replications)
        seconds = self._time_call(slot, began) / size
        if batch.replications[0] == 0:
            self.examples[slot] = answer_example(answer.at(0, size), batch.single(0)[0])
        # The method may fill the same arrays for its next batch.
        answer = answer.at(np.arange(size), size) if self.sizes[slot] < self.largest else answer
        return AnsweredBatch(
            batch.replications, answer, batch.draw.truth, batch.truths, counts, seconds
        )

    def _singly(self, slot: int, block: Block) -> Answerer:
        """A batched method as a plain one, so that it fails on single replications."""

        def answer(draw: Draw, frozen: bool, seed: int, rng: Generator | None = None) -> Answer:
            replication = seed - self.first_seed
            batch = block.batch(range(replication, replication + 1))
            assert batch is not None
            return self.methods[slot](batch.draw, batch.frozen, seed, rng).at(0, 1)

        return answer


def make_replicator(job: Job, beat: memoryview) -> Replicator:
    functions = [job.scenario.function, *(call.function for call, _ in job.arms)]
    return (BatchReplicator if any(map(batch_size_of, functions)) else Replicator)(job, beat)


def _take_draw(draw: Draw, places: int | slice | IntArray, size: int) -> Draw:
    return Draw(*(take(part, places, size) for part in (draw.data, draw.truth, draw.known)))


def stack(values: Sequence[Any]) -> Any:
    """One value of the same build as each of `values`, whose arrays lead with their place."""
    first = values[0]
    if isinstance(first, float | int | np.ndarray | np.number | np.bool_):
        return np.array(values)
    if any(type(value) is not type(first) for value in values):
        raise TypeError("the draws of a batch must be of one type")
    if isinstance(first, dict):
        if any(value.keys() != first.keys() for value in values):
            raise ValueError("the draws of a batch must have the same names")
        return {key: stack([value[key] for value in values]) for key in first}
    if isinstance(first, tuple | list):
        if first and isinstance(first, list) and isinstance(first[0], float | int):
            return np.array(values)
        parts = [stack(column) for column in zip(*values, strict=True)]
        # In a batch, a list is taken to lead with the replication.
        return getattr(first, "_make", tuple)(parts)
    if dataclasses.is_dataclass(first) and not isinstance(first, type):
        # Past its own checks, which know one replication only.
        stacked = copy.copy(first)
        for name in (field.name for field in dataclasses.fields(first)):
            object.__setattr__(stacked, name, stack([getattr(value, name) for value in values]))
        return stacked
    if first is None or (isinstance(first, str) and len(set(values)) == 1):
        return first
    raise TypeError(
        f"a batched method cannot be given a {type(first).__name__}; "
        "draw numbers and arrays, or tuples, dicts and dataclasses of them"
    )
