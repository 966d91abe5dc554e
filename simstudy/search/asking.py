"""A question about a study, checked and laid out as the points that can be planned."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal

from pydantic import Field

from simstudy.analysis.searches import is_share
from simstudy.config.display import display
from simstudy.config.options import Options, Whole
from simstudy.config.overrides import Span, Sweep, sweep_axes, sweep_cells
from simstudy.config.plan import Arm, Call, Plan
from simstudy.config.planner import Declared, declare_keys, make_plan
from simstudy.config.registry import Registry
from simstudy.config.request import Request, make_request
from simstudy.config.validation import check_value
from simstudy.engine.identity.arms import ArmFactory
from simstudy.errors import StudyError
from simstudy.search.gauges import default_direction
from simstudy.search.space import Point, Range, make_axis, read_over
from simstudy.store.manifest import Question

BUDGETS = {"worst": 200_000, "solve": 40_000}
LEAST_BUDGET = 2000
# The share of the budget that measures the point found, unless `replications` is given.
FINAL = {"worst": 0.12, "solve": 0.05}
MOST_SEARCHES = 200
KINDS: dict[str, Any] = {
    "budget": Annotated[Whole, Field(ge=LEAST_BUDGET, le=10**10)],
    "measure": str | None,
    "direction": Literal["min", "max", "abs"] | None,
    "target": float,
    "parameter": str | None,
}

Cell = dict[str, object]


def read_question(kind: str, given: Mapping[str, object]) -> Question:
    values: dict[str, Any] = {"budget": BUDGETS[kind]}
    values |= {key: check_value(key, value, KINDS[key]) for key, value in given.items()}
    if kind == "solve" and "target" not in values:
        raise StudyError("say what the measure is to reach, as in target=0.8")
    if kind == "solve" or values.get("direction"):
        values["measure"] = values.get("measure") or "coverage"
    elif values.get("measure"):
        values["direction"] = default_direction(values["measure"])
    if kind == "solve" and is_share(values["measure"]) and not 0 < values["target"] < 1:
        raise StudyError(
            f"target={values['target']:g}: {values['measure']} is a share, "
            "so its target must lie strictly between 0 and 1, as in target=0.8"
        )
    return Question.model_validate({"kind": kind, **values})


class _StageArms(ArmFactory):
    """Gives each visit to a point random numbers of its own. A fixed design stays as it is."""

    visit: object = None

    def make_arms(
        self, scenario: Call, seed: int, methods: list[Call], alpha: float, cell: object = None
    ) -> list[Arm]:
        return super().make_arms(scenario, seed, methods, alpha, self.visit)


class Inquiry:
    """There is a search along `axes` for each of the `cells` of the sweep, and each method."""

    def __init__(
        self,
        question: Question,
        over: object,
        overrides: Mapping[str, object],
        registry: Registry,
        *,
        bare_names: bool = False,
        config_dirs: Sequence[object] = (),
    ) -> None:
        domains = read_over(over)
        for key in domains.keys() & overrides.keys():
            raise StudyError(f"'{key}' is searched, so it cannot also have a value or a sweep")
        self.overrides, self.registry, self.config_dirs = overrides, registry, config_dirs
        self._arms = _StageArms()
        swept = dict.fromkeys(domains, Sweep([None]))
        self.asked = make_request({**overrides, **swept}, registry, bare_names=bare_names)
        self.options = _adapt_options(self.asked)
        # A single point need not meet any exclusion.
        self._request = dataclasses.replace(self.asked, options=self.options, given_options=[])
        sweeps = {key: own for key, own in self.asked.sweeps.items() if key not in domains}
        values, declared, self.name = self._probe(domains, sweeps)
        sweeps = {key: own for key, own in sweeps.items() if key in declared}
        self.cells: list[Cell] = sweep_cells(sweeps, sweep_axes(sweeps, self.options.zip))
        if (count := len(self.cells) * len(self.asked.methods)) > MOST_SEARCHES:
            raise StudyError(
                f"that is {count:,} searches, one for each cell and method; "
                f"the limit is {MOST_SEARCHES}"
            )
        self.axes = [make_axis(key, own, *declared[key][1:]) for key, own in domains.items()]
        if question.kind == "solve":
            if len(self.axes) > 1 or not isinstance(self.axes[0], Range):
                raise StudyError(
                    "solve takes one key with a range, which in Python is a tuple such as "
                    "over={'n': (10, 500)}; other keys can be swept"
                )
            self.axes = [dataclasses.replace(self.axes[0], digits=6)]
            for label in self.asked.methods:
                for key in self.find_idle_keys(values, label):
                    raise StudyError(f"'{label}' does not take '{key}', so it has no solution")
        self.question = question.model_copy(
            update={
                "over": {axis.key: str(axis) for axis in self.axes},
                "replications": self._count_final(question),
            }
        )

    def values_at(self, point: Point) -> Cell:
        return {axis.key: axis.value_of(at) for axis, at in zip(self.axes, point, strict=True)}

    def plan_at(self, values: Cell, visit: object = None) -> Plan:
        """The plan of one cell. Without a `visit`, it has the random numbers of an ordinary run."""
        self._arms.visit = visit
        return make_plan(self._request_at(values), self.registry, self._arms)

    def declare_at(self, values: Cell, label: str) -> dict[str, Declared]:
        """The keys that the scenario or this method takes."""
        request = self._request_at(values)
        alone = dataclasses.replace(request, methods={label: request.methods[label]})
        return declare_keys(alone, self.registry, self._arms)

    def find_idle_keys(self, values: Cell, label: str) -> list[str]:
        """The searched keys that neither the scenario nor this method takes."""
        declared = self.declare_at(values, label)
        return [axis.key for axis in self.axes if axis.key not in declared]

    def _request_at(self, values: Cell) -> Request:
        return dataclasses.replace(self._request, sweeps={k: [v] for k, v in values.items()})

    def _probe(
        self, domains: Mapping[str, Span | Sweep], sweeps: Mapping[str, list[Any]]
    ) -> tuple[Cell, dict[str, Declared], str]:
        """The first point that can be planned, what its keys are, and the study's name."""
        sweep_axes(sweeps, self.options.zip)
        cell = {key: own[0] for key, own in sweeps.items()}
        anywhere = self.options.model_copy(update={"exclude": []})
        errors = []
        for attempt in range(4):
            values = cell | {key: _try_value(own, attempt) for key, own in domains.items()}
            request = dataclasses.replace(self._request_at(values), options=anywhere)
            try:
                plan = make_plan(request, self.registry, self._arms)
            except StudyError as error:
                errors.append(error)
                continue
            name = plan.config["study"] or plan.rows[0].arm.design.scenario.name
            return values, declare_keys(request, self.registry, self._arms), name
        raise errors[0]

    def _count_final(self, question: Question) -> int:
        if "replications" not in self.asked.given_options:
            return round(FINAL[question.kind] * question.budget)
        if self.options.replications > question.budget / 2:
            raise StudyError(
                f"replications={self.options.replications} measure the point that is found, and "
                f"may take at most half of budget={question.budget}; raise the budget"
            )
        return self.options.replications


def _try_value(domain: Span | Sweep, attempt: int) -> object:
    if isinstance(domain, Sweep):
        return domain.values[attempt % len(domain.values)]
    middle = (domain.low + domain.high) / 2
    return (domain.low, domain.high, round(middle), middle)[attempt]


def _adapt_options(request: Request) -> Options:
    """The study's options, less those that speak of its own cells."""
    options = request.options
    for key in {"precision", "shard", "dry_run", "figures"} & {*request.given_options}:
        if getattr(options, key):
            raise StudyError(f"a search does not take {key}; its size is set by budget")
    changes = {"precision": None, "shard": None, "independent_cells": False}
    expect = [each.model_copy(update={"optional": True}) for each in options.expect]
    return options.model_copy(update=changes | {"expect": expect, "published": [], "figures": []})


def label_values(values: Cell) -> dict[str, bool | int | float | str]:
    return {key: display(value) for key, value in values.items()}
