#pragma once

constexpr unsigned kAllLanes = 0xffffffffu;

template <class T>
__device__ __forceinline__ T warp_scan(T value) {
    for (int delta = 1; delta < warpSize; delta *= 2) {
        const T below = __shfl_up_sync(kAllLanes, value, delta);
        if (threadIdx.x % warpSize >= delta) value += below;
    }
    return value;
}

template <class T>
__device__ __noinline__ T block_scan(T value) {
    __shared__ T warp_totals[32];
    const int warp = threadIdx.x / warpSize;
    value = warp_scan(value);
    if (threadIdx.x % warpSize == warpSize - 1) warp_totals[warp] = value;
    __syncthreads();
    for (int earlier = 0; earlier < warp; ++earlier) value += warp_totals[earlier];
    return value;
}
