"""A study, resolved into the calls to make. Workers import this, so it stays light."""

import functools
import typing
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol, TypeVar

T = TypeVar("T")


@dataclass(frozen=True, eq=False)
class Recipe:
    """An object, such as a learner, that each worker builds from its configuration."""

    factory: Callable[..., Any]
    arguments: dict[str, Any]
    positional: tuple[Any, ...] = ()


def build(value: Any) -> Any:
    """`value` with every recipe in it built."""
    if isinstance(value, Recipe):
        return value.factory(*build(value.positional), **build(value.arguments))
    if type(value) is dict:
        return {key: build(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(build(item) for item in value)
    return value


def cached_if_hashable(
    read: Callable[[Callable[..., Any]], T],
) -> Callable[[Callable[..., Any]], T]:
    """Remember what is read from a function, as every cell of a sweep asks again."""

    def recall(function: Callable[..., Any]) -> T:
        try:
            return _read_once(read, function)
        except TypeError:
            return read(function)

    return recall


@functools.lru_cache(maxsize=512)
def _read_once(read: Callable[[Any], T], function: object) -> T:
    return read(function)


def annotations_of(function: Callable[..., Any]) -> dict[str, Any]:
    try:
        plain = function.func if isinstance(function, functools.partial) else function
        return typing.get_type_hints(plain, include_extras=True)
    except (NameError, TypeError):
        # Annotations that exist only for a type checker cannot be resolved, and go unchecked.
        return {}


@dataclass(frozen=True, eq=False)
class Call:
    """A scenario or a method with its parameters.

    `supplied` maps each parameter that the runner fills in to what it receives: `alpha`, `rng`,
    `shared_seed`, `design_rng` or `known_NAME`.
    """

    name: str
    function: Callable[..., Any]
    parameters: dict[str, Any]
    supplied: dict[str, str]


@dataclass(frozen=True, eq=False)
class Design:
    """Everything that decides the data. Its arms see the same draws.

    `stream_seed` is the study's `seed`, unless each cell has random numbers of its own.
    """

    key: str
    scenario: Call
    seed: int
    stream_seed: int


class Code(NamedTuple):
    """A digest or a version of each thing that an arm can reach, by name, and one of them all."""

    key: str
    facts: dict[str, str]


@dataclass(frozen=True, eq=False)
class Arm:
    """One method at one level on one design: the unit that is computed and stored once.

    `parameters` and `code` describe, in words that can be shown, all that its results depend on;
    `key` has a digest of each.
    """

    key: str
    design: Design
    method: Call
    alpha: float
    parameters: dict[str, str]
    code: Code


@dataclass(frozen=True, eq=False)
class Row:
    """A row of the summary: a cell's swept values and one method's arm."""

    values: dict[str, Any]
    cell: int
    arm: Arm


@dataclass(frozen=True)
class Source:
    """The text of one of the user's modules, as it was fingerprinted."""

    path: str
    text: bytes


def other_values(values: dict[str, Any], scenario: Call) -> list[tuple[str, Any]]:
    """The swept values of a cell that its scenario, with its parameters and seed, does not tell."""
    told = {"seed", "scenario", *scenario.parameters}
    return [each for each in sorted(values.items()) if each[0].partition(".")[0] not in told]


class ArmMaker(Protocol):
    """Tells the planner which calls are the same, and gathers the files that they stand on."""

    sources: dict[str, Source]
    inputs: dict[Path, str]

    def make_arms(
        self, scenario: Call, seed: int, methods: list[Call], alpha: float, cell: object = None
    ) -> list[Arm]:
        """A `cell`, which is any value that tells it apart, gets random numbers of its own."""

    def fingerprint(self, value: object) -> object: ...


@dataclass(frozen=True, eq=False)
class Plan:
    """`axes` has a key for each direction of the sweep, and `inputs` each input file's digest."""

    rows: list[Row]
    axes: list[str]
    sources: dict[str, Source]
    inputs: dict[Path, str]
    config: dict[str, Any]
    about: dict[str, dict[str, dict[str, str]]]

    def arms_by_design(self) -> dict[Design, list[Arm]]:
        grouped: dict[Design, list[Arm]] = {}
        for arm in dict.fromkeys(row.arm for row in self.rows):
            grouped.setdefault(arm.design, []).append(arm)
        return grouped
