"""From swept keys to cells."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

from simstudy.config.overrides import MAX_CELLS
from simstudy.errors import StudyError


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
