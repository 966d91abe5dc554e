"""Label sets against a literal reading of their definitions, and with any classifier and labels."""

import pickle
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from simstudy.methods.classification import conformal_labels, conformalize_probabilities
from simstudy.methods.classification.sets import draw_uniforms
from simstudy.methods.common.splitting import draw_seed
from simstudy.methods.learners import Logistic, Pretrained

SCORES = {
    "lac": {"score": "lac"},
    "aps": {"score": "aps"},
    "fixed aps": {"score": "aps", "randomised": False},
    "raps": {"score": "raps", "rank_penalty": 0.125, "free_labels": 2},
    "fixed raps": {"score": "raps", "rank_penalty": 0.25, "free_labels": 0, "randomised": False},
}
PETS = np.array(["cat", "dog", "eel"])


def score_by_hand(row, label, u, score, randomised=True, rank_penalty=0, free_labels=0):
    row = [Fraction(p) for p in row]
    if score == "lac":
        return 1 - row[label]
    likelier, rank = sum(p for p in row if p > row[label]), sum(p >= row[label] for p in row)
    penalty = Fraction(rank_penalty) * max(rank - free_labels, 0)
    return likelier + Fraction(u) * randomised * row[label] + penalty


def sets_by_hand(P, y, P_test, alpha, options, is_peer):
    """A label is kept unless too few of its peers score at least as much."""
    u, u_test = draw_uniforms(len(y), len(P_test), draw_seed(7))
    scores = [score_by_hand(*each, **options) for each in zip(P, y, u, strict=True)]
    mask = np.zeros(P_test.shape, bool)
    for point, label in np.ndindex(mask.shape):
        own = score_by_hand(P_test[point], label, u_test[point], **options)
        peers = [score for row, score in enumerate(scores) if is_peer(row, point, label)]
        p_value = Fraction(1 + sum(score >= own for score in peers), 1 + len(peers))
        mask[point, label] = p_value > Fraction(str(alpha))
    return mask


@pytest.mark.parametrize("within", ["all", "class", "group"])
@pytest.mark.parametrize("has_ties", [False, True])
@pytest.mark.parametrize("name", SCORES)
def test_sets_equal_their_definition(name, has_ties, within):
    rng = np.random.default_rng(1)
    P = rng.dirichlet([3, 2, 1, 1, 0.05], 89)
    y = rng.multinomial(1, P[:59]).argmax(axis=1)
    # Votes of 8 trees tie, and have zeros.
    P = rng.multinomial(8, P) / 8 if has_ties else P
    groups = rng.choice(list("aaaabbbc"), 89)
    groups[-1] = "unseen"
    options, is_peer = {
        "all": ({}, lambda row, point, label: True),
        "class": ({"by_class": True}, lambda row, point, label: y[row] == label),
        "group": (
            {"groups": groups[:59], "test_groups": groups[59:]},
            lambda row, point, label: groups[row] == groups[59 + point],
        ),
    }[within]
    for alpha in (0.1, 0.3):
        sets = conformalize_probabilities(
            P[:59], y, P[59:], alpha=alpha, rng=7, **SCORES[name], **options
        )
        expected = sets_by_hand(P[:59], y, P[59:], alpha, SCORES[name], is_peer)
        assert_array_equal(sets.mask, expected)
    assert 0 < expected.mean() < 1


def test_bounds_follow_the_number_of_scores_and_their_ties():
    P = np.random.default_rng(0).dirichlet([1, 1], 49)
    y = [0] * 40 + [1] * 9
    assert conformalize_probabilities(P, y, P, alpha=0.2).guarantee[:2] == pytest.approx(
        (0.8, 0.82)
    )
    by_class = conformalize_probabilities(P, y, P, alpha=0.2, by_class=True)
    assert by_class.guarantee[:4] == (0.8, pytest.approx(0.9), True, "coverage_by_class")
    assert conformalize_probabilities(P.round(1), y, P, alpha=0.2).guarantee.upper == 1
    assert conformalize_probabilities(P, y, P, alpha=0.01).mask.all()


@pytest.fixture(scope="module")
def pets():
    rng = np.random.default_rng(2)
    codes = rng.choice(3, 260)
    X = np.eye(3)[codes, :2] * 2 + rng.normal(size=(260, 2))
    return X[:200], codes[:200], X[200:]


@pytest.mark.parametrize(
    "labels",
    [
        lambda y: PETS[y],
        lambda y: PETS[y].tolist(),
        lambda y: pd.Series(PETS[y]),
        lambda y: pd.DataFrame({"pet": pd.Categorical(PETS[y])}),
        lambda y: 10.0 * y - 5,
        lambda y: pd.Categorical(y / 4),
        lambda y: pd.Series(y + 1, dtype="Int64"),
        lambda y: pd.cut(y, [-1, 0, 1, 2]),
    ],
)
@pytest.mark.parametrize("options", [{}, {"learner": LogisticRegression()}])
def test_the_spelling_of_labels_changes_no_set(pets, labels, options):
    X, y, X_test = pets
    sets = conformal_labels(X, labels(y), X_test, rng=0, **options)
    assert_array_equal(sets.mask, conformal_labels(X, y, X_test, rng=0, **options).mask)
    assert sets.classes.tolist() == sorted(set(np.ravel(np.asarray(labels(y))).tolist()))


