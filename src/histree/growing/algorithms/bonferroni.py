"""Count the groupings among which CHAID has chosen one, in logarithms."""

import math
from functools import lru_cache

import numpy as np

_NEWTON_STEPS = 64  # each at least halves the error


@lru_cache(maxsize=1 << 12)
def log_multiplier(
    n_categories: int, n_groups: int, is_ordinal: bool, has_missing: bool, is_exhaustive: bool
) -> float:
    """Return the logarithm of Bonferroni's multiplier. The missing values are a category."""
    n, k = n_categories, n_groups
    if k < 2:
        return 0.0
    if is_exhaustive:
        return math.log(n * (n - 1) // 2 * (1 if is_ordinal else n + 1))
    if not is_ordinal:
        return _log_stirling(n, k)
    log_cuts = math.lgamma(n) - math.lgamma(k) - math.lgamma(n - k + 1)  # k - 1 of n - 1 gaps
    if not has_missing:
        return log_cuts
    return log_cuts + math.log((k - 1 + k * (n - k)) / (n - 1))


def _log_stirling(n: int, k: int) -> float:
    """Count the ways to part n things into k groups, in a time of about sqrt(n).

    That is n! / k! times the coefficient of z**n in (exp(z) - 1)**k, which is the mean of
    (exp(z) - 1)**k / z**n on any circle about 0. On the circle through the saddle point, the
    coefficients are in proportion to the chances of a count with mean n and a variance below n.
    So the mean at N points adds only those that lie N or more from n, and they are nothing.
    """
    if n == k:
        return 0.0
    radius = n / k
    for _ in range(_NEWTON_STEPS):  # solve radius = n / k x (1 - exp(-radius))
        radius -= (radius + n / k * math.expm1(-radius)) / (1 - n / k * math.exp(-radius))
    n_points = 12 * math.isqrt(n) + 41
    angles = np.fft.fftfreq(n_points) * 2 * np.pi
    # (exp(z) - 1) / (exp(radius) - 1), which cannot overflow when written so.
    ratios = 1 - np.expm1(radius * np.expm1(1j * angles)) / math.expm1(-radius)
    mean = np.mean(np.abs(ratios) ** k * np.cos(k * np.angle(ratios) - n * angles))
    log_peak = k * (radius + math.log(-math.expm1(-radius))) - n * math.log(radius)
    return math.lgamma(n + 1) - math.lgamma(k + 1) + log_peak + math.log(mean)
