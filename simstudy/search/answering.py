"""A search from start to end: its folder, its stages, and the run at the points that it found."""

import contextlib
import dataclasses
import math
from collections.abc import Iterator
from pathlib import Path
from typing import cast

from threadpoolctl import threadpool_limits

from simstudy.analysis.summary import free_names
from simstudy.api import publish
from simstudy.config.plan import Plan, Row
from simstudy.contracts.streams import stream
from simstudy.engine.pools import open_pool
from simstudy.engine.progress import note, progress_bar
from simstudy.errors import StudyError
from simstudy.results import Results
from simstudy.search.asking import Cell, Inquiry, label_values
from simstudy.search.commands import write_command
from simstudy.search.crossing import REACHED, Solution, find_crossing
from simstudy.search.evidence import Strategy
from simstudy.search.hunt import hunt
from simstudy.search.regions import describe_regions
from simstudy.search.space import Point, Range
from simstudy.search.stages import Pursuit, Stager, join_plans, select_row
from simstudy.store.files import Folder
from simstudy.store.manifest import NAME, STAGES, Finding, Question, Search
from simstudy.store.output import lock_folder

QUESTION = f"{STAGES}/question.json"
UNMEASURED = "not measured"


def answer(inquiry: Inquiry, output: Path | None, command: str | None = None) -> Results:
    """Search, and then run each method at its point with the random numbers of an ordinary run."""
    question, labels = inquiry.question, inquiry.asked.methods
    with contextlib.closing(open_pool(inquiry.options)) as pool, contextlib.ExitStack() as locks:
        pursuits = [
            Pursuit(cell, label, _choose_strategy(inquiry, cell))
            for cell in inquiry.cells
            for label in labels
        ]
        total = question.budget * len(pursuits)
        with progress_bar() as show:
            stager = Stager(inquiry, pool, output, lambda done: show(done, total))
            # The surrogates are too small to gain from threads, whose number may change a sum.
            with _claim_folder(inquiry, output), threadpool_limits(1):
                stager.pursue(pursuits)
            # A cell of the sweep that is excluded has nothing to show.
            pursuits = [each for each in pursuits if any(t.replications for t in each.trials)]
            concluded = [_conclude(inquiry, pursuit) for pursuit in pursuits]
            plan = join_plans([(plan, row) for plan, row, _ in concluded])
            final = stager.compute(plan, question.replications or 1, output, command)
            files, manifest = locks.enter_context(final)
        pool.close()
        manifest.search = Search(
            question=question,
            log_keys=[axis.key for axis in inquiry.axes if isinstance(axis, Range) and axis.is_log],
            findings=[finding for *_, finding in concluded],
        )
        results = Results(files, manifest, output, plan)
        if isinstance(files, Folder):
            manifest.save(files)
            publish(results, files, report=inquiry.options.report)
    return results


def _choose_strategy(inquiry: Inquiry, cell: Cell) -> Strategy[object]:
    question, asked = inquiry.question, inquiry.asked
    budget = question.budget - (question.replications or 0)
    if question.kind == "solve":
        return find_crossing(cast(Range, inquiry.axes[0]), budget)
    seed = (asked.study_tree | asked.values | cell).get("seed", 0)
    return hunt(inquiry.axes, budget, stream(cast(int, seed), "search"))


@contextlib.contextmanager
def _claim_folder(inquiry: Inquiry, output: Path | None) -> Iterator[None]:
    """Refuse a folder that holds something else now, and not at the last stage."""
    if output is None:
        yield
        return
    with lock_folder(output) as folder:
        # A search that ended with its scan may have been a mistake, such as a misspelt measure.
        has_results = (output / NAME).exists() or (output / STAGES / "round-1").exists()
        if (earlier := _read_question(folder)) == inquiry.question:
            note("Resuming the search.")
        elif has_results and "all" not in inquiry.options.recompute:
            raise StudyError(
                f"{output} holds {_tell_apart(earlier, inquiry.question)}. "
                "Use another output, or replace it with recompute=all"
            )
        else:
            folder.remove(STAGES)
        folder.write(QUESTION, inquiry.question.model_dump_json(indent=1).encode())
        yield


def _read_question(folder: Folder) -> Question | None:
    try:
        return Question.model_validate_json(folder.read(QUESTION))
    except (FileNotFoundError, ValueError):
        return None


def _tell_apart(earlier: Question | None, question: Question) -> str:
    if earlier is None:
        return "results that are not a search's"
    key, value = next((key, own) for key, own in earlier if own != getattr(question, key))
    return f"another search, with {key}={value}"


def _conclude(inquiry: Inquiry, pursuit: Pursuit) -> tuple[Plan, Row, Finding]:
    """Where the method is run at last, and what its row says beside the measures."""
    found, pairs = pursuit.answer, zip(pursuit.points, pursuit.trials, strict=True)
    tried = [point for point, trial in pairs if trial.replications]
    solution = found if isinstance(found, Solution) else Solution(UNMEASURED, tried[0][0])
    is_solve = inquiry.question.kind == "solve"
    point = (solution.shown,) if is_solve else cast(Point, found or tried[0])
    try:
        plan = inquiry.plan_at(pursuit.cell | inquiry.values_at(point))
    except StudyError:
        # A solution may fall on a value that is excluded.
        point = min(tried, key=lambda other: abs(other[0] - point[0]))
        plan = inquiry.plan_at(pursuit.cell | inquiry.values_at(point))
    row, values = select_row(plan, pursuit.label), inquiry.values_at(point)
    idle = inquiry.find_idle_keys(pursuit.cell | values, pursuit.label)
    row = dataclasses.replace(row, values=row.values | dict.fromkeys(idle, math.nan))
    if is_solve:
        row = _add_solution(row, inquiry.axes[0].key, solution, point[0])
    finding = Finding(
        cell=label_values(pursuit.cell),
        point=label_values({key: own for key, own in values.items() if key not in idle}),
        outcome=solution.outcome if is_solve else "found" if found else UNMEASURED,
        limits=(solution.low, solution.high),
        remarks=describe_regions(inquiry.axes, pursuit.points, pursuit.trials),
        command=write_command(inquiry, pursuit.label, pursuit.cell | values),
        trials=pursuit.trials,
    )
    return plan, row, finding


def _add_solution(row: Row, key: str, solution: Solution, shown: float) -> Row:
    added: dict[str, object] = {f"{key}_low": solution.low, f"{key}_high": solution.high}
    added["outcome"] = solution.outcome
    if solution.outcome != REACHED or shown != solution.value:
        added["measured_at"] = shown
    names = free_names(added, row.values)
    values = row.values | {key: solution.value} | {names[k]: v for k, v in added.items()}
    return dataclasses.replace(row, values=values)
