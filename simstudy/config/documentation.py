"""The parameters behind a registered name, for `simstudy list` and the catalogue."""

import dataclasses

from simstudy.config.binding import EMPTY, RESERVED, own_defaults, signature_of
from simstudy.config.catalogue import Catalogue
from simstudy.config.display import displayed
from simstudy.config.registry import Registry, imported


def parameters_of(catalogue: Catalogue, group: str, name: str) -> list[str]:
    """Each as `name=default`, or bare where a value must be given."""
    if group in ("study", "runner"):
        return []
    entry = Registry(catalogue).entry(group, name)
    function = imported(entry.get("_target_"))
    if group in ("scenario", "methods"):
        defaults = own_defaults(function)
        defaults.pop("alpha", None)
    else:
        # A library's class may have dozens, which its own manual explains.
        defaults = signature_of(function).defaults if dataclasses.is_dataclass(function) else {}
    values = defaults | {key: value for key, value in entry.items() if key not in RESERVED}
    return [key if value is EMPTY else f"{key}={displayed(value)}" for key, value in values.items()]
