// What only ID3, C4.5 and surrogates use: the twin of cpu/criteria/classic.py.
#pragma once

#include "criteria/scores.cuh"

// A Cell of any criterion. For AGREEMENT its label is its branch, and without one it is weightless.
struct AnyCell {
    Cell cell{0, 0, 0};
    i64 square = 0;

    AnyCell() = default;

    __device__ AnyCell(const Node& node, const Dataset& data, const SplitParams& params, i64 entry)
        : cell(cell_of(node, data, entry)) {
        if (params.criterion == AGREEMENT) {
            const i64 weight = data.branches[entry] < 0 ? 0 : cell.weight;
            cell = {weight, weight, max(data.branches[entry], 0)};
        } else if (params.criterion == DEVIATION) {
            const double moment = double(cell.moment);
            square = i64(rint(moment * moment / double(cell.weight) * node.square_factor));
        }
    }

    __device__ i64 sum(int channel) const {
        return cell.sum(channel) + (channel == MOMENTS + 1 ? square : 0);
    }
};

// Weight x standard deviation.
__device__ inline double spread(i64 weight, i64 moment, i64 square, const Node& node) {
    const double mean_square = double(weight) * (double(square) / node.square_factor);
    return sqrt(fmax(mean_square - double(moment) * double(moment), 0.0));
}

__device__ inline double user_weight(i64 weight, const Node& node, const SplitParams& params) {
    return double(weight) * weight_unit(node) * params.weight_unit;
}

__device__ inline double least_side_weight(i64 known_weight, const Node& node,
                                           const SplitParams& params) {
    const double share = params.side_share * user_weight(known_weight, node, params);
    if (share < params.min_branch_weight + C45_TOLERANCE) return params.min_branch_weight;
    return fmin(share, C45_SIDE_CAP);
}
