// Lay out the next round of segments and, once their items are gathered, sort them.
#include "block.cuh"
#include "search/segments.cuh"

// One block takes segments for as long as they fit. After the last round, it takes none.
extern "C" __global__ void __launch_bounds__(BLOCK, 4) plan_round(SortItems items) {
    Progress round = *items.progress;
    round.first_segment = round.stop_segment;
    round.n_tiles = round.n_gathers = 0;
    for (int n_taken = BLOCK; n_taken == BLOCK; round.stop_segment += n_taken) {
        const i64 i = round.stop_segment + threadIdx.x;
        const bool exists = i < i64(round.n_segments);
        const i64 n_tiles = exists ? count_tiles(items.segments[i], items) : 0;
        const i64 stop_tile = round.n_tiles + block_scan(n_tiles).inclusive;
        const bool fits = exists && stop_tile <= items.capacity;
        const i64 n_gathers = fits ? items.segments[i].n_gathers : 0;
        const Scan gathers = block_scan(n_gathers);
        if (fits) {
            items.segments[i].first_tile = stop_tile - n_tiles;
            items.segments[i].first_gather = round.n_gathers + gathers.inclusive - n_gathers;
        }
        round.n_tiles += block_sum(fits ? n_tiles : 0);
        round.n_gathers += gathers.total;
        n_taken = __syncthreads_count(fits);
    }
    if (threadIdx.x == 0) *items.progress = round;
}

// The host may ask for more passes than the longest range turns out to need.
extern "C" __global__ void __launch_bounds__(BLOCK, 4) sort_items(SortItems items, i64 pass) {
    if (pass >= count_passes(items.progress->longest)) return;
    const i64 n_items = items.progress->n_tiles * items.tile_size;
    for (i64 item = grid_thread(); item < n_items; item += i64(gridDim.x) * blockDim.x) {
        move_item(buffers_of(items), item, items.ranges[item], int(pass));
    }
}
