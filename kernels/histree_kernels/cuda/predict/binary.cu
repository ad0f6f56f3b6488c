// Walk rows down a finished tree, with a thread for each.
#include "block.cuh"
#include "columns.cuh"

__device__ inline i64 leaf_of(const Step* steps, const Column* columns, i64 row) {
    i64 node = 0;
    for (Step step = steps[0]; step.right != node; step = steps[node]) {
        const double value = value_at(columns[step.feature_and_side >> 1], row);
        const i32 missing_branch = step.feature_and_side & 1 ? LEFT : RIGHT;
        node = goes_right(value, step.threshold, missing_branch) ? step.right : node + 1;
    }
    return node;
}

extern "C" __global__ void __launch_bounds__(BLOCK)
    find_leaves(const Step* steps, const Column* columns, i64 n_rows, i64* leaves) {
    const i64 row = grid_thread();
    if (row < n_rows) leaves[row] = leaf_of(steps, columns, row);
}

// `firsts` is a PackedTrees's, and `sums` is (rows, width) and starts as zeros.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    add_leaves(const i64* firsts, i64 n_trees, const Step* steps, const double* values, i64 width,
               const Column* columns, i64 n_rows, double* sums) {
    const i64 row = grid_thread();
    for (i64 tree = 0; row < n_rows && tree < n_trees; ++tree) {
        const i64 leaf = firsts[4 * tree] + leaf_of(steps + firsts[4 * tree], columns, row);
        for (i64 k = 0; k < width; ++k) sums[row * width + k] += values[leaf * width + k];
    }
}
