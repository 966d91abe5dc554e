"""The measure along each key that a search moved."""

import math
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from simstudy.analysis.searches import ERROR_RATES, is_share, measure_of, search_of
from simstudy.analysis.study import Analysis
from simstudy.errors import StudyError
from simstudy.figures.canvas import Canvas, Panels, open_canvas, wrap_text
from simstudy.figures.estimates import Z, interval, nominal
from simstudy.figures.marks import RING, Turn, draw_dots, mark_failures, place_along
from simstudy.figures.scales import Scale, inches_of
from simstudy.figures.style import SPACING, Keywords
from simstudy.figures.view import MOST_PANELS, View
from simstudy.store.manifest import Finding, Search

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

CAPTIONS = {
    "worst": "Along each searched key, with the others held at the method's worst point",
    "solve": "At each value that was tried",
}


def profile(results: Analysis, ax: Panels = None, **layout: object) -> "Figure":
    """Draw the measure along each key that `worst` or `solve` searched.

    For `worst`, each method's curve passes through its own worst point, with the other keys held
    there, so a key with a flat curve does not matter at that point. For `solve`, the dots are all
    the values that were tried, and the solution is shaded over its 95% interval.

    Examples
    --------
    >>> over = {"n": (5, 50)}
    >>> results = simstudy.worst("positive_scores", "empirical_bound", over=over, budget=2000)
    >>> figure = simstudy.plot.profile(results)
    """
    search, view = search_of(results), View.of(results, layout)
    if view.layout.x or view.layout.panels or view.layout.colour != "method":
        raise StudyError("a profile takes no x, colour or panels; choose with where and methods")
    data = _gather(view, search)
    is_worst = search.question.kind == "worst"
    by = ["cell", "measure", "key"]
    data["panel"] = data.groupby(by, sort=False).ngroup()
    if (total := data["panel"].nunique()) > (most := view.layout.max_panels or MOST_PANELS):
        view.notes.append(f"{most} of {total} panels are shown.")
        data = data[data["panel"] < most]
    firsts = data.drop_duplicates("panel").sort_values("panel")
    measures = [view.words.heading(name) for name in data["measure"].unique()]
    titles = [
        ", ".join(filter(None, [cell, view.words.name(name) * (len(measures) > 1)]))
        for cell, name in zip(firsts["cell"], firsts["measure"], strict=True)
    ]
    with open_canvas(view, ax, titles=titles, narrowest=1.7, height=1.9) as canvas:
        for panel, part in canvas.panels(data):
            is_alike = data["measure"] == part["measure"].iloc[0]
            basis = part if view.layout.share_y is False else data[is_alike]
            others = basis[["low", "high", "reference"]]
            log = view.layout.log_y or (False if (basis["value"] <= 1).all() else None)
            scale = Scale.fit(basis["value"], others, log, view.layout.limits)
            _draw_panel(canvas, panel, part, scale, search)
        canvas.name_series(**{} if is_worst else {"linestyle": ""})
        label = " or ".join(measures)
        caption = f"{label}. {CAPTIONS[search.question.kind]}, with 95% Monte Carlo intervals."
        figure = canvas.finish(data, caption, "", label, own_y=len(measures) > 1)
        for panel, key in zip(canvas.axes, firsts["key"], strict=True):
            if view.layout.x_label is None:
                text = wrap_text(view.words.heading(key), inches_of(panel)[0] + 0.2)
                panel.set_xlabel(text, linespacing=SPACING)
        return figure


def _gather(view: View, search: Search) -> pd.DataFrame:
    results, tables = view.results, []
    origins = np.take(results.origins, view.rows.index)
    for origin in np.unique(origins).tolist():
        rows = view.rows[origins == origin]
        finding, stored = search.findings[origin], results.manifest.rows[origin]
        name = measure_of(finding)
        if search.question.parameter:
            rows = rows[[results.parameters[at] == search.question.parameter for at in rows.index]]
        if search.question.kind == "solve":
            table = _pool_trials(finding)
        elif finding.outcome == "found" and name in rows and rows[name].notna().any():
            if not finding.point:
                continue
            table = _list_profiles(finding, rows, search.question.direction)
        else:
            continue
        if name == "size" or (level := nominal(name, pd.Series([stored.alpha]))) is None:
            level = pd.Series([stored.alpha if name == "size" else math.nan])
        table["reference"] = table["reference"].fillna(level[0])
        cell = ", ".join(view.words.setting(key, value) for key, value in finding.cell.items())
        tables.append(table.assign(method=stored.method, cell=cell, measure=name))
    if not tables or (data := pd.concat(tables, ignore_index=True))["value"].isna().all():
        raise StudyError("the search measured nothing to draw")
    return data.assign(**_find_intervals(data)).drop(columns="usable")


