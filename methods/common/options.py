"""A group of options that many functions take, declared once as a named tuple."""

import functools
import inspect
from collections.abc import Callable
from typing import NamedTuple, TypeVar, get_type_hints

from simstudy.errors import require_known

R = TypeVar("R")


def spread_options(
    name: str, defaults: NamedTuple
) -> Callable[[Callable[..., R]], Callable[..., R]]:
    """Let callers give the fields of the last parameter, `name`, as separate keywords.

    The function receives `defaults` with those changes. `help()` and the planner see one keyword
    for each field, with its default.
    """
    group, default_of = type(defaults), defaults._asdict()

    def decorate(function: Callable[..., R]) -> Callable[..., R]:
        own = dict(inspect.signature(function).parameters)
        del own[name]
        known = own.keys() | default_of

        @functools.wraps(function)
        def gather(*arguments: object, **keywords: object) -> R:
            if not known.issuperset(keywords):
                require_known("option", *keywords, among=known)
            keywords[name] = group._make(map(keywords.pop, default_of, defaults))
            return function(*arguments, **keywords)

        # Types would bury the names and defaults in `help()`, so only the annotations hold them.
        parameters = [value.replace(annotation=value.empty) for value in own.values()] + [
            inspect.Parameter(field, inspect.Parameter.KEYWORD_ONLY, default=default)
            for field, default in default_of.items()
        ]
        gather.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        annotations = function.__annotations__ | get_type_hints(group, include_extras=True)
        gather.__annotations__ = {key: kind for key, kind in annotations.items() if key != name}
        return gather

    return decorate
