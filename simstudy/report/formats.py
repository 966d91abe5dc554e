"""Markdown, CSV and HTML, in which no text can turn into markup."""

import base64
import itertools
import re
from dataclasses import dataclass

import jinja2
import pandas as pd

from simstudy.figures.words import typeset
from simstudy.store.spreadsheet import as_csv

MARKDOWN = str.maketrans({sign: f"\\{sign}" for sign in "\\`*_[]<>|&$~#"})


@dataclass(frozen=True)
class Column:
    """`groups` are the headings above its own, from the top. Keys say which line is which."""

    heading: str
    cells: list[str]
    is_number: bool = False
    is_key: bool = False
    groups: tuple[str, ...] = ()

    @property
    def full_heading(self) -> str:
        """For formats that have one line of headings."""
        return ": ".join([*self.groups, self.heading])


def span_groups(columns: list[Column]) -> list[list[tuple[str, int]]]:
    """Each line of grouped headings, as texts with the number of columns that they span."""
    depth = max(len(column.groups) for column in columns)
    lines: list[list[tuple[str, int]]] = [[] for _ in range(depth)]
    for level, line in enumerate(lines):
        for groups, spanned in itertools.groupby(c.groups[: level + 1] for c in columns):
            width = len(list(spanned))
            line += [(groups[level], width)] if len(groups) > level else [("", 1)] * width
    return lines


def as_markdown(columns: list[Column]) -> str:
    head, *body = ([*map(markdown_text, line)] for line in _lines(columns))
    rule = ["--:" if column.is_number else ":--" for column in columns]
    return "".join(f"| {' | '.join(line)} |\n" for line in [head, rule, *body])


def as_spreadsheet(columns: list[Column]) -> str:
    """Cells are for reading, as in the other formats; summary.csv has the numbers in full."""
    # Headings may repeat, so they go in as a first line of cells.
    frame = pd.DataFrame(_lines(columns)).map(typeset)
    return as_csv(frame).decode().partition("\n")[2]


def markdown_text(text: str) -> str:
    marked = typeset(" ".join(text.split()), lambda plain: plain.translate(MARKDOWN))
    # A bar would end the cell, even in a formula.
    return re.sub(r"(?<!\\)\|", r"\\vert ", marked) if "|" in marked else marked


def render_page(template: str, package: str = "simstudy.report", /, **values: object) -> str:
    """Values are only ever data to a template. HTML escapes them all; Markdown says `| text`."""
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader([*map(jinja2.PackageLoader, (package, "simstudy.report"))]),
        autoescape=template.endswith(".html"),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {
        "text": markdown_text,
        "table": as_markdown,
        "inline": _inline,
        "spans": span_groups,
    }
    return environment.get_template(f"{template}.jinja").render(values)


def _inline(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def _lines(columns: list[Column]) -> list[tuple[str, ...]]:
    return list(zip(*([column.full_heading, *column.cells] for column in columns), strict=True))
