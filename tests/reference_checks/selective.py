"""Exact cases, the lecture's worked example and the long runs for inference after the LASSO."""

from types import SimpleNamespace
from unittest import mock

import numpy as np
import pandas as pd
from numpy.testing import assert_allclose
from scipy.special import ndtri

from simstudy.lectures.worked_example import lecture_data
from simstudy.methods import selective
from simstudy.methods.selective import procedures

# The lectures take the columns as they are.
AS_GIVEN = {"intercept": False, "standardize": False}

FUNCTIONS = {
    "polyhedral": selective.polyhedral,
    "sign_marginalised": selective.sign_marginalised,
    "polyhedral_full_target": selective.polyhedral_full_target,
    "full_model": selective.full_model,
}


def table_of(case, X, y):
    options = {
        "alpha": round(1 - case["level"], 12),
        "penalty": 1.0,
        "penalty_scale": "sum",
        "weights": case["weights"],
        "family": case["family"],
        "estimator": "one_step",
        **AS_GIVEN,
    }
    if case["method"] == "pairs_sandwich":
        return selective.pairs(X, y, small_sample=False, **options)
    return FUNCTIONS[case["method"]](X, y, sigma=case["sigma"] or "plug_in", **options)


def compare(table, expected):
    assert table.variable.tolist() == expected["active"]
    assert np.sign(table.lasso).tolist() == expected["signs"]
    for row, lasso, exact in zip(
        table.itertuples(), expected["lasso"], expected["rows"], strict=True
    ):
        t, sd = exact["estimate"], exact["sd"]
        assert_allclose([row.lasso, row.estimate, row.sd], [lasso, t, sd], rtol=0, atol=1e-8 * sd)
        limits, exact_limits = np.array(row.truncation) - t, np.array(exact["truncation"]) - t
        assert limits.shape == exact_limits.shape
        assert_allclose(limits, exact_limits, rtol=1e-9, atol=1e-8 * sd)
        assert_allclose(row.p_one_sided, exact["p_one_sided"], rtol=1e-6)
        assert_allclose(row.p_two_sided, exact["p_two_sided"], rtol=1e-6)
        for end, exact_end in zip((row.lower, row.upper), exact["ci"], strict=True):
            assert abs(end - exact_end) <= 1e-6 * max(sd, abs(exact_end - t))
    if "sigma_hat" in expected:
        assert_allclose(table.attrs["sigma"], expected["sigma_hat"], rtol=1e-10)


def exact_case(case):
    compare(table_of(case, case["X"], case["y"]), case["expected"])


def lecture(case):
    data = lecture_data().to_numpy()
    X, y = data[:, :-1], data[:, -1]
    _lecture_naive(case["naive"], X, y)
    for part in (case["polyhedral"], case["intercept"], *case["not_in_the_lecture"].values()):
        design = np.column_stack([np.ones(len(y)), X]) if part["intercept_column"] else X
        table = table_of(part, design, y)
        compare(table, part["exact"])
        if "printed_python" in part:
            _printed_by_python(table, part["printed_python"])
        if "printed_r" in part:
            _printed_by_r(table, part["printed_r"])


def _lecture_naive(part, X, y):
    table = selective.naive(
        X, y, alpha=0.05, penalty=1.5 / np.sqrt(100), penalty_scale="glmnet", **AS_GIVEN
    )
    assert (table.variable + 1).tolist() == part["printed"]["active_one_based"]
    assert np.sign(table.lasso).tolist() == part["printed"]["signs"]
    assert_allclose(table[["lower", "upper"]], part["printed"]["ci"], rtol=0, atol=5e-8)
    assert_allclose(table[["lower", "upper"]], part["exact"]["ci"], rtol=0, atol=1e-9)
    assert_allclose(table.estimate, part["exact"]["estimate"], rtol=0, atol=1e-9)


def _printed_by_python(table, printed):
    low, high = np.array([piece for (piece,) in table.truncation]).T
    table = table.assign(active=table.variable, lower_trunc=low, upper_trunc=high)
    for name, values in printed.items():
        if name == "upper_confidence":
            # These were found by bisection to 1e-6, then rounded to six decimals.
            assert_allclose(table.upper, values, rtol=0, atol=1.5e-6)
        else:
            assert_allclose(table[name], values, rtol=0, atol=5e-9 if name == "lasso" else 5e-7)


def _printed_by_r(table, printed):
    assert (table.variable + 1).tolist() == printed["active_one_based"]
    for name in ("estimate", "z", "p_one_sided"):
        assert table.assign(z=table.estimate / table.sd)[name].round(3).tolist() == printed[name]
    # R's ends come from a grid, and are up to 0.02 sd too wide.
    excess = (np.array(printed["ci"]) - table[["lower", "upper"]].to_numpy()) * [-1, 1]
    assert (excess > -5e-4).all() and (excess < 0.02 * table[["sd"]].to_numpy() + 5e-4).all()


def _null(n, p):
    return lambda rng: (rng.standard_normal((n, p)), rng.standard_normal(n))


def _coin(chance):
    return lambda rng: (rng.standard_normal((500, 50)), rng.random(500) < chance)


def _heteroscedastic(rng):
    X = rng.standard_normal((500, 10))
    return X, X[:, 0] * rng.standard_normal(500)


