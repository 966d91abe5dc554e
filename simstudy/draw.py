"""What a scenario returns, and how an answer names the part of the truth it aims at."""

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
    found = truth.get(name) if isinstance(truth, dict) else getattr(truth, name, None)
    if found is None:
        raise LookupError(f"the answer's target is '{name}', which the scenario's truth lacks")
    return found(*arguments) if callable(found) else found
