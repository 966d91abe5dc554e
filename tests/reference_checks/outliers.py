import numpy as np
from numpy.testing import assert_allclose

from simstudy.methods import outliers


def check_outlier(case):
    scores, expected = (case["scores_calibration"], case["scores_test"]), case["expected"]
    n, delta = len(scores[0]), case["delta"]

    def close(actual, desired):
        assert_allclose(actual, desired, rtol=0, atol=case["atol"])

    p = outliers.conformal_p_values(*scores)
    close(p, expected["marginal"])
    close(outliers.null_share(p), expected["storey_pi0"])
    for name, reject in (("bh", outliers.benjamini_hochberg), ("storey_bh", outliers.storey)):
        assert np.flatnonzero(reject(p, alpha=case["fdr"])).tolist() == expected[name]
    for name in ("simes", "dkwm", "asymptotic"):
        close(outliers.conformal_p_values(*scores, adjustment=name, delta=delta), expected[name])
        bounds = outliers.uniform_bounds(n, delta=delta, adjustment=name)
        close(outliers.probability_valid(bounds), expected["prob_valid"][name])
    hybrid = outliers.hybrid_bounds(n, delta=delta, delta_hat=case["delta_hat"])
    close(np.append(hybrid, 1)[np.rint(p * (n + 1)).astype(int) - 1], expected["hybrid"])
    close(outliers.probability_valid(hybrid), expected["prob_valid"]["hybrid"])


CHECKS = {"outlier": check_outlier}
