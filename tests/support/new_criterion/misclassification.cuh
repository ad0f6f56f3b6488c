// Misclassification: the twin of misclassification.py.
#pragma once

__device__ inline double impurity(const double* class_weights, double weight,
                                  const SplitParams& params) {
    double heaviest = 0.0;
    for (int k = 0; k < params.n_classes; ++k) heaviest = fmax(heaviest, class_weights[k]);
    return (weight - heaviest) / weight;
}

struct Scorer {
    CutWeights cut;
    i64 on_left = 0, on_right = 0, in_all = 0;

    __device__ static int first_channel(const SplitParams& params) { return MOMENTS; }

    __device__ void add(int channel, i64 left, i64 total) {
        on_left = max(on_left, left);
        on_right = max(on_right, total - left);
        in_all = max(in_all, total);
    }

    __device__ double score(const Node& node) const { return double(on_left + on_right - in_all); }
};

__device__ inline double gain(double drop, const Node& node, const SplitParams& params) {
    return drop;
}

template <class SumOf>
__device__ double purity(SumOf sum_of, const Node& node, const SplitParams& params) {
    i64 heaviest = 0;
    for (int k = MOMENTS; k < n_channels(params); ++k) heaviest = max(heaviest, sum_of(k));
    return double(heaviest);
}

__device__ inline double most_gain(const i64* total, const Node& node, const SplitParams& params) {
    return node.impurity;
}

__device__ inline BinScores bound_bin(const Bin& bin, const Span& weight, const Node& node,
                                      const SplitParams& params) {
    Scorer before{}, after{};
    for (int k = MOMENTS; k < n_channels(params); ++k) {
        const Span of_class = bin.span(k);
        before.add(k, of_class.before, of_class.total);
        after.add(k, of_class.after, of_class.total);
    }
    return {after.score(node), fmax(before.score(node), after.score(node)),
            double(after.on_left + before.on_right - after.in_all)};
}
