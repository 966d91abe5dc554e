"""Annotations that give a parameter of a scenario or a method its range.

Write ``def sample(rng, n: Size = 30)``, and every value of ``n`` is checked before a study runs.

=============== ======================================
``Size``        a whole number from 1 to 100,000,000
``Count``       a whole number from 0 to 100,000,000
``Positive``    a number above 0
``NonNegative`` a number that is at least 0
``Probability`` a number from 0 to 1
``Proportion``  a number strictly between 0 and 1
=============== ======================================
"""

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
