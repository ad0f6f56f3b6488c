// Send rows down splits of any kind: the twin of cpu/partition/routing.py.
#include "block.cuh"
#include "columns.cuh"
#include "statistics/quantise.cuh"

__device__ inline i32 listed_branch(const Test& test, const CategoryBranch* categories,
                                    i32 category) {
    i64 low = test.first_category;
    if (low == test.stop_category) return test.other_branch;
    for (i64 size = test.stop_category - low; size > 1; size -= size / 2) {
        if (categories[low + size / 2].category <= category) low += size / 2;
    }
    return categories[low].category == category ? categories[low].branch : test.other_branch;
}

__device__ inline i32 branch_of(const Route& route, const Routing& routing, const Column* columns,
                                i64 row) {
    for (i64 i = route.first_test; i < route.stop_test; ++i) {
        const Test& test = routing.tests[i];
        const double value = value_at(columns[test.feature], row);
        if (value != value) continue;
        if (test.kind == BY_THRESHOLD) return test.low_branch ^ (value > test.threshold);
        i32 branch;
        if (test.kind == BY_CATEGORY) {  // the value is an index, so it is never taken on trust
            branch = value >= 0 && value < route.n_children ? i32(value) : NO_BRANCH;
        } else {
            branch = listed_branch(test, routing.categories, i32(value));
        }
        if (branch != NO_BRANCH) return branch;
    }
    return NO_BRANCH;
}

// A block for each tile. `tallies` is (children, 3) and starts as zeros. `ranks` may be null.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    route_entries(const Tile* tiles, const Node* nodes, Routing routing, Dataset data,
                  const i64* ranks, u64* tallies) {
    const Tile& tile = tiles[blockIdx.x];
    const Route route = routing.routes[tile.node];
    u64* own_tallies = tallies + 3 * route.first_child;
    // Most splits have two branches, and all threads would fight over their counters.
    i64 sums[6] = {};
    for (i64 entry = tile.start + threadIdx.x; entry < tile.stop; entry += blockDim.x) {
        const i32 branch = branch_of(route, routing, data.columns, data.rows[entry]);
        const Cell cell = cell_of(nodes[tile.node], data, entry);
        data.branches[entry] = branch;
        i64 terms[3] = {1, cell.weight, 0};
        if (ranks) {
            terms[2] = data.labels ? min(cell.weight, i64(RANKED_WEIGHT)) * ranks[cell.label]
                                   : cell.moment;
        }
#pragma unroll
        for (int i = 0; i < 6; ++i) sums[i] += branch == i / 3 ? terms[i % 3] : 0;
        if (branch < 2) continue;
        atomicAdd(own_tallies + 3 * branch, 1ull);
        atomicAdd(own_tallies + 3 * branch + 1, u64(cell.weight));
    }
#pragma unroll
    for (int i = 0; i < 6; ++i) {
        const i64 sum = block_sum(sums[i]);
        if (threadIdx.x == 0) atomicAdd(own_tallies + i, u64(sum));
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

extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    walk_routes(Routing routing, Paths paths, const Column* columns, i64 n_rows, i64* leaves) {
    const i64 row = grid_thread();
    if (row >= n_rows) return;
    i64 node = 0;
    while (routing.routes[node].n_children) {
        const Route& route = routing.routes[node];
        const i32 found = branch_of(route, routing, columns, row);
        const i32 branch = found == NO_BRANCH ? route.missing_branch : found;
        if (branch == STAYS) break;
        node = paths.children[route.first_child + branch];
    }
    leaves[row] = node;
}

__device__ inline void blend_row(const Routing& routing, const Paths& paths, const double* values,
                                 i64 width, bool spreads, const Column* columns, i64 row,
                                 double* sums) {
    bool has_forked = false;
    i64 node = 0;
    do {
        while (routing.routes[node].n_children) {
            const Route& route = routing.routes[node];
            const i32 found = branch_of(route, routing, columns, row);
            const i32 branch = found == NO_BRANCH && !spreads ? route.missing_branch : found;
            if (branch == STAYS) break;
            has_forked |= branch == NO_BRANCH;
            node = paths.children[route.first_child + max(branch, 0)];
        }
        double share = 1.0;
        i64 upcoming = 0;
        for (i64 below = node; has_forked && below > 0; below = paths.parents[below]) {
            const Route& above = routing.routes[paths.parents[below]];
            if (branch_of(above, routing, columns, row) != NO_BRANCH) continue;
            share *= paths.shares[below];
            if (upcoming == 0) upcoming = paths.next_siblings[below];
        }
        for (i64 k = 0; k < width; ++k) sums[k] += share * values[node * width + k];
        node = upcoming;
    } while (node != 0);
}

// `firsts` is a PackedTrees's, and `sums` is (rows, width) and starts as zeros.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    blend_leaves(const i64* firsts, i64 n_trees, Routing routing, Paths paths, i64 spreads,
                 const double* values, i64 width, const Column* columns, i64 n_rows, double* sums) {
    const i64 row = grid_thread();
    for (i64 tree = 0; row < n_rows && tree < n_trees; ++tree) {
        const i64 *first = firsts + 4 * tree, node = first[0];
        blend_row({routing.routes + node, routing.tests + first[1], routing.categories + first[2]},
                  {paths.children + first[3], paths.parents + node, paths.next_siblings + node,
                   paths.shares + node},
                  values + node * width, width, spreads, columns, row, sums + row * width);
    }
}
