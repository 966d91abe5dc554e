"""The exercise that conformal prediction starts from."""

import numpy as np
from numpy.random import Generator

from simstudy.answers.outcomes import Outcomes
from simstudy.contracts.draw import Draw
from simstudy.parameters import Size

from .laws import Exponential, LocationScale


def positive_scores(rng: Generator, n: Size = 20) -> Draw:
    """n independent unit exponentials, from which to bound one more."""
    law = LocationScale(np.ones(1), 1.0, Exponential())
    return Draw(rng.standard_exponential(n), Outcomes(law.sample(rng), law))
