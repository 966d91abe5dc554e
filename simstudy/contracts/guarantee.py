"""What a method promises."""

from typing import Literal, NamedTuple


class Guarantee(NamedTuple):
    """Bounds on one measure of the summary, which must be a share between 0 and 1.

    `measure` is `coverage` (pooled), `simultaneous_coverage`, `fdr`, or another share that the
    answer's tallies hold. Leave `upper` at 1 when scores can tie. An approximate guarantee
    (`exact=False`) is audited with a margin of alpha / 10. With `every_replication` the bounds
    hold on each replication and not only on average. `pivots` is the promised law of the pivots
    at the truth: `conservative` means P(pivot <= t) <= t, and `none` promises nothing.
    `beta` holds the two shapes of the Beta law of a replication's coverage, where that is known.
    """

    lower: float = 0.0
    upper: float = 1.0
    exact: bool = True
    measure: str = "coverage"
    every_replication: bool = False
    pivots: Literal["uniform", "conservative", "none"] = "uniform"
    beta: tuple[float, float] | None = None
