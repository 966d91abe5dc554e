"""Picking cells by their values, as `exclude`, `expect` and `published` do."""

from collections.abc import Mapping
from typing import Any


def matches(values: Mapping[str, Any], where: Mapping[str, Any]) -> bool:
    """Whether `values` has, for every key of `where`, its value or one in its list."""
    return all(
        key in values and values[key] in (wanted if isinstance(wanted, list) else [wanted])
        for key, wanted in where.items()
    )
