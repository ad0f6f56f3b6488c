"""Logarithms of p-values, which stay accurate where the p-values are far below the least double.

Each tail is a power, whose logarithm is taken apart, times a series or a continued fraction.
"""

import math

import numpy as np

from histree_kernels.cpu.jit import helper

_TWO_PI = 2 * math.pi
_SETTLED = 4e-16  # a term that changes its sum by no more than this share is the last
# Some 8 x sqrt(degrees of freedom) terms may be needed, and a test has fewer than 2**32 of those.
_MOST_TERMS = 1 << 20


@helper
def _stirling_error(z: float) -> float:
    """Return log(gamma(z)) less Stirling's formula. Its large parts then cancel on paper."""
    if z < 15.0:
        return math.lgamma(z) - (z - 0.5) * math.log(z) + z - 0.5 * math.log(_TWO_PI)
    u = 1.0 / (z * z)
    return (1 / 12 - u * (1 / 360 - u * (1 / 1260 - u * (1 / 1680 - u / 1188)))) / z


@helper
def log_chi_square_tail(statistic: float, df: float) -> float:
    """Return log P(chi-square >= statistic), by the incomplete gamma function."""
    a = df / 2
    x = statistic / 2
    if x <= 0.0 or a == 0.0:
        return 0.0
    if x == np.inf:
        return -np.inf
    # log(x**a exp(-x) / gamma(a))
    log_power = a * math.log(x / a) - (x - a) + 0.5 * math.log(a / _TWO_PI) - _stirling_error(a)
    if x < a + 1.0:  # the series of the other tail
        term = total = 1.0 / a
        while term > _SETTLED * total:
            a += 1.0
            term *= x / a
            total += term
        return math.log1p(-math.exp(log_power) * total)
    # Legendre's continued fraction, by Lentz's method.
    fraction = upper = denominator = x + 1.0 - a
    lower = 0.0
    for m in range(1, _MOST_TERMS):
        numerator = m * (a - m)
        denominator += 2.0
        lower = 1.0 / (denominator + numerator * lower)
        upper = denominator + numerator / upper
        fraction *= upper * lower
        if abs(upper * lower - 1.0) <= _SETTLED:
            break
    return log_power - math.log(fraction)


@helper
def _beta_fraction(a: float, b: float, x: float, y: float) -> float:
    """Return x**a y**b / B(a, b) over I_x(a, b), where y = 1 - x, by Lentz's method.

    This form of the fraction takes both x and y, and so loses nothing where one is close to 1.
    """
    excess = a * y - b * x + 1.0
    fraction = upper = a / (a + 1.0) * excess
    lower = 0.0
    for m in range(1, _MOST_TERMS):
        size = a + (2 * m - 1)
        middle = m * ((b - m) * x)
        numerator = (a + (m - 1)) / size * middle * ((a + b + (m - 1)) * x / size)
        denominator = m + middle / size + (a + m) / (size + 2.0) * (excess + m * (2.0 - x))
        lower = 1.0 / (denominator + numerator * lower)
        upper = denominator + numerator / upper
        fraction *= upper * lower
        if abs(upper * lower - 1.0) <= _SETTLED:
            break
    return fraction


@helper
def log_f_tail(statistic: float, df: float, df_within: float) -> float:
    """Return log P(F >= statistic), by the incomplete beta function I_x(a, b)."""
    a = df_within / 2
    b = df / 2
    if statistic <= 0.0:
        return 0.0
    if b * statistic == np.inf:
        return -np.inf
    x = a / (a + b * statistic)
    y = b * statistic / (a + b * statistic)
    # log(x**a y**b / B(a, b))
    log_power = b * math.log(statistic) - (a + b) * math.log1p(b * (statistic - 1.0) / (a + b))
    log_power += 0.5 * math.log(a / (a + b) * b / _TWO_PI)
    log_power += _stirling_error(a + b) - _stirling_error(a) - _stirling_error(b)
    if statistic > 1.0:
        return log_power - math.log(_beta_fraction(a, b, x, y))
    return math.log1p(-math.exp(log_power) / _beta_fraction(b, a, y, x))
