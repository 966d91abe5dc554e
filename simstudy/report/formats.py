"""LaTeX, Markdown and HTML, in which no text can turn into markup."""

import base64
import re
import unicodedata
from dataclasses import dataclass

import jinja2

GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa mu nu xi pi rho sigma tau upsilon "
    "phi chi psi omega"
)
LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\N{INFINITY}": r"$\infty$",
        "\N{MINUS SIGN}": "$-$",
        "\N{LESS-THAN OR EQUAL TO}": r"$\le$",
        "\N{GREATER-THAN OR EQUAL TO}": r"$\ge$",
    }
    | {unicodedata.lookup(f"GREEK SMALL LETTER {name}"): f"$\\{name}$" for name in GREEK.split()}
    | {"\N{GREEK SMALL LETTER LAMDA}": r"$\lambda$"}
)


@dataclass(frozen=True)
class Column:
    heading: str
    cells: list[str]
    is_number: bool = False


def as_latex(columns: list[Column]) -> str:
    """A tabular that needs the booktabs package and no other."""
    head, *body = (" & ".join(map(latex_text, line)) + r" \\" for line in _lines(columns))
    alignment = "".join("r" if column.is_number else "l" for column in columns)
    start, end = rf"\begin{{tabular}}{{{alignment}}}", r"\end{tabular}"
    return "\n".join([start, r"\toprule", head, r"\midrule", *body, r"\bottomrule", end, ""])


def as_markdown(columns: list[Column]) -> str:
    head, *body = ([*map(markdown_text, line)] for line in _lines(columns))
    rule = ["--:" if column.is_number else ":--" for column in columns]
    return "".join(f"| {' | '.join(line)} |\n" for line in [head, rule, *body])


def latex_text(text: str) -> str:
    return " ".join(text.split()).translate(LATEX)


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&$~#]", r"\\\g<0>", " ".join(text.split()))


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
    environment.filters |= {"text": markdown_text, "table": as_markdown, "inline": _inline}
    return environment.get_template(f"{template}.jinja").render(values)


def _inline(png: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(png).decode()}"


def _lines(columns: list[Column]) -> list[tuple[str, ...]]:
    return list(zip(*([column.heading, *column.cells] for column in columns), strict=True))
