// Send entries to their children: the twin of cpu/partition/routing.py.
#include "block.cuh"
#include "partition/routing.cuh"
#include "statistics/quantise.cuh"
#include "tiles.cuh"

// A block for each tile. `totals` is (children, 3) and starts as zeros. `ranks` may be null.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    route_entries(Tiling tiling, Batch batch, Dataset data, Routing routing, const i64* ranks,
                  u64* totals) {
    const Node* nodes = batch.nodes;
    const Tile tile = tile_of(tiling, blockIdx.x, nodes);
    const Route route = routing.routes[tile.node];
    u64* own_totals = totals + 3 * route.first_child;
    // Most splits have two branches, and all threads would fight over their counters.
    i64 sums[6] = {};
    for (i64 entry = tile.start + threadIdx.x; entry < tile.stop; entry += blockDim.x) {
        const i32 branch = branch_of(route, routing, data.columns, data.rows[entry]);
        const i64 weight = entry_weight(nodes[tile.node], data, entry);
        data.branches[entry] = branch;
        i64 terms[3] = {1, weight, 0};
        if (ranks) {
            terms[2] = data.labels
                           ? min(weight, i64(RANKED_WEIGHT)) * ranks[data.labels[data.rows[entry]]]
                           : entry_moment(nodes[tile.node], data, entry, weight);
        }
#pragma unroll
        for (int i = 0; i < 6; ++i) sums[i] += branch == i / 3 ? terms[i % 3] : 0;
        if (branch < 2) continue;
        atomicAdd(own_totals + 3 * branch, 1ull);
        atomicAdd(own_totals + 3 * branch + 1, u64(weight));
    }
#pragma unroll
    for (int i = 0; i < 6; ++i) {
        const i64 sum = block_sum(sums[i]);
        if (threadIdx.x == 0) atomicAdd(own_totals + i, u64(sum));
    }
}

// For a whole warp. Return the next place in a child, unless that is negative. The lanes that want
// the same child share one atomic, and so stay neighbours.
__device__ inline u64 take_place(u64* cursors, i64 child) {
    const u32 peers = __match_any_sync(ALL_LANES, child);
    const int leader = __ffs(peers) - 1;
    u64 first = 0;
    if (child >= 0 && int(threadIdx.x % WARP) == leader) {
        first = atomicAdd(cursors + child, u64(__popc(peers)));
    }
    return __shfl_sync(ALL_LANES, first, leader) + __popc(peers & lanes_before());
}

// The order within a child is whatever the atomics make it; no result depends on it.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    spread_entries(Tiling tiling, Batch batch, Dataset data, const Route* routes,
                   const double* shares, u64* cursors, u32* rows, double* weights) {
    const Tile tile = tile_of(tiling, blockIdx.x, batch.nodes);
    const Route route = routes[tile.node];
    for (i64 entry = tile.start + threadIdx.x; entry - threadIdx.x < tile.stop; entry += BLOCK) {
        const i32 found = entry < tile.stop ? data.branches[entry] : STAYS;
        const i32 branch = found == NO_BRANCH ? route.missing_branch : found;
        const auto copy_to = [&](u64 place, double share) {
            rows[place] = data.rows[entry];
            if (data.weights) weights[place] = fmax(data.weights[entry] * share, LIGHTEST);
        };
        const u64 place = take_place(cursors, branch >= 0 ? route.first_child + branch : -1);
        if (branch >= 0) copy_to(place, 1.0);
        for (i64 i = 0; branch == NO_BRANCH && i < route.n_children; ++i) {
            const i64 child = route.first_child + i;
            if (shares[child] != 0.0) copy_to(atomicAdd(cursors + child, 1ull), shares[child]);
        }
    }
}
