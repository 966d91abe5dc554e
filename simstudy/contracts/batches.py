"""Scenarios and methods that work on many replications at once."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast, overload

F = TypeVar("F", bound=Callable[..., Any])

# The first blocks are small, so that a short run costs little.
FIRST_BLOCK, LARGEST_BLOCK = 128, 4096
MARK = "_simstudy_batch_size"


@overload
def batched(function: F, /) -> F: ...
@overload
def batched(*, max_size: int) -> Callable[[F], F]: ...
def batched(function: F | None = None, /, *, max_size: int = LARGEST_BLOCK) -> F | Callable[[F], F]:
    """Mark a scenario or a method as working on a batch of replications at once.

    The first axis of every array is then the replication. A batched scenario takes the number of
    replications after its generator. Truths and `known` values are scalars or lead with that axis,
    and so do the values of a batched method's answer. Either side may be batched alone.

    Parameters
    ----------
    function : callable
        The scenario or the method.
    max_size : int, default 4096
        The most replications in one batch, rounded down to a power of two. Lower it if a batch
        would not fit in memory. It changes the function's random numbers.

    Returns
    -------
    callable
        The function, marked.

    Examples
    --------
    >>> import simstudy
    >>> @simstudy.batched
    ... def normal(rng, size, n=30):
    ...     return simstudy.Draw(data=rng.normal(size=(size, n)), truth=0.0)
    >>> @simstudy.batched
    ... def z(data):
    ...     return simstudy.Estimates(data.mean(axis=-1), data.shape[-1] ** -0.5)
    >>> summary = simstudy.run(normal, z, replications=100_000).summary
    >>> round(summary["coverage"].item(), 2)
    0.95
    """
    if not isinstance(max_size, int) or not 1 <= max_size <= LARGEST_BLOCK:
        raise ValueError(
            f"max_size must be a whole number from 1 to {LARGEST_BLOCK}, not {max_size!r}"
        )

    def mark(plain: F) -> F:
        if not callable(plain):
            raise TypeError(f"write @simstudy.batched or @simstudy.batched(max_size={plain!r})")

        @functools.wraps(plain)
        def marked(*arguments: object, **keywords: object) -> object:
            return plain(*arguments, **keywords)

        setattr(marked, MARK, 1 << max_size.bit_length() - 1)
        return cast(F, marked)

    return mark if function is None else mark(function)


def batch_size_of(function: object) -> int:
    """The most replications that `function` takes at once, or 0 if it is not batched."""
    while isinstance(function, functools.partial):
        function = function.func
    return getattr(function, MARK, 0)


def block_of(replication: int, largest: int) -> range:
    """The block that holds a replication. Blocks of a smaller `largest` lie within the others."""
    size = min(max(1 << replication.bit_length() >> 1, FIRST_BLOCK), largest)
    start = replication - replication % size
    return range(start, start + size)
