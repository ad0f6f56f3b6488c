// Sort the items of each segment by key: within tiles, then by merging runs of doubling length.
// Then total the tiles that come before each.
#include "block.cuh"
#include "search/segments.cuh"

extern "C" __global__ void __launch_bounds__(BLOCK) sort_tiles(SortItems items) {
    __shared__ u64 keys[BLOCK];
    const Place place = place_of_thread(items);
    const i64 first = place.item - threadIdx.x;
    u32 id = 0;
    if (place.is_item()) {
        keys[threadIdx.x] = items.keys[place.item];
        id = items.ids[place.item];
    }
    __syncthreads();
    if (!place.is_item()) return;
    const i64 to =
        first + rank_in_block(keys, int(min(i64(blockDim.x), place.segment.stop - first)));
    items.keys[to] = keys[threadIdx.x];
    items.ids[to] = id;
}

// Each item finds its place by a binary search of the run that its own is paired with.
extern "C" __global__ void __launch_bounds__(BLOCK)
    merge_runs(SortItems items, i64 run_length, SortItems merged) {
    const Place place = place_of_thread(items);
    if (!place.is_item()) return;
    const i64 start = place.segment.start, offset = place.item - start;
    const i64 own_run = offset & -run_length, other_run = own_run ^ run_length;
    const u64 key = items.keys[place.item];
    const i64 first = start + other_run;
    i64 low = first, high = min(first + run_length, place.segment.stop);
    while (low < high) {
        const i64 middle = (low + high) / 2;
        const u64 other = items.keys[middle];
        if (other < key || (other == key && other_run < own_run)) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    const i64 to = start + min(own_run, other_run) + (offset - own_run) + (low - first);
    merged.keys[to] = key;
    merged.ids[to] = items.ids[place.item];
}

// Replace each tile's sums by those of the tiles before it. A block for each segment and channel.
extern "C" __global__ void __launch_bounds__(BLOCK)
    accumulate_tiles(SortItems items, i64 tile_size, i64 width, i64* sums, i64* totals) {
    const Segment segment = items.segments[blockIdx.x / width];
    const i64 n_tiles = (segment.stop - segment.start + tile_size - 1) / tile_size;
    i64* channel = sums + segment.first_tile * width + blockIdx.x % width;
    i64 carried = 0;
    for (i64 tile = threadIdx.x; tile - threadIdx.x < n_tiles; tile += blockDim.x) {
        const i64 own = tile < n_tiles ? channel[tile * width] : 0;
        const Scan scan = block_scan(own);
        if (tile < n_tiles) channel[tile * width] = carried + scan.inclusive - own;
        carried += scan.total;
    }
    if (threadIdx.x == 0) totals[blockIdx.x] = carried;
}
