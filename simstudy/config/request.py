"""What the user asked for, laid over the study that they named."""

import difflib
import functools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from simstudy.config.catalogue import unknown_entry
from simstudy.config.options import Options, Published, read_options
from simstudy.config.overrides import Span, Sweep, parse_value
from simstudy.config.registry import Registry
from simstudy.config.tree import is_within, leaves, merge, names_its_base, with_values
from simstudy.errors import StudyError, unknown

GROUP_KEYS = ("study", "scenario", "methods", "runner", "sweep")


@dataclass(frozen=True)
class Request:
    """`values` and `sweeps` hold dotted keys; `given` names those that are not the study's own.

    `study_tree` is the study's config without its options, and `methods` has the entry of each
    selected method by label. With `bare_names`, a key such as `n` may mean `scenario.n`.
    """

    study: str | None
    options: Options
    study_tree: dict[str, Any]
    methods: dict[str, dict[str, Any]]
    values: dict[str, Any]
    sweeps: dict[str, list[Any]]
    given: list[str]
    given_options: list[str]
    bare_names: bool


def make_request(
    overrides: Mapping[str, Any], registry: Registry, *, bare_names: bool = False
) -> Request:
    """Compose the study, then let each override replace the study's value or sweep for its key."""
    overrides = dict(overrides)
    _refuse_spans(overrides)
    study = overrides.pop("study", None)
    if isinstance(study, Sweep):
        raise StudyError("one run takes one study; `simstudy reproduce` runs several")
    if study is None and "methods" not in overrides:
        for key in overrides:
            if difflib.get_close_matches(key, ["study", "methods"], cutoff=0.75):
                raise unknown("key", key, ["study", "methods"])
    tree = dict(registry.study(study, None)[0])
    given_options = [key for key in overrides if key in Options.model_fields]
    options = _options(tree, overrides, registry)
    sweeps = _study_sweeps(tree.pop("sweep", None) or {}, registry)
    given = list(overrides)
    if "published" not in given_options:
        options = options.model_copy(update={"published": _still_comparable(options, given)})
    methods = _methods(tree.pop("methods", None) or {}, overrides.pop("methods", None), registry)
    replaced = {*overrides, *(key for key, _ in leaves(overrides))}
    replaced |= {f"scenario.{key}" for key in replaced if bare_names}
    sweeps = {key: values for key, values in sweeps.items() if key not in replaced}
    sweeps |= {key: value.values for key, value in overrides.items() if isinstance(value, Sweep)}
    for key in sweeps:
        if key in ("methods", "study") or key.split(".")[0] in Options.model_fields:
            raise StudyError(f"'{key}' cannot be swept")
    values = {key: value for key, value in overrides.items() if key not in sweeps}
    return Request(study, options, tree, methods, values, sweeps, given, given_options, bare_names)


def _refuse_spans(values: Mapping[str, object]) -> None:
    for key in (key for key, value in values.items() if isinstance(value, Span)):
        raise StudyError(
            f"'{key}' is an interval, which has no list of values; use range() or commas, "
            "or search it with `simstudy worst` or `simstudy solve`"
        )


def _options(tree: dict[str, Any], overrides: dict[str, Any], registry: Registry) -> Options:
    """Take the run's options out of `tree` and `overrides`."""
    own = {name: tree.pop(name) for name in Options.model_fields if name in tree}
    keys = [key for key in overrides if key.split(".")[0] in Options.model_fields]
    given = {key: overrides.pop(key) for key in keys}
    for key, value in given.items():
        if isinstance(value, Sweep):
            if key not in ("recompute", "vouch", "zip"):
                raise StudyError(f"'{key}' cannot be swept")
            given[key] = value.values
    values = with_values(own, given)
    runner = values["runner"] if isinstance(values["runner"], dict) else {"use": values["runner"]}
    if "use" in runner:
        runner = registry.entry("runner", str(runner["use"])) | runner
    values["runner"] = {
        key: value for key, value in runner.items() if key not in ("use", "_about_")
    }
    return read_options(values)


