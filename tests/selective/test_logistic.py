"""Firth's estimate, and the laws that are built on it."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

import simstudy
from simstudy.methods import selective
from simstudy.methods.selective import separation
from simstudy.methods.selective.firth import fit_firth
from simstudy.numerics.arrays import as_matrix, as_vector
from simstudy.numerics.glm import fit_glm

from .test_solver import solve
from .test_truncation_sets import problem

OPTIONS = {
    "family": "logistic",
    "penalty": 1,
    "penalty_scale": "sum",
    "intercept": False,
    "standardize": False,
}


def offsets(table):
    return (np.vstack(table.truncation) - table[["estimate"]].to_numpy()) / table[["sd"]].to_numpy()


@pytest.mark.parametrize("counts", [(7, 3, 2, 9), (10, 0, 3, 10), (1, 0, 40, 1)])
def test_in_a_two_by_two_table_it_adds_a_half_to_each_cell(counts):
    x, y = np.repeat([1, 1, 0, 0], counts), np.repeat([1, 0, 1, 0], counts)
    a, b, c, d = np.add(counts, 0.5)
    table = selective.polyhedral(x, y, family="logistic", penalty=0.01)
    assert_allclose(table.estimate, np.log([c / d, a * d / (b * c)]), atol=1e-5)


@pytest.mark.parametrize(("n", "p"), [(200, 7), (14, 7), (30, 20)])
def test_it_solves_firths_equations(n, p):
    rng = np.random.default_rng(34)
    for _ in range(20):
        X, y, _ = problem(rng, "logistic", n, p)
        y[:2] = 0, 1
        X[-1, 1] *= 50
        coef, inverse = fit_firth(as_matrix(X, "X"), as_vector(y, "y"), np.arange(p), np.zeros(p))
        mean = expit(X @ coef)
        weighted = X.T * mean * (1 - mean)
        assert_allclose(inverse @ weighted @ X, np.eye(p), atol=1e-7)
        score = X.T @ (y - mean + np.diag(X @ inverse @ weighted) * (0.5 - mean))
        assert score @ inverse @ score < 1e-12


@pytest.mark.parametrize("name", ["polyhedral", "polyhedral_full_target"])
def test_the_event_limits_the_same_scores_as_for_one_step(name):
    X, y, weights = problem(np.random.default_rng(35), "logistic", n=150)
    firth, one_step = (
        getattr(selective, name)(X, y, weights=weights, estimator=estimator, **OPTIONS)
        for estimator in ("firth", "one_step")
    )
    assert (abs(firth.sd / one_step.sd - 1) > 0.01).all()
    # Further out, the check on separation may limit the score first.
    near = abs(offsets(one_step)) < 8
    scores = [(offsets(table) / table[["sd"]].to_numpy())[near] for table in (firth, one_step)]
    assert near.mean() > 0.7
    assert_allclose(*scores)


def test_the_full_model_excludes_the_scores_that_a_refit_would_not_select():
    X, y, weights = problem(np.random.default_rng(36), "logistic", n=150)
    table = selective.full_model(X, y, weights=weights, **OPTIONS)
    assert len(table) > 2
    for row in list(table.itertuples())[1:]:
        j, others = row.variable, np.delete(X, row.variable, axis=1)
        score = X[:, j] @ (y - expit(others @ solve(others, y, np.delete(weights, j), True)[0]))
        gap = row.estimate + row.sd**2 * (np.array([-1, 1]) * weights[j] - score)
        assert_allclose(np.ravel(row.truncation)[1:3], gap, rtol=1e-6)


def test_pairs_reports_the_plain_fit_and_its_bootstrap_approaches_its_sandwich():
    X, y, weights = problem(np.random.default_rng(37), "logistic", n=1500)
    options = OPTIONS | {"weights": 10 * weights, "rng": 0}
    sandwich = selective.pairs(X, y, **options)
    bootstrap = selective.pairs(X, y, covariance="bootstrap", resamples=800, **options)
    for table in (sandwich, bootstrap):
        assert_allclose(table.estimate, fit_glm(X[:, table.variable], y, "logit").coef)
    assert_allclose(bootstrap.sd, sandwich.sd, rtol=4 / np.sqrt(2 * 800))


@pytest.mark.parametrize(
    ("name", "family"),
    [("polyhedral", "logistic"), ("full_model", "logistic"), ("pairs", "gaussian")],
)
def test_cross_validation_is_refused_where_it_would_lose_the_level(name, family):
    X, y, _ = problem(np.random.default_rng(38), family, n=100)
    with pytest.raises(ValueError, match="data_splitting keeps it"):
        getattr(selective, name)(X, y, family=family, penalty="cv")
    assert len(selective.data_splitting(X, y, family=family, penalty="cv", rng=0))


@pytest.mark.parametrize(("options", "added"), [({}, 0.5), ({"estimator": "mle"}, 0.0)])
def test_data_splitting_refits_the_held_out_rows_by_firth_unless_told(options, added):
    counts = (30, 10, 10, 30)
    x, y = np.repeat([1, 1, 0, 0], counts), np.repeat([1, 0, 1, 0], counts)
    table = selective.data_splitting(x, y, family="logistic", penalty=0.01, rng=0, **options)
    d, c, b, a = np.bincount((2 * x + y)[table.attrs["held_out"]]) + added
    assert_allclose(table.estimate, np.log([c / d, a * d / (b * c)]), atol=1e-5)


@pytest.mark.parametrize("name", ["full_model", "polyhedral_full_target"])
def test_a_full_model_that_nearly_separates_the_classes_is_refused(name):
    from sklearn.datasets import load_breast_cancer

    with pytest.raises(ValueError, match=r"nearly separates.*use polyhedral"):
        getattr(selective, name)(*load_breast_cancer(return_X_y=True), family="logistic")


def test_the_full_model_keeps_its_level_with_fewer_events_than_columns():
    """With the variance at Firth's own probabilities, the coverage here is 0.6."""
    design = {"n": 600, "p": 30, "base_rate": 0.03, "penalty": "auto", "intercept": True}
    results = simstudy.run(
        "sparse_logistic", "full_model", alpha=0.1, replications=200, workers=1, **design
    )
    row = results.summary.iloc[0]
    # The samples with the very fewest events are refused.
    assert row["failed"] < 40 and row["coverage"] > 0.9 - 3 * row["coverage_se"]


