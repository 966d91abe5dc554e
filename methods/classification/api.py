"""Sets of labels for one data set of your own, from a classifier or from its probabilities."""

from __future__ import annotations

from typing import cast

from numpy.random import Generator
from numpy.typing import ArrayLike

from simstudy.contracts.labels import Classification, LabelArray, as_labels, list_classes
from simstudy.numerics.arrays import FloatArray, as_level, require_same_index
from simstudy.numerics.features import FeaturesLike
from simstudy.parameters import ALPHA

from ..common.groups import Grouping, find_strata, match_strata
from ..common.inputs import SplitOptions, attach_index, check_rows, choose_split, split_keywords
from ..common.splitting import draw_seed
from ..learners.base import LearnerLike
from ..learners.fitting import as_learner
from .probabilities import CLASSIFIER, Chances
from .scores import LabelScoreName, choose_score
from .sets import CalibratedLabels, Probabilities, calibrate_classifier, calibrate_labels


@split_keywords
def conformal_labels(
    X: FeaturesLike,
    y: ArrayLike,
    X_test: FeaturesLike,
    *,
    alpha: float = ALPHA,
    score: LabelScoreName = "lac",
    learner: LearnerLike = CLASSIFIER,
    by_class: bool = False,
    groups: Grouping | ArrayLike | None = None,
    test_groups: ArrayLike | None = None,
    randomised: bool = True,
    rank_penalty: float | None = None,
    free_labels: int | None = None,
    rng: Generator | int | None = None,
    split: SplitOptions,
) -> CalibratedLabels:
    """Give each test point a set of labels that holds the true one with chance 1 - alpha or more.

    A classifier is fitted to the training rows. Each set holds the labels whose score is at most
    the ceil((m + 1)(1 - alpha))-th smallest score of the m calibration rows.

    Parameters
    ----------
    X, X_test : array_like, DataFrame or sparse matrix
        Features, which reach the learner as they are.
    y : array_like
        Text, whole numbers, booleans or a pandas categorical. A class that the training rows lack
        has probability 0. The categories of a categorical are classes even if no row has them.
    alpha : float
        The chance of a miss.
    score : {"lac", "aps", "raps"}
        ``lac`` is 1 - p(y), and gives the smallest sets on average [1]_. ``aps`` is the probability
        of the labels likelier than y, plus u p(y) for a uniform u; it covers easy and hard points
        more evenly [2]_. ``raps`` adds ``rank_penalty * max(rank - free_labels, 0)``, where the
        rank counts the labels at least as likely as y, and so shortens the largest sets [3]_.
    learner : classifier
        Any scikit-learn classifier or pipeline with ``predict_proba``. With ``Pretrained(model)``
        or ``FrozenEstimator(model)`` nothing is fitted and every row calibrates.
    by_class : bool
        Calibrate each class apart, so that the guarantee holds given the true class [4]_.
    groups, test_groups : optional
        Calibrate groups of points apart instead, as for `split_conformal`.
    randomised : bool
        If false, u is 0 for ``aps`` and ``raps``: sets are larger, and hold the likeliest label.
    rank_penalty, free_labels : optional
        For ``raps``; by default 0.05 and 1. Do not tune them on the calibration rows.
    rng : Generator or int, optional
        Seeds the split, the learner and u.
    train, calibration, train_share
        As for `split_conformal`.

    Returns
    -------
    CalibratedLabels
        `mask` is test points by `classes`, and ``labels()`` lists each set. It also has the
        likeliest label as `prediction`, the `probabilities` and the score `quantile`.

    Notes
    -----
    For exchangeable rows and test points, coverage is at least 1 - alpha. Without tied scores it is
    at most 1 - alpha + 1 / (m + 1). With m < 1 / alpha - 1 a set holds every class. Within classes
    or groups, m counts the calibration rows of each.

    References
    ----------
    .. [1] Sadinle, Lei and Wasserman (2019), Least ambiguous set-valued classifiers with bounded
       error levels. JASA 114, 223-234.
    .. [2] Romano, Sesia and Candes (2020), Classification with valid and adaptive coverage.
       NeurIPS 33.
    .. [3] Angelopoulos, Bates, Malik and Jordan (2021), Uncertainty sets for image classifiers
       using conformal prediction. ICLR.
    .. [4] Vovk (2012), Conditional validity of inductive conformal predictors. PMLR 25, 475-490.

    Examples
    --------
    >>> sizes, animals = [*range(40), *range(60, 100)], ["cat"] * 40 + ["dog"] * 40
    >>> conformal_labels(sizes, animals, [5, 95], alpha=0.1, rng=0).labels()
    [['cat'], ['dog']]
    """
    chosen, seed = choose_score(score, randomised, rank_penalty, free_labels), draw_seed(rng)
    check_rows(X, X_test, y=y, groups=groups, test_groups=test_groups, **split._asdict())
    data = Classification(cast(FloatArray, X), cast(LabelArray, y), cast(FloatArray, X_test))
    classifier = as_learner(learner, "classifier")
    rows = choose_split(len(data.y), *split, seed, classifier.needs_rows)
    strata = find_strata(groups, data, test_groups)
    sets = calibrate_classifier(
        data, classifier, chosen, rows, as_level(alpha), seed, by_class=by_class, strata=strata
    )
    return attach_index(sets, X_test)


