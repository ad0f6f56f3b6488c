// The layout of histograms, as records.bin_layout gives it.
#pragma once

#include "records.cuh"

// Where surrogates are sought, the entries with no branch are counted as one more class. No score
// reads it, but their values still decide where a threshold lies.
__device__ inline int n_labels(const SplitParams& params) {
    return int(params.n_classes) + COUNTS_BRANCHES;
}

__device__ inline bool has_narrow_counters(const SplitParams& params) {
    return !IS_REGRESSION && !params.is_weighted;
}

__device__ inline int bin_width(const SplitParams& params) {
    return IS_REGRESSION ? int(BIN_SUM + params.n_outputs + 3) & -4
                         : n_labels(params) + int(params.is_weighted);
}

// Return the first counter of a feature, which is searched in some turn, in one slot.
__device__ inline i64 first_counter(const Batch& batch, const Dataset& data,
                                    const SplitParams& params, i64 slot, i64 turn, i64 feature) {
    const i64 bin = batch.has_drawn_only
                        ? (slot * batch.n_searched + turn) * data.most_bins
                        : slot * data.offsets[data.n_features] + data.offsets[feature];
    return bin * bin_width(params);
}

// One feature's histogram in one node.
struct Histogram {
    const void* counters;
    const SplitParams& params;
    i64 first;
    int missing_code;

    __device__ i64 counter(int code, int channel) const {
        const i64 i = first + code * bin_width(params) + channel;
        return has_narrow_counters(params) ? static_cast<const i32*>(counters)[i]
                                           : static_cast<const i64*>(counters)[i];
    }

    __device__ i64 n_undecided(int code) const {
        return COUNTS_BRANCHES ? counter(code, int(params.n_classes)) : 0;
    }

    // Return one channel of a bin's sums vector.
    __device__ i64 sum(int code, int channel) const {
        if (IS_REGRESSION && channel >= MOMENTS) {
            return counter(code, SUMS_SQUARES && channel > MOMENTS ? BIN_SQUARES
                                                                   : BIN_SUM + channel - MOMENTS);
        }
        if (IS_REGRESSION) return counter(code, channel == ROWS ? BIN_ROWS : BIN_WEIGHT);
        if (channel >= MOMENTS) return counter(code, channel - MOMENTS);
        if (channel == ROWS && params.is_weighted) {
            return counter(code, n_labels(params)) - n_undecided(code);
        }
        i64 weight = 0;
        // The classes of the first output hold all of it.
        for (int k = 0; k * params.n_outputs < params.n_classes; ++k) weight += counter(code, k);
        return weight;
    }

    __device__ i64 n_entries(int code) const {
        return code <= missing_code ? sum(code, ROWS) + n_undecided(code) : 0;
    }
};

__device__ inline Histogram histogram_of(const Batch& batch, const Dataset& data,
                                         const SplitParams& params, i64 node, i64 turn) {
    const i64 feature = searched_feature(batch, node, turn);
    return {batch.histograms, params,
            first_counter(batch, data, params, batch.slots[node], turn, feature),
            missing_code_of(data, feature)};
}
