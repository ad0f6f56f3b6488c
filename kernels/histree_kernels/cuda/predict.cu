// Walk rows down a finished tree, with a thread for each.
#include "block.cuh"
#include "columns.cuh"

extern "C" __global__ void __launch_bounds__(BLOCK)
    find_leaves(const Step* steps, const Column* columns, i64 n_rows, i64* leaves) {
    const i64 row = grid_thread();
    if (row >= n_rows) return;
    i64 node = 0;
    for (Step step = steps[0]; step.right != 0; step = steps[node]) {
        const double value = value_at(columns[step.feature_and_side >> 1], row);
        node = goes_right(value, step.threshold, step.feature_and_side & 1) ? step.right : node + 1;
    }
    leaves[row] = node;
}