def conformalize_probabilities(
    probabilities: ArrayLike,
    y: ArrayLike,
    test_probabilities: ArrayLike,
    *,
    alpha: float = ALPHA,
    score: LabelScoreName = "lac",
    classes: ArrayLike | None = None,
    by_class: bool = False,
    groups: ArrayLike | None = None,
    test_groups: ArrayLike | None = None,
    randomised: bool = True,
    rank_penalty: float | None = None,
    free_labels: int | None = None,
    rng: Generator | int | None = None,
) -> CalibratedLabels:
    """Give sets of labels from the probabilities of a model that has not seen the labels `y`.

    Parameters
    ----------
    probabilities, test_probabilities : array_like or DataFrame
        Points by classes, at the calibration rows and at the test points. A vector is the
        probability of the second of two classes.
    y : array_like
        The true label of each calibration row.
    classes : array_like, optional
        The label of each column, such as a classifier's ``classes_``. By default the columns of a
        DataFrame, or else the sorted labels of `y`, or else 0, 1, 2 and so on.
    groups, test_groups : array_like, optional
        The group of each calibration row and of each test point.
    alpha, score, by_class, randomised, rank_penalty, free_labels, rng
        As for `conformal_labels`, whose guarantee holds.

    Returns
    -------
    CalibratedLabels
        As for `conformal_labels`.

    Examples
    --------
    >>> held_out = [[0.9, 0.1], [0.3, 0.7], [0.6, 0.4]]
    >>> sets = conformalize_probabilities(
    ...     held_out, ["cat", "dog", "dog"], [[0.8, 0.2], [0.5, 0.5]], alpha=0.25
    ... )
    >>> sets.labels()
    [['cat'], ['cat', 'dog']]
    """
    chosen = choose_score(score, randomised, rank_penalty, free_labels)
    require_same_index(probabilities=probabilities, y=y, groups=groups)
    require_same_index(test_probabilities=test_probabilities, test_groups=test_groups)
    held_out = Chances.of(probabilities, "probabilities", classes)
    test = Chances.of(test_probabilities, "test_probabilities", classes)
    labels = as_labels(y, "y", length=len(held_out.matrix))
    if test.classes is None and held_out.classes is not None:
        test = Chances.of(test.matrix, "test_probabilities", held_out.classes)
    given = Probabilities.match(held_out, labels, test, list_classes(y, classes))
    strata = None
    if groups is not None or test_groups is not None:
        strata = match_strata(groups, test_groups, len(labels), len(test.matrix))
    sets = calibrate_labels(
        given, chosen, as_level(alpha), draw_seed(rng), by_class=by_class, strata=strata
    )
    return attach_index(sets, test_probabilities)
