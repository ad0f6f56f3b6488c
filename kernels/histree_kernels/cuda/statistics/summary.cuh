// What follows from a node's Summary: the twin of classes.py, targets.py and scale.py in
// cpu/statistics, which explain the arithmetic. Each pass reads only what earlier ones wrote.
#pragma once

#include "columns.cuh"
#include "criteria/interface.cuh"

constexpr double LIMB = 0x1p31, COLLAPSE = 0x1p-8;
constexpr i64 SUM_BITS = 62, EXACT_BITS = 52, MIN_TARGET_BITS = 40;

__device__ inline double from_limbs(u64 high, u64 low) {
    return (double(i64(high)) + double(i64(low)) / LIMB) / LIMB;
}

// How the terms of the sums are scaled.
struct TermScale {
    double low = 0.0, high = 0.0, heaviest = 1.0, weight_factor = 1.0;
    double centre = 0.0, factor = 1.0, largest_moment = 0.0, magnification = 1.0;

    __device__ TermScale(const Summary& summary, const Dataset& data, int pass) {
        if (data.weights) {
            heaviest = value_of(summary.heaviest);
            weight_factor = power_of_two(-bit_length(heaviest));
        }
        if (!IS_REGRESSION) return;
        low = value_of(~summary.inverse_low);
        high = value_of(summary.high);
        factor = power_of_two(-bit_length(high - low));
        centre = low + (high - low) / 2;
        if (data.weights && pass > CENTRE) centre = value_of(~summary.inverse_centre);
        if (data.weights && pass > SPREAD) {
            largest_moment = value_of(summary.largest_moment);
            magnification =
                power_of_two(-bit_length(value_of(summary.largest_square) * weight_factor) >> 1);
        }
    }
};

struct Targets {
    double weight = 0.0, impurity = 0.0, mean = 0.0, variance = 0.0;

    __device__ Targets(const Node& node, const Summary& summary, const TermScale& terms,
                       const Dataset& data) {
        if (!IS_REGRESSION) return;
        const double total = data.weights ? from_limbs(summary.weight_high, summary.weight_low)
                                          : double(node.stop - node.start);
        const double offset = from_limbs(summary.sum_high, summary.sum_low) / total;
        const double square = from_limbs(summary.square_high, summary.square_low) / total;
        const double magnified = fmax(square - offset * offset, 0.0);
        const double unit = 1.0 / terms.magnification / terms.factor;
        weight = total / terms.weight_factor;
        impurity = magnified * unit * unit;
        mean = fmin(fmax(terms.centre + offset * unit, terms.low), terms.high) + 0.0;
        variance = magnified / terms.magnification / terms.magnification;
    }
};

// Give a node, if it needs one, as much of a scale of its own as is known before `pass`.
__device__ inline void keep_or_rescale(Node& node, const Summary& summary, const Dataset& data,
                                       int pass) {
    const TermScale terms(summary, data, pass);
    const Targets targets(node, summary, terms, data);
    const double span = terms.high - terms.low,
                 largest_moment = terms.largest_moment * power_of_two(bit_length(span));
    const double scaled_for =
        fmax(node.largest_moment, terms.heaviest * fabs(targets.mean - node.origin));
    node.is_rescaled = node.depth == 0 || terms.heaviest < COLLAPSE * node.heaviest ||
                       span < COLLAPSE * node.span ||
                       (!node.has_exact_moments && largest_moment < COLLAPSE * scaled_for);
    if (!node.is_rescaled) return;

    const i64 row_bits = bit_length(double(node.stop - node.start));
    i64 spare_bits = SUM_BITS - row_bits;
    node.heaviest = terms.heaviest;
    node.weight_factor = node.weight_divisor = 1.0;
    if (data.weights) {
        node.weight_factor =
            power_of_two(min(i64(EXACT_BITS), spare_bits) - bit_length(terms.heaviest));
        if (pass == WEIGHT_DIVISOR) return;
        node.weight_divisor = double(summary.weight_divisor);
        spare_bits = SUM_BITS - bit_length(double(summary.integer_weight / summary.weight_divisor));
    }
    if (!IS_REGRESSION) return;

    node.has_exact_moments = !data.weights || spare_bits >= MIN_TARGET_BITS;
    node.span = span;
    node.largest_moment = largest_moment;
    node.target_divisor = 1.0;
    if (node.has_exact_moments) {
        node.origin = terms.low;
        node.moment_factor = 1.0;
        node.target_factor = power_of_two(min(i64(EXACT_BITS), spare_bits) - bit_length(span));
        if (pass == TARGET_DIVISOR) return;
        node.target_divisor = fmax(double(summary.target_divisor), 1.0);
        const double largest = fmax(integer_target(node, terms.high), 1.0);
        node.square_factor = power_of_two(spare_bits - 3 - 2 * bit_length(largest));
        return;
    }
    const double integer_moment = terms.largest_moment * node.weight_factor / node.weight_divisor;
    const i64 bits = SUM_BITS - 3 - row_bits - bit_length(integer_moment);
    const i64 square_bits = SUM_BITS - spare_bits + bit_length(targets.variance) + 2 * bits + 3;
    node.origin = targets.mean;
    node.target_factor = terms.factor;
    node.moment_factor = power_of_two(bits);
    node.square_factor =
        power_of_two(SUM_BITS - 1 - min(max(square_bits, i64(SUM_BITS)), 2 * SUM_BITS));
}

__device__ inline double class_weight(u64 high, u64 low, const Summary& summary,
                                      const Dataset& data) {
    if (!data.weights) return double(high);
    return from_limbs(high, low) / TermScale(summary, data, SUMS).weight_factor;
}

// For one thread, after all passes. With classes, `value` comes with their weights.
__device__ inline void finish_node(Node& node, const Summary& summary, const Dataset& data,
                                   const SplitParams& params, double* value) {
    keep_or_rescale(node, summary, data, N_PASSES);
#if IS_REGRESSION
    const TermScale terms(summary, data, N_PASSES);
    const Targets targets(node, summary, terms, data);
    node.weight = targets.weight;
    node.impurity = targets.impurity;
    node.is_pure = terms.low == terms.high;
    value[0] = targets.mean;
#else
    double weight = 0.0;
    int n_present = 0;
    for (int k = 0; k < params.n_classes; ++k) {
        weight += value[k];
        n_present += value[k] > 0.0;
    }
    node.weight = weight;
    node.impurity = impurity(value, weight, params);
    node.is_pure = n_present == 1;
    for (int k = 0; k < params.n_classes; ++k) value[k] /= weight;
#endif
    if (params.charges_subsets) {
        const double factor = TermScale(summary, data, SUMS).weight_factor;
        const double squares = double(summary.weight_squares) / LIMB;
        node.typical_weight = data.weights ? squares / (node.weight * factor) / factor : 1.0;
    }
    node.is_pure |= node.impurity < params.min_impurity;
}
