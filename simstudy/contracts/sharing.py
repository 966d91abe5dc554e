"""Work that methods and levels have in common, done once per replication."""

import functools
from collections.abc import Callable
from dataclasses import is_dataclass
from time import perf_counter
from typing import Any, TypeVar, cast

import numpy as np

F = TypeVar("F", bound=Callable[..., Any])

UNCHANGING = (float, int, str, type(None), np.generic, range)


class _Replication:
    """What the runner keeps for the replication in progress. Outside a run both are None.

    `saved` is the time that shared results have spared the method in progress.
    """

    __slots__ = ("counts", "results", "saved")

    def __init__(self) -> None:
        self.results: dict[tuple[Any, ...], tuple[Any, dict[str, int], float, Any]] | None = None
        self.counts: dict[str, int] | None = None
        self.saved = 0.0

    def __reduce__(self) -> str:
        # A notebook's shared function is sent by value, and must find the worker's own instance.
        return "current"


current = _Replication()


def count(name: str, amount: int = 1) -> None:
    """Add to a counter of the method that is running. Outside a study this does nothing.

    Parameters
    ----------
    name : str
        The column of the summary that gets the counter's mean per replication.
    amount : int
        What to add.

    Examples
    --------
    >>> def twice(data):
    ...     simstudy.count("fits", 2)
    ...     return simstudy.Estimates(data.y.mean())
    >>> def sample(rng):
    ...     return simstudy.Draw(simstudy.Regression(np.ones(5), rng.normal(size=5)), truth=0.0)
    >>> simstudy.run(sample, [twice], replications=5).summary["fits"].item()
    2.0
    """
    if current.counts is not None:
        current.counts[name] = current.counts.get(name, 0) + amount


def shared(function: F) -> F:
    """Compute a function once per replication, however many methods and levels call it.

    Parameters
    ----------
    function : callable
        A function of positional arguments, whose result depends on them alone.

    Returns
    -------
    callable
        The same function. The arrays that it returns are read-only.

    Notes
    -----
    Arrays are matched by identity and must be read-only, as a replication's data and the results
    of shared functions are. A call with a writable array is not shared. Other arguments must be
    hashable. Every caller is charged the counts and the time, so sharing changes no number.

    Examples
    --------
    >>> @simstudy.shared
    ... def fit(X, y):
    ...     return np.linalg.lstsq(X, y)[0]
    >>> fit(np.eye(2), np.array([1.0, 2.0]))
    array([1., 2.])
    """

    @functools.wraps(function)
    def once(*arguments: Any) -> Any:
        results, counts = current.results, current.counts
        key = None if results is None else _key(function, arguments)
        if results is None or key is None:
            result = function(*arguments)
            freeze(result)
            return result
        entry = results.get(key)
        if entry is None:
            charged: dict[str, int] = {}
            current.counts = charged
            began = perf_counter() + current.saved
            try:
                result = function(*arguments)
            finally:
                current.counts = counts
                _charge(charged)
            freeze(result)
            # Holding the arguments stops their identities from being reused.
            results[key] = (result, charged, perf_counter() + current.saved - began, arguments)
            return result
        _charge(entry[1])
        current.saved += entry[2]
        return entry[0]

    return cast(F, once)


def _charge(counts: dict[str, int]) -> None:
    for name, amount in counts.items():
        count(name, amount)


def _key(function: Callable[..., Any], arguments: tuple[Any, ...]) -> tuple[Any, ...] | None:
    key: list[Any] = [function]
    for argument in arguments:
        if not isinstance(argument, np.ndarray):
            key.append(argument)
        elif argument.flags.writeable:
            return None
        else:
            key.append((np.ndarray, id(argument)))
    return tuple(key)


def freeze(*values: Any) -> bool:
    """Make the arrays in `values` read-only. False if some part of them can still be changed."""
    frozen = True
    for value in values:
        if isinstance(value, np.ndarray):
            # As a keyword, `write` takes twice as long.
            value.setflags(False)  # type: ignore[call-arg]
            frozen &= not value.dtype.hasobject
        elif isinstance(value, tuple):
            frozen &= freeze(*value)
        elif not isinstance(value, UNCHANGING):
            fields = _frozen_fields(value.__class__)
            frozen &= fields is not None and freeze(*map(value.__getattribute__, fields))
    return frozen


@functools.cache
def _frozen_fields(kind: Any) -> tuple[str, ...] | None:
    frozen = is_dataclass(kind) and kind.__dataclass_params__.frozen  # type: ignore[union-attr]
    return tuple(kind.__dataclass_fields__) if frozen else None
