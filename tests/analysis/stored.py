"""Results straight from answers, without the cost of starting workers."""

import numpy as np
from scipy.stats import binom

from simstudy.analysis.study import Analysis
from simstudy.engine.records import Recorder
from simstudy.store.files import Memory
from simstudy.store.manifest import Manifest, StoredRow
from simstudy.store.replications import ReplicationStore


def results_of(alpha=0.1, **methods):
    """One cell, from each method's list of answers and truths."""
    files, rows = Memory(), []
    for at, (method, answers_and_truths) in enumerate(methods.items()):
        recorder, arm = Recorder(alpha), f"{at:016x}"
        for replication, (answer, truth) in enumerate(answers_and_truths):
            score = answer.score(truth, alpha)
            record = replication, type(answer), score, answer.guarantee, answer.extras, {}
            recorder.pending.append(record)
        count = len(recorder.pending)
        ReplicationStore(files).write(arm, range(count), recorder.finished())
        labels = {"cell": 0, "scenario": "given", "values": {}, "method": method, "alpha": alpha}
        keys = {"scenario_config": {}, "design": arm, "arm": arm, "replications": count}
        rows.append(StoredRow.model_construct(**labels, **keys))
    return Analysis(files, Manifest.model_construct(rows=rows, expect=[], axes=[]), None)


def row_of(answers_and_truths, alpha=0.1):
    """The one row of the summary."""
    (row,) = results_of(alpha, method=answers_and_truths).summary.to_dict("records")
    return row


def binomial_bound(rate, trials):
    """The most events in `trials` that a chance of `rate` gives, but once in 1000."""
    return int(np.ceil(binom.isf(0.001, trials, rate)))
