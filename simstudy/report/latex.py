"""Tables as LaTeX that needs the booktabs package and no other."""

import itertools
import re
import unicodedata
from collections import Counter
from functools import lru_cache, reduce
from operator import or_

from simstudy.figures.words import typeset
from simstudy.report.formats import Column, span_groups


def _find_sign(name: str) -> str:
    return unicodedata.lookup(name.upper().replace("LAMBDA", "LAMDA"))


GREEK = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau "
    "upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi Psi Omega"
)
SIGNS = {
    "INFINITY": r"\infty",
    "MINUS SIGN": "-",
    "LESS-THAN OR EQUAL TO": r"\le",
    "GREATER-THAN OR EQUAL TO": r"\ge",
    "NOT EQUAL TO": r"\ne",
    "ALMOST EQUAL TO": r"\approx",
    "SQUARE ROOT": r"\surd",
    "RIGHTWARDS ARROW": r"\to",
    "SCRIPT SMALL L": r"\ell",
} | {
    f"GREEK {'SMALL' if name.islower() else 'CAPITAL'} LETTER {name}": f"\\{name}"
    for name in GREEK.split()
}
# LaTeX's default font encoding lacks these, and its second has them.
SECOND_ENCODING = '"«»ÐÞðþĄąĐđĘęĮįŊŋŲų„'
ESCAPES = (
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {sign: f"{{{sign}}}" for sign in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
    }
    | {_find_sign(name): f"${command}$" for name, command in SIGNS.items()}
    | {chr(0x2080 + digit): f"$_{digit}$" for digit in range(10)}
    | {sign: rf"{{\fontencoding{{T1}}\selectfont{sign}}}" for sign in SECOND_ENCODING}
)
# What pdfLaTeX sets with no package: ASCII, nearly all Latin letters, and common punctuation.
KNOWN = re.compile(
    r"(?![ĦħĸĿŀŉŦŧ])[ -~\xa1-\u017e\u2010-\u2016\u2018\u2019\u201c\u201d\u2020-\u2022…‰€™]"
)
# A number's whole part, the rest of it, and the same of its error in brackets.
NUMBER = re.compile(r"([-\u2212]?[0-9]+)([-+.e0-9]*)(?: (\([0-9]+)([-+.e0-9]*\)))?")
ZEROS = str.maketrans("123456789", "0" * 9)


def as_latex(columns: list[Column]) -> str:
    """A tabular, with rules under grouped headings and a gap between groups of lines."""
    lines = [_write_groups(spans) for spans in span_groups(columns)]
    lines += [" & ".join(latex_text(column.heading) for column in columns) + r" \\", r"\midrule"]
    cells = [_align(c.cells) if c.is_number else list(map(latex_text, c.cells)) for c in columns]
    outer = [column.cells for column in columns if column.is_key][:-1]
    for at, line in enumerate(map(list, zip(*cells, strict=True))):
        repeated = [*itertools.takewhile(bool, (at and key[at] == key[at - 1] for key in outer))]
        line[: len(repeated)] = [""] * len(repeated)
        if at and outer and not repeated and len(set(outer[0])) < len(outer[0]):
            lines.append(r"\addlinespace")
        lines.append(" & ".join(line) + r" \\")
    alignment = "".join("c" if column.is_number else "l" for column in columns)
    start, end = rf"\begin{{tabular}}{{{alignment}}}", r"\end{tabular}"
    return "\n".join([start, r"\toprule", *lines, r"\bottomrule", end, ""])


@lru_cache(maxsize=4096)
def latex_text(text: str) -> str:
    """The text as it is written. Only what is marked as mathematics is left for TeX to read."""
    return typeset(unicodedata.normalize("NFC", " ".join(text.split())), _escape)


def _escape(text: str) -> str:
    escaped = "".join(ESCAPES.get(sign) or _write_other(sign) for sign in text)
    # TeX would join two of these into a dash or a quotation mark.
    return re.sub(r"([-',])(?=\1)", r"\1{}", escaped)


def _write_other(sign: str) -> str:
    """XeLaTeX and LuaLaTeX take any script. pdfLaTeX would stop, so it prints the code instead."""
    if KNOWN.match(sign):
        return sign
    code = f"U+{ord(sign):04X}"
    return rf"\ifdefined\Umathcode {sign}\else{{[{code}]}}\fi{{}}" if sign.isprintable() else ""


def _write_groups(spans: list[tuple[str, int]]) -> str:
    cells, rules, first = [], [], 1
    for text, width in spans:
        cells.append(rf"\multicolumn{{{width}}}{{c}}{{{latex_text(text)}}}" if text else "")
        rules.append(rf"\cmidrule(lr){{{first}-{first + width - 1}}}" if text else "")
        first += width
    return " & ".join(cells) + " \\\\\n" + "".join(rules)


def _align(cells: list[str]) -> list[str]:
    """Pad each number with what it lacks of the column's widest, so that the points line up."""
    # Digits have one width, so each part of a number is known by its count of every kind of sign.
    shapes = [cell.translate(ZEROS) for cell in cells]
    counts = {
        shape: [*map(Counter, match.groups(""))]
        for shape in set(shapes)
        if (match := NUMBER.fullmatch(shape))
    }
    widest = [reduce(or_, column) for column in zip(*counts.values(), strict=True)]
    templates = {shape: _make_template(own, widest) for shape, own in counts.items()}
    return [
        (templates[shape] % match.groups("")).replace("\N{MINUS SIGN}", "$-$")
        if (match := NUMBER.fullmatch(cell))
        else latex_text(cell)
        for cell, shape in zip(cells, shapes, strict=True)
    ]


def _make_template(counts: list[Counter[str]], widest: list[Counter[str]]) -> str:
    lacking = (sorted((most - own).elements()) for own, most in zip(counts, widest, strict=True))
    pads = [rf"\phantom{{{''.join(signs)}}}" if signs else "" for signs in lacking]
    return "{}%s%s{}{}{}%s%s{}".format(*pads[:2], "~" if widest[2] else "", *pads[2:])
