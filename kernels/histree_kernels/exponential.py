"""An exponential that is the same on every device, as library ones are not."""

from typing import Any

LOG2_E = 1.4426950408889634
# ln 2 in two parts. The first ends in zeros, so its product with an exponent is exact.
LN2_HIGH = 0.6931471803691238
LN2_LOW = 1.9082149292705877e-10
LEAST_EXPONENT = -708.0  # lower arguments are raised to this, which keeps the result normal
MOST_EXPONENT = 710.0  # this and all higher ones give infinity


def exp_near_zero(x: Any) -> Any:
    """Return exp on [-ln(2) / 2, ln(2) / 2], by 14 terms of its series."""
    u = x * x
    v = u * u
    # Short chains of operations, and not Horner's one long chain, let several run at once.
    low = (1 / 2 + x * (1 / 6)) + u * (1 / 24 + x * (1 / 120))
    middle = (1 / 720 + x * (1 / 5040)) + u * (1 / 40320 + x * (1 / 362880))
    high = (1 / 3628800 + x * (1 / 39916800)) + u * (1 / 479001600 + x * (1 / 6227020800))
    return 1.0 + (x + u * (low + v * (middle + v * high)))
