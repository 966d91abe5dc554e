"""Results straight from answers, without the cost of starting workers."""

import itertools
import json

import numpy as np
from scipy.stats import binom

from simstudy.analysis.study import Analysis
from simstudy.engine.records import Recorder
from simstudy.store.files import Memory
from simstudy.store.manifest import Manifest, StoredRow
from simstudy.store.replications import ReplicationStore


def tally_each(answers_and_truths, alpha):
    """Blocks as the runner makes them. An answer of None is a failure."""
    recorder = Recorder(alpha)
    for replication, (answer, truth) in enumerate(answers_and_truths):
        try:
            score = answer.score(truth, alpha)
        except Exception as error:
            recorder.fail(replication, error)
        else:
            record = replication, type(answer), score, answer.guarantee, answer.extras, {}
            recorder.pending.append(record)
    return recorder.finish(range(replication + 1))


def tally_whole(answer, truth, size, alpha):
    """One block, from an answer whose values lead with the replication."""
    stated = (answer.guarantee or answer.default_guarantee(alpha))._asdict()
    block = {"replication": np.arange(size), "guarantee": np.full(size, json.dumps(stated), object)}
    return [block | answer.tally_batch(truth, size, alpha)]


def study_of(cells, alpha=0.1, expect=()):
    """From (swept values, {method: answers}) for each cell.

    Answers are a list of (answer, truth), or one batched (answer, truth, size).
    """
    files, rows, arms = Memory(), [], (f"{at:016x}" for at in itertools.count())
    for cell, (values, methods) in enumerate(cells):
        for (method, given), arm in zip(methods.items(), arms, strict=False):
            is_batch = isinstance(given, tuple)
            blocks = tally_whole(*given, alpha) if is_batch else tally_each(given, alpha)
            count = sum(len(block["replication"]) for block in blocks)
            ReplicationStore(files).write(arm, range(count), blocks)
            labels = {"cell": cell, "scenario": "given", "values": values, "method": method}
            keys = {"scenario_config": {}, "design": arm, "arm": arm, "replications": count}
            rows.append(StoredRow.model_construct(**labels, **keys, alpha=alpha))
    manifest = Manifest.model_construct(rows=rows, expect=expect, axes=list(cells[0][0]))
    return Analysis(files, manifest, None)


def results_of(alpha=0.1, **methods):
    """One cell."""
    return study_of([({}, methods)], alpha)


def row_of(answers, alpha=0.1):
    """The one row of the summary."""
    (row,) = results_of(alpha, method=answers).summary.to_dict("records")
    return row


def binomial_bound(rate, trials):
    """The most events in `trials` that a chance of `rate` gives, but once in 1000."""
    return int(np.ceil(binom.isf(0.001, trials, rate)))
