// The score of a cut: the twin of cpu/criteria/scores.py and logarithm.py, operation for operation.
#pragma once

#include "columns.cuh"
#include "statistics/quantise.cuh"

constexpr i64 TABLE_LIMIT = 4096;
constexpr double TABLE_UNIT = 0x1p-46;
constexpr i64 SQRT_HALF_BITS = 0x3fe6a09e667f3bcdll;

// Something finite for 0.
__device__ inline double own_log2(double value) {
    const i64 bits = __double_as_longlong(value);
    const i64 exponent = (bits - SQRT_HALF_BITS) >> 52;
    const double mantissa = __longlong_as_double(bits - exponent * (1ll << 52));
    const double t = (mantissa - 1.0) / (mantissa + 1.0), u = t * t, u2 = u * u;
    const double even = 1.0 + u2 * (1. / 5 + u2 * (1. / 9 + u2 * (1. / 13 + u2 * (1. / 17))));
    const double odd = 1. / 3 + u2 * (1. / 7 + u2 * (1. / 11 + u2 * (1. / 15 + u2 * (1. / 19))));
    return double(exponent) + 2.8853900817779268 * t * (even + u * odd);
}

__device__ inline double xlogx(double value) { return value * own_log2(value); }

__device__ inline int first_scored_moment(const SplitParams& params) {
    return params.criterion == GINI && params.n_classes == 2;
}

__device__ inline double imbalance(i64 left, i64 total, double left_weight, double right_weight) {
    return double(left) * right_weight - double(total - left) * left_weight;
}

// Takes the moments one at a time, in order, so that no thread needs an array of classes.
struct Scorer {
    const i64* logs;  // null but for entropy
    i64 left_weight, total_weight;
    i64 fixed = 0;
    double sum = 0.0;

    __device__ void add(i64 left, i64 total) {
        if (!logs) {
            const double right_weight = double(total_weight - left_weight);
            const double gap = imbalance(left, total, double(left_weight), right_weight);
            sum += gap * gap;
        } else if (total_weight <= TABLE_LIMIT) {
            fixed += tabulated_change(left, total);
        } else if (0 < left && left < total) {
            sum += change(left, total);
        }
    }

    __device__ double score() const {
        if (!logs) {
            const double right_weight = double(total_weight - left_weight);
            return sum / (double(left_weight) * right_weight * double(total_weight));
        }
        if (total_weight > TABLE_LIMIT) return fmax(sum - change(left_weight, total_weight), 0.0);
        return fmax(double(fixed - tabulated_change(left_weight, total_weight)) * TABLE_UNIT, 0.0);
    }

    __device__ i64 tabulated_change(i64 left, i64 total) const {
        return logs[left] + logs[total - left] - logs[total];
    }

    __device__ static double change(i64 left, i64 total) {
        return xlogx(double(left)) + xlogx(double(total - left)) - xlogx(double(total));
    }
};

__device__ inline bool is_large_enough(i64 rows, i64 weight, const Node& node,
                                       const SplitParams& params) {
    return rows >= params.min_leaf_rows &&
           (params.min_leaf_weight == 0.0 ||
            double(weight) * weight_unit(node) >= params.min_leaf_weight);
}

__device__ inline double midpoint(double low, double high) {
    if (high != high) return infinity();
    const double middle = low / 2 + high / 2;
    return (low <= middle && middle < high ? middle : low) + 0.0;
}
