"""One draw of each design before the run, to refuse what could only fail."""

import inspect
import types
import typing
import warnings
from collections.abc import Callable

from annotated_types import Predicate

from simstudy.config.plan import Call, annotations_of, build
from simstudy.contracts.draw import Draw
from simstudy.contracts.streams import replication_seed, seed_global_generators
from simstudy.engine.calls import KNOWN
from simstudy.engine.heartbeat import DRAWING, IDLE, REPLICATION, SLOT
from simstudy.engine.outside_generators import refuse_if_drawn_from
from simstudy.engine.records import describe_error
from simstudy.engine.replicate import Lost, Replicator

# A scenario may fail now and then, which is counted. One that fails this often is refused.
ATTEMPTS = 20


def find_refusal(replicator: Replicator, place: int, lost: Lost) -> str | None:
    job = replicator.job
    scenario = f"scenario '{job.scenario.name}'"
    problems = []
    for attempt in range(ATTEMPTS):
        turn = place * ATTEMPTS + attempt
        if (turn, DRAWING) in lost:
            if lost[turn, DRAWING].startswith("MemoryError"):
                return f"{scenario} needs more memory than memory_gb allows"
            problems.append(lost[turn, DRAWING])
            continue
        seed = replication_seed(job.seed, attempt)
        seed_global_generators(seed, "data")
        replicator.beat[REPLICATION], replicator.beat[SLOT] = turn, DRAWING
        try:
            with warnings.catch_warnings(action="ignore"):
                draw, _ = replicator.drawn(seed)
        except MemoryError as error:
            return f"{scenario} needs more memory than memory_gb allows: {error}"
        except (Exception, SystemExit) as error:
            problems.append(describe_error(error))
            continue
        finally:
            replicator.beat[SLOT] = IDLE
        refuse_if_drawn_from()
        reasons = (_find_mismatch(call, draw, scenario) for call, _ in job.arms)
        return next(filter(None, reasons), None)
    return f"{scenario} fails: {_shorten(problems[0])}"


def _shorten(problem: str) -> str:
    headline, *lines = problem.splitlines()
    if headline.startswith(("ValueError", "StudyError")):
        return headline.partition(": ")[2]
    places = [line.strip() for line in lines if line.lstrip().startswith("File ")]
    return f"{headline} ({places[0]})" if places else headline


def _find_mismatch(method: Call, draw: Draw, scenario: str) -> str | None:
    kinds, required = _read_needs(method.function)
    if kinds and not isinstance(draw.data, kinds):
        wanted = " or ".join(kind.__name__ for kind in kinds)
        given = type(draw.data).__name__
        return f"method '{method.name}' takes {wanted} data, but {scenario} draws {given}"
    for name in required:
        if name not in (draw.known or {}):
            return f"method '{method.name}' must know '{name}', which {scenario} does not reveal"
    return _find_unfit_part(method)


def _find_unfit_part(method: Call) -> str | None:
    """Parts are built only in workers, so the planner could not check their annotations."""
    annotations = annotations_of(method.function)
    for name, value in method.parameters.items():
        for rule in getattr(annotations.get(name), "__metadata__", ()):
            try:
                if isinstance(rule, Predicate) and not rule.func(build(value)):
                    return f"method '{method.name}' cannot take this {name}"
            except ValueError as error:
                return f"method '{method.name}' cannot take this {name}: {error}"
    return None


def _read_needs(function: Callable[..., object]) -> tuple[tuple[type, ...], list[str]]:
    """The classes that a method accepts as data, and what it must be told."""
    first, *others = inspect.signature(function).parameters.values()
    required = [
        parameter.name.removeprefix(KNOWN)
        for parameter in others
        if parameter.name.startswith(KNOWN) and parameter.default is parameter.empty
    ]
    annotation = annotations_of(function).get(first.name)
    is_union = typing.get_origin(annotation) in (typing.Union, types.UnionType)
    options = typing.get_args(annotation) if is_union else (annotation,)
    kinds = tuple(typing.get_origin(option) or option for option in options)
    return kinds if all(map(_is_checkable, kinds)) else (), required


def _is_checkable(kind: object) -> bool:
    # Python's own types are written loosely (`float` for any number), and protocols by shape.
    loose = ("builtins", "typing", "collections.abc")
    return (
        isinstance(kind, type)
        and kind.__module__ not in loose
        and typing.Protocol not in kind.__bases__
    )
