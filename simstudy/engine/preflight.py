"""One draw of each design before the run, to refuse what could only fail."""

import contextlib
import inspect
import time
import types
import typing
import warnings
from collections.abc import Callable
from typing import NamedTuple

from annotated_types import Predicate

from simstudy.config.plan import Call, annotations_of, build, cached_if_hashable
from simstudy.contracts.batches import LARGEST_BLOCK, batch_size_of, block_of
from simstudy.contracts.draw import Draw
from simstudy.engine.batches import BatchReplicator
from simstudy.engine.calls import KNOWN
from simstudy.engine.examples import data_example, digest_data, has_fractions
from simstudy.engine.heartbeat import DRAWING, IDLE, REPLICATION, SLOT
from simstudy.engine.job import Flaw
from simstudy.engine.neighbours import find_leak
from simstudy.engine.outside_generators import refuse_if_drawn_from
from simstudy.engine.records import describe_error
from simstudy.engine.replicate import PLACE, Lost, Replicator

# A scenario may fail now and then, which is counted. One that fails this often is refused.
ATTEMPTS = 20
REPEATS, REPEAT_SECONDS = 40, 0.005


class Finding(NamedTuple):
    refusal: str | None = None
    flaw: Flaw | None = None
    always_fails: bool = False


def inspect_job(replicator: Replicator, place: int, lost: Lost, closely: bool) -> Finding:
    job, beat = replicator.job, replicator.beat
    scenario = f"scenario '{job.scenario.name}'"
    replicator.lost, replicator.first_step, replicator.seeds_globals = lost, place * PLACE, True
    problems = []
    for attempt in range(ATTEMPTS):
        # A batched scenario fails a whole block at once.
        replication = attempt * LARGEST_BLOCK if batch_size_of(job.scenario.function) else attempt
        beat[REPLICATION] = step = place * PLACE + replication
        if (step, DRAWING) in lost:
            if lost[step, DRAWING].startswith("MemoryError"):
                return Finding(f"{scenario} needs more memory than memory_gb allows")
            problems.append(lost[step, DRAWING])
            continue
        beat[SLOT] = DRAWING
        try:
            with warnings.catch_warnings(action="ignore"):
                draw, _ = replicator.draw(replication)
                flaw = _find_flaw(replicator, replication, draw) if closely else None
        except MemoryError as error:
            return Finding(f"{scenario} needs more memory than memory_gb allows: {error}")
        except (Exception, SystemExit) as error:
            problems.append(describe_error(error))
            continue
        finally:
            beat[SLOT] = IDLE
        refuse_if_drawn_from()
        reasons = (_find_mismatch(call, draw, scenario) for call, _ in job.arms)
        reason = next(filter(None, reasons), None)
        if closely and not reason and isinstance(replicator, BatchReplicator):
            reason = find_leak(replicator)
        return Finding(reason, flaw)
    first = next(iter(inspect.signature(job.scenario.function).parameters))
    advice = f"; its first parameter, '{first}', receives the random generator" * (first != "rng")
    return Finding(f"{scenario} fails: {_shorten(problems[0])}{advice}", always_fails=True)


def _find_flaw(replicator: Replicator, replication: int, draw: Draw) -> Flaw | None:
    """Discrete data may be equal by chance, so quick draws are made many times."""
    digest, deadline = digest_data(draw.data), time.perf_counter() + REPEAT_SECONDS
    stride = len(block_of(0, batch_size_of(replicator.job.scenario.function) or 1))
    # A later draw may fail, which the run will count.
    with contextlib.suppress(Exception):
        for _ in range(REPEATS):
            if digest_data(replicator.draw(replication)[0].data) != digest:
                return "unsteady"
            if time.perf_counter() > deadline:
                break
        others = (replicator.draw(replication + stride * at)[0] for at in range(1, REPEATS))
        if digest and has_fractions(data_example(draw)):
            return "constant" if all(digest_data(d.data) == digest for d in others) else None
    return None


def _shorten(problem: str) -> str:
    headline, *lines = problem.splitlines()
    if headline.startswith(("ValueError", "StudyError")):
        return headline.partition(": ")[2]
    places = [line.strip() for line in lines if line.lstrip().startswith("File ")]
    return f"{headline} ({places[0]})" if places else headline


def _find_mismatch(method: Call, draw: Draw, scenario: str) -> str | None:
    kinds, required, annotations = _read_needs(method.function)
    if kinds and not isinstance(draw.data, kinds):
        wanted = " or ".join(kind.__name__ for kind in kinds)
        given = type(draw.data).__name__
        advice = "".join(f"; {kind.advice}" for kind in kinds if hasattr(kind, "advice"))
        return f"method '{method.name}' takes {wanted} data, but {scenario} draws {given}{advice}"
    for name in required:
        if name not in (draw.known or {}):
            return f"method '{method.name}' must know '{name}', which {scenario} does not reveal"
    return _find_unfit_part(method, annotations)


def _find_unfit_part(method: Call, annotations: dict[str, object]) -> str | None:
    """Parts are built only in workers, so the planner could not check their annotations."""
    for name, value in method.parameters.items():
        for rule in getattr(annotations.get(name), "__metadata__", ()):
            try:
                if isinstance(rule, Predicate) and not rule.func(build(value)):
                    return f"method '{method.name}' cannot take this {name}"
            except ValueError as error:
                return f"method '{method.name}' cannot take this {name}: {error}"
    return None


@cached_if_hashable
def _read_needs(
    function: Callable[..., object],
) -> tuple[tuple[type, ...], list[str], dict[str, object]]:
    """The classes that a method accepts as data, what it must be told, and its annotations."""
    first, *others = inspect.signature(function).parameters.values()
    required = [
        parameter.name.removeprefix(KNOWN)
        for parameter in others
        if parameter.name.startswith(KNOWN) and parameter.default is parameter.empty
    ]
    annotations = annotations_of(function)
    annotation = annotations.get(first.name)
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    options = typing.get_args(annotation) if is_union else (annotation,)
    kinds = tuple(typing.get_origin(option) or option for option in options)
    return kinds if all(map(_is_checkable, kinds)) else (), required, annotations


def _is_checkable(kind: object) -> bool:
    # Python's own types are written loosely (`float` for any number), and protocols by shape.
    loose = ("builtins", "typing", "collections.abc")
    return (
        isinstance(kind, type)
        and kind.__module__ not in loose
        and typing.Protocol not in kind.__bases__
    )
