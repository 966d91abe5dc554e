"""The LASSO's coefficients over a range of penalties."""

from __future__ import annotations

from typing import TYPE_CHECKING, Unpack

import numpy as np
from numpy.typing import ArrayLike

from simstudy.numerics.arrays import as_vector

from .cross_validation import penalty_grid, solutions
from .penalty import convert_penalty, relative_weights
from .reporting import LassoOptions, checked_problem
from .selection import with_intercept

if TYPE_CHECKING:
    import pandas as pd


def lasso_path(
    X: ArrayLike, y: ArrayLike, penalties: ArrayLike | None = None, **lasso: Unpack[LassoOptions]
) -> pd.DataFrame:
    """The exact solution at each penalty: one row for each, and one column for each variable.

    `penalties` are on `penalty_scale`. By default there are 100, geometric from where nothing is
    selected down to a thousandth of that, or a hundredth if p >= n. The other keywords are those
    of `polyhedral`.
    """
    import pandas as pd

    if "penalty" in lasso:
        raise ValueError("lasso_path takes `penalties`, not `penalty`")
    X, y, settings, names, _ = checked_problem(X, y, 0, lasso)
    X = with_intercept(X) if settings.intercept else X
    n, scale, logistic = len(y), settings.penalty_scale, settings.family == "logistic"
    relative = relative_weights(settings, len(names))
    if penalties is None:
        summed = penalty_grid(X, y, relative, logistic, 100)
        penalties = [convert_penalty(value, n=n, source="sum", to=scale) for value in summed]
    given = as_vector(penalties, "penalties")
    if not len(given):
        raise ValueError("penalties is empty")
    summed = np.array([convert_penalty(value, n=n, source=scale) for value in given.tolist()])
    coefs = solutions(X, y, relative, logistic, summed)
    return pd.DataFrame(coefs, index=pd.Index(given, name="penalty"), columns=names)
