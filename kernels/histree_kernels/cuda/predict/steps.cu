// Walk rows down finished trees, with a thread for each: the twin of cpu/predict/steps.py. No
// branch table may give a row up.
#include "block.cuh"
#include "columns.cuh"

struct StepTables {
    const Step* steps;
    const u32* tables;
    const u8* branches;
    const i64* widths;
};

__device__ inline i64 last_step(i64 at, const StepTables& walks, const Column* columns, i64 row) {
    for (Step step = walks.steps[at]; step.first_child != at; step = walks.steps[at]) {
        const double value = value_at(columns[step.feature], row);
        i64 branch = value > step.threshold;
        if (value != value || step.threshold != step.threshold) {
            const i64 width = walks.widths[step.feature];
            const i64 missing = width ? width : i64(LACKING);
            const i64 category = i64(value >= 0.0 ? fmin(value, width - 1.0) : width - 1.0);
            const i64 entry = value != value ? missing : category;
            branch = walks.branches[walks.tables[at] + entry];
        }
        at = step.first_child + branch;
    }
    return at;
}

// The one tree begins behind GIVEN_UP.
extern "C" __global__ void __launch_bounds__(BLOCK)
    find_leaves(const Step* steps, const u32* tables, const u8* branches, const i64* widths,
                const i32* nodes, const Column* columns, i64 n_rows, i64* leaves) {
    const i64 row = grid_thread();
    if (row >= n_rows) return;
    leaves[row] = nodes[last_step(GIVEN_UP + 1, {steps, tables, branches, widths}, columns, row)];
}

// `sums` is (rows, width) and starts as zeros.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    add_leaves(const i64* roots, i64 n_trees, const Step* steps, const u32* tables,
               const u8* branches, const i64* widths, const double* values, i64 width,
               const Column* columns, i64 n_rows, double* sums) {
    const i64 row = grid_thread();
    for (i64 tree = 0; row < n_rows && tree < n_trees; ++tree) {
        const i64 leaf = last_step(roots[tree], {steps, tables, branches, widths}, columns, row);
        for (i64 k = 0; k < width; ++k) sums[row * width + k] += values[leaf * width + k];
    }
}
