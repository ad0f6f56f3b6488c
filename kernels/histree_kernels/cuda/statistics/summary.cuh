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

__device__ inline double below_one(double largest) { return power_of_two(-bit_length(largest)); }

__device__ inline bool has_plain_scale(const SplitParams& params) {
    return IS_RATE || (IS_REGRESSION && params.n_outputs > 1);
}

// How the terms of the sums are scaled.
struct TermScale {
    double low = 0.0, high = 0.0, heaviest = 1.0, weight_factor = 1.0;
    double centre = 0.0, factor = 1.0, largest_moment = 0.0, magnification = 1.0;

    __device__ TermScale(const Summary& summary, const Dataset& data, int pass) {
        if (data.weights) {
            heaviest = value_of(summary.heaviest);
            weight_factor = below_one(heaviest);
        }
        if (!IS_REGRESSION) return;
        low = value_of(~summary.inverse_low);
        high = value_of(summary.high);
        factor = below_one(high - low);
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
                                       const SplitParams& params, int pass) {
    TermScale terms(summary, data, pass);
    Targets targets(node, summary, terms, data);
    if (has_plain_scale(params)) {
        terms.low = targets.mean = IS_RATE ? 0.0 : value_of(~summary.all_inverse_low);
        terms.high = value_of(summary.all_high);
        terms.factor = below_one(terms.high - terms.low);
        terms.largest_moment = terms.heaviest;
        targets.variance = double(params.n_outputs);
    }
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
        node.square_factor =
            power_of_two(spare_bits - 3 - (bit_length(double(2 * params.n_outputs - 1)) - 1) -
                         2 * bit_length(largest));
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

// For one thread, after SUMS. Fill in one output's part of a regression node.
__device__ inline void conclude_output(Node& node, const Summary& summary, const Dataset& data,
                                       const SplitParams& params, double* value) {
    const TermScale terms(summary, data, N_PASSES);
    const Targets targets(node, summary, terms, data);
    const double n_outputs = double(params.n_outputs);
    node.weight = targets.weight;
    value[summary.output] = targets.mean;
    if (summary.output == 0) {
        node.impurity = node.dispersion = 0.0;
        node.is_pure = true;
    }
    if (terms.low == terms.high) return;
    node.is_pure = false;
    double impurity = targets.impurity;
    if (IS_RATE) {
        node.dispersion += impurity / fmax(targets.mean, LIGHTEST) / n_outputs;
        const double factor = below_one(terms.high);
        const double logs =
            from_limbs(summary.log_high, summary.log_low) / (targets.weight * terms.weight_factor);
        impurity = fmax(logs - xlogx(targets.mean * factor), 0.0) * LN_2 / factor;
    }
    node.impurity += impurity / n_outputs;
}

// Do that for any output but the last, and get ready for the passes of the next.
__device__ inline void next_output(Node& node, Summary& summary, const Dataset& data,
                                   const SplitParams& params, double* value) {
    conclude_output(node, summary, data, params, value);
    const u64 output = summary.output, inverse_low = summary.all_inverse_low,
              high = summary.all_high;
    summary = {};
    summary.output = output + 1;
    summary.all_inverse_low = inverse_low;
    summary.all_high = high;
}

// For one thread, after all passes. With classes, `value` comes with their weights.
__device__ inline void finish_node(Node& node, const Summary& summary, const Dataset& data,
                                   const SplitParams& params, double* value) {
    keep_or_rescale(node, summary, data, params, N_PASSES);
#if IS_REGRESSION
    conclude_output(node, summary, data, params, value);
#else
    const int n_each = classes_each(params);
    double impurities = 0.0;
    int n_present = 0;
    for (double* own = value; own < value + params.n_classes; own += n_each) {
        double weight = 0.0;
        for (int k = 0; k < n_each; ++k) {
            weight += own[k];
            n_present += own[k] > 0.0;
        }
        node.weight = weight;
        impurities += impurity(own, weight, params);
        for (int k = 0; k < n_each; ++k) own[k] /= weight;
    }
    node.impurity = impurities / double(params.n_outputs);
    node.is_pure = n_present == params.n_outputs;
#endif
    if (params.charges_subsets) {
        const double factor = TermScale(summary, data, SUMS).weight_factor;
        const double squares = double(summary.weight_squares) / LIMB;
        node.typical_weight = data.weights ? squares / (node.weight * factor) / factor : 1.0;
    }
    node.is_pure |= node.impurity < params.min_impurity;
}
