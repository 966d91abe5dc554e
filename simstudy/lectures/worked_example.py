"""The LASSO lecture's one data set: its printed numbers beside ours, and its coefficient path.

lecture.csv holds the lecture's X and y, made by rerunning its R code with `set.seed(2)`.
"""

from dataclasses import dataclass
from importlib import resources

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import simstudy.methods.selective as selective
from simstudy.figures.saving import new_figure
from simstudy.figures.scales import Scale
from simstudy.figures.style import GUIDE, WIDTHS, Look, journal_style
from simstudy.report.formats import Column

PENALTY = 15.0
LASSO = {"penalty_scale": "sum", "intercept": False, "standardize": False}
# What Taylor (2020) prints for variables 2 and 20: the quantity, our table, its column, the texts.
PRINTED = (
    ("LASSO coefficient", "polyhedral", "lasso", "-0.01205666", "-0.11651073"),
    ("Naive 95% lower limit", "naive", "lower", "-0.4059135", "-0.4949535"),
    ("Naive 95% upper limit", "naive", "upper", "0.03010663", "-0.07162624"),
    ("One-sided p-value", "polyhedral", "p_one_sided", "0.77475002", "0.06656959"),
    ("Polyhedral 90% lower limit", "polyhedral", "lower", "-0.250", "-0.444"),
    ("Polyhedral 90% upper limit", "polyhedral", "upper", "2.432066", "0.030983"),
)
# The lecture's limits come from searches: on a grid of 0.02 sd, and by bisection to 1e-6.
SEARCH_ERRORS = {("polyhedral", "lower"): 0.002, ("polyhedral", "upper"): 1e-6}


@dataclass(frozen=True)
class WorkedExample:
    columns: list[Column]
    figure: Figure


def build_worked_example() -> WorkedExample:
    data = lecture_data()
    X, y = data.drop(columns="y"), data["y"]
    tables = {
        "naive": selective.naive(X, y, alpha=0.05, penalty=PENALTY, **LASSO),
        "polyhedral": selective.polyhedral(X, y, sigma=1.0, alpha=0.1, penalty=PENALTY, **LASSO),
    }
    path = selective.lasso_path(X, y, np.geomspace(1, 32, 200), **LASSO)
    # The figure compares the two at one level.
    shown = tables | {"naive": selective.naive(X, y, alpha=0.1, penalty=PENALTY, **LASSO)}
    with journal_style():
        figure = new_figure(WIDTHS["double"], 2.5)
        left, right = figure.subplots(1, 2)
        _draw_path(left, path, list(tables["polyhedral"]["variable"]))
        _draw_intervals(right, shown)
    return WorkedExample(_compare(tables), figure)


def lecture_data() -> pd.DataFrame:
    with (resources.files("simstudy.lectures") / "lecture.csv").open(encoding="utf-8") as file:
        # Some versions of pandas do not read every double exactly.
        return pd.DataFrame(np.genfromtxt(file, delimiter=",", names=True))


def _compare(tables: dict[str, pd.DataFrame]) -> list[Column]:
    lines = []
    for quantity, table, column, *texts in PRINTED:
        for variable, text in zip(("x2", "x20"), texts, strict=True):
            ours = tables[table].set_index("variable")[column].get(variable, np.nan)
            decimals = len(text.partition(".")[2])
            tolerance = 0.5 * 10**-decimals + SEARCH_ERRORS.get((table, column), 0)
            outcome = "agrees" if abs(ours - float(text)) <= tolerance else "differs"
            lines.append((quantity, variable, text, f"{ours:.8f}", outcome))
    headings = ("Quantity", "Variable", "Published", "Ours", "Outcome")
    return [
        Column(heading, list(cells), heading in ("Published", "Ours"))
        for heading, cells in zip(headings, zip(*lines, strict=True), strict=True)
    ]


def _draw_path(ax: Axes, path: pd.DataFrame, selected: list[str]) -> None:
    ax.plot(path.drop(columns=selected), color="#aaaaaa", linewidth=0.6)
    for name in selected:
        ax.plot(path[name], color="black", linewidth=1.2)
        ax.annotate(
            name,
            (1, path[name].iloc[0]),
            (-3, 0),
            textcoords="offset points",
            ha="right",
            va="center",
        )
    ax.axvline(PENALTY, color=GUIDE, linewidth=0.7, linestyle=(0, (3, 2)))
    Scale(0.65, 32, log=True).apply(ax, "x", [1, 2, 5, PENALTY, 30])
    ax.set(xlabel="Penalty", ylabel="Coefficient", title="The LASSO path")


def _draw_intervals(ax: Axes, tables: dict[str, pd.DataFrame]) -> None:
    for place, (name, table) in enumerate(tables.items()):
        look, heights = Look.at(place), np.arange(len(table)) + 0.24 * place - 0.12
        ax.hlines(heights, table["lower"], table["upper"], color=look.colour, linewidth=1.4)
        ax.plot(table["estimate"], heights, **look.line(linestyle="", label=name.capitalize()))
    names = list(tables["polyhedral"]["variable"])
    ax.axvline(0, color=GUIDE, linewidth=0.7, linestyle=(0, (3, 2)))
    ax.set_yticks(range(len(names)), names)
    ax.set(
        xlabel="Coefficient (the truth is 0)", title="90% intervals", ylim=(len(names) - 0.4, -0.6)
    )
    ax.legend(frameon=False, loc="lower right")
