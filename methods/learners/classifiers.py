"""Classifiers of 0 against 1, for likelihood ratios and propensities."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from simstudy.numerics.arrays import FloatArray
from simstudy.numerics.features import Features
from simstudy.numerics.glm import fit_glm

from .base import Learner, LearnerLike, Model, fit_any, predict, require_finite
from .fitting import as_learner
from .linear import LinearModel, centre_columns, scaled_svd

ODDS_LIMIT = 99
ROWS_PER_COLUMN = 20
PRIOR_VARIANCE = 4.0
PRIOR_ROW = 1e-3
RELATIVE_PENALTIES = np.geomspace(1e-6, 1e3, 73)
# Below this, an index's spread or a relative eigenvalue is rounding error.
NEGLIGIBLE = 1e-12


@dataclass(frozen=True, eq=False, slots=True)
class LogisticModel:
    log_odds: Model

    takes_features = True

    def predict(self, X: Features) -> FloatArray:
        return expit(predict(self.log_odds, X))


@dataclass(frozen=True, slots=True)
class _OneClass:
    label: float

    takes_features = True

    def predict(self, X: Features) -> FloatArray:
        return np.full(len(X), self.label)


@dataclass(frozen=True)
class Logistic(Learner):
    """Logistic regression with an intercept, for weights that stay usable with many columns.

    Parameters
    ----------
    shrink : bool
        False gives plain maximum likelihood, which needs many rows for each column.

    Notes
    -----
    A weak prior on the slopes gives separated classes a solution. With under 20 rows of the rarer
    class per column, the columns that stand out on their own form one group and the rest another.
    A penalised fit reduces each group to one index, and the labels are regressed on the two. That
    undoes the penalty's pull towards equal weights, which would leave part of a shift uncorrected.

    Examples
    --------
    >>> from simstudy.methods.conformal import weighted_conformal
    >>> rng = np.random.default_rng(0)
    >>> x, x_test = rng.normal(size=400), rng.normal(0.5, size=100)
    >>> y = x + rng.normal(size=400)
    >>> weighted_conformal(x, y, x_test, weight_learner=Logistic(), rng=1).lower.shape
    (100,)
    """

    shrink: bool = True

    task = "classifier"

    def train(self, X: FloatArray, y: FloatArray, seed: int = 0) -> LogisticModel:
        Z, means, directions = find_directions(X, y, self.shrink)
        coefficients = fit_logit(Z @ directions, y, self.shrink)
        slopes = directions @ coefficients[1:]
        return LogisticModel(LinearModel(slopes, float(coefficients[0] - means @ slopes)))


def find_directions(
    X: FloatArray, y: FloatArray, shrink: bool
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """X centred, its means, and a column of slopes for each index that `Logistic` regresses on."""
    require_finite(X)
    Z, means = centre_columns(X)
    if shrink and min(y.sum(), len(y) - y.sum()) < ROWS_PER_COLUMN * X.shape[1]:
        return Z, means, _indices(Z, y)
    # On uncorrelated axes, neither units nor collinear columns disturb the fit.
    _, values, V, scale = scaled_svd(Z, X)
    return Z, means, np.sqrt(len(y)) * V / values / scale[:, None]


def fit_logit(columns: FloatArray, y: FloatArray, prior: bool = True) -> FloatArray:
    """The intercept and slopes. With `prior`, the slopes are independent N(0, 4)."""
    n, p = columns.shape
    design = np.column_stack([np.ones(n), columns])
    if not prior:
        return fit_glm(design, y, "logit").coef
    # A short, heavy row with the label 1/2 adds slope^2 / 8 to the loss.
    design = np.vstack([design, PRIOR_ROW * np.eye(p + 1)[1:]])
    weights = np.repeat([1, 4 / PRIOR_VARIANCE * PRIOR_ROW**-2], [n, p])
    return fit_glm(design, np.append(y, np.full(p, 0.5)), "logit", weights).coef


def _indices(Z: FloatArray, y: FloatArray) -> FloatArray:
    """Up to two columns of slopes for the centred Z, each giving an index of variance 1."""
    n, p = Z.shape
    spread = np.sqrt(np.einsum("ij,ij->j", Z, Z) / n)
    spread[spread == 0] = 1.0
    standard, response = Z / spread, (y - y.mean()) / y.std()
    # The largest of p squared scores of pure noise seldom passes 2 log p.
    stands_out = (response @ standard) ** 2 > 2 * n * np.log(p)
    groups = [group for group in (stands_out, ~stands_out) if group.any()]
    axes = [_prior_axes(standard[:, group], response) / (2 * y.std()) for group in groups]
    columns = [standard[:, group] @ own for group, own in zip(groups, axes, strict=True)]
    slopes = np.split(fit_logit(np.hstack(columns), y)[1:], [axes[0].shape[1]])
    directions = np.zeros((p, len(groups)))
    for column, group in enumerate(groups):
        directions[group, column] = axes[column] @ slopes[column] / spread[group]
    size = (Z @ directions).std(axis=0)
    return directions[:, size > NEGLIGIBLE] / size[size > NEGLIGIBLE]


def _prior_axes(Z: FloatArray, response: FloatArray) -> FloatArray:
    """An orthogonal basis for the rows of Z, each vector as long as the slopes' prior spread.

    That spread has the greatest marginal likelihood in a linear model with noise of variance 1.
    """
    n, p = Z.shape
    values, vectors = np.linalg.eigh(Z.T @ Z if p <= n else Z @ Z.T)
    kept = values > NEGLIGIBLE * values[-1]
    values, vectors = values[kept], vectors[:, kept]
    if p > n:
        vectors = Z.T @ vectors / np.sqrt(values)
    scores, penalties = response @ Z @ vectors, n * RELATIVE_PENALTIES[:, None]
    deviance = np.log1p(values / penalties) - scores**2 / (values + penalties)
    return vectors / np.sqrt(penalties[deviance.sum(axis=1).argmin()])


def fit_classifier(
    learner: LearnerLike, X: Features, labels: FloatArray, seed: int, role: str
) -> Model:
    """Fit to labels 0 and 1. The model predicts the probability of 1, constant for one class."""
    classifier = as_learner(learner, "classifier")
    ones = np.count_nonzero(labels == 1)
    if ones != np.count_nonzero(labels):
        raise ValueError(f"labels must be 0 or 1, not {labels[(labels != 0) & (labels != 1)][0]}")
    if classifier.needs_rows and len(labels) and ones in (0, len(labels)):
        return _OneClass(float(labels[0]))
    return fit_any(classifier, X, labels, seed, role)


def predict_odds(model: Model, X: Features, base_rate: float) -> FloatArray:
    """p / (1 - p). Only those of our own logistic models are not clipped."""
    if isinstance(model, LogisticModel):
        return np.exp(predict(model.log_odds, X))
    return clip_odds(predict(model, X), base_rate)


def clip_odds(probability: FloatArray, base_rate: float) -> FloatArray:
    """p / (1 - p), within a factor of 99 of the odds of `base_rate`.

    Trees and neighbours give probabilities of exactly 0 and 1. For equal classes this is the clip
    to [0.01, 0.99] of Tibshirani et al. (2019), which would flatten all the odds of a rare class.
    """
    base = base_rate / (1 - base_rate)
    with np.errstate(divide="ignore"):
        return (probability / (1 - probability)).clip(base / ODDS_LIMIT, base * ODDS_LIMIT)