def _still_comparable(options: Options, given: list[str]) -> list[Published]:
    """A published number is for the study's own design, and not for a variation of it."""
    changes = {key for key in given if key not in ("methods", "seed") and not key.endswith("path")}
    return [claim for claim in options.published if changes <= claim.where.keys()]


def _study_sweeps(node: Any, registry: Registry) -> dict[str, list[Any]]:
    if not isinstance(node, dict):
        raise StudyError("`sweep` must map keys to their values, as in `scenario.n: [100, 400]`")
    sweeps = {}
    for key, values in leaves(node):
        if isinstance(values, str):
            values = parse_value(key, values, registry.catalogue)
            _refuse_spans({key: values})
        if isinstance(values, Sweep):
            values = values.values
        sweeps[key] = values if isinstance(values, list) else [values]
    return sweeps


def _methods(own: Any, chosen: Any, registry: Registry) -> dict[str, dict[str, Any]]:
    """Each selected method's entry: its file, changed by what the study says under its label."""
    if not isinstance(own, dict) or not all(isinstance(entry, dict) for entry in own.values()):
        raise StudyError(
            "select a study's methods with `- override /methods: [a, b]` under `defaults`, and "
            "keep the keys of conf/methods/NAME.yaml under `NAME:`"
        )
    registered = registry.catalogue.files("methods")
    for label, entry in own.items():
        if not names_its_base(entry) and label not in registered:
            raise unknown("method", label, [*registered, *own.keys() - {label}])
    if chosen is None:
        chosen = [label for label, entry in own.items() if names_its_base(entry)]
    methods = {}
    for label, choice in _labelled(chosen).items():
        entry = choice if isinstance(choice, dict) else {"use": choice}
        if not names_its_base(entry):
            entry = {"use": label} | entry
        methods[label] = _method_entry(label, entry, own, registry)
    if not methods:
        raise StudyError("no methods to run: name a study, or give methods=[a,b]")
    return methods


def _method_entry(
    label: str, entry: dict[str, Any], own: dict[str, Any], registry: Registry
) -> dict[str, Any]:
    if "use" not in entry:
        return entry
    use, changes = entry["use"], {key: value for key, value in entry.items() if key != "use"}
    if callable(use):
        base = {"_target_": use}
    elif isinstance(use, str) and names_its_base(own.get(use)):
        others = {name: other for name, other in own.items() if name != use}
        base = _method_entry(use, own[use], others, registry)
    elif isinstance(use, str) and use in registry.catalogue.files("methods"):
        base = merge(registry.entry("methods", use), own.get(use, {}))
    else:
        raise unknown_entry("methods", use, [*registry.catalogue.files("methods"), *own])
    if use != label and isinstance(base.get("_about_"), dict):
        # A second use of a method must not borrow the first one's name in figures.
        base = base | {"_about_": base["_about_"] | {"label": label}}
    return merge(base, changes)


def _labelled(chosen: Any) -> dict[str, Any]:
    if isinstance(chosen, Mapping):
        labelled = {str(label): choice for label, choice in chosen.items()}
    else:
        if isinstance(chosen, Sweep):
            chosen = chosen.values
        labelled = {}
        for choice in chosen if isinstance(chosen, list | tuple) else [chosen]:
            name = label = name_of(choice)
            while label in labelled and labelled[label] != choice:
                label = f"{name}_{len(labelled) + 1}"
            labelled[label] = choice
    return labelled


def name_of(choice: Callable[..., Any] | Any) -> str:
    if isinstance(choice, functools.partial):
        return name_of(choice.func)
    if not callable(choice):
        return str(choice)
    return getattr(choice, "__name__", type(choice).__name__).strip("<>")


def is_replaced(key: str, given: list[str]) -> bool:
    """Whether a study's key may have stopped applying because of what the user chose."""
    if key.startswith("scenario."):
        return "scenario" in given
    # A setting can lose its methods, and a part's key its part.
    names = key.split(".")
    chosen_parts = {other.split(".")[-1] for other in given} - {"methods"}
    return (
        ("methods" in given and names[0] != "methods")
        or any(is_within(key, other) for other in given if other != "methods")
        or not chosen_parts.isdisjoint(names[:-1])
    )
