"""Label sets from given probabilities: 5000 calibration rows, 100 classes and 5000 test points."""

import functools

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import simstudy
from benchmarks.workload import Workload
from simstudy.methods.classification.scores import Adaptive
from simstudy.methods.conformal import conformal_quantile
from simstudy.methods.learners import Pretrained

ALPHA, ROWS, CLASSES = 0.1, 5000, 100
RNG = np.random.Generator(np.random.SFC64(0))


@functools.cache
def fixed_probabilities():
    """Drawing a million probabilities afresh would take longer than either side's method."""
    rng = np.random.default_rng(0)
    probabilities = rng.dirichlet(np.full(CLASSES, 0.05), 2 * ROWS)
    return probabilities, rng.multinomial(1, probabilities, (16, 2 * ROWS)).argmax(axis=2)


def given_probabilities(rng):
    probabilities, labels = fixed_probabilities()
    y = labels[rng.integers(len(labels))]
    data = simstudy.Classification(probabilities[:ROWS], y[:ROWS], probabilities[ROWS:])
    return simstudy.Draw(data, y[ROWS:])


def unchanged(X):
    return X


def mapie_sets(score, replay):
    from mapie.classification import SplitConformalClassifier
    from sklearn.base import BaseEstimator, ClassifierMixin

    class Given(ClassifierMixin, BaseEstimator):
        def fit(self, X=None, y=None):
            self.classes_ = np.arange(CLASSES)
            return self

        def predict_proba(self, X):
            return X

        def predict(self, X):
            return X.argmax(axis=1)

    data, options = replay.data, {"include_last_label": "randomized"} if score == "aps" else {}

    def replicate():
        given_probabilities(RNG)
        peer = SplitConformalClassifier(Given().fit(), 1 - ALPHA, score, random_state=0)
        _, sets = peer.conformalize(data.X, data.y).predict_set(data.X_test, options)
        return sets[:, :, 0]

    return replicate


def same_sets(replay, sets):
    """MAPIE also keeps a label whose score exceeds the quantile by up to 1e-8."""
    answer = replay.answer
    assert_allclose(1 - answer.probabilities[sets != answer.mask], answer.quantile, 0, 1e-8)


def same_with_its_uniforms(replay, sets):
    """MAPIE draws the same uniforms for both parts, and its score takes 1 - u for our u."""
    data, uniforms = replay.data, 1 - np.random.RandomState(0).uniform(size=ROWS)
    scores = Adaptive()(data.X[np.arange(ROWS), data.y, None], data.X, uniforms)
    quantile = conformal_quantile(scores, alpha=ALPHA)
    assert_array_equal(sets, Adaptive()(data.X_test, data.X_test, uniforms) <= quantile)
    assert_allclose(replay.answer.lengths().mean(), sets.sum(axis=1).mean(), rtol=0.05)


# crepes takes a hundred times as long as MAPIE on these.
WORKLOADS = [
    Workload(
        f"label sets, {score.upper()}, 5000 / 100 classes / 5000",
        {
            "scenario": given_probabilities,
            "methods": [score],
            "learner": Pretrained(unchanged),
            "alpha": ALPHA,
        },
        "MAPIE",
        functools.partial(mapie_sets, score),
        agree,
        times_faster=5,
    )
    for score, agree in (("lac", same_sets), ("aps", same_with_its_uniforms))
]
