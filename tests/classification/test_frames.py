"""Label sets keep the index of the test points."""

import numpy as np
import pandas as pd
import pytest

from simstudy.methods.classification import conformal_labels, conformalize_probabilities

Y = pd.Series(["cat", "dog"] * 30, np.arange(60)[::-1])
X = pd.get_dummies(Y, dtype=float)


@pytest.mark.parametrize("function", [conformal_labels, conformalize_probabilities])
def test_sets_keep_the_index_of_the_test_points(function):
    sets = function(X[:56], Y[:56], X[56:], alpha=0.1, rng=0)
    assert sets.to_frame().index.equals(X.index[56:])
    assert sets.contains(Y[56:]).tolist() == sets.contains(Y[56:].to_numpy()).tolist()
    with pytest.raises(ValueError, match="different orders"):
        sets.contains(Y[56:].sort_index())


def test_sets_print_as_a_table_in_which_labels_stay_text():
    x = pd.DataFrame({"x": np.arange(100.0)})
    labels = np.where(x["x"] < 50, "<b>low", "high")
    sets = conformal_labels(x, labels, x.loc[[5, 95]], rng=1)
    assert str(sets).splitlines()[1].split() == ["5", "<b>low", "[<b>low]"]
    assert "&lt;b&gt;low" in sets._repr_html_() and "<b>" not in sets._repr_html_()
