// Gini impurity: the twin of cpu/criteria/gini.py, operation for operation.
#pragma once

#include "criteria/moments.cuh"

__device__ inline double impurity(const double* class_weights, double weight,
                                  const SplitParams& params) {
    double total = 0.0;
    for (int k = 0; k < classes_each(params); ++k) {
        total += class_weights[k] / weight * ((weight - class_weights[k]) / weight);
    }
    return total;
}

struct Scorer : MomentScorer {
    // Two classes have equal terms, so only the second is scored.
    __device__ static int first_channel(const SplitParams& params) {
        return MOMENTS + (params.n_classes == 2);
    }
};

__device__ inline double gain(double drop, const Node& node, const SplitParams& params) {
    return params.n_classes == 2 ? 2.0 * drop : drop;
}

template <class SumOf>
__device__ double purity(SumOf sum_of, const Node& node, const SplitParams& params) {
    double terms = 0.0;
    for (int k = Scorer::first_channel(params); k < n_channels(params); ++k) {
        terms += double(sum_of(k)) * double(sum_of(k)) / double(sum_of(WEIGHT));
    }
    return terms;
}

__device__ inline double most_gain(const i64* total, const Node& node, const SplitParams& params) {
    i64 heaviest = 0;
    for (int k = MOMENTS; k < n_channels(params); ++k) heaviest = max(heaviest, total[k]);
    return fmin(node.impurity, double(heaviest) / double(total[WEIGHT]));
}

// The best that a bin allows: all its rows of one class before the others.
__device__ inline BinScores bound_two_classes(const Bin& bin, const Span& weight) {
    const Span ones = bin.span(MOMENTS + 1);
    const auto root = [&](i64 left_ones, i64 left_weight) {
        const double left = double(left_weight), right = double(weight.total - left_weight);
        const double gap = imbalance(left_ones, ones.total, left, right);
        return sqrt(gap * gap / fmax(left * right * double(weight.total), 1.0));
    };
    const i64 own = ones.after - ones.before;
    return from_roots(
        root(ones.before, weight.before), root(ones.after, weight.after),
        fmax(root(ones.after, weight.before + own), root(ones.before, weight.after - own)),
        PADDING * sqrt(double(ones.total)));
}

__device__ inline BinScores bound_bin(const Bin& bin, const Span& weight, const Node& node,
                                      const SplitParams& params) {
    if (params.n_classes == 2) return bound_two_classes(bin, weight);
    return bound_moments(bin, weight, node, params);
}
