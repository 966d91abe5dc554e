"""The odds that a truncated normal, truncated t or carved estimate falls below the observed one.

A truncation set is held as offsets from the estimate in standard deviations, never as absolute
limits. An estimate 1e-6 sd from a limit has an interval end 1e6 sd away, and the distance to the
limit would be lost in subtracting that trial mean. Masses are in logs and relative to the density
at the estimate, so nothing underflows. Throughout, the estimate is z sd above the trial mean.
"""

import math

import numpy as np

from simstudy.numerics.arrays import FloatArray
from simstudy.numerics.compiled import compiled

ROOT_HALF = math.sqrt(0.5)
ROOT_HALF_PI = math.sqrt(math.pi / 2)
# Gauss-Legendre rules on [-1, 1]: for a piece that is very narrow, and for a normal density.
FEW_NODES, FEW_WEIGHTS = np.polynomial.legendre.leggauss(3)
NODES, WEIGHTS = np.polynomial.legendre.leggauss(24)
# A normal density is integrated until its logarithm has fallen by half of this.
SQUARED_REACH = 40.0


@compiled
def log_odds(
    offsets: FloatArray, z: float, df: float | None, bound: float, share: float | None
) -> float:
    """logit P(draw <= estimate), which increases with z.

    `df` makes the law a t and `share` a carved one; numba compiles only the branches whose
    argument is not None. The draw is also known to lie within `bound` sd of the mean.
    """
    if share is not None:
        return _carved_log_odds(offsets, z, share)
    if abs(z) >= bound:
        return math.copysign(math.inf, z)
    if df is not None and bound < math.inf:
        bound *= math.sqrt((df + z * z) / (df + bound * bound))
    below = above = -math.inf
    for piece in range(len(offsets)):
        low, high = max(offsets[piece, 0], -bound - z), min(offsets[piece, 1], bound - z)
        if low < 0 and low < high:
            below = _log_add(below, _log_mass(max(-high, 0.0), -low, -z, df))
        if high > 0 and low < high:
            above = _log_add(above, _log_mass(max(low, 0.0), high, z, df))
    return below - above


@compiled
def _log_mass(low: float, high: float, z: float, df: float | None) -> float:
    if df is None:
        return _log_normal_mass(low, high, z)
    return _log_t_mass(low, high, z, df)


@compiled
def _mills_ratio(x: float, log_factor: float) -> float:
    """P(Z > x) / density(x), for x >= 0, times a factor that shares its exponential."""
    if x < 25:
        return ROOT_HALF_PI * math.erfc(x * ROOT_HALF) * math.exp(x * x / 2 + log_factor)
    s = 1 / (x * x)
    series = 1 - s * (1 - 3 * s * (1 - 5 * s * (1 - 7 * s * (1 - 9 * s * (1 - 11 * s)))))
    return math.exp(log_factor) * series / x


@compiled
def _log_normal_mass(low: float, high: float, z: float) -> float:
    """The log of the integral of exp(-z u - u^2 / 2) from `low`, which is finite, to `high`."""
    width = high - low
    if width * (1 + abs(z + low)) < 0.03:
        # The difference of two tails would cancel: expand about the middle instead.
        middle = low + width / 2
        w, m = width * width, (width * (z + middle)) ** 2
        series = 1 + (m - w) / 24 + (m * m - 6 * m * w + 3 * w * w) / 1920
        return math.log(width * series) - middle * (z + middle / 2)
    if z + low < 0 < z + high:
        mass = math.erf((z + high) * ROOT_HALF) - math.erf((z + low) * ROOT_HALF)
        return math.log(ROOT_HALF_PI * mass) + z * z / 2
    nearer = low if z + low >= 0 else high
    x = abs(z + nearer)
    mass, decay = _mills_ratio(x, 0.0), width * (x + width / 2)
    if decay < 40:
        mass -= _mills_ratio(x + width, -decay)
    return math.log(mass) - nearer * (z + nearer / 2)


@compiled
def _log_add(total: float, term: float) -> float:
    if total == -math.inf:
        return term
    return max(total, term) + math.log1p(math.exp(-abs(total - term)))


