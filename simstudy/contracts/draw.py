"""What a scenario returns, and how an answer names the part of the truth it aims at."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple


@dataclass(frozen=True, eq=False, slots=True)
class Draw:
    """One replication: the `data` that methods see and the `truth` that they do not.

    `known` holds what a method may legitimately ask for. A parameter called `known_sigma`
    receives `known["sigma"]`.
    """

    data: Any
    truth: Any
    known: Mapping[str, Any] | None = None


class Target(NamedTuple):
    """A key or attribute of the truth, called with `arguments` if it is a function."""

    name: str
    arguments: tuple[Any, ...] = ()


def value_of(target: Target | str | None, truth: Any) -> Any:
    """The true value of `target`. Without a target, that is the truth itself."""
    if target is None:
        return truth
    name, arguments = (target, ()) if isinstance(target, str) else target
    # A key comes first, since a Series has methods called `mean` and `var`.
    is_key = isinstance(truth, dict) or (hasattr(truth, "keys") and name in truth)
    found = truth.get(name) if is_key else getattr(truth, name, None)
    if found is None:
        raise LookupError(f"the truth has no '{name}'; its targets are {targets_of(truth)}")
    if not callable(found):
        return found
    try:
        return found(*arguments)
    except TypeError as error:
        raise TypeError(f"{error}; the truth's targets are {targets_of(truth)}") from error


def targets_of(truth: Any) -> str:
    """How an answer could name each part of `truth`. Its functions are meant, if it has any."""
    own = [name for name in dir(truth) if not name.startswith("_") and not hasattr((), name)]
    parts = truth if isinstance(truth, dict) else {name: getattr(truth, name) for name in own}
    calls = [
        f'target=simstudy.Target("{name}", ({", ".join(_required(part))},))'
        for name, part in parts.items()
        if inspect.isfunction(part) or inspect.ismethod(part)
    ]
    return " or ".join(calls or [f'target="{name}"' for name in parts][:8])


def _required(function: Any) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [each.name for each in parameters if each.default is each.empty]
