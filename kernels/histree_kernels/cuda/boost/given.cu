// Serve `histree.ops`: the twin of cpu/boost/given.py. Each kernel has a thread for each row.
#include "block.cuh"
#include "boost/rows.cuh"

// Make the words that `count_words` counts.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    make_words(const double* gradients, const double* hessians, const TreeSetup* setup, i64 n_rows,
               i64* words) {
    const i64 row = grid_thread();
    if (row >= n_rows) return;
    words[row] = word_of(i64(rint(gradients[row] * setup->gradient_factor)),
                         i64(rint(hessians[row] * setup->hessian_factor)), *setup);
}

extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    send_to_children(const u8* codes, i64 n_rows, i64 n_features, const i64* nodes,
                     const i64* features, const i64* last_bins, const bool* missing_go_left,
                     i64* children) {
    const i64 row = grid_thread();
    if (row >= n_rows) return;
    const i64 node = nodes[row];
    children[row] = node < 0 ? -1 : 2 * node;
    if (node < 0 || features[node] < 0) return;
    const int code = codes[row * n_features + features[node]];
    children[row] += code == N_CODES - 1 ? !missing_go_left[node] : code > last_bins[node];
}
