// What the threads of a block do together. All of them must make each call.
#pragma once

#include "records.cuh"

constexpr u32 ALL_LANES = 0xffffffffu;

__device__ inline i64 grid_thread() { return i64(blockIdx.x) * blockDim.x + threadIdx.x; }

// Return the mask of the lanes below this thread's.
__device__ inline u32 lanes_before() { return (1u << threadIdx.x % WARP) - 1; }

// Return `combine` over every thread's value, to every thread.
template <class T, class Combine>
__device__ T block_reduce(T value, Combine combine) {
    for (int distance = WARP / 2; distance > 0; distance /= 2) {
        value = combine(value, __shfl_xor_sync(ALL_LANES, value, distance));
    }
    if (blockDim.x == WARP) return value;
    __shared__ T by_warp[BLOCK / WARP];
    __syncthreads();  // the last call may still be reading
    if (threadIdx.x % WARP == 0) by_warp[threadIdx.x / WARP] = value;
    __syncthreads();
    value = by_warp[0];
    for (u32 warp = 1; warp < blockDim.x / WARP; ++warp) value = combine(value, by_warp[warp]);
    return value;
}

template <class T>
__device__ T block_sum(T value) {
    return block_reduce(value, [](T a, T b) { return a + b; });
}

template <class T>
__device__ T block_max(T value) {
    return block_reduce(value, [](T a, T b) { return a < b ? b : a; });
}

template <class T>
__device__ T block_min(T value) {
    return block_reduce(value, [](T a, T b) { return b < a ? b : a; });
}

struct Scan {
    i64 inclusive, total;
};

// Turn the scans within each warp into that of the block.
__device__ inline Scan join_warps(Scan scan) {
    if (blockDim.x == WARP) return scan;
    __shared__ i64 by_warp[BLOCK / WARP];
    __syncthreads();  // the last call may still be reading
    if (threadIdx.x % WARP == WARP - 1) by_warp[threadIdx.x / WARP] = scan.inclusive;
    __syncthreads();
    scan.total = 0;
    for (u32 warp = 0; warp < blockDim.x / WARP; ++warp) {
        if (warp == threadIdx.x / WARP) scan.inclusive += scan.total;
        scan.total += by_warp[warp];
    }
    return scan;
}

__device__ inline Scan block_scan(i64 value) {
    for (u32 distance = 1; distance < WARP; distance *= 2) {
        const i64 before = __shfl_up_sync(ALL_LANES, value, distance);
        if (threadIdx.x % WARP >= distance) value += before;
    }
    if (blockDim.x == WARP) return {value, __shfl_sync(ALL_LANES, value, WARP - 1)};
    return join_warps({value, 0});
}

// Replace `n` values that lie `stride` apart by the sum of those before each. Return their total.
__device__ inline i64 exclusive_sums(i64* values, i64 n, i64 stride = 1) {
    i64 carried = 0;
    for (i64 i = threadIdx.x; i - threadIdx.x < n; i += blockDim.x) {
        const i64 own = i < n ? values[i * stride] : 0;
        const Scan scan = block_scan(own);
        if (i < n) values[i * stride] = carried + scan.inclusive - own;
        carried += scan.total;
    }
    return carried;
}

// The scan of ones and zeros, for which one vote does the work of the shuffles.
__device__ inline Scan block_count(bool is_counted) {
    const u32 lanes = __ballot_sync(ALL_LANES, is_counted);
    return join_warps({__popc(lanes & lanes_before()) + is_counted, __popc(lanes)});
}

// Give each thread that wants one the next place of a list, whose length is in global memory.
__device__ inline i64 claim_places(bool wants_one, u64* length) {
    __shared__ i64 first;
    const Scan scan = block_count(wants_one);
    __syncthreads();  // the last call may still be reading
    if (threadIdx.x == 0 && scan.total > 0) first = i64(atomicAdd(length, u64(scan.total)));
    __syncthreads();
    return wants_one ? first + scan.inclusive - 1 : 0;
}

// Add to a 64-bit counter in shared memory, where only 32-bit atomics are native. Its high half
// lies `apart` words after the low one.
__device__ inline void add_in_halves(u32* halves, u64 amount, int apart = 1) {
    const u32 low = u32(amount), before = atomicAdd(halves, low);
    const u32 high = u32(amount >> 32) + (before + low < low);
    if (high != 0) atomicAdd(halves + apart, high);
}

__device__ inline u64 join_halves(const u32* halves, int apart = 1) {
    return u64(halves[apart]) << 32 | halves[0];
}
