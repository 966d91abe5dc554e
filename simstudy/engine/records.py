"""Collecting one arm's replications and reducing them, a batch at a time, to tallies."""

import functools
import json
import traceback
from pathlib import Path
from typing import Any

import numpy as np

from simstudy.answers.tallies import Curve, Tallies, named_tallies
from simstudy.contracts.guarantee import Guarantee

ENGINE = str(Path(__file__).parent)
SCALARS = {type(None), float, np.float64, int}


class Recorder:
    """`pending` holds (replication, answer type, score, guarantee, extras, counts) tuples."""

    def __init__(self, alpha: float) -> None:
        self.alpha = alpha
        self.pending: list[tuple[Any, ...]] = []
        self.failures: dict[int, str] = {}
        self.warnings: dict[int, dict[str, None]] = {}
        self.blocks: list[Tallies] = []

    def fail(self, replication: int, error: BaseException | str) -> None:
        self.failures[replication] = error if isinstance(error, str) else describe_error(error)

    def warn(self, replication: int, message: str) -> None:
        self.warnings.setdefault(replication, {})[message] = None

    def flush(self) -> None:
        pending, self.pending = self.pending, []
        if pending:
            with np.errstate(all="ignore"):
                self._tally(pending)

    def finished(self) -> list[Tallies]:
        """Blocks that hold every replication once, though not in order."""
        self.flush()
        if self.failures:
            errors = np.array(list(self.failures.values()), object)
            self.blocks.append({"replication": np.array(list(self.failures)), "error": errors})
        for block in self.blocks if self.warnings else ():
            found = map(self.warnings.get, block["replication"])  # type: ignore[arg-type]
            block["warnings"] = np.array([each and "\n".join(each) for each in found], object)
        return self.blocks

    def _tally(self, pending: list[tuple[Any, ...]]) -> None:
        try:
            return self.blocks.append(self._block(pending))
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
        block = {
            "replication": np.array(replications),
            "guarantee": np.array([texts[each] for each in guarantees], object),
            **kind.tally(scores, self.alpha),
        }
        for name, column in (named_tallies(counts) | named_tallies(extras)).items():
            if name in block:
                raise ValueError(f"'{name.split(':')[1]}' is already a measure of this answer")
            block[name] = column
        return block


@functools.lru_cache(maxsize=1024)
def _as_json(guarantee: Guarantee) -> str:
    if not guarantee.lower <= guarantee.upper:
        raise ValueError(f"a guarantee's lower bound must not exceed its upper one: {guarantee}")
    return json.dumps(guarantee._asdict(), default=lambda number: number.item())


def copy_score(value: Any) -> Any:
    """A copy to hold until the batch is tallied, as a method may fill the same array next time."""
    kind = type(value)
    if kind is tuple:
        return [item if type(item) in SCALARS else copy_score(item) for item in value]
    if kind is np.ndarray or kind is list:
        return value.copy()
    if kind is dict:
        return {
            key: item if type(item) in SCALARS else copy_score(item) for key, item in value.items()
        }
    return Curve(*copy_score((value.x, value.total, value.count))) if kind is Curve else value


def describe_error(error: BaseException) -> str:
    """The error in one line, then its traceback from the first frame outside the engine."""
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith(ENGINE):
        frames = frames.tb_next
    headline = " ".join(f"{type(error).__name__}: {error}".split())
    return f"{headline}\n{''.join(traceback.format_exception(type(error), error, frames))}"
