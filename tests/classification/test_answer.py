import numpy as np
import pandas as pd
import pytest

from simstudy import Classification, Groups, Labels, LabelSets

MASK = np.array([[1, 0, 0], [1, 1, 0], [0, 0, 0], [1, 1, 1]], bool)
PETS = ["dog", "cat", "eel"]


def tallies(answer, truth):
    columns = LabelSets.tally([answer.score(truth, 0.1)], 0.1)
    return {name: getattr(each, "values", each).tolist() for name, each in columns.items()}


@pytest.mark.parametrize(
    "answer, truth",
    [
        (LabelSets(MASK), [0, 2, 0, 1]),
        (LabelSets(MASK), np.array([0.0, 2, 0, 1])),
        (LabelSets(MASK, PETS), ["dog", "eel", "dog", "cat"]),
        (LabelSets(pd.DataFrame(MASK, columns=PETS)), pd.Categorical(["dog", "eel", "dog", "cat"])),
        (LabelSets(MASK), Labels([7, 9, 7, 8], classes=[7, 8, 9])),
        (LabelSets(MASK, PETS), ["dog", "never seen", "dog", "cat"]),
    ],
)
def test_sets_are_scored_by_hand(answer, truth):
    found = tallies(answer, truth)
    assert (found["count"], found["covered"], found["length"]) == ([4], [2], [1.5])
    assert found["mean:empty_set_share"] == found["mean:singleton_share"] == [0.25]
    assert found["whole"] == ["never seen" not in list(getattr(truth, "y", truth))]


def test_curves_go_by_the_true_class_and_by_group():
    sides = {"side": Groups(np.array([0, 0, 1, 1]), ["left", "right"])}
    found = tallies(LabelSets(MASK, PETS, groups=sides), ["dog", "eel", "dog", "cat"])
    assert found["curve:coverage_by_class:x"] == ["cat", "dog", "eel"]
    assert found["curve:coverage_by_class:total"] == [1, 1, 0]
    assert found["curve:coverage_by_class:count"] == [1, 2, 1]
    assert found["curve:length_by_class:total"] == [3, 1, 2]
    assert found["curve:length_by_side:total"] == [3, 3]


def test_true_probabilities_are_matched_by_class():
    truth = Labels(["cat", "cat"], ["cat", "dog", "owl"], [[0.5, 0.25, 0.25], [0.125, 0.75, 0.125]])
    found = tallies(LabelSets([[True, False], [True, True]], ["dog", "cat"]), truth)
    assert found["covered"] == [0.25 + 0.875] and found["whole"] == [0]
    assert found["curve:coverage_by_class:total"] == [0.125, 1, 0]
    assert found["curve:coverage_by_class:count"] == [0.625, 1, 0.375]
    assert found["curve:length_by_class:total"] == [0.75, 1.75, 0.5]


def test_booleans_are_columns_zero_and_one():
    assert LabelSets([[True, False]] * 2).contains([False, True]).tolist() == [True, False]


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: LabelSets(MASK * 0.5), "True or False"),
        (lambda: LabelSets(MASK, ["a", "b"]), "2 values where 3"),
        (lambda: LabelSets(pd.DataFrame(MASK, columns=PETS), sorted(PETS)), "differ"),
        (lambda: tallies(LabelSets(MASK), [1, 2, 3, 1]), "label 3 is no column number"),
        (lambda: tallies(LabelSets(MASK), list("abca")), "give `classes`"),
        (lambda: tallies(LabelSets(MASK, list("012")), [0, 1, 2, 0]), "cannot be matched"),
        (lambda: tallies(LabelSets(MASK, list("aab")), list("aaab")), "listed twice"),
        (lambda: tallies(LabelSets(MASK), Labels([0] * 4, range(4))), "3 columns for 4 classes"),
        (lambda: tallies(LabelSets(MASK), [0, 1]), "4 sets for 2 true labels"),
        (lambda: Labels([0], [0, 1], [[0.5, 0.2]]), "row 0 adds up to 0.7"),
        (lambda: Classification([0, 1], ["a", np.nan], [2]), r"y\[1\] is missing"),
        (lambda: Classification([0, 1], ["a", 1], [2]), "mixes numbers"),
        (lambda: Classification([0, 1], [0.5, 1.0], [2]), "measurements such as 0.5"),
        (lambda: Classification([0, 1], [0, 1], [2], [1, 2]), "'0', which is not among"),
    ],
)
def test_faults_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("label", ["Yes", "yes "])
def test_a_misspelt_label_is_refused_but_a_new_one_is_a_miss(label):
    sets = LabelSets([[True, True]] * 2, classes=["no", "yes"])
    assert sets.contains(["yes", "maybe"]).tolist() == [True, False]
    with pytest.raises(ValueError, match=f"'{label}' differs from the class 'yes'"):
        sets.contains(["no", label])
