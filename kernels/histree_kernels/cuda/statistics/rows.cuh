// The statistics of single rows, in a node's integers: the twin of cpu/statistics/rows.py.
#pragma once

#include "statistics/quantise.cuh"

__device__ inline int n_moments(const SplitParams& params) {
    return IS_REGRESSION ? 1 : int(params.n_classes);
}

// The length of a sums vector.
__device__ inline int n_channels(const SplitParams& params) {
    return MOMENTS + n_moments(params) + SUMS_SQUARES;
}

// A row adds `moment` to the moment numbered `label`. All zeros stand for no row.
struct RowStats {
    i64 weight, moment;
    i32 label;
#if SUMS_SQUARES
    i64 square;
#endif

    // Return what the row adds to one channel of a sums vector.
    __device__ i64 sum(int channel) const {
        if (channel == ROWS) return weight > 0;
        if (channel == WEIGHT) return weight;
#if SUMS_SQUARES
        if (channel == MOMENTS + 1) return square;
#endif
        return channel == MOMENTS + label ? moment : 0;
    }
};

__device__ inline RowStats quantise_row(const Node& node, const Dataset& data, i64 entry) {
    const i64 weight = entry_weight(node, data, entry);
#if COUNTS_BRANCHES
    const i32 branch = data.branches[entry];
    return branch < 0 ? RowStats{} : RowStats{weight, weight, branch};
#elif SUMS_SQUARES
    const i64 moment = entry_moment(node, data, entry, weight);
    return {weight, moment, 0, i64(rint(scaled_square(node, moment, weight)))};
#elif IS_REGRESSION
    return {weight, entry_moment(node, data, entry, weight), 0};
#else
    return {weight, weight, data.labels[data.rows[entry]]};
#endif
}
