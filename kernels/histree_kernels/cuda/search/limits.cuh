// Which cuts are allowed.
#pragma once

#include "statistics/quantise.cuh"

__device__ inline bool is_large_enough(i64 rows, i64 weight, const Node& node,
                                       const SplitParams& params) {
    return rows >= params.min_leaf_rows &&
           (params.min_leaf_weight == 0.0 ||
            double(weight) * weight_step(node) >= params.min_leaf_weight);
}

// Return the weight, in the user's units, that C4.5 asks of each side of a numeric cut.
__device__ inline double least_side_weight(i64 known_weight, const Node& node,
                                           const SplitParams& params) {
    const double share = params.side_share * user_weight(known_weight, node, params);
    if (share < params.min_branch_weight + C45_TOLERANCE) return params.min_branch_weight;
    return fmin(share, C45_SIDE_CAP);
}
