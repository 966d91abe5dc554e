"""Numbers with as many digits as their Monte Carlo error supports."""

import math


def with_error(value: float, error: float) -> tuple[str, str]:
    """Both rounded at the error's second significant digit. An unknown error is left empty."""
    if not (math.isfinite(value) and math.isfinite(error)):
        return plain(value), ""
    # An error this small is the rounding of a constant.
    if error <= 1e-12 * abs(value):
        return plain(value), "0"
    decimals = 1 - int(f"{error:.1e}".partition("e")[2])
    if not -4 < decimals < 10:
        digits = decimals + math.floor(math.log10(abs(value))) if value else 0
        return f"{value:.{max(digits, 0)}e}", f"{error:.1e}"
    rounded = (f"{round(number, decimals) + 0.0:.{max(decimals, 0)}f}" for number in (value, error))
    return next(rounded), next(rounded)


def plain(value: float) -> str:
    """Four significant digits, or nothing for NaN."""
    return "" if math.isnan(value) else f"{value:.4g}"
