"""What the array functions share: their input checks and the table that they return."""

from __future__ import annotations

import math
import warnings
from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, NamedTuple, get_args

import numpy as np
from numpy.typing import ArrayLike

from simstudy.errors import require_known
from simstudy.numerics.arrays import FloatArray, as_level, as_matrix, as_vector
from simstudy.numerics.glm import fit_glm

from ..common.splitting import draw_seed
from .baselines import Simultaneous
from .lasso_fit import LassoFit, select
from .penalty import Family, LassoOptions, PenaltyScale, as_positive
from .procedures import Inference, ReferenceLaw, require_binary
from .truncated_normal import Truncated

if TYPE_CHECKING:
    import pandas as pd

RandomSource = np.random.Generator | int | None

# A bias of this many standard deviations takes a 90% interval's coverage to 86%.
ONE_STEP_GAP = 0.5


class Problem(NamedTuple):
    """A user's checked input. `names` has the intercept's first, if there is one."""

    X: FloatArray
    y: FloatArray
    lasso: LassoOptions
    names: list[Hashable]
    seed: int

    def select(self, one_step: bool = False) -> LassoFit:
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

    def tabulate(self, inference: Inference, alpha: float) -> pd.DataFrame:
        coef, names = inference.fit.coef[inference.columns], self.names
        table = tabulate_law(inference.law, alpha, [names[j] for j in inference.columns], coef >= 0)
        table.insert(1, "lasso", coef)
        if inference.sigma is not None:
            table.attrs["sigma"] = inference.sigma
        return table


def check_problem(X: ArrayLike, y: ArrayLike, rng: RandomSource, lasso: LassoOptions) -> Problem:
    matrix = as_matrix(X, "X")
    response = as_vector(y, "y", length=len(matrix))
    _refuse_misaligned(
        getattr(X, "axes", [None])[0], getattr(y, "axes", [None])[0], "X's rows", "y"
    )
    if (weights := lasso.weights) is not None:
        lasso = lasso._replace(weights=tuple(as_vector(weights, "weights", length=matrix.shape[1])))
        labels = getattr(weights, "axes", [None])[0]
        _refuse_misaligned(getattr(X, "columns", None), labels, "X's columns", "weights")
    if not (isinstance(lasso.penalty, str) and lasso.penalty == "cv"):
        as_positive(lasso.penalty, "penalty")
    require_known("family", lasso.family, among=get_args(Family))
    require_known("penalty scale", lasso.penalty_scale, among=get_args(PenaltyScale))
    if not isinstance(lasso.intercept, bool):
        raise ValueError(f"intercept must be True or False, not {lasso.intercept!r}")
    if lasso.family == "logistic":
        require_binary(response)
    names = ["intercept"] * lasso.intercept + list(getattr(X, "columns", range(matrix.shape[1])))
    return Problem(matrix, response, lasso, names, draw_seed(rng))


def _refuse_misaligned(
    labels: pd.Index | None, others: pd.Index | None, name: str, other_name: str
) -> None:
    """Values are matched by position, which is surely a slip if the labels are in another order."""
    if labels is None or others is None or labels.equals(others):
        return
    if set(labels) == set(others):
        raise ValueError(f"{name} and {other_name} have the same labels in different orders")


def tabulate_law(
    law: ReferenceLaw, alpha: float, names: Sequence[Hashable], upward: ArrayLike
) -> pd.DataFrame:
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
