"""Guarantees within groups are audited group by group, and the built-in methods keep theirs."""

import numpy as np
import pytest
from analysis.stored import results_of, row_of

import simstudy
from simstudy import Guarantee, Labels, LabelSets
from simstudy.methods.classification.entries import aps, label_oracle, lac, raps
from simstudy.methods.learners import Pretrained
from simstudy.scenarios.classification import imbalanced_classes

BY_CLASS = Guarantee(0.9, 0.92, measure="coverage_by_class")


def covering(counts, replications=300):
    """For each class, so many of 20 test points are covered. `counts` takes the replication."""
    answers = []
    for replication in range(replications):
        covered = counts(replication)
        hits = np.concatenate([np.arange(20) < count for count in covered.values()])
        sets = LabelSets(np.c_[hits, hits, hits, hits & False], list("abcd"), guarantee=BY_CLASS)
        answers.append((sets, np.repeat(list(covered), 20)))
    return answers


@pytest.mark.parametrize(
    "counts, verdict, weakest, value",
    [
        (lambda _: {"a": 18, "b": 18}, "consistent", "a", 0.9),
        (lambda _: {"a": 20, "b": 16}, "violated", "b", 0.8),
        (lambda _: {"a": 18, "b": 20}, "violated", "b", 1.0),
        (lambda at: {"a": 18} | ({"c": 19} if at % 100 == 1 else {}), "inconclusive", "c", 0.95),
        (lambda at: {"b": 10, "c": 18} if at % 2 else {"a": 18, "b": 14}, "violated", "b", 0.6),
    ],
)
def test_the_weakest_class_decides(counts, verdict, weakest, value):
    row = row_of(covering(counts))
    assert (row["verdict"], row["coverage_by_class"]) == (verdict, pytest.approx(value))
    assert row["remark"].startswith(f"weakest class: {weakest}")


def test_a_check_names_the_curve_and_a_curve_is_pooled_by_label():
    answers = covering(lambda at: {"b": 10, "c": 18} if at % 2 else {"a": 17, "b": 14})
    results = results_of(good=covering(lambda _: {"a": 18}), bad=answers)
    (finding,) = results.check()
    assert finding.startswith("bad: guarantee violated (coverage_by_class 0.6000")
    curve = results.curve(1, "coverage_by_class")
    assert curve["x"].tolist() == ["a", "b", "c"] and curve["count"].tolist() == [3000, 6000, 3000]
    assert curve["value"].tolist() == pytest.approx([0.85, 0.6, 0.9])


def test_the_false_alarm_rate_is_shared_by_the_groups():
    def verdict(others):
        answers = []
        for replication in range(300):
            hits = np.append(replication >= 49, np.full(others, replication >= 30))
            mask, promise = np.diag(hits), BY_CLASS._replace(upper=1)
            answers.append((LabelSets(mask, guarantee=promise), np.arange(others + 1)))
        return row_of(answers)["verdict"]

    # 49 misses of 300 have a one-sided p-value of 0.0004.
    assert (verdict(0), verdict(9)) == ("violated", "inconclusive")


def test_wrong_probabilities_are_refuted_by_the_labels():
    answer = LabelSets([[True, False]] * 10), Labels([1] * 10, [0, 1], [[0.9, 0.1]] * 10)
    with pytest.raises(simstudy.StudyError, match="do not follow"):
        row_of([answer] * 100)


def assert_covers(table, column, m):
    """Without ties, coverage is exactly ceil(0.8 (m + 1)) / (m + 1)."""
    expected = np.mean(np.ceil(0.8 * (m + 1) - 1e-9) / (m + 1), axis=0)
    error = table["se" if column == "value" else "coverage_se"]
    assert (np.abs(table[column] - expected) < 4 * error).all() and error.max() < 0.007


def test_label_sets_cover_exactly_as_their_ranks_say_under_a_wrong_model():
    rng, answers, sizes = np.random.default_rng(0), {}, []
    for seed in range(600):
        draw = imbalanced_classes(rng, n=31, n_test=20, classes=3, imbalance=4, separation=1)
        truth = draw.known["probabilities"]
        wrong = {"learner": Pretrained(lambda X, truth=truth: truth(3 * X[:, ::-1] + X))}
        found = {each.__name__: each(draw.data, 0.2, seed, **wrong) for each in (lac, aps, raps)}
        found["by_class"] = aps(draw.data, 0.2, seed, by_class=True, **wrong)
        found["oracle"] = label_oracle(draw.data, 0.2, seed, truth)
        for name, answer in found.items():
            answers.setdefault(name, []).append((answer, draw.truth))
        sizes.append(np.bincount(draw.data.y, minlength=4)[1:])
    results = results_of(0.2, **answers)
    summary = results.summary
    assert_covers(summary[:3], "coverage", np.array([31]))
    assert_covers(results.curve(3, "coverage_by_class"), "value", np.array(sizes))
    oracle = results.curve(4, "coverage_by_difficulty")
    assert (np.abs(oracle["value"] - 0.8) < 4 * oracle["se"]).all()
    assert results.curve(0, "coverage_by_class")["value"].min() < 0.75
    assert set(summary["verdict"]) == {"consistent"} and results.check() == []
    assert (summary["pivot_distance"][:4] < 1.95 / np.sqrt(600)).all()


def test_intervals_cover_within_each_group_of_a_study():
    results = simstudy.run(
        scenario="heteroscedastic",
        methods=["split"],
        groups={1: [2, 4]},
        learner="least_squares",
        n=120,
        n_test=30,
        alpha=0.2,
        replications=400,
        workers=1,
    )
    (row,) = results.summary.to_dict("records")
    assert (row["guarantee"], row["verdict"]) == ("exact coverage_by_group", "consistent")
    curve = results.curve(0, "coverage_by_group")
    assert curve["x"].tolist() == ["< 2", "2 to 4", ">= 4"]
    assert (np.abs(curve["value"] - 0.825) < 0.025 + 3 * curve["se"]).all()
    assert row["pivot_distance"] < 1.95 / np.sqrt(400)


def test_the_oracle_covers_exactly_when_classes_are_equally_likely():
    draw = imbalanced_classes(np.random.default_rng(0), n_test=4000, imbalance=1, separation=0)
    coverage = label_oracle(draw.data, 0.2, 0, draw.known["probabilities"]).mask.mean(axis=1)
    assert abs(coverage.mean() - 0.8) < 4 * coverage.std() / np.sqrt(4000)
