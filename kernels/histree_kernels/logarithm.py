"""Base-2 logarithms that are the same on every device, as library ones are not."""

from typing import Any

import numpy as np

from histree_kernels.records import Array

SQRT_HALF = 0.7071067811865476
TWO_OVER_LN2 = 2.8853900817779268

LN_2 = 0.6931471805599453
TABLE_LIMIT = 4096
TABLE_UNIT = 2.0**-46  # the finest for which x log2 x fits an int64 up to the limit


def log2_near_one(mantissa: Any) -> Any:
    """Return log2 on [sqrt(1/2), sqrt(2)], by the series of 2 artanh((m - 1) / (m + 1))."""
    t = (mantissa - 1.0) / (mantissa + 1.0)
    u = t * t
    u2 = u * u
    even = 1.0 + u2 * (1 / 5 + u2 * (1 / 9 + u2 * (1 / 13 + u2 * (1 / 17))))
    odd = 1 / 3 + u2 * (1 / 7 + u2 * (1 / 11 + u2 * (1 / 15 + u2 * (1 / 19))))
    return TWO_OVER_LN2 * t * (even + u * odd)


def _tabulate_xlogx() -> Array:
    """Tabulate x log2 x in fixed point.

    Only primes are rounded and log(ab) is exactly log(a) + log(b), so two cuts whose entropies
    are equal get equal scores, and the tie rule decides between them.
    """
    x = np.arange(TABLE_LIMIT + 1)
    mantissa, exponent = np.frexp(np.maximum(x, 1))
    is_low = mantissa < SQRT_HALF
    logs = exponent - is_low + log2_near_one(mantissa * (1 + is_low))
    fixed = np.rint(logs / TABLE_UNIT).astype(np.int64)
    factor = np.ones_like(x)
    for divisor in range(2, int(TABLE_LIMIT**0.5) + 1):
        factor[2 * divisor :: divisor] = divisor
    for _ in range(TABLE_LIMIT.bit_length()):  # each round settles one more prime factor
        fixed = fixed[factor] + fixed[x // factor]
    return x * fixed


XLOGX_TABLE = _tabulate_xlogx()
