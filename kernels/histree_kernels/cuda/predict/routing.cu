// Walk rows down finished trees of any kind: the twin of cpu/predict/routing.py.
#include "block.cuh"
#include "partition/routing.cuh"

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

// `firsts` is that of PackedTests, and `sums` is (rows, width) and starts as zeros.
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
