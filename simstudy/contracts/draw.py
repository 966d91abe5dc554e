"""What a scenario returns, and how an answer names the part of the truth it aims at."""

import inspect
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple


@dataclass(frozen=True, eq=False, slots=True)
class Draw:
    """What a scenario returns: the data set of one replication, and the truth behind it.

    Parameters
    ----------
    data : object
        What the methods see: an array, a tuple, a DataFrame, a `Prediction` or anything else.
    truth : object
        What their answers are scored against. A dict or a Series names several parameters.
    known : dict, optional
        What a method may ask for. Its parameter ``known_sigma`` receives ``known["sigma"]``.

    Examples
    --------
    >>> def normal(rng, n=30, sigma=2.0):
    ...     data = rng.normal(1.0, sigma, size=n)
    ...     return Draw(data, truth={"mean": 1.0}, known={"sigma": sigma})
    >>> normal(np.random.default_rng(0)).truth
    {'mean': 1.0}
    """

    data: Any
    truth: Any
    known: Mapping[str, Any] | None = None


class Target(NamedTuple):
    """The piece of the truth that an answer is about, where that depends on the data.

    Parameters
    ----------
    name : str
        A key or an attribute of the truth.
    arguments : tuple, optional
        If that is a function, it is called with these.

    Examples
    --------
    This interval is for the coefficient that was chosen, so it is scored against
    ``truth.projection([2])``.

    >>> answer = simstudy.Intervals([0.1], [0.9], target=Target("projection", ([2],)))
    """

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
