// Weights and targets as integers: the twin of cpu/statistics/quantise.py, operation for operation.
#pragma once

#include "records.cuh"

__device__ inline i64 bit_length(double value) {
    return (__double_as_longlong(value) >> 52) - 1022;
}

__device__ inline double power_of_two(i64 exponent) {
    return __longlong_as_double((min(max(exponent, -1022ll), 1023ll) + 1023) << 52);
}

__device__ inline double whole_weight(const Node& node, double weight) {
    return fmax(rint(weight * node.weight_factor), 1.0) / node.weight_divisor;
}

__device__ inline double whole_target(const Node& node, double target) {
    return rint((target - node.origin) * node.target_factor) / node.target_divisor;
}

__device__ inline double weight_unit(const Node& node) {
    return node.weight_divisor / node.weight_factor;
}

// One entry in a node's integer units. It adds `moment` to the moment numbered `label`.
struct Cell {
    i64 weight, moment;
    i32 label;

    __device__ i64 sum(int channel) const {
        if (channel == ROWS) return weight > 0;
        if (channel == WEIGHT) return weight;
        return channel == MOMENTS + label ? moment : 0;
    }
};

__device__ inline Cell cell_of(const Node& node, const Dataset& data, i64 entry) {
    const u32 row = data.rows[entry];
    const i64 weight = data.weights ? i64(whole_weight(node, data.weights[entry])) : 1;
    if (data.labels) return {weight, weight, data.labels[row]};
    const double target = data.targets[row];
    if (node.is_whole) return {weight, weight * i64(whole_target(node, target)), 0};
    const double real_weight = data.weights[entry] * node.weight_factor / node.weight_divisor;
    const double offset = (target - node.origin) * node.target_factor * node.moment_factor;
    return {weight, i64(rint(real_weight * offset)), 0};
}

// Rounded up: it feeds only the bounds.
__device__ inline i64 target_square(const Node& node, const Cell& cell) {
    const double moment = double(cell.moment);
    return i64(moment * moment / double(cell.weight) * node.square_factor) + 1;
}

__device__ inline double gain_of(double score, const Node& node, const SplitParams& params) {
    const double gain = score * weight_unit(node);
    if (params.n_classes == 0) {
        const double target_unit = node.target_divisor / node.target_factor / node.moment_factor;
        return gain * target_unit * (params.criterion == DEVIATION ? 1.0 : target_unit);
    }
    return params.criterion == GINI && params.n_classes == 2 ? 2.0 * gain : gain;
}
