"""The paired comparison of the summary's rows, under the summary's names."""

import functools
from collections.abc import Mapping

from simstudy.analysis.estimators import SHARED_NAMES
from simstudy.analysis.paired import Linear, Pair
from simstudy.analysis.power import adjust_powers
from simstudy.analysis.summary import Summary


def compare_rows(summary: Summary, partners: Mapping[int, int]) -> dict[int, dict[str, float]]:
    """For each row, its measures less those of its partner."""
    sample, measures, lines = summary.sample, summary.measures, summary.lines
    read = functools.lru_cache(2)(functools.partial(sample.read_whole, measures.is_read))

    @functools.lru_cache(1)
    def pair(series: int, reference: int) -> Pair:
        return Pair(read(series), read(reference), summary.survey.lines)

    records = {}
    for row, base in partners.items():
        own, other = lines[row], lines[base]
        stated = measures.guarantees[own], measures.guarantees[other]
        has_mean = all(each is None or each.mean_length for each in stated)
        found = pair(*summary.survey.series[[own, other]]).compare(own, other, has_mean)
        if row in summary.null_rows and base in summary.null_rows:
            tests = [(lines[at], lines[summary.null_rows[at]]) for at in (row, base)]
            first, second = (Linear(*each) for each in adjust_powers(sample, tests))
            found |= (first - second).columns("size_adjusted_power_difference")
        records[row] = {_name_column(summary, name): value for name, value in found.items()}
    return records


def _name_column(summary: Summary, name: str) -> str:
    measure, *rest = name.removeprefix("mean:").rpartition("_difference")
    if not measure:
        return name
    if name.startswith("mean:") and measure not in SHARED_NAMES:
        return "".join([summary.extra_names[measure], *rest])
    return "".join([summary.free_names([measure])[measure], *rest])
