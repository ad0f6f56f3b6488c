"""C4.5's estimate of a leaf's errors: their upper confidence limit."""

import math
from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.jit import helper, kernel
from histree_kernels.records import C45_TOLERANCE, Float64s


class Bound(NamedTuple):
    """Which limit to take."""

    confidence: float  # the chance that the true error rate is above the limit
    z: float  # the normal quantile at 1 - confidence
    is_exact: bool  # solve the binomial, in place of J48's normal approximation


@helper
def _approximate_rate(weight: float, errors: float, bound: Bound) -> float:
    """Return Weka's limit: Wilson's with a continuity correction, and exact at no errors."""
    whole = max(errors, 1.0)
    z = bound.z
    added = max(weight - whole, 0.0)
    if whole + 0.5 < weight:
        rate = (whole + 0.5) / weight
        root = np.sqrt(rate * (1 - rate) / weight + z * z / (4 * weight * weight))
        added = weight * (rate + z * z / (2 * weight) + z * root) / (1 + z * z / weight) - whole
    if errors < 1:
        at_none = weight * (1 - bound.confidence ** (1 / weight))
        added = at_none + errors * (added - at_none)
    return (errors + added) / weight


@helper
def _beta_series(x: float, a: float, b: float) -> float:
    """Return I_x(a, b) over x**a (1 - x)**b / B(a, b), by its hypergeometric series."""
    term = total = 1 / a
    n = 0
    while term > 1e-16 * total:
        term *= (a + b + n) / (a + 1 + n) * x
        total += term
        n += 1
    return total


@helper
def _exact_rate(weight: float, errors: float, bound: Bound) -> float:
    """Solve P(at most `errors` in `weight` trials) = confidence, by bracketed Newton steps."""
    a = errors + 1
    b = weight - errors
    if b <= 0:
        return 1.0
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    low = 0.0
    high = 1.0
    rate = _approximate_rate(weight, errors, bound)
    for _ in range(60):
        rate = rate if low < rate < high else (low + high) / 2
        if rate == 1.0:
            break
        front = math.exp(a * math.log(rate) + b * math.log1p(-rate) - log_beta)
        if rate < (a + 1) / (a + b + 2):  # each series falls quickly on its own side
            excess = front * _beta_series(rate, a, b) - (1 - bound.confidence)
        else:
            excess = bound.confidence - front * _beta_series(1 - rate, b, a)
        low, high = (low, rate) if excess > 0 else (rate, high)
        step = excess * rate * (1 - rate) / front
        rate -= step
        if abs(step) < 1e-9 * min(rate, 1 - rate):
            break
    return min(max(rate, low), high)


@helper
def estimated_errors(weight: float, errors: float, bound: Bound) -> float:
    """Return the limit on the errors of a leaf."""
    if weight < C45_TOLERANCE:
        return 0.0
    if bound.is_exact:
        return weight * _exact_rate(weight, errors, bound)
    return weight * _approximate_rate(weight, errors, bound)


@kernel
def estimate_errors(weights: Float64s, errors: Float64s, bound: Bound, estimates: Float64s) -> None:
    """Fill the limit on the errors of each leaf."""
    for i in range(len(weights)):
        estimates[i] = estimated_errors(weights[i], errors[i], bound)
