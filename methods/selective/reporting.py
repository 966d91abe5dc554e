"""What the array functions share: their input checks and the table that they return."""

from __future__ import annotations

import math
import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict, get_args

import numpy as np
from numpy.typing import ArrayLike

from simstudy.errors import unknown
from simstudy.numerics.arrays import FloatArray, IntArray, as_level, as_matrix, as_vector
from simstudy.numerics.glm import fit_glm

from ..common.splitting import draw_seed
from .baselines import Simultaneous, Student
from .penalty import Family, Lasso, Penalty, Scale, as_positive
from .selection import Selection, select
from .truncated_normal import Truncated

if TYPE_CHECKING:
    import pandas as pd

Law = Truncated | Student | Simultaneous
Seed = np.random.Generator | int | None

# A bias of this many standard deviations takes a 90% interval's coverage to 86%.
ONE_STEP_GAP = 0.5


class LassoOptions(TypedDict, total=False):
    """The keywords that describe the LASSO. Their defaults are those of `Lasso`."""

    penalty: Penalty
    penalty_scale: Scale
    family: Family
    intercept: bool
    weights: ArrayLike | None


class Problem(NamedTuple):
    """A user's checked input. `names` has the intercept's first, if there is one."""

    X: FloatArray
    y: FloatArray
    lasso: Lasso
    names: list[Any]
    seed: int

    def select(self, one_step: bool = False) -> Selection:
        """`one_step` says that a logistic fit's estimates will be one Newton step from it."""
        fit = select(self.X, self.y, self.lasso, self.seed)
        if fit.logistic and len(fit.active):
            # One Newton step exists even if the classes are separated, but it estimates nothing.
            converged = fit_glm(fit.X[:, fit.active], fit.y, "logit").coef
            gap = np.max(np.abs(converged - fit.refit) / np.sqrt(fit.inverse.diagonal()))
            if one_step and gap > ONE_STEP_GAP:
                warnings.warn(
                    f"one Newton step from the logistic LASSO ends {gap:.1f} sd from the "
                    "maximum-likelihood estimate, so these intervals are biased and may "
                    "undercover; use chosen_target, which fits the model fully, "
                    "or a smaller penalty",
                    stacklevel=4,
                )
        return fit

    def table(
        self, fit: Selection, law: Law, alpha: float, columns: IntArray | None = None
    ) -> pd.DataFrame:
        columns = fit.active if columns is None else columns
        table = law_table(law, alpha, [self.names[j] for j in columns], fit.coef[columns] >= 0)
        table.insert(1, "lasso", fit.coef[columns])
        return table


def checked_problem(X: ArrayLike, y: ArrayLike, rng: Seed, options: LassoOptions) -> Problem:
    for name in options:
        if name not in Lasso._fields:
            raise unknown("option", name, Lasso._fields)
    matrix = as_matrix(X, "X")
    response = as_vector(y, "y", length=len(matrix))
    _refuse_misaligned(
        getattr(X, "axes", [None])[0], getattr(y, "axes", [None])[0], "X's rows", "y"
    )
    settings: dict[str, Any] = dict(options)
    if (weights := options.get("weights")) is not None:
        settings["weights"] = tuple(as_vector(weights, "weights", length=matrix.shape[1]))
        labels = getattr(weights, "axes", [None])[0]
        _refuse_misaligned(getattr(X, "columns", None), labels, "X's columns", "weights")
    lasso = Lasso(**settings)
    if not (isinstance(lasso.penalty, str) and lasso.penalty == "cv"):
        as_positive(lasso.penalty, "penalty")
    one_of(lasso.family, Family, "family")
    one_of(lasso.penalty_scale, Scale, "penalty scale")
    if not isinstance(lasso.intercept, bool):
        raise ValueError(f"intercept must be True or False, not {lasso.intercept!r}")
    if lasso.family == "logistic":
        require_binary(response)
    names = ["intercept"] * lasso.intercept + list(getattr(X, "columns", range(matrix.shape[1])))
    return Problem(matrix, response, lasso, names, draw_seed(rng))


def one_of(value: object, choices: Any, kind: str) -> None:
    """Refuse a value that is not among those of a `Literal`."""
    if value not in get_args(choices):
        raise unknown(kind, value, get_args(choices))


def require_binary(y: FloatArray) -> None:
    other = y[(y != 0) & (y != 1)]
    if len(other):
        raise ValueError(f"a logistic or probit model needs y to be 0 or 1, not {other[0]}")


def _refuse_misaligned(labels: Any, others: Any, name: str, other_name: str) -> None:
    """Values are matched by position, which is surely a slip if the labels are in another order."""
    if labels is None or others is None or labels.equals(others):
        return
    if set(labels) == set(others):
        raise ValueError(f"{name} and {other_name} have the same labels in different orders")


def law_table(law: Law, alpha: float, names: Sequence[Any], upward: ArrayLike) -> pd.DataFrame:
    """One row for each target. `upward` says where the one-sided alternative is positive."""
    import pandas as pd

    lower, upper = law.interval(as_level(alpha))
    zero = np.zeros(len(names))
    below, above = law.cdf(zero), law.sf(zero)
    # A simultaneous bound has already paid for both directions.
    sides = 1 if isinstance(law, Simultaneous) else 2
    whole_line = [[(-math.inf, math.inf)] for _ in names]
    pieces = law.pieces() if isinstance(law, Truncated) else whole_line
    return pd.DataFrame(
        {
            "variable": names,
            "estimate": law.estimate,
            "sd": law.sd,
            "truncation": pd.Series(pieces, dtype=object),
            "p_one_sided": np.where(upward, above, below),
            "p_two_sided": sides * np.minimum(below, above),
            "lower": lower,
            "upper": upper,
        }
    )
