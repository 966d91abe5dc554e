"""A user's data on their way in, and the table in the user's units on the way out."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, NamedTuple, cast, get_args

import numpy as np
from numpy.typing import ArrayLike

from simstudy.errors import require_known
from simstudy.numerics.arrays import (
    BoolArray,
    FloatArray,
    as_level,
    as_matrix,
    as_vector,
    is_pandas,
    require_same_index,
)
from simstudy.numerics.columns import describe_content

from ..common.splitting import draw_seed
from .lasso_fit import ColumnError
from .noise import Sigma, is_estimated
from .penalty import Family, LassoOptions, PenaltyScale, as_positive, given_weights
from .procedures import Inference, Problem, ReferenceLaw, require_binary
from .simultaneous import Hybrid, Simultaneous
from .truncated import Truncated

if TYPE_CHECKING:
    import pandas as pd

RandomSource = np.random.Generator | int | None


class UserData(NamedTuple):
    """Checked input. `names` and `units` have the intercept's first, if there is one.

    In `problem`, y and each column are divided by a power of two, which rounds nothing and keeps
    squares from overflowing. With an intercept, `origin` is then taken from y.
    """

    problem: Problem
    names: list[Hashable]
    units: FloatArray
    """The unit of each coefficient."""
    y_unit: float
    origin: float

    def report(self, procedure: Callable[[Problem], Inference], alpha: float) -> pd.DataFrame:
        """One row for each target of the procedure."""
        alpha = as_level(alpha)
        try:
            inference = procedure(self.problem)
        except ColumnError as error:
            raise error.by_name(self.names[self.problem.lasso.intercept :]) from None
        fit, columns = inference.fit, inference.columns
        every = np.arange(len(fit.coef))
        origins = np.where(every == 0, self.origin, 0.0)
        coef = (fit.matrix.uncentre(fit.coef, every) / inference.shrink + origins)[columns]
        names, units = [self.names[j] for j in columns], self.units[columns]
        table = tabulate_law(inference.law, alpha, names, coef >= 0, origins[columns], units)
        table.insert(1, "lasso", coef * units)
        table.attrs["penalty"] = float(fit.lasso.penalty)
        if inference.noise is not None:
            table.attrs["sigma"] = inference.noise.sigma * self.y_unit
        if inference.rows is not None:
            table.attrs["held_out"] = sorted(inference.rows.tolist())
        return table


def check_data(
    X: ArrayLike, y: ArrayLike, lasso: LassoOptions, sigma: Sigma = None, rng: RandomSource = None
) -> UserData:
    if is_pandas(X) and not hasattr(X, "columns"):
        X = cast("pd.Series", X).to_frame()
    matrix = _check_columns(X)
    (n, p), labels = matrix.shape, getattr(X, "columns", None)
    response = _check_response(y, n)
    require_same_index(X=X, y=y)
    lasso = _check_options(lasso, p, labels)
    if lasso.family == "logistic":
        require_binary(response)
        if lasso.intercept and np.ptp(response) == 0:
            raise ValueError(f"a logistic fit needs both classes, but every y is {response[0]:g}")
    # A binary response stays as it is, for the sake of the links that need it.
    is_binary = bool(np.isin(response, (0, 1)).all())
    column_units, y_unit = _find_units(matrix), 1.0 if is_binary else float(_find_units(response))
    response = response / y_unit
    origin = float(np.median(response)) if lasso.intercept and not is_binary else 0.0
    # The weights take up the change of units, so that a penalty means what it did.
    weights = given_weights(lasso, p) / y_unit / (1.0 if lasso.standardize else column_units)
    scale = "sklearn" if lasso.penalty_scale == "glmnet" else lasso.penalty_scale
    problem = Problem(
        as_matrix(matrix / column_units, "X"),
        as_vector(response - origin, "y"),
        lasso._replace(weights=tuple(weights), penalty_scale=scale),
        sigma if is_estimated(sigma) else as_positive(sigma, "sigma") / y_unit,
        draw_seed(rng),
    )
    names = ["intercept"] * lasso.intercept + list(range(p) if labels is None else labels)
    units = y_unit / np.append([1.0] * lasso.intercept, column_units)
    return UserData(problem, names, units, y_unit, origin)


def _check_columns(X: ArrayLike) -> FloatArray:
    if not is_pandas(X):
        return as_matrix(X, "X")
    frame = cast("pd.DataFrame", X)
    for label, column in frame.items():
        if column.dtype.kind not in "biuf" and (content := describe_content(column)) != "numbers":
            raise ValueError(
                f"column {label!r} of X holds {content}, and the LASSO needs numbers; "
                "pandas.get_dummies(X, drop_first=True) turns factors into indicators"
            )
    matrix = frame.to_numpy(np.float64, na_value=np.nan)
    for row, j in np.argwhere(~np.isfinite(matrix))[:1]:
        raise ValueError(
            f"column {frame.columns[j]!r} of X is {matrix[row, j]} in row {frame.index[row]}; "
            "every value must be finite, so drop such rows from X and y, or fill them in"
        )
    return as_matrix(matrix, "X")


def _check_response(y: ArrayLike, n: int) -> FloatArray:
    try:
        return as_vector(y, "y", length=n)
    except ValueError:
        if isinstance(y, str):
            raise ValueError(f"y takes the values of the response, as in data[{y!r}]") from None
        values = np.asarray(y, object).ravel()
        labels = [str(value) for value in values if isinstance(value, str)]
        texts = sorted(set(labels))
        if len(texts) != 2:
            raise
        raise ValueError(
            f"y holds the labels {texts[0]!r} and {texts[1]!r}; say which is the event, "
            f'as in y == {texts[1]!r}, and give family="logistic"'
            # The comparison would make a non-event of a missing value.
            + "; first drop the rows where y is missing"
            * (len(labels) < len(values))
        ) from None


def _check_options(lasso: LassoOptions, p: int, labels: Sequence[Hashable] | None) -> LassoOptions:
    if not (isinstance(lasso.penalty, str) and lasso.penalty in ("auto", "cv")):
        as_positive(lasso.penalty, "penalty", ' or "auto" or "cv"')
    require_known("family", lasso.family, among=get_args(Family))
    require_known("penalty scale", lasso.penalty_scale, among=get_args(PenaltyScale))
    require_flags(intercept=lasso.intercept, standardize=lasso.standardize)
    if lasso.weights is None:
        return lasso
    if labels is not None and is_pandas(lasso.weights):
        own = list(cast("pd.Series", lasso.weights).index)
        # Values are matched by position, which is surely a slip if the labels are in another order.
        if own != list(labels) and set(own) == set(labels):
            raise ValueError("X's columns and weights have the same labels in different orders")
    return lasso._replace(weights=tuple(as_vector(lasso.weights, "weights", length=p)))


def require_flags(**flags: object) -> None:
    for name, flag in flags.items():
        if not isinstance(flag, bool):
            raise ValueError(f"{name} must be True or False, not {flag!r}")


def _find_units(values: FloatArray) -> FloatArray:
    return np.ldexp(1.0, np.frexp(abs(values).max(axis=0))[1] - 1)


def tabulate_law(
    law: ReferenceLaw,
    alpha: float,
    names: Sequence[Hashable],
    upward: BoolArray,
    origins: FloatArray | float = 0.0,
    units: FloatArray | float = 1.0,
) -> pd.DataFrame:
    """One row for each target, which is (the law's mean + origin) * unit.

    `upward` says where the one-sided alternative is positive.
    """
    import pandas as pd

    origins, units = (np.broadcast_to(part, len(names)) for part in (origins, units))
    lower, upper = law.interval(alpha)
    if isinstance(law, Simultaneous | Hybrid):
        one_sided, two_sided = law.p_values(-origins, upward)
    else:
        below, above = law.cdf(-origins), law.sf(-origins)
        one_sided, two_sided = np.where(upward, above, below), 2 * np.minimum(below, above)
    truncated = law.truncated() if isinstance(law, Hybrid) else law
    whole_line = [[(-math.inf, math.inf)]] * len(names)
    sets = truncated.pieces() if isinstance(truncated, Truncated) else whole_line
    truncation = [
        [((low + origin) * unit, (high + origin) * unit) for low, high in pieces]
        for pieces, origin, unit in zip(sets, origins.tolist(), units.tolist(), strict=True)
    ]
    return pd.DataFrame(
        {
            "variable": names,
            "estimate": (law.estimate + origins) * units,
            "sd": law.sd * units,
            "truncation": pd.Series(truncation, dtype=object),
            "p_one_sided": one_sided,
            "p_two_sided": two_sided,
            "lower": (lower + origins) * units,
            "upper": (upper + origins) * units,
        }
    )
