"""Running the stages that the searches ask for, each as an ordinary run of the engine."""

import contextlib
import dataclasses
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from simstudy.config.plan import Plan, Row
from simstudy.engine.execute import Dispatcher
from simstudy.engine.pools import Pool
from simstudy.engine.recheck import MOST_ARMS
from simstudy.engine.session import Session
from simstudy.errors import StudyError
from simstudy.results import Results
from simstudy.search.asking import Cell, Inquiry, label_values
from simstudy.search.evidence import Reading, Stage, Strategy
from simstudy.search.gauges import NOTHING, explain_nothing, read_stage
from simstudy.search.space import Choices, Point
from simstudy.store.files import Files
from simstudy.store.manifest import STAGES, Manifest, Trial


@dataclass(eq=False)
class Pursuit:
    """One method's search in one cell. Its `strategy` waits for the readings of `stage`."""

    cell: Cell
    label: str
    strategy: Strategy[object]
    stage: Stage | None = None
    answer: object = None
    points: list[Point] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)

    def advance(self, readings: list[Reading] | None = None) -> None:
        try:
            self.stage = next(self.strategy) if readings is None else self.strategy.send(readings)
        except StopIteration as end:
            self.stage, self.answer = None, end.value


class Stager:
    """Has the workers and the progress bar of the whole search."""

    def __init__(
        self, inquiry: Inquiry, pool: Pool, output: Path | None, show: Callable[[int], None]
    ) -> None:
        self.inquiry, self.pool, self.output = inquiry, pool, output
        self._show, self._done = show, 0

    def pursue(self, pursuits: list[Pursuit]) -> None:
        """Searches advance together, so that methods share the draws at their common points."""
        for pursuit in pursuits:
            pursuit.advance()
        is_first = True
        while waiting := [(each, each.stage) for each in pursuits if each.stage]:
            first = waiting[0][1]
            alike = [
                (pursuit, stage)
                for pursuit, stage in waiting
                if (stage.name, stage.replications) == (first.name, first.replications)
            ]
            self._run_stage(alike, is_first)
            is_first = False

    @contextlib.contextmanager
    def compute(
        self,
        plan: Plan,
        replications: int,
        folder: Path | None,
        command: str | None = None,
        *,
        check: bool = False,
    ) -> Iterator[tuple[Files, Manifest]]:
        def show(done: int, total: int) -> None:
            self._show(self._done + done)

        options = self.inquiry.options.model_copy(update={"replications": replications})
        plan = dataclasses.replace(plan, config=plan.config | {"replications": replications})
        dispatcher = Dispatcher(plan, self.pool, share=options.share)
        if check:
            groups = list(plan.arms_by_design().values())
            dispatcher.check(groups[:: max(len(groups) // MOST_ARMS, 1)], may_fail=True)
        with Session(plan, options, dispatcher, show).compute(folder, command) as stored:
            yield stored
        self._done += replications * len(plan.rows)

    def _run_stage(self, asked: list[tuple[Pursuit, Stage]], is_first: bool) -> None:
        name, _, replications = asked[0][1]
        visits = [(each, at) for each, stage in asked for at in enumerate(stage.points)]
        plans = self._plan_visits(name, visits)
        planned = [
            (plan, select_row(plan, pursuit.label))
            for plan, (pursuit, _) in zip(plans, visits, strict=True)
            if isinstance(plan, Plan)
        ]
        if is_first:
            self._refuse_unplanned([point for _, (_, point) in visits], plans)
        measured = []
        if planned:
            folder = self.output and self.output / STAGES / re.sub(r"\W", "-", name)
            with self.compute(join_plans(planned), replications, folder, check=is_first) as stored:
                results = Results(*stored, None)
                measured = read_stage(results, self.inquiry.question)
                if is_first and all(math.isnan(reading.excess) for reading, _ in measured):
                    raise explain_nothing(results, self.inquiry.question)
        found, readings = iter(measured), {pursuit: list[Reading]() for pursuit, _ in asked}
        for plan, (pursuit, (_, point)) in zip(plans, visits, strict=True):
            place = {"stage": name, "values": label_values(self.inquiry.values_at(point))}
            if isinstance(plan, Plan):
                reading, trial = next(found)
            else:
                reading, trial = NOTHING, Trial.model_construct(error=str(plan))
            readings[pursuit].append(reading)
            pursuit.points.append(point)
            pursuit.trials.append(trial.model_copy(update=place))
        for pursuit, own in readings.items():
            pursuit.advance(own)

    def _plan_visits(
        self, name: str, visits: list[tuple[Pursuit, tuple[int, Point]]]
    ) -> list[Plan | StudyError]:
        """Each point is planned alone, so that one that is excluded or invalid spoils no other."""
        plans: dict[tuple[int, int, Point], Plan | StudyError] = {}
        for pursuit, (number, point) in visits:
            if (key := (id(pursuit.cell), number, point)) not in plans:
                values = pursuit.cell | self.inquiry.values_at(point)
                try:
                    plans[key] = self.inquiry.plan_at(values, f"{name} {number}")
                except StudyError as error:
                    plans[key] = error
        return [plans[id(pursuit.cell), *visit] for pursuit, visit in visits]

    def _refuse_unplanned(self, points: list[Point], plans: list[Plan | StudyError]) -> None:
        """A choice that is refused wherever it is tried is a mistake, unless it is excluded."""
        errors = {at: plan for at, plan in enumerate(plans) if isinstance(plan, StudyError)}
        if len(errors) == len(plans):
            raise errors[0]
        for place, axis in enumerate(self.inquiry.axes):
            valid = {point[place] for at, point in enumerate(points) if at not in errors}
            for at, error in errors.items() if isinstance(axis, Choices) else ():
                if points[at][place] not in valid and not self.inquiry.options.exclude:
                    raise error


def select_row(plan: Plan, label: str) -> Row:
    return next(row for row in plan.rows if row.arm.method.name == label)


def join_plans(parts: Sequence[tuple[Plan, Row]]) -> Plan:
    """One plan of rows from the plans of single cells, as if their keys had been zipped."""
    numbers: dict[str, int] = {}
    rows = [
        dataclasses.replace(row, cell=numbers.setdefault(repr(row.values), len(numbers)))
        for _, row in parts
    ]
    first = parts[0][0]
    scenarios = {name: own for plan, _ in parts for name, own in plan.about["scenarios"].items()}
    cells = {row.cell: plan.config["sweep"] for (plan, _), row in zip(parts, rows, strict=True)}
    sweep = {key: [own[key][0] for own in cells.values()] for key in first.config["sweep"]}
    return dataclasses.replace(
        first,
        rows=rows,
        axes=list(sweep),
        config=first.config | {"sweep": sweep, "zip": [list(sweep)]},
        about=first.about | {"scenarios": scenarios},
    )
