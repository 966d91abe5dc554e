"""Resolving every cell of a request into arms, and refusing what is wrong before any work."""

import itertools
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from simstudy.config.binding import EMPTY, RESERVED, Binder, own_defaults
from simstudy.config.catalogue import about_of
from simstudy.config.derived import derived_values
from simstudy.config.display import as_config, display
from simstudy.config.options import Expectation, Options, Published, Seed
from simstudy.config.overrides import sweep_axes, sweep_cells
from simstudy.config.plan import ArmMaker, Call, Plan, Row, other_values
from simstudy.config.registry import Registry, import_target
from simstudy.config.request import GROUP_KEYS, Request, is_replaced, name_of
from simstudy.config.tree import leaves, matches, with_values
from simstudy.config.validation import check_value
from simstudy.errors import StudyError, require_known, unknown
from simstudy.parameters import ALPHA, Proportion

CELL_DEFAULTS = {"alpha": ALPHA, "seed": 0}
TAKEN_COLUMNS = ("method", "failed", "empty", "coverage", "verdict")


@dataclass(frozen=True)
class _Cell:
    values: dict[str, Any]
    scenario: Call
    methods: list[Call]
    alpha: float
    seed: int
    about: dict[str, str]


def make_plan(request: Request, registry: Registry, factory: ArmMaker) -> Plan:
    planner = _Planner(request, registry, factory)
    axes = sweep_axes(request.sweeps, request.options.zip)
    cells = planner.cells(axes)
    stale = planner.unused_sweeps()
    if stale:
        sweeps = {key: values for key, values in request.sweeps.items() if key not in stale}
        return make_plan(replace(request, sweeps=sweeps), registry, factory)
    rows: dict[tuple[Any, ...], Row] = {}
    numbers: dict[tuple[Any, ...], int] = {}
    for cell in cells:
        values = {key: planner.label(key, value) for key, value in cell.values.items()}
        own = other_values(values, cell.scenario) if request.options.independent_cells else None
        arms = factory.make_arms(cell.scenario, cell.seed, cell.methods, cell.alpha, own)
        identity = (*values.values(), *arms)
        number = numbers.setdefault(identity, len(numbers))
        for arm in arms:
            rows.setdefault((number, arm), Row(values, number, arm))
    about = {
        "scenarios": {cell.scenario.name: cell.about for cell in cells},
        "methods": {label: about_of(entry) for label, entry in request.methods.items()},
    }
    config = _resolved_config(request, cells[0])
    return Plan(
        list(rows.values()),
        [axis[0] for axis in axes],
        factory.sources,
        factory.inputs,
        config,
        about,
    )


class Declared(NamedTuple):
    """A key in full, such as `scenario.n` for `n`, and what its function says of it."""

    key: str
    annotation: object = None
    default: object = None


def declare_keys(request: Request, registry: Registry, factory: ArmMaker) -> dict[str, Declared]:
    """Those of the request's keys that its first cell takes, whether or not that is excluded."""
    options = request.options.model_copy(update={"exclude": []})
    planner = _Planner(replace(request, options=options), registry, factory)
    planner._cell({key: values[0] for key, values in request.sweeps.items()})
    taken = filter(planner._accepts, [*request.values, *request.sweeps])
    full = {key: planner.aliases.get(key, key) for key in taken}
    return {key: Declared(own, *planner.binder.declared.get(own, ())) for key, own in full.items()}


