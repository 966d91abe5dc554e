"""What a method promises."""

from typing import Literal, NamedTuple


class Guarantee(NamedTuple):
    """What a method promises: bounds on a measure that is a share, such as its coverage.

    An answer takes it as `guarantee`, and the verdict in the summary says whether it was kept.

    Parameters
    ----------
    lower, upper : float
        The bounds. Leave `upper` at 1 when scores can tie, and `lower` at 0 for an error rate.
    exact : bool
        An approximate guarantee is tested with a margin of alpha / 10.
    measure : str
        `coverage`, `simultaneous_coverage`, `rejection_rate`, `fdr`, or another share that the
        answer reports. Coverage is that of each named parameter, and else pooled. The name
        of a curve, such as `coverage_by_class`, puts the bounds on each of its points.
    every_replication : bool
        The bounds hold on each replication, and not only on average.
    pivots : {"uniform", "conservative", "none"}
        The law of the pivots at the truth. `conservative` means P(pivot <= t) <= t.
    beta : pair of float, optional
        The shapes of the Beta law of a replication's coverage, where that is known.
    mean_length : bool
        False says that the length has no finite expectation, so that no mean is reported.

    Examples
    --------
    >>> at_least = Guarantee(0.95)
    >>> exact_size = Guarantee(upper=0.05, measure="rejection_rate", pivots="conservative")
    """

    lower: float = 0.0
    upper: float = 1.0
    exact: bool = True
    measure: str = "coverage"
    every_replication: bool = False
    pivots: Literal["uniform", "conservative", "none"] = "uniform"
    beta: tuple[float, float] | None = None
    mean_length: bool = True
