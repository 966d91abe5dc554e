"""Dotted keys in nested plain dicts."""

from collections.abc import Iterator, Mapping
from typing import Any


def names_its_base(value: Any) -> bool:
    """Whether a dict describes a whole object, and not only changes to one."""
    return isinstance(value, dict) and ("use" in value or "_target_" in value)


def merge(lower: Any, upper: Any) -> Any:
    """`upper` on top of `lower`. A dict that names no base only changes what is there."""
    if not isinstance(upper, dict) or names_its_base(upper) or lower is None:
        return upper
    base = lower if isinstance(lower, dict) else {"use": lower}
    return base | {key: merge(base.get(key), value) for key, value in upper.items()}


def with_values(tree: dict[str, Any], values: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of `tree` with each dotted key set; `learner` is set before `learner.penalty`."""
    for key in sorted(values, key=lambda key: key.count(".")):
        tree = _with_value(tree, key.split("."), values[key])
    return tree


def _with_value(node: Any, path: list[str], value: Any) -> Any:
    if not path:
        return value
    if not isinstance(node, dict):
        node = {} if node is None else {"use": node}
    return node | {path[0]: _with_value(node.get(path[0]), path[1:], value)}


def leaves(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in tree.items():
        if isinstance(value, dict) and value:
            yield from leaves(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def is_within(key: str, parent: str) -> bool:
    return key == parent or key.startswith(f"{parent}.")


def matches(values: Mapping[str, Any], where: Mapping[str, Any]) -> bool:
    """Whether `values` has, for every key of `where`, its value or one in its list."""
    return all(
        key in values and values[key] in (wanted if isinstance(wanted, list) else [wanted])
        for key, wanted in where.items()
    )
