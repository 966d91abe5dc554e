"""Annotations that give a parameter its range. The planner checks every value against them."""

from typing import Annotated

from annotated_types import Ge, Gt, Interval

# The default level of studies and of array functions alike.
ALPHA = 0.05
MAX_SIZE = 100_000_000

Size = Annotated[int, Interval(ge=1, le=MAX_SIZE)]
Count = Annotated[int, Interval(ge=0, le=MAX_SIZE)]
Positive = Annotated[float, Gt(0)]
NonNegative = Annotated[float, Ge(0)]
Probability = Annotated[float, Interval(ge=0, le=1)]
Proportion = Annotated[float, Interval(gt=0, lt=1)]
