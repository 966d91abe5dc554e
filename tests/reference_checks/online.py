import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from simstudy.methods.online import aci, dtaci_levels


def check_aci(case):
    options = {key: case[key] for key in ("alpha", "window", "sliding", "gamma")}
    sets, expected = aci(case["scores"], **options), case["expected"]
    assert_allclose(sets.level, expected["alpha_t"], rtol=0, atol=case["atol"])
    assert_allclose(sets.threshold, expected["threshold"], rtol=0, atol=case["atol"])
    assert_array_equal(sets.miss, expected["error"])


def check_dtaci(case):
    options = {key: case[key] for key in ("alpha", "gammas", "eta")}
    level = dtaci_levels(case["betas"], mixing=case["sigma"], **options)
    assert_allclose(level, case["expected"]["alpha_t"], rtol=0, atol=case["atol"])
    assert_array_equal(level > np.array(case["betas"]), case["expected"]["error"])


CHECKS = {"aci": check_aci, "dtaci": check_dtaci}
