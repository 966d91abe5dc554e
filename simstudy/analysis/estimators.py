"""The summary's numbers, from the sums. Those of estimates follow Morris et al. (2019)."""

import numpy as np

from simstudy.analysis.measures import Measures
from simstudy.analysis.ratio import Ratio
from simstudy.numerics.arrays import BoolArray, FloatArray

Columns = dict[str, FloatArray]
# Every measure that a method may also report itself, in which case its own value stands.
SHARED_NAMES = ("fcr", "simultaneous_coverage", "power")


@np.errstate(all="ignore")
def estimate_measures(measures: Measures) -> Columns:
    """Each measure that simstudy defines and some line has, with its Monte Carlo error."""
    columns = _of_intervals(measures) | _of_estimates(measures) | _of_tests(measures)
    for name in SHARED_NAMES:
        own = measures.ratios[f"mean:{name}"]
        for column, values in _mean(name, own).items():
            columns[column] = np.where(own.count > 0, values, columns.get(column, np.nan))
    kept = {name for name, values in columns.items() if not np.isnan(values).all()}
    kept |= {*measures.means, *(["length_mean"] if "coverage" in kept else [])}
    return {
        name: values for name, values in columns.items() if {name, name.removesuffix("_se")} & kept
    }


def estimate_extras(measures: Measures) -> Columns:
    """The means of what answers and methods report under names of their own."""
    names = [name for name in measures.means if name not in SHARED_NAMES]
    return {k: v for name in names for k, v in _mean(name, measures.ratios[f"mean:{name}"]).items()}


def is_one_test(measures: Measures) -> BoolArray:
    count = measures.ratios["rejection_rate"].count
    return (count > 0) & (count == measures.replications - measures.failed)


def _of_intervals(measures: Measures) -> Columns:
    ratios, coverage = measures.ratios, measures.ratios["coverage"]
    has_mean = np.array([each is None or each.mean_length for each in measures.guarantees], bool)
    successes = np.where(coverage.count > 0, measures.replications - measures.failed, np.nan)
    return {
        **_share("coverage", coverage, limits=True),
        **{f"length_{name}": values for name, values in measures.lengths.items()},
        **_only(has_mean, _mean("length_mean", ratios["length_mean"])),
        "infinite_share": ratios["infinite_share"].value,
        "intervals_per_replication": coverage.count / successes,
        **_share("missed_below", ratios["missed_below"]),
        **_share("missed_above", ratios["missed_above"]),
        **_only(ratios["power"].is_single, _share("power", ratios["power"])),
    }


def _of_estimates(measures: Measures) -> Columns:
    """Measures of the error, estimate - truth, so the truth may change between replications."""
    ratios = measures.ratios
    bias, mse, variance = ratios["bias"], ratios["mse"], ratios["model_variance"]
    spread, relative_error = bias.se * np.sqrt(bias.count), 1 / np.sqrt(2 * (bias.count - 1))
    model = np.sqrt(variance.value)
    model_error = variance.se / (2 * model)
    ratio_error = model / spread * np.hypot(model_error / model, relative_error)
    relative = ratios["relative_bias"]
    of_one_parameter = {
        **_mean("mean_estimate", ratios["mean_estimate"]),
        **_only(relative.count == bias.count, _mean("relative_bias", relative)),
        "empirical_se": spread,
        "empirical_se_se": spread * relative_error,
        "model_se": model,
        "model_se_se": model_error,
        "model_se_error_pct": 100 * (model / spread - 1),
        "model_se_error_pct_se": 100 * ratio_error,
        **_share("bias_eliminated_coverage", ratios["bias_eliminated_coverage"]),
    }
    return {
        **_mean("bias", bias),
        **_mean("mse", mse),
        "rmse": np.sqrt(mse.value),
        "rmse_se": np.where(mse.se == 0, 0, mse.se / (2 * np.sqrt(mse.value))),
        # A spread pooled over the several parameters of a replication describes none of them.
        **_only(bias.is_single, of_one_parameter),
    }


def _of_tests(measures: Measures) -> Columns:
    ratios = measures.ratios
    columns = _share("rejection_rate", ratios["rejection_rate"], limits=True)
    columns |= {"null_share": ratios["null_share"].value, **_share("size", ratios["size"])}
    return _only(is_one_test(measures), columns)


def _mean(name: str, ratio: Ratio) -> Columns:
    return {name: ratio.value, f"{name}_se": ratio.se}


def _share(name: str, ratio: Ratio, limits: bool = False) -> Columns:
    columns = {name: ratio.value, f"{name}_se": ratio.share_se}
    if limits:
        columns[f"{name}_low"], columns[f"{name}_high"] = ratio.interval()
    return columns


def _only(lines: BoolArray, columns: Columns) -> Columns:
    return {name: np.where(lines, values, np.nan) for name, values in columns.items()}
