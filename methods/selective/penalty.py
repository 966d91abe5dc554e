"""The LASSO's settings, and the scales on which its penalty can be given."""

import math
from typing import Literal, NamedTuple, get_args

import numpy as np

from simstudy.errors import require_known
from simstudy.numerics.arrays import FloatArray, as_vector
from simstudy.numerics.glm import Link
from simstudy.parameters import NonNegative, Positive

Family = Literal["gaussian", "logistic"]
PenaltyScale = Literal["sqrt_n", "sum", "glmnet", "sklearn", "sklearn_c"]
Penalty = Positive | Literal["auto", "cv"]


class LassoOptions(NamedTuple):
    """Minimise the summed loss plus lambda * sum_j weights_j |b_j|, where `penalty` gives lambda.

    The loss is |y - Xb|^2 / 2 or the logistic negative log-likelihood. An intercept is never
    penalised, and neither is a column of weight 0. `standardize` multiplies each weight by its
    column's standard deviation. These defaults are the registry's, for data in known units.
    """

    penalty: Penalty = 1.5
    penalty_scale: PenaltyScale = "sqrt_n"
    family: Family = "gaussian"
    intercept: bool = False
    standardize: bool = False
    weights: tuple[NonNegative, ...] | None = None

    @property
    def link(self) -> Link:
        return "logit" if self.family == "logistic" else "identity"


def convert_penalty(
    penalty: float, *, n: int, source: PenaltyScale, to: PenaltyScale = "sum"
) -> float:
    """Convert a penalty of the LASSO from one scale to another.

    With lambda the multiplier of ``sum |b_j|`` beside the summed loss, the scales are

    - `sum`: lambda itself, as in Lee et al. (2016);
    - `sqrt_n`: lambda / sqrt(n), a threshold for z-scores when columns and noise have variance 1;
    - `glmnet`, `sklearn`: lambda / n, which is glmnet's `lambda` with `standardize=FALSE` and
      the `alpha` of scikit-learn's ``Lasso``;
    - `sklearn_c`: 1 / lambda, the `C` of scikit-learn's `LogisticRegression`.

    Parameters
    ----------
    penalty : float
        The penalty on the scale `source`.
    n : int
        The number of rows.
    source, to : {"sum", "sqrt_n", "glmnet", "sklearn", "sklearn_c"}
        The scale that the penalty has, and the one that is wanted.

    Returns
    -------
    float
        The penalty on the scale `to`.

    Examples
    --------
    >>> from simstudy.methods import selective
    >>> selective.convert_penalty(1.5, n=100, source="sqrt_n", to="glmnet")
    0.15
    """
    require_known("penalty scale", source, to, among=get_args(PenaltyScale))
    penalty, rows = as_positive(penalty, "penalty"), as_positive(n, "n")
    unit = {"sum": 1.0, "sqrt_n": math.sqrt(rows), "glmnet": rows, "sklearn": rows}
    summed = 1 / penalty if source == "sklearn_c" else penalty * unit[source]
    return 1 / summed if to == "sklearn_c" else summed / unit[to]


def as_positive(value: object, name: str, alternatives: str = "") -> float:
    if not (isinstance(value, (float, int, np.floating, np.integer)) and 0 < value < math.inf):
        raise ValueError(f"{name} must be a positive number{alternatives}, not {value!r}")
    return float(value)


def given_weights(lasso: LassoOptions, p: int) -> FloatArray:
    """The weight of each of the p columns, before any standardising."""
    weights = np.ones(p) if lasso.weights is None else as_vector(lasso.weights, "weights", length=p)
    if weights.min() < 0:
        raise ValueError(f"weights must not be negative, but one is {weights.min()}")
    if lasso.penalty_scale == "glmnet" and weights.any():
        # glmnet rescales its `penalty.factor` to sum to p.
        weights = weights / weights.mean()
    return weights
