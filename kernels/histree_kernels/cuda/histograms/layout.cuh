// The layout of histograms, as records.bin_layout gives it.
#pragma once

#include "records.cuh"

__device__ inline bool has_narrow_counters(const SplitParams& params) {
    return !IS_REGRESSION && !params.is_weighted;
}

__device__ inline int bin_width(const SplitParams& params) {
    return IS_REGRESSION ? 4 : int(params.n_classes + params.is_weighted);
}

__device__ inline i64 first_counter(const Dataset& data, const SplitParams& params, i64 slot,
                                    i64 feature) {
    return (slot * data.offsets[data.n_features] + data.offsets[feature]) * bin_width(params);
}

// One feature's histogram in one node.
struct Histogram {
    const void* counters;
    const SplitParams& params;
    i64 first;
    int missing_code;

    __device__ Histogram(const Batch& batch, const Dataset& data, const SplitParams& params,
                         i64 node, i64 feature)
        : counters(batch.histograms),
          params(params),
          first(first_counter(data, params, batch.slots[node], feature)),
          missing_code(int(data.offsets[feature + 1] - data.offsets[feature]) - 1) {}

    __device__ i64 counter(int code, int channel) const {
        const i64 i = first + code * bin_width(params) + channel;
        return has_narrow_counters(params) ? static_cast<const i32*>(counters)[i]
                                           : static_cast<const i64*>(counters)[i];
    }

    // Return one channel of a bin's sums vector.
    __device__ i64 sum(int code, int channel) const {
        if (channel >= MOMENTS) return counter(code, channel - MOMENTS);
        if (IS_REGRESSION) return counter(code, channel == ROWS ? BIN_ROWS : BIN_WEIGHT);
        if (channel == ROWS && params.is_weighted) return counter(code, int(params.n_classes));
        i64 weight = 0;
        for (int k = 0; k < params.n_classes; ++k) weight += counter(code, k);
        return weight;
    }
};
