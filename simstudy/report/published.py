"""Published numbers beside ours."""

import math
from dataclasses import dataclass

import numpy as np

from simstudy.analysis.audit import settings_of
from simstudy.analysis.study import Analysis
from simstudy.config.options import Published
from simstudy.config.tree import matches
from simstudy.figures.words import Words
from simstudy.report.formats import Column
from simstudy.report.tables import format_number

# Two right numbers lie further apart than this many joint errors once in 370 times.
AGREEMENT = 3


@dataclass(frozen=True)
class Comparison:
    what: str
    published: Published
    value: float
    error: float

    @property
    def distance(self) -> float:
        """In joint standard errors, beyond the rounding of the published digits."""
        errors = [e for e in (self.published.se, self.error) if e is not None and math.isfinite(e)]
        if not errors or math.isnan(self.value):
            return math.nan
        # A number has lost its trailing zeros, and 0.900 must not pass for 0.9 give or take 0.05.
        given = (self.published.value, self.published.se or 0)
        decimals = max(2, *(len(np.format_float_positional(x).partition(".")[2]) for x in given))
        gap = max(abs(self.value - self.published.value) - 0.5 * 10**-decimals, 0)
        joint = math.hypot(*errors)
        return gap / joint if joint else math.inf if gap else 0

    @property
    def outcome(self) -> str:
        if math.isnan(self.distance):
            return "not compared"
        return "agrees" if self.distance <= AGREEMENT else "differs"


def compare_published(results: Analysis) -> list[Comparison]:
    """One for each published number and each row of the run that it speaks of."""
    manifest, words = results.manifest, Words(results.manifest)
    found = []
    for published in manifest.published:
        for at, row in enumerate(results.stored_rows):
            if row.method != published.method or not matches(settings_of(row), published.where):
                continue
            record = results.summary.loc[at]
            value, error = (record.get(published.measure + end) for end in ("", "_se"))
            cell = [
                words.setting(key, row.values[key])
                for key in [*manifest.axes, "parameter"]
                if key in row.values
            ]
            what = f"{words.heading(published.measure)}: {words.value('method', row.method)}"
            found.append(
                Comparison(", ".join([what, *cell]), published, _real(value), _real(error))
            )
    return found


def comparison_columns(found: list[Comparison]) -> list[Column]:
    apart = ["" if math.isnan(each.distance) else f"{each.distance:.1f}" for each in found]
    return [
        Column("Quantity", [each.what for each in found]),
        Column("Published", [_as_published(each.published) for each in found], True),
        Column("Source", [each.published.source for each in found]),
        Column("Ours", [format_number(each.value, each.error) for each in found], True),
        Column("Errors apart", apart, True),
        Column("Outcome", [each.outcome for each in found]),
    ]


def _as_published(published: Published) -> str:
    """Somebody else's digits are not rounded again."""
    value = f"{published.value:.10g}".replace("-", "\N{MINUS SIGN}")
    return value if published.se is None else f"{value} ({published.se:g})"


def _real(value: object) -> float:
    return float(value) if isinstance(value, int | float | np.number) else math.nan
