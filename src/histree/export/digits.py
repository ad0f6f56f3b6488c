"""Choose the digits of numbers and shares."""

import math
from collections.abc import Sequence


def number_text(number: float, decimals: int, others: Sequence[float] = ()) -> str:
    """Round a number, but not so far that a small one vanishes or that it looks like others."""
    return written(rounded(number, telling_decimals(number, decimals, others)))


def figure_text(number: float, decimals: int) -> str:
    """Write a mean or the like for a glance: 22.533, 152.13 and 206,856 have 3 `decimals`."""
    text = number_text(number, fewer_if_large(number, decimals, decimals + 2))
    return f"{float(text):,}".removesuffix(".0") if abs(number) >= 10_000 else text


def share_text(share: float, decimals: int = 3) -> str:
    """Write a share, as 1 only if it is all."""
    return number_text(round(float(share), 12), decimals, [1.0])


def percent_text(share: float, decimals: int = 1) -> str:
    """Write a share in percent, as 0% or 100% only if it is none or all."""
    percent = round(100 * float(share), 10)
    while percent not in (0, 100) and round(percent, decimals) in (0, 100):
        decimals += 1
    return f"{percent:.{decimals}f}%"


def p_value_text(log_p: float) -> str:
    """Write a p-value from its natural logarithm, since it may be too small for a float."""
    if log_p > math.log(0.001) or math.isinf(log_p):
        return f"{math.exp(log_p):.2g}"
    exponent = math.floor(log_p / math.log(10))
    digits, _, carry = f"{10 ** (log_p / math.log(10) - exponent):.1e}".partition("e")
    return f"{digits}e{exponent + int(carry)}"


def telling_decimals(number: float, decimals: int, others: Sequence[float] = ()) -> int:
    """Return the decimals that `number_text` keeps; fewer than 0 for a huge number."""
    exponent = exponent_of(number)
    decimals = 5 - exponent if exponent > 14 else max(decimals, max(decimals, 2) - 1 - exponent)
    while any(o != number and rounded(o, decimals) == rounded(number, decimals) for o in others):
        decimals += 1
    return decimals


def fewer_if_large(number: float, decimals: int, digits: int) -> int:
    """Return the decimals that leave a number at most some significant digits, or else 0."""
    return min(decimals, max(digits - 1 - exponent_of(number), 0))


def exponent_of(number: float) -> int:
    """Return the power of ten of a number's first digit."""
    return math.floor(math.log10(abs(number))) if number and math.isfinite(number) else 0


def rounded(number: float, decimals: int) -> float:
    """Round a number, unless that could overflow."""
    return number if abs(number) > 1e308 else round(number, decimals)


def written(number: float) -> str:
    """Write a number with no needless zero."""
    return repr(number + 0.0).removesuffix(".0")
