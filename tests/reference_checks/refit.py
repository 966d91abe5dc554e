"""The jackknife family, CV+ and full conformal prediction."""

from numpy.testing import assert_allclose
from reference_checks import split

from simstudy.methods import conformal
from simstudy.methods.learners import Lasso

VARIANTS = {"jackknife": "plain", "jackknife_plus": "plus", "jackknife_minmax": "minmax"}


def learner_of(model):
    if model["kind"] == "lasso":
        return Lasso(model["lambda"], model["intercept"])
    return split.learner_of(model)


def call(function, case, *more, **options):
    learner = learner_of(case["model"])
    return function(case["X"], case["y"], case["X_test"], *more, learner=learner, **options)


def compare(sets, expected, atol):
    assert_allclose(sets.lower, expected["lower"], rtol=0, atol=atol)
    assert_allclose(sets.upper, expected["upper"], rtol=0, atol=atol)


def check_jackknife(case):
    for closed_form in (True, False):
        for name, expected in case["expected"].items():
            options = {"variant": VARIANTS[name], "closed_form": closed_form}
            sets = call(conformal.jackknife_interval, case, alpha=case["alpha"], **options)
            compare(sets, expected, case["atol"])


def check_cv_plus(case):
    for closed_form in (True, False):
        options = {"folds": case["folds"], "closed_form": closed_form}
        sets = call(conformal.cv_plus_interval, case, alpha=case["alpha"], **options)
        compare(sets, case["expected"], case["atol"])


def check_full(case):
    expected, atol = case["expected"], case["atol"]
    sets = call(conformal.full_conformal, case, alpha=case["alpha"])
    compare(sets, expected, atol)
    for point, pieces in enumerate(expected["sets"]):
        assert_allclose(sets.pieces(point), pieces, rtol=0, atol=atol)
    for closed_form in (True, False):
        found = call(
            conformal.full_conformal_p_values, case, case["y_test"], closed_form=closed_form, rng=0
        )
        assert_allclose(found, expected["p_value"], rtol=0, atol=1e-12)


CHECKS = {"jackknife": check_jackknife, "cv_plus": check_cv_plus, "full": check_full}
