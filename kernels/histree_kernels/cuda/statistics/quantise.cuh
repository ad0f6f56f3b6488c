// Weights and targets as integers: the twin of cpu/statistics/quantise.py, operation for operation.
#pragma once

#include "records.cuh"

__device__ inline double integer_weight(const Node& node, double weight) {
    return fmax(rint(weight * node.weight_factor), 1.0) / node.weight_divisor;
}

__device__ inline double integer_target(const Node& node, double target) {
    return rint((target - node.origin) * node.target_factor) / node.target_divisor;
}

__device__ inline double weight_step(const Node& node) {
    return node.weight_divisor / node.weight_factor;
}

__device__ inline double target_step(const Node& node) {
    return node.target_divisor / node.target_factor / node.moment_factor;
}

__device__ inline double user_weight(i64 weight, const Node& node, const SplitParams& params) {
    return double(weight) * weight_step(node) * params.weight_unit;
}

__device__ inline i64 entry_weight(const Node& node, const Dataset& data, i64 entry) {
    return data.weights ? i64(integer_weight(node, data.weights[entry])) : 1;
}

__device__ inline i64 entry_moment(const Node& node, const Dataset& data, i64 entry, i64 weight,
                                   i64 output = 0) {
    const double target = data.targets[output * data.n_rows + data.rows[entry]];
    if (node.has_exact_moments) return weight * i64(integer_target(node, target));
    const double real_weight = data.weights[entry] * node.weight_factor / node.weight_divisor;
    const double offset = (target - node.origin) * node.target_factor * node.moment_factor;
    return i64(rint(real_weight * offset));
}

// Return weight x target**2, before it is rounded.
__device__ inline double scaled_square(const Node& node, i64 moment, i64 weight) {
    return double(moment) * double(moment) / double(weight) * node.square_factor;
}