@pytest.mark.parametrize("name", ["full_model", "polyhedral_full_target"])
def test_the_full_model_is_refused_where_firths_prior_hides_the_separation(name):
    """Firth's estimates of such signals are far too small, so that intervals cover 15% to 20%."""
    rng = np.random.default_rng(0)
    for _ in range(10):
        X = rng.normal(size=(100, 30))
        y = rng.random(100) < expit(3 * X[:, :5].sum(axis=1))
        with pytest.raises(ValueError, match="nearly separates"):
            getattr(selective, name)(X, y, family="logistic")


@pytest.mark.parametrize("name", ["full_model", "polyhedral_full_target"])
@pytest.mark.parametrize("intercept", [False, True])
def test_the_samples_that_pass_the_check_on_separation_keep_their_level(name, intercept):
    """Most samples are refused. Intervals that ignore that cover 0.7 or less in the others."""
    design = {"n": 100, "p": 10, "signals": 5, "strength": 30, "intercept": intercept}
    results = simstudy.run(
        "sparse_logistic", name, alpha=0.1, replications=1500, workers=1, **design
    )
    row = results.summary.iloc[0]
    assert 750 < row["failed"] < 1250
    assert row["coverage"] > 0.9 - 3 * row["coverage_se"]


@pytest.mark.parametrize("name", ["polyhedral", "sign_marginalised", "data_splitting"])
def test_a_selected_model_that_nearly_separates_the_classes_keeps_its_level(name):
    """Without the check these cover 0.72, 0.71 and 0.37."""
    design = {"n": 50, "p": 5, "signals": 2, "strength": 57, "penalty": "auto", "intercept": True}
    results = simstudy.run(
        "sparse_logistic", name, alpha=0.1, replications=1000, workers=1, **design
    )
    row = results.summary.iloc[0]
    assert 0 < row["failed"] < 1000
    assert row["coverage"] > 0.9 - 3 * row["coverage_se"]


def test_data_that_only_just_pass_the_check_get_long_intervals_around_their_estimates(monkeypatch):
    rng = np.random.default_rng(498)
    X = rng.normal(size=(150, 8))
    y = rng.random(150) < expit(X[:, :3] @ [4, -4, 2])
    far = selective.full_model(X, y, family="logistic")
    model = as_matrix(np.c_[np.ones(150), X], "X")
    mean = expit(model @ fit_firth(model, as_vector(y, "y"), np.arange(9), np.zeros(9))[0])
    monkeypatch.setattr(separation, "MOST_COLUMNS", 9 / (mean @ (1 - mean)) + 1e-5)
    near = selective.full_model(X, y, family="logistic").set_index("variable").loc[[0, 1]]
    assert ((near.lower < near.estimate) & (near.estimate < near.upper)).all()
    assert near.upper[0] > 3 * far.set_index("variable").upper[0]


def test_one_far_row_is_no_separation():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1000, 2))
    y = rng.random(1000) < expit(X[:, 0])
    plain = selective.full_model(X, y, family="logistic", standardize=False, penalty=0.1)
    X[np.argmax(y), 0] = 250
    table = selective.full_model(X, y, family="logistic", standardize=False, penalty=0.1)
    assert_allclose(table[["lower", "upper"]].loc[1], plain[["lower", "upper"]].loc[1], atol=0.02)


def test_a_sandwich_does_not_depend_on_how_two_classes_are_coded():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, 4))
    y = 1.0 * (rng.random(300) < expit(-4.5 + 1.5 * X[:, 0]))
    first, *others = (selective.pairs(X, coded).p_two_sided[1:] for coded in (y, 100 * y, y + 1))
    assert_allclose(others, [first, first], rtol=1e-6)


def test_a_sandwich_on_ten_events_keeps_its_level():
    """With a third of the rows as its degrees of freedom, the coverage here is below 0.87."""
    design = {"n": 300, "p": 2, "base_rate": 0.03, "intercept": True}
    results = simstudy.run(
        "sparse_logistic", "chosen_target", alpha=0.1, replications=3000, workers=1, **design
    )
    row = results.summary.iloc[0]
    assert abs(row["coverage"] - 0.9) < 3 * row["coverage_se"]
