"""Collecting one arm's replications and reducing them, many at a time, to tallies."""

import contextlib
import functools
import json
import re
import traceback
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from simstudy.answers.base import Answer
from simstudy.answers.batches import named_batch_tallies, take
from simstudy.answers.tallies import Curve, Ragged, Tallies, join_tallies, named_tallies
from simstudy.contracts.guarantee import Guarantee
from simstudy.numerics.arrays import BoolArray, IntArray

ENGINE = str(Path(__file__).parent)
LIMIT_ERROR = re.compile(r"TimeoutError|\w*MemoryError|Crash")
# Other libraries and machines may sum in another order.
ROUNDING = 1e-7
SCALARS = {type(None), float, np.float64, int}
MUTABLE = {np.ndarray, list}


class AnsweredBatch(NamedTuple):
    """`truths` has each replication's own, where they could not be stacked into `truth`."""

    replications: IntArray
    answer: Answer
    truth: object
    truths: list[object] | None
    counts: dict[str, int]
    seconds: float

    def select(self, first: int, last: int) -> "AnsweredBatch":
        part, size = slice(first, last), len(self.replications)
        answer, truth = self.answer.at(part, size), take(self.truth, part, size)
        truths = self.truths and self.truths[part]
        return AnsweredBatch(self.replications[part], answer, truth, truths, *self[-2:])


