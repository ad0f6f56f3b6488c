// A stable merge sort in which every item finds its own next place, with no barrier within a pass.
//
// Items are sorted within *ranges*: a whole segment, or one bin of it. A short range takes few
// passes, and its items then rest. They move between two buffers, and start in the one from which
// their last pass leads to the first.
#pragma once

#include "columns.cuh"

struct SortBuffers {
    u64* keys;
    u32* ids;
    i64 second;  // where the second buffer begins
};

__device__ inline int count_passes(i64 n_items) {
    int n_passes = n_items > 1;
    for (i64 run = FIRST_RUN; run < n_items; run *= MERGE_WAYS) ++n_passes;
    return n_passes;
}

__device__ inline void put_unsorted(const SortBuffers& buffers, i64 item, Range range, u64 key,
                                    u32 id) {
    const i64 to = count_passes(range.size) % 2 * buffers.second + item;
    buffers.keys[to] = key;
    buffers.ids[to] = id;
}

// Move an item to its place in the longer runs that a pass makes.
__device__ inline void move_item(const SortBuffers& buffers, i64 item, Range range, int pass) {
    const int passes_left = count_passes(range.size) - pass;
    if (passes_left <= 0) return;
    const i64 source = passes_left % 2 * buffers.second + range.start;
    const u64* keys = buffers.keys + source;
    const u32 own = u32(item - range.start);
    const u64 key = keys[own];
    const auto goes_before = [&](u32 i) { return keys[i] < key || (keys[i] == key && i < own); };

    i64 merged = FIRST_RUN;
    for (int i = 0; i < pass; ++i) merged *= MERGE_WAYS;
    const i64 first = own & -merged, stop = min(first + merged, i64(range.size));
    i64 rank = first;
    if (pass == 0) {
        for (u32 i = u32(first); i < stop; ++i) rank += goes_before(i);
    } else {
        const i64 run = merged / MERGE_WAYS;
        for (i64 start = first; start < stop; start += run) {
            u32 low = u32(start), high = u32(min(start + run, stop));
            if (low <= own && own < high) low = high = own;
            while (low < high) {
                const u32 middle = low + (high - low) / 2;
                if (goes_before(middle)) {
                    low = middle + 1;
                } else {
                    high = middle;
                }
            }
            rank += low - start;
        }
    }
    const i64 to = (passes_left - 1) % 2 * buffers.second + range.start + rank;
    buffers.keys[to] = key;
    buffers.ids[to] = buffers.ids[source + own];
}

// For a whole block. Sort the numbers below `n_items` by `key_at`, into the first buffer.
template <class KeyAt>
__device__ void sort_in_block(const SortBuffers& buffers, u32 n_items, KeyAt key_at) {
    const Range range{0, n_items};
    __syncthreads();  // the last result may still be in use
    for (u32 i = threadIdx.x; i < n_items; i += blockDim.x) {
        put_unsorted(buffers, i, range, key_at(i), i);
    }
    for (int pass = 0; pass < count_passes(n_items); ++pass) {
        __syncthreads();
        for (u32 i = threadIdx.x; i < n_items; i += blockDim.x) move_item(buffers, i, range, pass);
    }
    __syncthreads();
}
