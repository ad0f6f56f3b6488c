// Work on the bits of doubles: the twin of cpu/bits.py, logarithm.py and exponential.py,
// operation for operation.
#pragma once

constexpr i64 SQRT_HALF_BITS = 0x3fe6a09e667f3bcdll;

__device__ inline i64 bit_length(double value) {
    return (__double_as_longlong(value) >> 52) - 1022;
}

__device__ inline double power_of_two(i64 exponent) {
    return __longlong_as_double((min(max(exponent, -1022ll), 1023ll) + 1023) << 52);
}

// Something finite for 0.
__device__ inline double own_log2(double value) {
    const i64 bits = __double_as_longlong(value);
    const i64 exponent = (bits - SQRT_HALF_BITS) >> 52;
    const double mantissa = __longlong_as_double(bits - exponent * (1ll << 52));
    const double t = (mantissa - 1.0) / (mantissa + 1.0), u = t * t, u2 = u * u;
    const double even = 1.0 + u2 * (1. / 5 + u2 * (1. / 9 + u2 * (1. / 13 + u2 * (1. / 17))));
    const double odd = 1. / 3 + u2 * (1. / 7 + u2 * (1. / 11 + u2 * (1. / 15 + u2 * (1. / 19))));
    return double(exponent) + TWO_OVER_LN2 * t * (even + u * odd);
}

__device__ inline double xlogx(double value) { return value * own_log2(value); }

__device__ inline double own_exp(double value) {
    const double held = fmin(fmax(value, LEAST_EXPONENT), MOST_EXPONENT), k = rint(held * LOG2_E);
    const double x = (held - k * LN2_HIGH) - k * LN2_LOW, u = x * x, v = u * u;
    const double low = (1. / 2 + x * (1. / 6)) + u * (1. / 24 + x * (1. / 120));
    const double middle = (1. / 720 + x * (1. / 5040)) + u * (1. / 40320 + x * (1. / 362880));
    const double high =
        (1. / 3628800 + x * (1. / 39916800)) + u * (1. / 479001600 + x * (1. / 6227020800));
    const double power = __longlong_as_double((i64(k) + 1023) << 52);
    return power * (1.0 + (x + u * (low + v * (middle + v * high))));
}
