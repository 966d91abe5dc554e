"""Checking by doing: a few stored replications are computed again, and must come out the same.

That sees what no fingerprint can, such as a script in another language, a data file, an
environment variable or hidden state.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from simstudy.config.plan import Arm
from simstudy.engine.records import is_close, is_limit_error
from simstudy.engine.replicate import Outcome
from simstudy.errors import StudyError
from simstudy.numerics.arrays import IntArray
from simstudy.store.columns import as_table, lists, succeeded
from simstudy.store.replications import ReplicationStore

# Of each method: this share of its replications, within these bounds, from at most so many cells.
SHARE, MOST_CERTAIN, MOST_ARMS = 0.02, 24, 8
# Replications faster than QUICK are sampled further, for as long as SPARE seconds.
QUICK, SPARE, MOST_SPARE = 0.2, 0.05, 100
NOT_ANSWERS = ("replication", "guarantee", "error", "warnings", "seconds", "draw")
# The chance that independent draws are taken for a sequence that recurs.
FALSE_ALARM = 1e-9

Sample = list[tuple[Arm, range]]
Compute = Callable[[Sample, float | None], list[Outcome]]


class Difference(NamedTuple):
    """`unsteady` means that computing it once more gave yet another result."""

    arm: Arm
    replication: int
    kind: Literal["answer", "failure", "unsteady"]


def spread(items: Sequence[Arm], most: int) -> list[Arm]:
    """At most `most` of them, evenly from the first to the last."""
    return [items[at] for at in np.linspace(0, len(items) - 1, min(most, len(items))).astype(int)]


def find_difference(
    arms: Sequence[Arm], total: int, store: ReplicationStore, compute: Compute
) -> Difference | None:
    """Recompute a sample of one method's stored `arms`, in a run of `total` replications of it."""
    count = min(max(int(SHARE * total), 1), MOST_CERTAIN)
    chosen = spread(arms, min(count, MOST_ARMS))
    each = count // len(chosen)
    stored = [(arm, span) for arm in spread(arms, MOST_ARMS) if (span := _usable_span(arm, store))]
    certain = [(arm, span[:each]) for arm in chosen if (span := _usable_span(arm, store))]
    outcomes = compute(certain, None)
    found = _compare_with_store(certain, outcomes, store)
    slowest = max((own.seconds / (own.stop - own.start) for own in outcomes), default=0)
    if found is None and slowest < QUICK:
        spare = [
            (arm, span[each if arm in chosen else 0 :][: MOST_SPARE // len(stored)])
            for arm, span in stored
        ]
        spare = [(arm, span) for arm, span in spare if span]
        found = _compare_with_store(spare, compute(spare, SPARE), store)
    if found is None:
        return None
    span = range(found.replication, found.replication + 1)
    once, again = compute([(found.arm, span)] * 2, None)
    is_steady = _compare(as_table(once.blocks), as_table(again.blocks), once.extras[0]) is None
    # State that the first of them moved on may happen to give the stored result.
    still = _compare_with_store([(found.arm, span)], [once], store)
    return found if is_steady and still else found._replace(kind="unsteady")


def _usable_span(arm: Arm, store: ReplicationStore) -> range:
    """Stored replications that met no limit, short of the very first: state shows after that."""
    start = store.parts.pieces[arm.key][0].start
    window = range(start, start + MOST_CERTAIN + MOST_SPARE)
    stop = [*store.missing(arm.key, window), window[len(window) :]][0].start
    errors = store.errors({arm.key: stop}).get(arm.key, {})
    limited = [at for at, error in errors.items() if is_limit_error(error)]
    gaps = zip([start - 1, *limited], [*limited, stop], strict=True)
    span = max((range(after + 1, before) for after, before in gaps), key=len)
    return span[1:] or span


def _compare_with_store(
    sample: Sample, outcomes: list[Outcome], store: ReplicationStore
) -> Difference | None:
    for (arm, _), outcome in zip(sample, outcomes, strict=False):
        stored = store.table(arm.key, outcome.stop, lambda name: True, outcome.start)
        if (found := _compare(stored, as_table(outcome.blocks), outcome.extras[0])) is not None:
            return Difference(arm, *found)
    return None


def _compare(
    old: pa.Table, new: pa.Table, extras: set[str]
) -> tuple[int, Literal["answer", "failure"]] | None:
    """The first replication that differs. Extras may be timings, and are left out."""
    replications, both = old["replication"].to_numpy(), succeeded(old) & succeeded(new)
    for name in sorted({*old.column_names} & {*new.column_names} - {*NOT_ANSWERS}):
        if ":" in name and name.split(":")[1] in extras:
            continue
        (sizes, values), (new_sizes, new_values) = (
            _flatten(t.filter(both), name) for t in (old, new)
        )
        if (sizes != new_sizes).any():
            return int(replications[both][sizes != new_sizes][0]), "answer"
        if not (close := is_close(values, new_values)).all():
            return int(replications[both].repeat(sizes)[~close][0]), "answer"
    errors = new["error"].to_pylist() if "error" in new.column_names else [None] * len(new)
    for at in np.flatnonzero(succeeded(old) != succeeded(new)):
        if not is_limit_error(errors[at] or ""):
            return int(replications[at]), "failure"
    return None


def _flatten(table: pa.Table, name: str) -> tuple[IntArray, np.ndarray]:
    if pa.types.is_list(table[name].type):
        column = lists(table, name)
        return column.sizes, column.values
    # Whether a number that does not apply is null or NaN depends on the rows tallied with it.
    given = ~pc.is_null(table[name], nan_is_null=True).to_numpy()
    return given.astype(np.intp), table[name].filter(given).to_numpy()


class DrawHistory:
    """The digests of one design's draws, kept when its scenario does not repeat itself."""

    def __init__(self, arms: Iterable[Arm], store: ReplicationStore) -> None:
        self._digests: dict[int, int] = {}
        for slab in store.read({arm.key: 2**62 for arm in arms}, "draw".__eq__):
            if "draw" in slab.table.column_names:
                self._digests |= zip(*slab.table.drop_null().to_pydict().values(), strict=True)

    def add(self, arm: Arm, outcome: Outcome) -> None:
        """Refuse draws that continue as earlier ones did, for longer than chance allows."""
        for block in (block for own in outcome.blocks for block in own if "draw" in block):
            self._digests |= zip(block["replication"].tolist(), block["draw"].tolist(), strict=True)  # type: ignore[union-attr]
        replications = np.array(sorted(self._digests))
        digests = np.array([self._digests[each] for each in replications], np.int64)
        if (pair := find_recurrence(digests)) is not None:
            first, second = replications[list(pair)]
            raise StudyError(
                f"scenario '{arm.design.scenario.name}' draws the same sequence of data from "
                f"replication {first} and from {second}: it uses a generator that starts afresh "
                "in each worker. Draw from its `rng` parameter, or seed the other generator from it"
            )


def find_recurrence(digests: IntArray) -> tuple[int, int] | None:
    """Two places from which the values run alike for longer than independent values would."""
    _, codes, counts = np.unique(digests, return_inverse=True, return_counts=True)
    # An upper estimate of the chance that two draws are equal.
    match = np.square(counts / max(len(codes), 1)).sum()
    if len(counts) in (0, 1, len(codes)):
        return None
    length = int(np.ceil(np.log(FALSE_ALARM / len(codes) ** 2) / np.log(match)))
    if 2 * length > len(codes):
        return None
    # Windows of 1, 2, 4, ... values are numbered from those of half their length.
    reached = 1
    while reached < length:
        step = min(reached, length - reached)
        codes = np.unique(codes[:-step] * len(digests) + codes[step:], return_inverse=True)[1]
        reached += step
    firsts = np.unique(codes, return_index=True)[1][codes]
    later = np.flatnonzero(np.arange(len(codes)) - firsts >= length)
    return (int(firsts[later[0]]), int(later[0])) if len(later) else None
