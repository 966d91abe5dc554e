"""The ranges and choices that a search moves in, each laid out on the unit interval."""

import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import get_args

import numpy as np

from simstudy.config.display import display
from simstudy.config.overrides import MAX_CELLS, Span, Sweep
from simstudy.errors import StudyError

# A positive range whose ends are this many times apart is searched on a logarithmic scale.
WIDE = 10
MOST_KEYS = 30

# The value of each range, and the number of each choice.
Point = tuple[float, ...]


@dataclass(frozen=True)
class Range:
    """Real values are rounded to so many `digits`, so that a command can hold them."""

    key: str
    low: float
    high: float
    is_whole: bool
    digits: int = 4

    @property
    def is_log(self) -> bool:
        return self.low > 0 and self.high >= WIDE * self.low

    def __str__(self) -> str:
        return f"{'whole numbers ' * self.is_whole}from {self.low:.12g} to {self.high:.12g}"

    def unscale(self, place: float) -> float:
        if self.is_log:
            return self.low * (self.high / self.low) ** place
        return self.low + place * (self.high - self.low)

    def round(self, value: float) -> float:
        if self.is_whole:
            return int(min(max(round(value), self.low), self.high))
        size = value if self.is_log else self.high - self.low
        rounded = round(value, self.digits - 1 - math.floor(math.log10(size)))
        return float(min(max(rounded, self.low), self.high)) + 0.0

    def coordinate_at(self, place: float) -> float:
        if not 0 < place < 1:
            return (int if self.is_whole else float)(self.low if place <= 0 else self.high)
        return self.round(self.unscale(float(place)))

    def place_of(self, coordinate: float) -> float:
        if self.is_log:
            return math.log(coordinate / self.low) / math.log(self.high / self.low)
        return (coordinate - self.low) / (self.high - self.low)

    def value_of(self, coordinate: float) -> object:
        return coordinate

    def spread(self, count: int) -> list[float]:
        return list(dict.fromkeys(map(self.coordinate_at, np.linspace(0, 1, count))))


@dataclass(frozen=True)
class Choices:
    key: str
    values: Sequence[object]

    def __str__(self) -> str:
        return f"among {', '.join(str(display(value)) for value in self.values)}"

    def coordinate_at(self, place: float) -> float:
        return min(max(int(place * len(self.values)), 0), len(self.values) - 1)

    def place_of(self, coordinate: float) -> float:
        return (coordinate + 0.5) / len(self.values)

    def value_of(self, coordinate: float) -> object:
        return self.values[int(coordinate)]

    def spread(self, count: int) -> list[float]:
        places = np.linspace(0, 1, min(count, len(self.values)))
        return list(dict.fromkeys(map(self.coordinate_at, places)))


Axis = Range | Choices


def point_at(axes: Sequence[Axis], places: Iterable[float]) -> Point:
    return tuple(axis.coordinate_at(place) for axis, place in zip(axes, places, strict=True))


def places_of(axes: Sequence[Axis], point: Point) -> list[float]:
    return [axis.place_of(coordinate) for axis, coordinate in zip(axes, point, strict=True)]


def read_over(over: object) -> dict[str, Span | Sweep]:
    """A tuple is a range, and any other collection gives choices."""
    if not isinstance(over, Mapping) or not over:
        raise StudyError(
            f"over={over!r}: give each key its range or its choices, "
            "as in over={'n': (20, 2000), 'noise': ['normal', 't']}"
        )
    if len(over) > MOST_KEYS:
        raise StudyError(f"{len(over)} keys are searched; the limit is {MOST_KEYS}")
    return {str(key): _read_domain(key, given) for key, given in over.items()}


def _read_domain(key: str, given: object) -> Span | Sweep:
    if isinstance(given, tuple):
        if len(given) != 2 or not all(map(_is_number, given)):
            raise StudyError(
                f"'{key}' is searched over {given!r}, but a range is a pair of numbers; "
                "put choices in a list"
            )
        given = Span(*(end.item() if isinstance(end, np.generic) else end for end in given))
    if isinstance(given, Span):
        if not -math.inf < given.low < given.high < math.inf:
            raise StudyError(
                f"the range of '{key}' is from {given.low} to {given.high}, "
                "but its ends must be finite and in increasing order"
            )
        return given
    given = given.values if isinstance(given, Sweep) else given
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise StudyError(f"'{key}' needs a range (low, high) or a list of choices, not {given!r}")
    values = [value for _, value in zip(range(MAX_CELLS + 1), given, strict=False)]
    if not 0 < len(values) <= MAX_CELLS:
        raise StudyError(f"'{key}' must have from 1 to {MAX_CELLS:,} choices")
    return Sweep([value.item() if isinstance(value, np.generic) else value for value in values])


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def make_axis(key: str, domain: Span | Sweep, annotation: object, default: object) -> Axis:
    """The annotation says whether a range is whole, or else the default, or else its ends."""
    if isinstance(domain, Sweep):
        return Choices(key, domain.values)
    ends = domain.low, domain.high
    kinds = _number_types(annotation) or {type(default)} & {int, float} or set(map(type, ends))
    # A default of 0 often stands for 0.0, which ends such as 0.9 give away.
    has_whole_ends = all(float(end).is_integer() for end in ends)
    return Range(key, *ends, domain.is_whole or (float not in kinds and has_whole_ends))


def _number_types(annotation: object) -> set[object]:
    if annotation is int or annotation is float:
        return {annotation}
    return set().union(*map(_number_types, get_args(annotation)))
