"""Saying where a search could not measure, or met failures."""

import math
from collections.abc import Sequence

from simstudy.analysis.incidents import NUMBER
from simstudy.config.display import display
from simstudy.search.evidence import LEAST_SHARE
from simstudy.search.space import Axis, Choices, Point
from simstudy.store.manifest import Trial

MOST_REGIONS = 4
# A key is named if the region takes up less than this share of its range.
NARROW = 0.75


def describe_regions(axes: Sequence[Axis], points: list[Point], trials: list[Trial]) -> list[str]:
    """A sentence for each kind of trouble, the commonest first."""
    kinds: dict[tuple[str, str], dict[Point, Trial]] = {}
    for point, trial in zip(points, trials, strict=True):
        if what := _name_trouble(trial):
            error = NUMBER.sub("", trial.error) if trial.failed or not trial.replications else ""
            kinds.setdefault((what, error), {}).setdefault(point, trial)
    sentences = []
    for (what, error), own in sorted(kinds.items(), key=lambda kind: -len(kind[1])):
        where = _locate(axes, list(own))
        reason = f": {next(iter(own.values())).error.rstrip('.')}" if error else ""
        sentences.append(f"{what} at {len(own)} of {len(set(points))} points{where}{reason}.")
    if len(sentences) > MOST_REGIONS:
        sentences[MOST_REGIONS:] = ["Other kinds of failure are in results.trials()."]
    return sentences


def _name_trouble(trial: Trial) -> str:
    if not trial.replications:
        return "The study is invalid or excluded"
    if trial.failed:
        return f"{'All' if trial.failed == trial.replications else 'Some'} replications failed"
    if trial.empty > (1 - LEAST_SHARE) * trial.replications:
        return "Almost nothing was selected"
    if math.isnan(trial.value):
        return f"There was no {trial.measure or 'guarantee'} to measure"
    return ""


def _locate(axes: Sequence[Axis], points: list[Point]) -> str:
    parts = []
    for axis, coordinates in zip(axes, zip(*points, strict=True), strict=True):
        least, most = min(coordinates), max(coordinates)
        if isinstance(axis, Choices):
            if len(met := sorted(set(coordinates))) < len(axis.values):
                names = (str(display(axis.value_of(each))) for each in met)
                parts.append(f"{axis.key} = {' or '.join(names)}")
        elif least == most:
            parts.append(f"{axis.key} = {least}")
        elif axis.place_of(most) - axis.place_of(least) < NARROW:
            parts.append(f"{axis.key} from {least} to {most}")
    return f", with {' and '.join(parts)}" if parts else ""
