"""The covariate balance that estimated weights leave."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from simstudy.methods.common.balance import measure_balance
from simstudy.methods.conformal import full_conformal, weighted_conformal
from simstudy.methods.learners import FlexibleLogistic, LinearQuantiles, Logistic, Pretrained
from simstudy.methods.survival import survival_bounds
from simstudy.methods.treatment import counterfactual_intervals, effect_intervals
from simstudy.numerics.features import check_features

RNG = np.random.default_rng(0)
X, Y = RNG.standard_normal((3000, 3)), RNG.standard_normal(3000)
NARROW = RNG.standard_normal((1500, 3)) * [1, 0.6, 1]
SELECTED = RNG.random(3000) < np.where(np.abs(X[:, 1]) > 1, 0.25, 0.75)


def test_each_feature_reports_its_largest_standardised_difference():
    rows = pd.DataFrame({"x": X[:50, 0], "site": [*"ab"] * 25, "same": 0.1, "gap": 1.0})
    target = pd.DataFrame({"x": 2 * X[50:90, 0], "site": [*"aaab"] * 10, "same": 0.1, "gap": 1.0})
    target.loc[:9, "gap"], weights = np.nan, np.tile([3.0, 1.0], 25)

    def difference(values, weights):
        own, other = np.split(np.asarray(values, float), [50])
        gap = np.average(own, weights=weights) - other.mean()
        return abs(gap) / np.sqrt((own.var() + other.var()) / 2)

    both, (own, other) = pd.concat([rows, target]), check_features(rows, target)
    table = measure_balance(own, weights, other).to_frame()
    for name, w in ("unweighted", None), ("weighted", weights):
        x = max(difference(both.x, w), difference((both.x - both.x.mean()) ** 2, w))
        expected = [x, difference(both.site == "a", w), 0, difference(both.gap.isna(), w)]
        assert_allclose(table[name], expected, atol=1e-12)
    assert table.index.tolist() == ["x", "site", "same", "gap"]
    assert table.weighted["site"] == pytest.approx(0)


def test_true_weights_leave_a_z_of_about_one():
    rng, z = np.random.default_rng(1), []
    for _ in range(300):
        rows, target = rng.random((400, 1)) < 0.5, rng.random((200, 1)) < 0.8
        z.append(measure_balance(1.0 * rows, 1 + 3.0 * rows[:, 0], 1.0 * target).z[0])
    assert 0.6 < np.sqrt(np.mean(np.square(z))) < 1 + 3 / np.sqrt(600)


def follow(classifier):
    limit = np.where(SELECTED, 5.0, 1.0)
    time = np.minimum(np.exp(Y), limit)
    return survival_bounds(X, time, limit, X[:2], c0=2, censoring_learner=classifier, rng=0)


def treat(function, classifier, **options):
    options |= {"propensity_learner": classifier, "quantile_learner": LinearQuantiles()}
    return function(X, SELECTED, Y, X[:2], rng=0, **options)


@pytest.mark.parametrize(
    "method",
    [
        lambda classifier: weighted_conformal(X, Y, NARROW, weight_learner=classifier, rng=0),
        lambda classifier: full_conformal(
            X[:600], Y[:600], NARROW[:300], weight_learner=classifier
        ),
        follow,
        lambda classifier: treat(counterfactual_intervals, classifier),
        lambda classifier: treat(counterfactual_intervals, classifier, arm=0, population="treated"),
        lambda classifier: treat(effect_intervals, classifier),
    ],
    ids=["split", "full", "survival", "everyone", "treated", "effect"],
)
def test_balance_tells_a_wrong_model_and_names_its_feature(method):
    wrong, right = method(Logistic()), method(FlexibleLogistic())
    assert wrong.balance.z.argmax() == 1
    assert wrong.extras["imbalance_z"] > 3 > right.extras["imbalance_z"]
    assert wrong.extras["imbalance"] == wrong.balance.weighted[1] > right.extras["imbalance"]


def test_there_is_no_balance_for_known_weights_or_features_that_cannot_be_read():
    known = weighted_conformal(X, Y, X[:2], weights=np.ones(3000), test_weights=[1, 1])
    frame = pd.DataFrame({"x": X[:, 0], "note": [f"note {i}" for i in range(3000)]})
    only_x = make_pipeline(make_column_transformer(("passthrough", ["x"])), LogisticRegression())
    options = {"weight_learner": only_x, "learner": Pretrained(lambda X: X.x)}
    for sets in known, weighted_conformal(frame[:2000], Y[:2000], frame[2000:], **options):
        assert sets.balance is None and set(sets.extras) == {"effective_sample_size"}
