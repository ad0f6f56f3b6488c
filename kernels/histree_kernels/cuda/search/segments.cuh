// Kernels over SortItems have a block for each tile of each segment, and a thread for each item.
#pragma once

#include "columns.cuh"

struct Place {
    Segment segment;
    i64 position;  // of the segment
    i64 item;

    __device__ bool is_item() const { return item < segment.stop; }
};

__device__ inline Place place_of_thread(const SortItems& items) {
    i64 low = 0, high = items.n_segments;
    while (high - low > 1) {
        const i64 middle = (low + high) / 2;
        (items.segments[middle].first_tile <= blockIdx.x ? low : high) = middle;
    }
    const Segment segment = items.segments[low];
    return {segment, low,
            segment.start + (blockIdx.x - segment.first_tile) * blockDim.x + threadIdx.x};
}

// Return the place of this thread's key among the block's first `n_keys`, which are in shared
// memory. All threads read each key at once, so this beats a sorting network's many barriers.
__device__ inline int rank_in_block(const u64* keys, int n_keys) {
    const int own = threadIdx.x;
    const u64 key = keys[own];
    int rank = 0;
    for (int i = 0; i < n_keys; ++i) rank += keys[i] < key || (keys[i] == key && i < own);
    return rank;
}

__device__ inline const u32* open_bins_of(const Segment& segment, const Batch& batch,
                                          const Dataset& data) {
    return batch.is_open + (segment.node * data.n_features + segment.feature) * MASK_WORDS;
}
