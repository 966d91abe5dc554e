"""The command line's `key=value` words, in Hydra's grammar, and the cells that they sweep."""

import itertools
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import (
    ChoiceSweep,
    Glob,
    IntervalSweep,
    QuotedString,
    RangeSweep,
)
from hydra.errors import HydraException

from simstudy.config.catalogue import Catalogue
from simstudy.errors import StudyError

MAX_CELLS = 100_000


@dataclass(frozen=True)
class Sweep:
    """The values that one key takes in turn."""

    values: list[Any]


@dataclass(frozen=True)
class Span:
    """A range for a search to move in. `is_whole` is the user's own word for it."""

    low: float
    high: float
    is_whole: bool = False


def parse_overrides(words: Sequence[str], catalogue: Catalogue) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for word in words:
        key, equals, text = word.partition("=")
        key = key.lstrip("+")
        if not equals or not re.fullmatch(r"[^\s~=]+", key):
            hint = f"; did you mean study={word}?" if word in catalogue.files("study") else ""
            raise StudyError(f"'{word}' is not of the form key=value{hint}")
        if key in values:
            raise StudyError(f"'{key}' is given twice; to sweep it, write {key}=a,b")
        values[key] = parse_value(key, text, catalogue)
    return values


def parse_value(key: str, text: str, catalogue: Catalogue) -> Any:
    if not text:
        raise StudyError(f"'{key}' has no value")
    if (literal := _outside_grammar(key, text)) is not None:
        return literal
    try:
        override = OverridesParser.create().parse_override(f"key={text}")
    except HydraException as error:
        if not re.search(r"""[][{}(),'"]""", text):
            return text  # Plain words with letters that the grammar lacks, as in a column's name.
        problem = str(error).splitlines()[0]
        if text.count("[") > text.count("]"):
            problem = "the list is not closed; leave out spaces, or quote the whole word"
        elif not text.isascii():
            problem += "; put 'single quotes' around text with accents"
        raise StudyError(f"cannot read {key}={text}: {problem}") from None
    value = override.value()
    if isinstance(value, ChoiceSweep):
        return Sweep([_unquote(item) for item in value.list])
    if isinstance(value, RangeSweep):
        return Sweep(_decimal_range(key, value))
    if isinstance(value, Glob):
        group = re.split(r"[._]", key)[-1]
        matches = value.filter(list(catalogue.files(group)))
        if not matches:
            raise StudyError(f"{key}={text} matches no file in conf/{group}")
        return Sweep(matches)
    if isinstance(value, IntervalSweep) and value.start is not None and value.end is not None:
        return Span(value.start, value.end, is_whole=isinstance(value.start, int))
    return value


def _unquote(value: object) -> object:
    if isinstance(value, list):
        return [_unquote(item) for item in value]
    if isinstance(value, dict):
        return {_unquote(key): _unquote(item) for key, item in value.items()}
    return value.text if isinstance(value, QuotedString) else value


def _outside_grammar(key: str, text: str) -> Any:
    """Paths, addresses and derived values hold characters that the grammar would reject."""
    if text[0] in "'\"" and text[-1] == text[0]:
        return None
    if key in ("output", "runner.address") or ("${" in text and text[0] not in "[{"):
        return text
    if re.search(r"/|\.[A-Za-z]", text) and _is_file(text):
        return text
    if re.search(r"(^|[._])(path|file)$", key) and text != "null":
        paths = text.split(",")
        return Sweep(paths) if len(paths) > 1 and all(map(_is_file, paths)) else text
    return None


def _is_file(text: str) -> bool:
    try:
        return Path(text).expanduser().is_file()
    except (OSError, RuntimeError):
        return False


def _decimal_range(key: str, sweep: RangeSweep) -> list[Any]:
    """In decimals, since in doubles range(0.1,0.4,0.1) holds 0.30000000000000004 and 0.4."""
    ends = (sweep.start, sweep.stop, sweep.step)
    start, stop, step = (Decimal(str(end)) for end in ends)
    if not (step and start.is_finite() and stop.is_finite() and step.is_finite()):
        raise StudyError(f"the range of '{key}' needs finite ends and a step that is not 0")
    count = math.ceil((stop - start) / step)
    if count > MAX_CELLS:
        raise StudyError(f"the range of '{key}' has {count:,} values; the limit is {MAX_CELLS:,}")
    kind = int if all(isinstance(end, int) for end in ends) else float
    return [kind(start + index * step) for index in range(count)]


def sweep_axes(sweeps: Mapping[str, list[Any]], zips: Sequence[Sequence[str]]) -> list[list[str]]:
    """The keys of each direction of the sweep. Zipped keys move together."""
    axes: list[list[str]] = []
    for key, values in sweeps.items():
        if not values:
            raise StudyError(f"the sweep of '{key}' has no values")
        partners, *others = [group for group in zips if key in group] or [[key]]
        if others:
            raise StudyError(f"'{key}' is in two groups of zip; make them one")
        axis = [other for other in sweeps if other in partners]
        if len({len(sweeps[other]) for other in axis}) > 1:
            counts = ", ".join(f"{other} has {len(sweeps[other])}" for other in axis)
            raise StudyError(f"zipped keys need equally many values, but {counts}")
        if axis not in axes:
            axes.append(axis)
    return axes


def sweep_cells(sweeps: Mapping[str, list[Any]], axes: list[list[str]]) -> list[dict[str, Any]]:
    """The swept values of every cell, with the first axis moving slowest."""
    sizes = [len(sweeps[axis[0]]) for axis in axes]
    if math.prod(sizes) > MAX_CELLS:
        raise StudyError(f"the sweep has {math.prod(sizes):,} cells; the limit is {MAX_CELLS:,}")
    return [
        {key: sweeps[key][at] for axis, at in zip(axes, position, strict=True) for key in axis}
        for position in itertools.product(*map(range, sizes))
    ]
