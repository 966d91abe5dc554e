"""Errors that the user can mend, reported as one line and no traceback."""

import difflib
import re
from collections.abc import Iterable


class StudyError(ValueError):
    """A study cannot be planned, run or opened as asked. The message says what to change.

    Examples
    --------
    >>> try:
    ...     simstudy.run(study="lasso_nul")
    ... except simstudy.StudyError as error:
    ...     print(error)
    unknown study 'lasso_nul'; did you mean 'lasso_null'?
    """


def require_known(kind: str, *names: object, among: Iterable[object]) -> None:
    """Refuse each of `names` that is not one of the choices."""
    choices = list(among)
    for name in names:
        if name not in choices:
            raise unknown(kind, name, map(str, choices))


def unknown(kind: str, name: object, valid: Iterable[str]) -> StudyError:
    """The error for a name that does not exist, with the nearest one that does."""
    names = sorted(set(valid))
    # People often shorten a name: `reps` is meant as `replications`, and not as `report`.
    shortened = re.compile(".*".join(map(re.escape, str(name)[:8])))
    longer = [other for other in names if len(str(name)) <= 8 and shortened.match(other)]
    nearest = difflib.get_close_matches(str(name), longer, n=1, cutoff=0.4)
    nearest = nearest or difflib.get_close_matches(str(name), names, n=1)
    if nearest:
        return StudyError(f"unknown {kind} '{name}'; did you mean '{nearest[0]}'?")
    choices = f"; choose from {', '.join(names)}" if names else ""
    return StudyError(f"unknown {kind} '{name}'{choices}")