def _find_intervals(data: pd.DataFrame) -> dict[str, pd.Series]:
    """Points have few replications, so a share gets Wilson's interval at its effective size."""
    value, se, shares = data["value"], data["se"], data["measure"].map(is_share)
    size = (value * (1 - value) / se**2).where((value > 0) & (value < 1), data["usable"])
    weight = 1 / (1 + Z**2 / size)
    centre = 0.5 + weight * (value - 0.5)
    error = weight * np.sqrt(se**2 + (Z / (2 * size)) ** 2)
    ends = interval(centre.where(shares, value), error.where(shares, se))
    return {name: end.where(~shares, end.clip(0, 1)) for name, end in ends.items()}


def _list_profiles(finding: Finding, rows: pd.DataFrame, direction: str | None) -> pd.DataFrame:
    """Of several named parameters, the worst stands for each point."""
    name, own = measure_of(finding), [each for each in finding.trials if each.stage == "profiles"]
    at_point = next(
        each for each in finding.trials[::-1] if finding.point.items() <= each.values.items()
    )
    gaps = rows[name] - np.nan_to_num(at_point.reference)
    is_low = direction == "min" or (
        direction is None and rows["guarantee_lower"].max() > 0 and name not in ERROR_RATES
    )
    badness = gaps.abs() if direction == "abs" else -gaps if is_low else gaps
    row = rows.loc[badness.idxmax()]
    final = {"value": row[name], "se": row.get(f"{name}_se", math.nan), "is_found": True}
    final |= {"failed": row["failed"], "usable": row["replications"] - row["failed"] - row["empty"]}
    lines = []
    for key, found in finding.point.items():
        lines += [
            {"key": key, "at": trial.values[key], "value": trial.value, "se": trial.se}
            | {"is_found": False, "reference": trial.reference, "failed": trial.failed}
            | {"usable": trial.replications - trial.failed - trial.empty}
            for trial in own
            if trial.values[key] != found
        ]
        lines.append({"key": key, "at": found, **final, "reference": at_point.reference})
    return pd.DataFrame(lines, dtype=object).astype(
        {
            "value": float,
            "se": float,
            "reference": float,
            "is_found": bool,
            "failed": int,
            "usable": int,
        }
    )


def _pool_trials(finding: Finding) -> pd.DataFrame:
    (key,) = finding.point
    trials = pd.DataFrame(dict(each) | {"at": each.values[key]} for each in finding.trials)
    usable = (trials["replications"] - trials["failed"] - trials["empty"]).where(
        trials["value"].notna(), 0
    )
    weights = usable / usable.groupby(trials["at"]).transform("sum")
    terms = pd.DataFrame({"value": weights * trials["value"], "se": (weights * trials["se"]) ** 2})
    terms = terms.assign(failed=trials["failed"], usable=usable)
    pooled = terms.groupby(trials["at"]).sum(min_count=1).reset_index()
    low, high = finding.limits if finding.outcome == "reached" else (math.nan, math.nan)
    return pooled.assign(
        key=key,
        se=np.sqrt(pooled["se"]),
        reference=trials["reference"].max(),
        solution_low=low,
        solution_high=high,
    )


def _draw_panel(
    canvas: Canvas, ax: "Axes", data: pd.DataFrame, scale: Scale, search: Search
) -> None:
    key, is_worst = data["key"].iloc[0], search.question.kind == "worst"
    x = data["at"].infer_objects().rename(key)
    is_range = not search.question.over[key].startswith("among")
    x = x.astype(float) if is_range else x.astype(str)
    places = place_along(canvas, ax, x, key in search.log_keys)
    data = data.assign(place=x.map(places)).sort_values("place")
    series = [(look, part) for _, look, part in canvas.series(data) if len(part)]
    for turn, (look, part) in enumerate(series):
        at = part["place"].to_numpy(np.float64)
        at = at if is_range else at + 0.5 * (turn - (len(series) - 1) / 2) / len(series)
        line = look.line(linestyle=look.dashes if is_range and is_worst else "")
        small = {"markersize": line["markersize"] * (1 if is_worst else 0.7)}
        draw_dots(canvas, ax, at, part.drop(columns="failed"), scale, line | small, bar=0.7)
        mark_failures(canvas, ax, at, part, look, Turn(turn, len(series)))
        guide = canvas.guide("Nominal" if is_worst else "Target")
        if part["reference"].nunique() == 1:
            ax.axhline(part["reference"].max(), **guide)
        elif part["reference"].nunique():
            ax.plot(at, part["reference"], **guide)
        if is_worst:
            ring: Keywords = canvas.guide("Worst point found", **RING) | {"color": look.colour}
            ax.plot(at[part["is_found"]], part["value"][part["is_found"]], **ring)
        elif part["solution_low"].notna().any():
            ends = part[["solution_low", "solution_high"]].iloc[0]
            canvas.guide("Solution", linestyle="-", linewidth=4, alpha=0.3)
            ax.axvspan(*ends, color=look.colour, alpha=0.3, linewidth=1)
    scale.apply(ax, "y")