class Recorder:
    """`pending` holds (replication, answer type, score, guarantee, extras, counts) tuples."""

    def __init__(self, alpha: float) -> None:
        self.alpha = alpha
        self.pending: list[tuple[Any, ...]] = []
        self.failures: dict[int, str] = {}
        self.warnings: dict[int, dict[str, None]] = {}
        self.seconds: dict[int, float] = {}
        self.draws: dict[int, int] = {}
        self.extra_names: set[str] = set()
        self.blocks: list[Tallies] = []
        self._bytes = 0

    def fail(self, replication: int, error: BaseException | str) -> None:
        self.failures[replication] = error if isinstance(error, str) else describe_error(error)
        self._bytes += len(self.failures[replication])

    def fail_all(self, replications: Iterable[int], error: BaseException | str) -> None:
        text = error if isinstance(error, str) else describe_error(error)
        for replication in replications:
            self.fail(int(replication), text)

    def warn(self, replication: int, message: str) -> None:
        self.warnings.setdefault(replication, {})[message] = None

    def measure_latest(self) -> int:
        """The bytes in the arrays of the latest score that is pending."""
        score = self.pending[-1][2] if self.pending else None
        return sum(
            getattr(part, "nbytes", 0) for part in (score if type(score) is list else [score])
        )

    def flush(self) -> int:
        """Tally what is pending, and return the bytes that have been added since the last time."""
        pending, self.pending = self.pending, []
        if pending:
            with np.errstate(all="ignore"):
                self._tally(pending)
        self.seconds.clear()
        added, self._bytes = self._bytes, 0
        return added

    def finish(self, done: range) -> list[Tallies]:
        """Blocks that hold each replication of `done` once, though not in order."""
        self.flush()
        if failed := [replication for replication in self.failures if replication in done]:
            errors = np.array([self.failures[replication] for replication in failed], object)
            self.blocks.append({"replication": np.array(failed), "error": errors})
        for block in self.blocks if self.warnings or self.draws else ():
            replications = np.asarray(block["replication"]).tolist()
            if not self.warnings.keys().isdisjoint(replications):
                found = map(self.warnings.get, replications)
                block["warnings"] = np.array([each and "\n".join(each) for each in found], object)
            if self.draws:
                block["draw"] = np.array([self.draws.get(each, -1 - each) for each in replications])
        return self.blocks

    def add_batch(self, batch: AnsweredBatch, wanted: range) -> None:
        """Tally the `wanted` replications of a batch."""
        first, last = batch.replications.searchsorted([wanted.start, wanted.stop])
        try:
            own = batch if last - first == len(batch.replications) else batch.select(first, last)
        except Exception as error:
            return self.fail_all(batch.replications[first:last], error)
        if first < last:
            self._tally_batch(own)

    def _tally_batch(self, batch: AnsweredBatch) -> None:
        answer, size = batch.answer, len(batch.replications)
        if batch.truths is None:
            with contextlib.suppress(Exception):
                guarantee = answer.guarantee or answer.default_guarantee(self.alpha)
                block: Tallies = {
                    "replication": batch.replications,
                    "guarantee": np.array(_as_json(guarantee), object),
                    "seconds": np.full(size, batch.seconds),
                    **answer.tally_batch(batch.truth, size, self.alpha),
                }
                self.extra_names |= {*batch.counts, *(answer.extras or ())}
                return self._keep(join_tallies(block, named_batch_tallies(batch.counts, size)))
        # Scored singly, each replication that is not valid is found and gets its own error.
        for place, replication in enumerate(batch.replications.tolist()):
            try:
                one = answer.at(place, size)
                truth = batch.truths[place] if batch.truths else take(batch.truth, place, size)
                score, extras = copy_score((one.score(truth, self.alpha), one.extras))
            except Exception as error:
                self.fail(replication, error)
            else:
                self.seconds[replication] = batch.seconds
                self.pending.append(
                    (replication, type(one), score, one.guarantee, extras, batch.counts)
                )
        return None

    def _keep(self, block: Tallies) -> None:
        for name, column in block.items():
            values = column.values if isinstance(column, Ragged) else column
            if values.ndim > 1:
                raise ValueError(
                    f"'{name.partition(':')[2]}' must be one number or a simstudy.Curve"
                )
            self._bytes += values.nbytes
        self.blocks.append(block)

    def _tally(self, pending: list[tuple[Any, ...]]) -> None:
        try:
            return self._keep(self._block(pending))
        except Exception as error:
            if len(pending) == 1:
                return self.fail(pending[0][0], error)
        # One bad answer spoils its batch; halving finds it.
        self._tally(pending[: len(pending) // 2])
        return self._tally(pending[len(pending) // 2 :])

    def _block(self, pending: list[tuple[Any, ...]]) -> Tallies:
        replications, kinds, scores, guarantees, extras, counts = zip(*pending, strict=True)
        (kind,) = set(kinds)
        default = kind.default_guarantee(self.alpha)
        texts = {each: _as_json(each or default) for each in set(guarantees)}
        block: Tallies = {
            "replication": np.array(replications),
            "guarantee": np.array([texts[each] for each in guarantees], object),
            "seconds": np.array([self.seconds.get(each, np.nan) for each in replications]),
            **kind.tally(scores, self.alpha),
        }
        self.extra_names.update(*filter(None, extras), *filter(None, counts))
        return join_tallies(block, named_tallies(counts) | named_tallies(extras))


def is_limit_error(error: str) -> bool:
    """Whether it may go away with more time or memory."""
    return bool(LIMIT_ERROR.match(error))


def is_close(one: NDArray[Any], other: NDArray[Any]) -> BoolArray:
    """Which values of a column are the same to rounding, which is relative to their usual size."""
    if one.dtype.kind != "f" or other.dtype.kind != "f":
        return one == other
    usual = np.median(np.abs(finite)) if len(finite := one[np.isfinite(one)]) else 0
    return np.isclose(one, other, ROUNDING, ROUNDING * usual + 1e-300, equal_nan=True)


@functools.lru_cache(maxsize=1024)
def _as_json(guarantee: Guarantee) -> str:
    if not guarantee.lower <= guarantee.upper:
        raise ValueError(f"a guarantee's lower bound must not exceed its upper one: {guarantee}")
    return json.dumps(guarantee._asdict(), default=lambda number: number.item())


def copy_score(value: Any) -> Any:
    """A copy to hold until the batch is tallied, as a method may fill the same array next time."""
    kind = type(value)
    if kind is tuple:
        return _copy_each(value)
    if kind is dict:
        return dict(zip(value, _copy_each(value.values()), strict=True))
    if kind is Curve:
        return Curve(*_copy_each((value.x, value.total, value.count)))
    return value.copy() if kind in MUTABLE else value


def _copy_each(values: Iterable[Any]) -> list[Any]:
    return [
        item
        if (kind := type(item)) in SCALARS
        else item.copy()
        if kind in MUTABLE
        else copy_score(item)
        for item in values
    ]


def describe_error(error: BaseException) -> str:
    """The error in one line, then its traceback from the first frame outside the engine."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(ENGINE):
        frames = frames.tb_next
    headline = " ".join(f"{type(error).__name__}: {error}".split())
    return f"{headline}\n{''.join(traceback.format_exception(type(error), error, frames))}"