def test_a_class_that_training_lacks_has_probability_zero(pets):
    X, y, X_test = pets
    train = np.flatnonzero(y[:100] != 1)
    labels = pd.Categorical(PETS[y], ["owl", "eel", "dog", "cat"])
    sets = conformal_labels(X, labels, X_test, train=train, learner=LogisticRegression())
    by_hand = LogisticRegression().fit(X[train], y[train]).predict_proba(X_test)
    assert sets.classes.tolist() == ["owl", "eel", "dog", "cat"]
    assert_allclose(sets.probabilities[:, [3, 1]], by_hand)
    assert not sets.probabilities[:, [0, 2]].any() and sets.mask.all()
    alone = conformal_labels(X, labels, X_test, train=np.flatnonzero(y[:50] == 0))
    assert set(alone.prediction) == {"cat"}


def test_fitted_models_calibrate_on_every_row(pets):
    X, y, X_test = pets
    model = LogisticRegression().fit(X[:100], PETS[y[:100]])
    # The calibration rows lack a class that the model has.
    X, y = X[100:][y[100:] > 0], PETS[y[100:][y[100:] > 0]]
    given = model.predict_proba(X), y, model.predict_proba(X_test)
    expected = conformalize_probabilities(*given, classes=model.classes_, score="aps", rng=3)

    def backwards(points):
        return pd.DataFrame(model.predict_proba(points)[:, ::-1], columns=PETS[::-1])

    for learner in (Pretrained(model), FrozenEstimator(model), Pretrained(backwards)):
        sets = conformal_labels(X, y, X_test, learner=learner, score="aps", rng=3)
        assert sets.extras["calibration_size"] == len(y)
        assert_array_equal(sets.to_frame()[PETS], expected.to_frame()[PETS])
    assert pickle.loads(pickle.dumps(sets)).labels() == sets.labels()
    with pytest.warns(UserWarning, match="refitted"):
        conformal_labels(X, y, X_test, learner=model)


def test_a_learner_sees_the_users_columns_and_labels(pets):
    X, y, _ = pets
    frame = pd.DataFrame({"size": X[:, 0], "coat": np.where(X[:, 1] > 1, "long", "short")})
    columns = make_column_transformer((OneHotEncoder(), ["coat"]), remainder="passthrough")
    pipeline = make_pipeline(columns, LogisticRegression(class_weight={"eel": 9}))
    sets = conformal_labels(frame, PETS[y], frame[:9], learner=pipeline, train=range(100))
    by_hand = pipeline.fit(frame[:100], PETS[y[:100]]).predict_proba(frame[:9])
    assert_allclose(sets.probabilities, by_hand)
    assert 1 < conformal_labels(frame, PETS[y], frame, groups="coat", rng=0).lengths().mean() < 3


def test_xgboost_takes_text_labels(pets):
    learner = pytest.importorskip("xgboost").XGBClassifier(n_estimators=3)
    X, y, X_test = pets
    sets = conformal_labels(X, PETS[y], X_test, learner=learner, train=range(100))
    assert_allclose(sets.probabilities, learner.fit(X[:100], y[:100]).predict_proba(X_test))


def test_two_classes_need_only_one_probability(pets):
    X, y, X_test = pets
    sets = conformal_labels(X, y == 0, X_test, learner=Logistic(), train=range(100))
    model = Logistic().train(X[:100], (y[:100] == 0) * 1.0)
    expected = conformalize_probabilities(
        model.predict(X[100:]), y[100:] == 0, model.predict(X_test)
    )
    assert sets.labels() == expected.labels() and sets.classes.tolist() == [False, True]


P = np.array([[0.5, 0.25, 0.25]] * 3)


@pytest.mark.parametrize(
    "P, y, options, message",
    [
        (P, [1, 2, 2], {}, "in doubt"),
        (P, ["a", "b", "b"], {}, "in doubt"),
        (P, pd.Categorical(list("abc"), list("cab")), {}, "in doubt"),
        (P, [0, 1, 5], {"classes": range(3)}, "'5', which is not among"),
        (pd.DataFrame(P, columns=["p_a", "p_b", "p_c"]), list("abc"), {}, "but the labels are"),
        (pd.DataFrame(P), pd.Series([0, 1, 2], [2, 1, 0]), {}, "indexes"),
        (np.log(P), [0, 1, 2], {}, "at least 0"),
        (P * [1, np.nan, 1], [0, 1, 2], {}, "adds up to nan"),
        (P[:0], [], {}, "has no rows"),
        (P, [object(), object(), object()], {}, "have no order"),
        (P, [0, 1], {}, "2 values where 3"),
        (P, [0, 1, 2], {"score": "APS"}, "unknown score"),
        (P, [0, 1, 2], {"rank_penalty": 0.1}, "belong to score='raps'"),
        (P, [0, 1, 2], {"score": "raps", "rank_penalty": -1}, "at least 0"),
        (P, [0, 1, 2], {"groups": [1, 1, 2]}, "need a group each"),
        (P, [0, 1, 2], {"groups": [1] * 3, "test_groups": [1] * 3, "by_class": True}, "not both"),
    ],
)
def test_faulty_probabilities_are_named(P, y, options, message):
    with pytest.raises(ValueError, match=message):
        conformalize_probabilities(P, y, P, **options)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"learner": LinearRegression()}, "a classifier is needed"),
        ({"learner": Pretrained([np.exp, np.exp])}, "not a list"),
        ({"learner": Logistic()}, "two classes apart, and there are 3"),
        ({"learner": Pretrained(lambda X: X)}, "add up to 1"),
        ({"learner": DummyClassifier(), "train": range(200)}, "no rows left for calibration"),
        ({"learner": DummyClassifier(), "calibration": range(200)}, "no rows to fit"),
    ],
)
def test_faulty_learners_are_named(pets, options, message):
    with pytest.raises(ValueError, match=message):
        conformal_labels(*pets, **options)
