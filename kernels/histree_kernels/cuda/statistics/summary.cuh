// What follows from a node's Summary: the twin of cpu/statistics/nodes.py and of keep_or_rescale.
#pragma once

#include "criteria/scores.cuh"

// The passes over a node's entries that fill its Summary. Each reads only what earlier ones wrote.
enum : int { EXTREMES, CENTRE, FRAME, SUMS, WEIGHT_DIVISOR, TARGET_DIVISOR, N_PASSES };

constexpr double LIMB = 0x1p31, COLLAPSE = 0x1p-8;
constexpr i64 SUM_BITS = 62, EXACT_BITS = 52, MIN_TARGET_BITS = 40;

__device__ inline double joined(u64 high, u64 low) {
    return (double(i64(high)) + double(i64(low)) / LIMB) / LIMB;
}

// How the terms of the sums are scaled.
struct Frame {
    double low = 0.0, high = 0.0, heaviest = 1.0, weight_factor = 1.0;
    double centre = 0.0, factor = 1.0, largest_moment = 0.0, zoom = 1.0;

    __device__ Frame(const Summary& summary, const Dataset& data, int pass) {
        if (data.weights) {
            heaviest = value_of(summary.heaviest);
            weight_factor = power_of_two(-bit_length(heaviest));
        }
        if (!data.targets) return;
        low = value_of(~summary.inverse_low);
        high = value_of(summary.high);
        factor = power_of_two(-bit_length(high - low));
        centre = low + (high - low) / 2;
        if (data.weights && pass > CENTRE) centre = value_of(~summary.inverse_centre);
        if (data.weights && pass > FRAME) {
            largest_moment = value_of(summary.largest_moment);
            zoom = power_of_two(-bit_length(value_of(summary.square) * weight_factor) >> 1);
        }
    }
};

struct Targets {
    double weight = 0.0, impurity = 0.0, mean = 0.0, variance = 0.0;

    __device__ Targets(const Node& node, const Summary& summary, const Frame& frame,
                       const Dataset& data) {
        if (!data.targets) return;
        const double total = data.weights ? joined(summary.weight_high, summary.weight_low)
                                          : double(node.stop - node.start);
        const double offset = joined(summary.sum_high, summary.sum_low) / total;
        const double square = joined(summary.square_high, summary.square_low) / total;
        const double zoomed = fmax(square - offset * offset, 0.0);
        const double unit = 1.0 / frame.zoom / frame.factor;
        weight = total / frame.weight_factor;
        impurity = zoomed * unit * unit;
        mean = fmin(fmax(frame.centre + offset * unit, frame.low), frame.high) + 0.0;
        variance = zoomed / frame.zoom / frame.zoom;
    }
};

// Give a node, if it needs one, as much of a scale of its own as is known before `pass`.
__device__ inline void keep_or_rescale(Node& node, const Summary& summary, const Dataset& data,
                                       int pass) {
    const Frame frame(summary, data, pass);
    const Targets targets(node, summary, frame, data);
    const double span = frame.high - frame.low,
                 largest_moment = frame.largest_moment * power_of_two(bit_length(span));
    const double reach =
        fmax(node.largest_moment, frame.heaviest * fabs(targets.mean - node.origin));
    node.is_rescaled = node.depth == 0 || frame.heaviest < COLLAPSE * node.heaviest ||
                       span < COLLAPSE * node.span ||
                       (!node.is_whole && largest_moment < COLLAPSE * reach);
    if (!node.is_rescaled) return;

    const i64 row_bits = bit_length(double(node.stop - node.start));
    i64 spare_bits = SUM_BITS - row_bits;
    node.heaviest = frame.heaviest;
    node.weight_factor = node.weight_divisor = 1.0;
    if (data.weights) {
        node.weight_factor =
            power_of_two(min(i64(EXACT_BITS), spare_bits) - bit_length(frame.heaviest));
        if (pass == WEIGHT_DIVISOR) return;
        node.weight_divisor = double(summary.weight_divisor);
        spare_bits = SUM_BITS - bit_length(double(summary.whole_weight / summary.weight_divisor));
    }
    if (!data.targets) return;

    node.is_whole = !data.weights || spare_bits >= MIN_TARGET_BITS;
    node.span = span;
    node.largest_moment = largest_moment;
    node.target_divisor = 1.0;
    if (node.is_whole) {
        node.origin = frame.low;
        node.moment_factor = 1.0;
        node.target_factor = power_of_two(min(i64(EXACT_BITS), spare_bits) - bit_length(span));
        if (pass == TARGET_DIVISOR) return;
        node.target_divisor = fmax(double(summary.target_divisor), 1.0);
        const double largest = fmax(whole_target(node, frame.high), 1.0);
        node.square_factor = power_of_two(spare_bits - 3 - 2 * bit_length(largest));
        return;
    }
    const double whole_moment = frame.largest_moment * node.weight_factor / node.weight_divisor;
    const i64 bits = SUM_BITS - 3 - row_bits - bit_length(whole_moment);
    const i64 loss_bits = SUM_BITS - spare_bits + bit_length(targets.variance) + 2 * bits + 3;
    node.origin = targets.mean;
    node.target_factor = frame.factor;
    node.moment_factor = power_of_two(bits);
    node.square_factor =
        power_of_two(SUM_BITS - 1 - min(max(loss_bits, i64(SUM_BITS)), 2 * SUM_BITS));
}

__device__ inline double class_weight(u64 high, u64 low, const Summary& summary,
                                      const Dataset& data) {
    if (!data.weights) return double(high);
    return joined(high, low) / Frame(summary, data, SUMS).weight_factor;
}

// For one thread, after all passes. With classes, `value` comes with their weights.
__device__ inline void finish_node(Node& node, const Summary& summary, const Dataset& data,
                                   const SplitParams& params, double* value) {
    keep_or_rescale(node, summary, data, N_PASSES);
    if (data.targets) {
        const Frame frame(summary, data, N_PASSES);
        const Targets targets(node, summary, frame, data);
        node.weight = targets.weight;
        node.impurity = targets.impurity;
        node.is_pure = frame.low == frame.high || node.impurity < params.min_impurity;
        value[0] = targets.mean;
        return;
    }
    double weight = 0.0, impurity = 0.0;
    int n_present = 0;
    for (int k = 0; k < params.n_classes; ++k) weight += value[k];
    for (int k = 0; k < params.n_classes; ++k) {
        if (value[k] == 0.0) continue;
        const double share = value[k] / weight, rest = (weight - value[k]) / weight;
        impurity += params.criterion == GINI ? share * rest : -xlogx(share);
        value[k] = share;
        ++n_present;
    }
    node.weight = weight;
    node.impurity = impurity;
    node.is_pure = n_present == 1 || impurity < params.min_impurity;
}
