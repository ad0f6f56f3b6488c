// Send entries to their children: the twin of cpu/partition/routing.py.
#include "block.cuh"
#include "partition/routing.cuh"
#include "statistics/quantise.cuh"

// A block for each tile. `totals` is (children, 3) and starts as zeros. `ranks` may be null.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    route_entries(const Tile* tiles, const Node* nodes, Routing routing, Dataset data,
                  const i64* ranks, u64* totals) {
    const Tile& tile = tiles[blockIdx.x];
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

// The order within a child is whatever the atomics make it; no result depends on it.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    spread_entries(const Tile* tiles, const Route* routes, Dataset data, const double* shares,
                   u64* cursors, u32* rows, double* weights) {
    const Tile& tile = tiles[blockIdx.x];
    const Route route = routes[tile.node];
    for (i64 entry = tile.start + threadIdx.x; entry < tile.stop; entry += blockDim.x) {
        const i32 found = data.branches[entry];
        const i32 branch = found == NO_BRANCH ? route.missing_branch : found;
        const i64 first = route.first_child + max(branch, 0);
        const i64 count = branch == NO_BRANCH ? route.n_children : branch != STAYS;
        for (i64 child = first; child < first + count; ++child) {
            const double share = branch == NO_BRANCH ? shares[child] : 1.0;
            if (share == 0.0) continue;
            const u64 place = atomicAdd(cursors + child, 1ull);
            rows[place] = data.rows[entry];
            if (data.weights) weights[place] = fmax(data.weights[entry] * share, LIGHTEST);
        }
    }
}