@compiled
def _log_t_mass(low: float, high: float, z: float, df: float) -> float:
    """The log of the integral of q(u)^(df / 2 - 1) from `low` to `high`; q = 1 - u (2z + u) / df.

    That is the density of the offset u given RSS + (estimate - mean)^2 / |eta|^2, which does not
    involve sigma. It ends where q is 0, and there (z + u) / sqrt(q) is a t variable.
    """
    radius = math.sqrt(df + z * z)
    # The roots of q, without cancellation.
    far = radius + abs(z)
    bottom, top = (-far, df / far) if z > 0 else (-df / far, far)
    low, high = max(low, bottom), min(high, top)
    if not low < high:
        return -math.inf
    half, middle = (high - low) / 2, (high + low) / 2
    q = (top - middle) * (middle - bottom) / df
    if half * (math.sqrt(q) + abs(z + middle)) < 0.015 * q:
        # The difference of two tails would cancel.
        total = 0.0
        for i in range(len(FEW_NODES)):
            u = middle + half * FEW_NODES[i]
            total += FEW_WEIGHTS[i] * ((top - u) * (u - bottom) / (df * q)) ** (df / 2 - 1)
        return math.log(half * total) + (df / 2 - 1) * math.log(q)
    first = _log_t_tail(abs(z + low), (top - low) * (low - bottom) / df, radius, df)
    second = _log_t_tail(abs(z + high), (top - high) * (high - bottom) / df, radius, df)
    if z + low < 0 < z + high:
        side = _log_t_side(radius, df)
        return side + math.log(2 - math.exp(first - side) - math.exp(second - side))
    return max(first, second) + math.log1p(-math.exp(-abs(first - second)))


@compiled
def _log_t_side(radius: float, df: float) -> float:
    """The mass on one side of the mean."""
    a = df / 2
    log_beta = math.lgamma(a) + math.lgamma(0.5) - math.lgamma(a + 0.5)
    return math.log(radius / 2) + log_beta + (a - 1) * math.log(radius * radius / df)


@compiled
def _log_t_tail(x: float, q: float, radius: float, df: float) -> float:
    """The mass beyond x = z + u >= 0: an incomplete beta function (DLMF 8.17.8 and 8.17.22)."""
    if q == 0:
        return -math.inf
    a, inner, outer = df / 2, (x / radius) ** 2, df * q / radius**2
    if inner < min(0.5, 9 / (df + 9)):
        term, series, k = 1.0, 1.0, 0
        while term > 1e-16 * series:
            term *= inner * (a + 0.5 + k) / (1.5 + k)
            series, k = series + term, k + 1
        side = _log_t_side(radius, df)
        return side + math.log1p(-x * series * df / radius**2 * math.exp(a * math.log(q) - side))
    # Lentz's method for the continued fraction.
    c, d = 1.0, 1 / (1 - (a + 0.5) * outer / (a + 1))
    fraction = d
    for m in range(1, 1000):
        even = m * (0.5 - m) * outer / ((a + 2 * m - 1) * (a + 2 * m))
        odd = -(a + m) * (a + m + 0.5) * outer / ((a + 2 * m) * (a + 2 * m + 1))
        c, d = 1 + even / c, 1 / (1 + even * d)
        fraction *= c * d
        c, d = 1 + odd / c, 1 / (1 + odd * d)
        fraction *= c * d
        if abs(c * d - 1) < 1e-14:
            break
    return a * math.log(q) + math.log(x * fraction / radius**2)


@compiled
def _carved_log_odds(offsets: FloatArray, z: float, share: float) -> float:
    """Here `offsets` confine another estimate, which holds `share` of this one's information.

    Given that it lies at offset u, a draw is below the estimate with probability
    Phi((m - u) / g), where g^2 = 1 / share - 1. So the mass of u < m counts as below and that of
    u > m as above, but for the part that crosses over. That is at most half, so nothing cancels.
    """
    root = math.sqrt(share)
    m, below, above = (1 - share) * z / root, -math.inf, -math.inf
    for piece in range(len(offsets)):
        low, high = offsets[piece, 0], offsets[piece, 1]
        if low < min(high, m):
            stays, crosses = _split_mass(-min(high, m), -low, -z, share)
            below, above = _log_add(below, stays), _log_add(above, crosses)
        if max(low, m) < high:
            stays, crosses = _split_mass(max(low, m), high, z, share)
            below, above = _log_add(below, crosses), _log_add(above, stays)
    return below - above


@compiled
def _split_mass(low: float, high: float, z: float, share: float) -> tuple[float, float]:
    """For a piece beyond m, the log masses of the draws above and below the estimate.

    With r = u / sqrt(1 - share), the second is the integral of a standard normal density in r
    times a Mills ratio, which is smooth.
    """
    root, rest = math.sqrt(share), math.sqrt(1 - share)
    mass = _log_normal_mass(low, high, root * z)
    peak = min(max(low / rest, 0.0), high / rest)
    reach = math.sqrt(peak * peak + SQUARED_REACH)
    start, stop = max(low / rest, -reach), min(high / rest, reach)
    half, total = (stop - start) / 2, 0.0
    for i in range(len(NODES)):
        r = start + half * (1 + NODES[i])
        total += WEIGHTS[i] * _mills_ratio(root * r - rest * z, (peak - r) * (peak + r) / 2)
    scale = -(peak * peak + (rest * z) ** 2) / 2
    crosses = math.log(total * half * rest / (2 * ROOT_HALF_PI)) + scale
    return mass + math.log1p(-min(math.exp(crosses - mass), 0.5)), crosses
