"""Giving a function's parameters their values: defaults, then each layer of config in turn."""

import dataclasses
import inspect
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from simstudy.config.catalogue import Catalogue
from simstudy.config.display import display
from simstudy.config.plan import Call, Recipe, annotations_of, cached_if_hashable
from simstudy.config.registry import Registry, import_target
from simstudy.config.tree import merge, names_its_base
from simstudy.config.validation import check_value
from simstudy.contracts.batches import batch_size_of
from simstudy.errors import StudyError, require_known

EMPTY = inspect.Parameter.empty
SIZE = "size"
RESERVED = ("use", "_target_", "_args_", "_about_", "_settings_")

# A layer is the dotted prefix under which the user writes its keys, and its values.
Layer = tuple[str, dict[str, Any]]


@dataclass(frozen=True)
class Signature:
    """`takes_any` is true of a function with **keywords."""

    defaults: dict[str, Any]
    annotations: dict[str, Any]
    takes_any: bool


@cached_if_hashable
def signature_of(function: Callable[..., Any]) -> Signature:
    parameters = inspect.signature(function).parameters.values()
    named = [p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
    takes_any = any(p.kind is p.VAR_KEYWORD for p in parameters)
    return Signature({p.name: p.default for p in named}, annotations_of(function), takes_any)


def own_defaults(function: Callable[..., Any]) -> dict[str, Any]:
    """A scenario's or method's parameters after the first, less those that the runner supplies."""
    _, *rest = signature_of(function).defaults.items() or [("", EMPTY)]
    if batch_size_of(function) and rest and rest[0][0] == SIZE:
        del rest[0]
    return {name: default for name, default in rest if not _is_supplied(name)}


def _is_supplied(name: str) -> bool:
    return name in ("rng", "shared_seed", "design_rng") or name.startswith("known_")


class Binder:
    """Binds calls, and remembers every key that one of them could have taken.

    `open` keys take any key below them. `shadowed` ones lost to a method's own value. `declared`
    has the annotation and the default of the parameter behind each key.
    """

    def __init__(self, registry: Registry) -> None:
        self.registry = registry
        self.valid: set[str] = set()
        self.open: set[str] = set()
        self.shadowed: set[str] = set()
        self.declared: dict[str, tuple[object, object]] = {}

    def accepts(self, key: str) -> bool:
        parents = (key[:at] for at, letter in enumerate(key) if letter == ".")
        return key in self.valid or not self.open.isdisjoint(parents)

    def scenario(self, name: str, entry: dict[str, Any]) -> Call:
        function = self._function(f"scenario '{name}'", entry, "rng")
        if batch_size_of(function) and list(signature_of(function).defaults)[1:2] != [SIZE]:
            raise StudyError(f"scenario '{name}' is batched, so its second argument must be `size`")
        supplied = {p: p for p in signature_of(function).defaults if p == "design_rng"}
        parameters = self._bind(function, own_defaults(function), [("scenario.", entry)])
        return Call(name, function, parameters, supplied)

    def method(self, label: str, entry: dict[str, Any], settings: list[Layer]) -> Call:
        function = self._function(f"method '{label}'", entry, "data")
        _, *names = signature_of(function).defaults
        supplied = {name: name for name in names if _is_supplied(name) or name == "alpha"}
        defaults = {p: value for p, value in own_defaults(function).items() if p != "alpha"}
        if signature_of(function).takes_any:
            supplied["alpha"] = "alpha"
        layers = [*settings, (f"methods.{label}.", entry)]
        self.valid.add(f"methods.{label}")
        is_lambda = getattr(function, "__name__", "") == "<lambda>"
        # In `lambda x, a: ...` the second argument is the level, unless it has a value.
        second = names[0] if is_lambda and names and "alpha" not in names else ""
        if defaults.get(second) is EMPTY and not any(second in values for _, values in layers):
            supplied[second] = "alpha"
            del defaults[second]
        return Call(label, function, self._bind(function, defaults, layers), supplied)

    def _function(self, what: str, entry: dict[str, Any], first: str) -> Callable[..., Any]:
        if "_target_" not in entry:
            raise StudyError(f"{what} has no `_target_` that names its function")
        function = import_target(entry["_target_"])
        if not signature_of(function).defaults:
            raise StudyError(f"{what} must take `{first}` as its first argument")
        return function

    def _bind(
        self,
        function: Callable[..., Any],
        defaults: dict[str, Any],
        layers: list[Layer],
        other_prefixes: Iterable[str] = (),
    ) -> dict[str, Any]:
        signature = signature_of(function)
        own_prefix, own_values = layers[-1]
        if signature.takes_any:
            self.open.add(own_prefix[:-1])
            defaults = dict.fromkeys(sorted(own_values.keys() - RESERVED), EMPTY) | defaults
        bound = {}
        for name, default in defaults.items():
            value, key, keys = self._apply_layers(name, default, layers)
            keys = [*(prefix + name for prefix in other_prefixes), *keys]
            self.valid.update(keys)
            self.declared |= dict.fromkeys(keys, (signature.annotations.get(name), default))
            if value is EMPTY:
                raise StudyError(f"'{keys[-1]}' has no default; give it a value")
            if self._is_part(name, value):
                value = self._part(name, value, keys, key or keys[0])
            else:
                self.open.update(keys if isinstance(value, dict) else ())
                if key is not None and _holds_parts(value):
                    value = self._bind_nested(value, key)
                elif key is not None:
                    value = check_value(key, value, signature.annotations.get(name), default)
            bound[name] = value
        return bound

    def _apply_layers(
        self, name: str, default: Any, layers: list[Layer]
    ) -> tuple[Any, str | None, list[str]]:
        """A parameter's value, the key that set it, and all the keys that have a say in it."""
        value, key = default, None
        keys: list[str] = []
        for prefix, values in layers:
            if name in values:
                if not isinstance(values[name], dict) or names_its_base(values[name]):
                    self.shadowed.update(keys)
                    keys = []
                lower = value if key or self._can_change(name, value) else None
                value, key = merge(lower, values[name]), prefix + name
            keys.append(prefix + name)
        return value, key, keys

    def _can_change(self, name: str, default: Any) -> bool:
        return isinstance(default, dict) or (default is not EMPTY and self._is_part(name, default))

    def _is_part(self, name: str, value: Any) -> bool:
        if isinstance(value, dict):
            return names_its_base(value)
        if isinstance(value, str):
            return self.registry.part_group(name) is not None
        return self.registry.part_group(name) is not None and _fields_of(value) is not None

    def _part(self, name: str, value: Any, keys: list[str], key: str) -> Recipe:
        changes = value if isinstance(value, dict) else {"use": value}
        base = self._base(name, changes["use"], key) if "use" in changes else {}
        factory = import_target((base | changes).get("_target_"))
        signature = signature_of(factory)
        if not signature.takes_any:
            kind = f"parameter of {key} '{changes.get('use')}'"
            require_known(kind, *base.keys() - RESERVED, among=signature.defaults)
        entry = merge(base, {k: v for k, v in changes.items() if k not in ("use", "_target_")})
        positional = tuple(self._bind_nested(entry.get("_args_", []), key))
        defaults = dict(list(signature.defaults.items())[len(positional) :])
        if signature.takes_any:
            self.open.update(keys)
        bound = self._bind(factory, defaults, [(f"{key}.", entry)], [f"{k}." for k in keys])
        given = {p: v for p, v in bound.items() if p in entry or dataclasses.is_dataclass(factory)}
        return Recipe(factory, {p: v for p, v in given.items() if not _is_factory(v)}, positional)

    def _base(self, name: str, use: Any, key: str) -> dict[str, Any]:
        if (fields := _fields_of(use)) is not None:
            return {"_target_": type(use), **fields}
        group = self.registry.part_group(name)
        if group is None or not isinstance(use, str):
            raise StudyError(f"'{key}' is {use!r}, which has no keys of its own")
        return self.registry.entry(group, use)

    def _bind_nested(self, value: Any, key: str) -> Any:
        """Parts inside lists, such as a pipeline's steps."""
        if isinstance(value, list):
            return [self._bind_nested(item, key) for item in value]
        if isinstance(value, dict) and "_target_" in value:
            signature = signature_of(import_target(value["_target_"]))
            if not signature.takes_any:
                kind = f"parameter of {value['_target_']}"
                require_known(kind, *value.keys() - RESERVED, among=signature.defaults)
            return self._part("", value, [], key)
        return value


def _fields_of(value: Any) -> dict[str, Any] | None:
    """The arguments that would build a dataclass instance again."""
    if isinstance(value, type):
        return None
    if dataclasses.is_dataclass(value):
        return {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.init}
    return None


def _is_factory(value: Any) -> bool:
    """The placeholder that a signature shows for a dataclass field with a default factory."""
    return repr(value) == "<factory>"


def _holds_parts(value: Any) -> bool:
    if isinstance(value, list):
        return any(map(_holds_parts, value))
    return isinstance(value, dict) and "_target_" in value


def parameters_of(catalogue: Catalogue, group: str, name: str) -> list[str]:
    """The parameters behind a registered name, each as `name=default` or bare if it has none."""
    if group in ("study", "runner"):
        return []
    entry = Registry(catalogue).entry(group, name)
    function = import_target(entry.get("_target_"))
    if group in ("scenario", "methods"):
        defaults = own_defaults(function)
        defaults.pop("alpha", None)
    else:
        # A library's class may have dozens, which its own manual explains.
        defaults = signature_of(function).defaults if dataclasses.is_dataclass(function) else {}
    values = defaults | {key: value for key, value in entry.items() if key not in RESERVED}
    return [key if value is EMPTY else f"{key}={display(value)}" for key, value in values.items()]
