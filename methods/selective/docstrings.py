"""The parts that the array functions' docstrings share. Each is named there as `$name`."""

import inspect
from collections.abc import Callable
from string import Template
from typing import TypeVar

F = TypeVar("F", bound=Callable[..., object])

PARTS = {
    "data": """\
X : array_like or DataFrame of shape (n, p)
    Numbers. A DataFrame's column names are used in the table and in errors.
y : array_like of shape (n,)
    The response; 0 or 1 for the logistic family.""",
    "sigma": """\
sigma : float, "estimate" or "plug_in", optional
    The noise's standard deviation. By default it is 1 for the logistic family and is estimated
    for the Gaussian: from the full model if that has residuals, and else by the scaled LASSO.
    "plug_in" treats the estimate as known, which undercovers if n - p is small.""",
    "estimator": """\
estimator : {"firth", "one_step"}
    The estimate for the logistic family. "one_step" is one Newton step from the LASSO, as in
    Taylor and Tibshirani (2018). It undercovers badly if the coefficients are large. With
    "firth", a model that nearly separates the classes is an error, and the intervals are also
    conditional on passing that check.""",
    "small_sample": """\
small_sample : bool
    In the pairs model, use a truncated t law, and leave-one-out residuals (HC3) in the sandwich.
    False gives the normal law with HC0, which undercovers below a few hundred rows.""",
    "share": """\
selection_share : float
    The share of the information that selects. A larger share finds more signals, and gives
    longer intervals.""",
    "level": """\
alpha : float
    One minus the level of the intervals.
rng : Generator or int, optional
    Draws any folds, resamples or added noise. Give it to make those repeatable.""",
    "penalty": """\
penalty : float, "auto" or "cv"
    The LASSO minimises ``|y - Xb|^2 / 2``, or the logistic negative log-likelihood, plus
    ``lambda sum_j w_j |b_j|``. "auto" lets a column in when its z-score passes
    max(1.5, Phi^-1(1 - 1/p)), whatever the units. "cv" is ten-fold cross-validation.""",
    "lasso": """\
penalty_scale : {"sqrt_n", "sum", "glmnet", "sklearn", "sklearn_c"}
    How a number gives lambda: see `convert_penalty`.
family : {"gaussian", "logistic"}
    The loss of the LASSO: least squares, or the logistic likelihood for a binary response.
intercept : bool
    Fit an unpenalised intercept.
standardize : bool
    Multiply each w_j by its column's standard deviation, as glmnet does. Results are in the
    units of X either way.
weights : array_like of shape (p,), optional
    The w_j, which are 1 by default. A column of weight 0 is always selected.""",
    "table": """\
DataFrame
    A row for each selected variable: `variable`, its `lasso` coefficient, the `estimate` and
    its `sd` before truncation, the `truncation` set, `p_one_sided` (on the side of the LASSO's
    sign), `p_two_sided`, and the interval from `lower` to `upper`. `attrs` holds the
    `penalty` that was used, and `sigma` if one was.""",
    "example": """\
>>> import numpy as np
>>> from simstudy.methods import selective
>>> rng = np.random.default_rng(0)
>>> X = rng.standard_normal((100, 5))
>>> y = 10 + X[:, 0] - X[:, 3] + rng.standard_normal(100)""",
}


def fill_docstring(function: F) -> F:
    function.__doc__ = Template(inspect.cleandoc(function.__doc__ or "")).substitute(PARTS)
    return function
