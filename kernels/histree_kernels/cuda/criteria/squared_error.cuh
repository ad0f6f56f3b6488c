// Squared error: the twin of cpu/criteria/squared_error.py, operation for operation.
#pragma once

#include "criteria/moments.cuh"

struct Scorer : MomentScorer {
    __device__ static int first_channel(const SplitParams& params) { return MOMENTS; }
};

__device__ inline double gain(double drop, const Node& node, const SplitParams& params) {
    return drop * target_step(node) * target_step(node);
}

template <class SumOf>
__device__ double purity(SumOf sum_of, const Node& node, const SplitParams& params) {
    double terms = 0.0;
    for (int k = MOMENTS; k < n_channels(params); ++k) {
        terms += double(sum_of(k)) * double(sum_of(k)) / double(sum_of(WEIGHT));
    }
    return terms;
}

__device__ inline double most_gain(const i64* total, const Node& node, const SplitParams& params) {
    return node.impurity;
}

__device__ inline BinScores bound_bin(const Bin& bin, const Span& weight, const Node& node,
                                      const SplitParams& params) {
    return bound_moments(bin, weight, node, params);
}
