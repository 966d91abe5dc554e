"""Measures straight from answers, without the cost of starting workers."""

import numpy as np

from simstudy.analysis.measures import Measures
from simstudy.engine.records import Recorder
from simstudy.store.files import Memory
from simstudy.store.replications import ReplicationStore

ARM = "0" * 16


def measures_of(answers_and_truths, alpha=0.1):
    recorder = Recorder(alpha)
    for replication, (answer, truth) in enumerate(answers_and_truths):
        score = answer.score(truth, alpha)
        record = replication, type(answer), score, answer.guarantee, answer.extras, {}
        recorder.pending.append(record)
    count, store = len(recorder.pending), ReplicationStore(Memory())
    store.write(ARM, range(count), recorder.finished())
    return Measures(store, ARM, count, alpha)


def binomial_bound(rate, trials):
    """The most events in `trials` that a chance of `rate` gives, but once in 1000."""
    from scipy.stats import binom

    return int(np.ceil(binom.isf(0.001, trials, rate)))