LOGISTIC = {"family": "logistic", "penalty": 1.0, "intercept": True, "estimator": "one_step"}
LONG_RUNS = {
    "naive": (_null(100, 20), selective.naive, {}),
    "poly_100_20": (_null(100, 20), selective.polyhedral, {"sigma": 1}),
    "logistic_null": (_coin(0.5), selective.polyhedral, LOGISTIC | {"intercept": False}),
    "logistic_intercept": (_coin(0.6), selective.polyhedral, LOGISTIC),
    "rosi_gauss_pearson": (_null(500, 50), selective.full_model, {"sigma": "plug_in"}),
    "rosi_gauss_known": (_null(500, 50), selective.full_model, {"sigma": 1}),
    "rosi_logistic_pearson": (_coin(0.6), selective.full_model, LOGISTIC | {"sigma": "estimate"}),
    "rosi_logistic_known": (_coin(0.6), selective.full_model, LOGISTIC),
    "hetero_parametric": (_heteroscedastic, selective.polyhedral, {"sigma": 1}),
    "hetero_sandwich": (_heteroscedastic, selective.pairs, {"small_sample": False}),
}


def agree_with_long_run(expected, replications, replication, lower, upper, estimate, sd):
    """Compare intervals for true values of 0, allowing four standard errors of the difference."""
    counts = np.bincount(replication, minlength=replications)
    allowance = 4 * np.sqrt(1 + replications / expected["replications"])

    def agree(name, totals, sizes, value):
        error = np.linalg.norm(totals - value * sizes) / sizes.sum()
        found = totals.sum() / sizes.sum()
        assert abs(found - value) <= allowance * error, (expected["design"], name, found, value)

    def agree_pooled(name, flags, value):
        agree(name, np.bincount(replication, flags, replications), counts, value)

    agree_pooled("coverage", (lower <= 0) & (upper >= 0), expected["coverage"])
    agree("mean selected", counts, np.ones(replications), expected["mean_selected"])
    if replications * expected["share_empty"] >= 10:
        agree("empty share", counts == 0, np.ones(replications), expected["share_empty"])
    if "length_ratio_quantiles" not in expected:
        return
    ratio = (upper - lower) / (2 * ndtri((1 + expected["level"]) / 2) * sd)
    agree_pooled("shorter than naive", ratio < 1, expected["share_shorter_than_naive"])
    outside = (estimate < lower) | (estimate > upper)
    agree_pooled("excluding the estimate", outside, expected["share_excluding_estimate"])
    for level, quantile in expected["length_ratio_quantiles"].items():
        if len(ratio) * min(float(level), 1 - float(level)) >= 30:
            agree_pooled(f"length quantile {level}", ratio <= quantile, float(level))


def long_run(case, replications=250):
    assert set(case) - {"method", "path"} == set(LONG_RUNS)
    for name, (draw, function, options) in LONG_RUNS.items():
        rng, alpha = np.random.default_rng(0), round(1 - case[name]["level"], 12)
        options = AS_GIVEN | {"penalty": 1.5} | options
        tables = [function(*draw(rng), alpha=alpha, **options) for _ in range(replications)]
        rows = pd.concat({i: table for i, table in enumerate(tables) if len(table)})
        rows = rows[rows.variable != "intercept"]
        columns = rows[["lower", "upper", "estimate", "sd"]].to_numpy().T
        agree_with_long_run(case[name], replications, rows.index.get_level_values(0), *columns)


GIVEN = {"polyhedral": "signs", "sign_marginalised": "active_set", "full_model": "variable"}


def compare_events(case, table_for):
    """`table_for(name, **options)` is the table under the event of the function `name`."""
    options = {
        "penalty": case["lambda"],
        "penalty_scale": "sum",
        "alpha": case["alpha"],
        **AS_GIVEN,
    }
    expected = case["expected"]
    names = expected.keys() - {"active", "signs"}
    assert len(names) >= 2
    for name in names:
        table = table_for(name, **options)
        assert table.variable.tolist() == expected["active"]
        assert np.sign(table.lasso).tolist() == expected["signs"]
        for row, exact in zip(table.itertuples(), expected[name], strict=True):
            found = [row.estimate, row.sd, row.lower, row.upper]
            assert_allclose(
                found, [exact["estimate"], exact["sd"], *exact["ci"]], rtol=0, atol=1e-8
            )
            if "cdf_at_zero" in exact:
                below = row.p_one_sided if row.lasso < 0 else 1 - row.p_one_sided
                assert_allclose(below, exact["cdf_at_zero"], rtol=1e-8)
            # Carving confines the copy that selects, and not the estimate.
            if "u" not in exact:
                assert_allclose(row.truncation, exact["truncation"], rtol=1e-9)


def truncated_t(case):
    compare_events(case, lambda name, **options: FUNCTIONS[name](case["X"], case["y"], **options))


def hybrid(case):
    def table_for(name, **options):
        own = {"given": GIVEN[name], "bound": "scheffe", "sigma": case["sigma"]}
        return selective.hybrid(case["X"], case["y"], **own, **options)

    compare_events(case, table_for)


def carving(case):
    def table_for(name, **options):
        own = {"given": GIVEN[name], "selection_share": case["share"], "sigma": case["sigma"]}
        return selective.carving(case["X"], case["y"], **own, **options)

    noise = SimpleNamespace(standard_normal=lambda n: np.array(case["e"]))
    with mock.patch.object(procedures, "stream", return_value=noise):
        compare_events(case, table_for)


CHECKS = dict.fromkeys([*FUNCTIONS, "pairs_sandwich"], exact_case) | {
    "truncated_t": truncated_t,
    "hybrid": hybrid,
    "carving": carving,
    "lecture": lecture,
    "long_run": long_run,
}
