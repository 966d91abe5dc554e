"""Performance measures of estimates, after Morris, White and Crowther (2019)."""

from statistics import NormalDist

import numpy as np

from simstudy.analysis.ratio import Ratio
from simstudy.answers.tallies import Ragged


class EstimatorMeasures:
    """Measures of the error, estimate - truth, so the truth may change between replications."""

    def __init__(self, alpha: float) -> None:
        self.critical = -NormalDist().inv_cdf(alpha / 2)
        self.bias, self.mse, self.model_variance, self.power = Ratio(), Ratio(), Ratio(), Ratio()

    def add(self, estimate: Ragged, truth: Ragged, se: Ragged) -> None:
        counts = estimate.sizes.astype(np.float64)
        error = estimate.values - truth.select(estimate.sizes > 0).values
        self.bias.add(estimate.sums(error), counts)
        self.mse.add(estimate.sums(error**2), counts)
        size = np.abs(estimate.select(se.sizes > 0).values)
        self.model_variance.add(se.sums(se.values**2), se.sizes.astype(np.float64))
        rejected = (size >= self.critical * se.values) & (size > 0)
        self.power.add(se.sums(rejected), se.sizes.astype(np.float64))

    @np.errstate(all="ignore")
    def values(self) -> dict[str, float]:
        if not self.bias.count:
            return {}
        values = {
            "bias": self.bias.value,
            "bias_se": self.bias.se,
            "mse": self.mse.value,
            "mse_se": self.mse.se,
        }
        # A spread pooled over the several parameters of a replication describes none of them,
        # and the z test behind `power` is not valid once they have been selected.
        if self.bias.count_squares == self.bias.count:
            values |= self._of_one_parameter()
        return values

    def _of_one_parameter(self) -> dict[str, float]:
        spread = self.bias.se * np.sqrt(self.bias.count)
        relative_error = 1 / np.sqrt(2 * (self.bias.count - 1))
        values = {"empirical_se": spread, "empirical_se_se": spread * relative_error}
        if self.model_variance.count:
            model = np.sqrt(self.model_variance.value)
            model_error = self.model_variance.se / (2 * model)
            ratio_error = model / spread * np.hypot(model_error / model, relative_error)
            values |= {
                "model_se": model,
                "model_se_se": model_error,
                "model_se_error_pct": 100 * (model / spread - 1),
                "model_se_error_pct_se": 100 * ratio_error,
                "power": self.power.value,
                "power_se": self.power.share_se,
            }
        return values
