"""The ordinary run that gives a search's final numbers again."""

import functools
import re
import shlex
from collections.abc import Mapping
from pathlib import Path

from simstudy.config.display import display
from simstudy.config.options import Options
from simstudy.config.overrides import parse_value
from simstudy.config.validation import spell
from simstudy.errors import StudyError
from simstudy.search.asking import Cell, Inquiry

# The options that can change a number.
KEPT_OPTIONS = ("timeout", "memory_gb")


def write_command(inquiry: Inquiry, label: str, values: Cell) -> str:
    """A command line if the study can be typed on one, and else a call in Python."""
    given, asked = inquiry.overrides, inquiry.asked
    chosen = given.get("methods")
    own: object = asked.methods[label]["_target_"]
    if isinstance(chosen, Mapping):
        own = {label: chosen[label]}
    elif isinstance(own, str):
        own = [label]
    keys: Cell = {key: given[key] for key in ("study", "scenario") if key in given}
    keys["methods"] = own
    declared = inquiry.declare_at(values, label)
    keys |= {key: value for key, value in (asked.values | values).items() if key in declared}
    keys |= {key: given[key] for key in KEPT_OPTIONS if key in given}
    for key in ("precision", "independent_cells"):
        if getattr(asked.options, key) and key not in given:
            keys[key] = Options.model_fields[key].default
    keys["replications"] = inquiry.question.replications
    folders = [str(folder) for folder in inquiry.config_dirs]
    # Only Python takes `n` for `scenario.n`.
    in_full = {key: own.key for key, own in declared.items()}
    words = [_as_word(inquiry, in_full.get(key, key), value) for key, value in keys.items()]
    if all(words):
        return shlex.join(["simstudy", "run", *(f"--config-dir={f}" for f in folders), *words])
    keys |= {"config_dir": folders[0]} if folders else {}
    plain = [f"{key}={_as_python(value)}" for key, value in keys.items() if key.isidentifier()]
    dotted = {key: value for key, value in keys.items() if not key.isidentifier()}
    return f"simstudy.run({', '.join([*plain, *[f'**{_as_python(dotted)}'] * bool(dotted)])})"


def _as_word(inquiry: Inquiry, key: str, value: object) -> str:
    """`key=value`, or nothing if the command line would read that as another value."""
    value = str(value) if isinstance(value, Path) else value
    for text in [value] * isinstance(value, str) + [_as_override(value)]:
        try:
            read = parse_value(key, str(text), inquiry.registry.catalogue)
        except StudyError:
            continue
        if repr(read) == repr(value):
            return f"{key}={text}"
    return ""


def _as_override(value: object) -> str:
    if isinstance(value, list):
        return f"[{','.join(map(_as_override, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_as_override(item)}" for key, item in value.items()) + "}"
    if isinstance(value, str) and not re.fullmatch(r"[A-Za-z_][\w.]*", value):
        return '"' + value.replace('"', '\\"') + '"'
    return spell(value)


def _as_python(value: object) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_as_python, value))}]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_as_python(item)}" for key, item in value.items()) + "}"
    if isinstance(value, functools.partial):
        named = [f"{key}={_as_python(item)}" for key, item in value.keywords.items()]
        words = [*map(_as_python, [value.func, *value.args]), *named]
        return f"functools.partial({', '.join(words)})"
    is_plain = value is None or isinstance(value, str | int | float | tuple | Path)
    return repr(value) if is_plain else str(display(value))
