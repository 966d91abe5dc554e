"""Ranks, and split conformal prediction with each score."""

from numpy.testing import assert_allclose

from simstudy.methods import conformal
from simstudy.methods.common.ranks import lower_rank
from simstudy.methods.learners import LeastSquares, Pretrained, Ridge


def learner_of(model):
    match model["kind"]:
        case "ols":
            return LeastSquares(model["intercept"])
        case "ridge":
            return Ridge(model["lambda"], model["intercept"])
        case "first_column":
            return Pretrained(lambda X: X[:, 0])
    raise ValueError(f"unknown model {model}")


def compare(sets, case, m):
    found = {
        "k": conformal.conformal_rank(m, alpha=case["alpha"]),
        "quantile": sets.quantile,
        "lower": sets.lower,
        "upper": sets.upper,
        "empty": sets.lower > sets.upper,
    }
    for name, expected in case["expected"].items():
        assert_allclose(found[name], expected, rtol=0, atol=case["atol"], err_msg=name)


def check_holdout(function, case, **options):
    options |= {name: case[name] for name in ("alpha", "train", "calibration")}
    learner = learner_of(case["model"])
    sets = function(case["X"], case["y"], case["X_test"], learner=learner, **options)
    compare(sets, case, len(case["calibration"]))


def check_rank(case):
    pairs = case["n_alpha"]
    assert [conformal.conformal_rank(m, alpha=alpha) for m, alpha in pairs] == case["expected"]["k"]
    assert [lower_rank(m, alpha) for m, alpha in pairs] == case["expected"]["k_lower"]


def check_split(case):
    check_holdout(conformal.split_conformal, case)


def check_locally_weighted(case):
    scale = {"scale_learner": learner_of(case["scale_model"]), "scale_floor": case["scale_floor"]}
    check_holdout(conformal.locally_weighted_conformal, case, **scale)


def check_weighted_split(case):
    weights = {"weights": case["weights"], "test_weights": case["weights_test"]}
    check_holdout(conformal.weighted_conformal, case, **weights)


def check_cqr(case):
    y, options = case["y_calibration"], {"alpha": case["alpha"], "sort": case["sort_quantiles"]}
    sets = conformal.conformalize_quantiles(case["q_calibration"], y, case["q_test"], **options)
    compare(sets, case, len(y))


CHECKS = {
    "rank": check_rank,
    "split": check_split,
    "locally_weighted": check_locally_weighted,
    "weighted_split": check_weighted_split,
    "cqr": check_cqr,
}
