// The statistics of single rows, in a node's integers: the twin of cpu/statistics/rows.py.
#pragma once

#include "statistics/quantise.cuh"

__device__ inline int n_moments(const SplitParams& params) {
    return int(IS_REGRESSION ? params.n_outputs : params.n_classes);
}

// The length of a sums vector.
__device__ inline int n_channels(const SplitParams& params) {
    return MOMENTS + n_moments(params) + SUMS_SQUARES;
}

// Only those criteria meet several outputs or monotonic constraints.
constexpr bool SERVES_CART = !COUNTS_BRANCHES && !SUMS_SQUARES;

__device__ inline int label_of(const Dataset& data, i64 entry, i64 output) {
    return data.labels[output * data.n_rows + data.rows[entry]];
}

// A row adds `moment` to the moment numbered `label`. All zeros stand for no row. With several
// outputs `moment` is the row's entry instead, by which each output's is found when it is needed.
struct RowStats {
    i64 weight, moment;
    i32 label;
#if SUMS_SQUARES
    i64 square;
#endif

    // Return what the row adds to one channel of a sums vector.
    __device__ i64 sum(int channel, const Node& node, const Dataset& data,
                       const SplitParams& params) const {
        if (channel == ROWS) return weight > 0;
        if (channel == WEIGHT) return weight;
#if SUMS_SQUARES
        if (channel == MOMENTS + 1) return square;
#endif
        const int k = channel - MOMENTS;
        if (!SERVES_CART || params.n_outputs == 1 || weight == 0) return k == label ? moment : 0;
        if (IS_REGRESSION) return entry_moment(node, data, moment, weight, k);
        return label_of(data, moment, k / classes_each(params)) == k ? weight : 0;
    }
};

__device__ inline RowStats quantise_output(const Node& node, const Dataset& data, i64 entry,
                                           i64 output) {
    const i64 weight = entry_weight(node, data, entry);
#if COUNTS_BRANCHES
    const i32 branch = data.branches[entry];
    return branch < 0 ? RowStats{} : RowStats{weight, weight, branch};
#elif SUMS_SQUARES
    const i64 moment = entry_moment(node, data, entry, weight);
    return {weight, moment, 0, i64(rint(scaled_square(node, moment, weight)))};
#elif IS_REGRESSION
    return {weight, entry_moment(node, data, entry, weight, output), 0};
#else
    return {weight, weight, label_of(data, entry, output)};
#endif
}

__device__ inline RowStats quantise_row(const Node& node, const Dataset& data,
                                        const SplitParams& params, i64 entry) {
    if (SERVES_CART && params.n_outputs > 1) return {entry_weight(node, data, entry), entry, 0};
    return quantise_output(node, data, entry, 0);
}
