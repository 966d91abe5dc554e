"""A group of options that many functions take, declared once as a named tuple."""

import functools
import inspect
from collections.abc import Callable
from typing import NamedTuple, TypeVar, get_type_hints

from simstudy.errors import require_known

R = TypeVar("R")


def spread_options(
    name: str, defaults: NamedTuple, **more: NamedTuple
) -> Callable[[Callable[..., R]], Callable[..., R]]:
    """Let callers give the fields of the last parameter, `name`, as separate keywords.

    The function receives `defaults` with those changes. `help()` and the planner see one keyword
    for each field, with its default. `more` gives further groups, by the names of their parameters.
    """
    groups = {name: defaults} | more
    default_of = {key: value for group in groups.values() for key, value in group._asdict().items()}

    def decorate(function: Callable[..., R]) -> Callable[..., R]:
        own = {k: v for k, v in inspect.signature(function).parameters.items() if k not in groups}
        known = own.keys() | default_of

        @functools.wraps(function)
        def gather(*arguments: object, **keywords: object) -> R:
            if not known.issuperset(keywords):
                require_known("option", *keywords, among=known)
            for parameter, group in groups.items():
                keywords[parameter] = group._make(map(keywords.pop, group._fields, group))
            return function(*arguments, **keywords)

        # Types would bury the names and defaults in `help()`, so only the annotations hold them.
        parameters = [value.replace(annotation=value.empty) for value in own.values()] + [
            inspect.Parameter(field, inspect.Parameter.KEYWORD_ONLY, default=default)
            for field, default in default_of.items()
        ]
        gather.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        annotations = {k: v for k, v in function.__annotations__.items() if k not in groups}
        for group in groups.values():
            annotations |= get_type_hints(type(group), include_extras=True)
        gather.__annotations__ = annotations
        return gather

    return decorate