class _Planner:
    def __init__(self, request: Request, registry: Registry, factory: ArmMaker) -> None:
        self.request, self.registry, self.factory = request, registry, factory
        self.binder = Binder(registry)
        self.binder.valid |= {*CELL_DEFAULTS, *GROUP_KEYS, *Options.model_fields}
        self._labelled: dict[tuple[str, Any], list[Any]] = {}
        self.aliases: dict[str, str] = {}
        self.study_keys: dict[str, None] = {}
        self.exclusions_met: set[int] = set()
        self.scenarios_seen: set[str] = set()

    def cells(self, axes: list[list[str]]) -> list[_Cell]:
        request = self.request
        for key in request.sweeps:
            if key in TAKEN_COLUMNS:
                raise StudyError(
                    f"'{key}' is a column of the summary; to choose methods write methods=[a,b], "
                    f"and to sweep a parameter of that name, scenario.{key} or methods.LABEL.{key}"
                )
        cells = []
        for swept in sweep_cells(request.sweeps, axes):
            if (cell := self._cell(swept)) is not None:
                cells.append(cell)
        if not cells:
            raise StudyError("`exclude` leaves no cell to run")
        self._check_keys()
        return cells

    def label(self, key: str, value: Any) -> bool | int | float | str:
        """How a swept value is shown. Different objects that look alike are numbered."""
        text = display(value)
        if isinstance(value, bool | int | float | str) or value is None:
            return text
        alike = self._labelled.setdefault((key, text), [])
        fingerprint = self.factory.fingerprint(value)
        if fingerprint not in alike:
            alike.append(fingerprint)
        return f"{text} ({alike.index(fingerprint) + 1})" if alike.index(fingerprint) else text

    def unused_sweeps(self) -> list[str]:
        return [key for key in self.request.sweeps if not self._accepts(key)]

    def _cell(self, swept: dict[str, Any]) -> _Cell | None:
        values = self.request.values | swept
        name, tree = self._base_tree(values.pop("scenario", None))
        if self.request.bare_names:
            self._alias_bare_names(values, tree)
        tree = with_values(tree, {self.aliases.get(k, k): value for k, value in values.items()})
        derived = derived_values(self._with_defaults(tree))
        tree = with_values(tree, derived)
        if self._is_excluded(name, tree, swept):
            return None
        scenario = self.binder.scenario(name, tree["scenario"])
        settings = [("", tree["scenario"].get("_settings_") or {}), ("", tree)]
        methods = [
            self.binder.method(label, tree["methods"][label], settings)
            for label in self.request.methods
        ]
        alpha = check_value("alpha", tree["alpha"], Proportion)
        seed = check_value("seed", tree["seed"], Seed)
        shown = swept | derived if swept else {}
        for key in shown:
            # Show a value as the function receives it: 10000 where 1e4 was typed.
            own = scenario.parameters.get(self.aliases.get(key, key).removeprefix("scenario."))
            if type(own) is int and own == shown[key]:
                shown[key] = own
        return _Cell(shown, scenario, methods, alpha, seed, about_of(tree["scenario"]))

    def _base_tree(self, choice: Any) -> tuple[str, dict[str, Any]]:
        """The scenario's name and the config of a cell before its own values."""
        request = self.request
        entry: Any
        if callable(choice):
            name, entry = str(self.label("scenario", choice)), {"_target_": choice}
        else:
            config, chosen = self.registry.study(request.study, choice and str(choice))
            entry = config.get("scenario")
            if not isinstance(entry, dict) or "_target_" not in entry:
                raise StudyError(_no_scenario(chosen, entry))
            name = chosen or name_of(import_target(entry["_target_"]))
        tree = CELL_DEFAULTS | request.study_tree | {"scenario": entry, "methods": request.methods}
        if name not in self.scenarios_seen:
            self.scenarios_seen.add(name)
            self.study_keys |= dict.fromkeys(key for key, _ in leaves(tree))
        return name, tree

    def _with_defaults(self, tree: dict[str, Any]) -> dict[str, Any]:
        defaults = own_defaults(import_target(tree["scenario"]["_target_"]))
        known = {name: value for name, value in defaults.items() if value is not EMPTY}
        return tree | {"scenario": known | tree["scenario"]}

    def _alias_bare_names(self, values: dict[str, Any], tree: dict[str, Any]) -> None:
        in_scenario = own_defaults(import_target(tree["scenario"]["_target_"]))
        for key in values.keys() & in_scenario.keys() - CELL_DEFAULTS.keys():
            for label, entry in self.request.methods.items():
                if key in own_defaults(import_target(entry["_target_"])):
                    raise StudyError(
                        f"both the scenario and '{label}' have a parameter '{key}'; "
                        f"write 'scenario.{key}' or 'methods.{label}.{key}'"
                    )
            self.aliases[key] = f"scenario.{key}"

    def _is_excluded(self, name: str, tree: dict[str, Any], swept: dict[str, Any]) -> bool:
        exclusions = self.request.options.exclude
        if not exclusions:
            return False
        flat = dict(leaves(self._with_defaults(tree))) | swept | {"scenario": name}
        flat |= {bare: flat.get(key) for bare, key in self.aliases.items()}
        hits = {at for at, where in enumerate(exclusions) if matches(flat, where)}
        self.exclusions_met |= hits
        return bool(hits)

    def _accepts(self, key: str) -> bool:
        return self.binder.accepts(self.aliases.get(key, key))

    def _check_keys(self) -> None:
        request, options = self.request, self.request.options
        own = [*self.study_keys, *request.sweeps]
        strict = [key for key in own if self._must_apply(key)]
        claims: list[Expectation | Published] = [*options.expect, *options.published]
        if "methods" not in request.given:
            require_known("method", *(claim.method for claim in claims), among=request.methods)
        # A claim may also pick a named parameter, which only the answers will tell.
        wheres = [*options.exclude, *(claim.where.keys() - {"parameter"} for claim in claims)]
        selecting = [key for where in wheres for key in where]
        selecting = [key for key in selecting if not is_replaced(key, request.given)]
        for key in [*request.given, *strict, *selecting]:
            self._check_key(key)
        for at, where in enumerate(options.exclude if "exclude" in request.given_options else ()):
            if at not in self.exclusions_met:
                raise StudyError(f"exclude {where} matches no cell")
        for group in options.zip:
            fixed = [key for key in group if key not in [*request.values, *self.aliases.values()]]
            swept = [key for key in fixed if not is_replaced(key, request.given)]
            require_known("swept key in zip", *swept, among=request.sweeps)
        for key in ("recompute", "vouch"):
            require_known(
                f"method in {key}", *getattr(options, key), among=[*request.methods, "all"]
            )

    def _check_key(self, key: str) -> None:
        names = key.split(".")
        owner = ".".join(itertools.takewhile(lambda name: name not in RESERVED, names)) or key
        is_given = key in self.request.given
        if (
            is_given
            and names[-1] == "use"
            and len(names) == {"scenario": 2, "methods": 3}.get(names[0])
        ):
            raise StudyError(f"'{key}' cannot be set; choose by name with {names[0]}=...")
        if self._accepts(owner):
            return
        if names[0] not in self.binder.shadowed or names[0] in self.binder.valid:
            raise self._unknown_key(owner)
        if is_given:
            raise StudyError(
                f"'{key}' would change nothing, as each method that takes it has its own value; "
                f"write methods.LABEL.{key}"
            )

    def _must_apply(self, key: str) -> bool:
        group, _, rest = key.partition(".")
        selected = any(rest.startswith(f"{label}.") for label in self.request.methods)
        if group == "methods" and not selected:
            return "methods" not in self.request.given
        return not is_replaced(key, self.request.given)

    def _unknown_key(self, key: str) -> StudyError:
        if f"scenario.{key}" in self.binder.valid:
            return StudyError(f"unknown key '{key}'; did you mean 'scenario.{key}'?")
        prefix = key.rpartition(".")[0]
        siblings = [other for other in self.binder.valid if other.rpartition(".")[0] == prefix]
        return unknown("key", key, siblings or self.binder.valid)


def _no_scenario(name: str | None, entry: Any) -> str:
    if name is not None:
        return f"scenario '{name}' has no `_target_` that names its function"
    if isinstance(entry, str):
        return f"select a study's scenario with `- override /scenario: {entry}` under `defaults`"
    return "no scenario to run: give study=NAME or scenario=NAME (see `simstudy list`)"


def _resolved_config(request: Request, first: _Cell) -> dict[str, Any]:
    """The first cell in full, with the sweep that makes the others and the run's options."""
    options = request.options.model_dump(mode="json", exclude={"dry_run", "recompute", "vouch"})
    return {
        "study": request.study,
        "scenario": as_config(first.scenario),
        "methods": {call.name: as_config(call) for call in first.methods},
        "alpha": first.alpha,
        "seed": first.seed,
        "sweep": {key: [*map(display, values)] for key, values in request.sweeps.items()},
        **options,
    }
