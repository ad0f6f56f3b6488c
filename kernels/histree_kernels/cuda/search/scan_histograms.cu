// Scan histograms for the score to beat, then open the bins that might reach it.
// There is a block for each feature of each node, with at least as many threads as it has bins.
#include "search/bounds.cuh"

// `incumbents` gets the score that each node's winner must reach, and starts as zeros. `is_drawn`
// is null if every feature is.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    scan_histograms(Batch batch, Dataset data, SplitParams params, const u8* is_drawn,
                    double* upper_bounds, double* incumbents) {
    const i64 node = blockIdx.x / data.n_features, feature = blockIdx.x % data.n_features;
    double lower_bound = NO_SCORE, upper_bound = NO_SCORE;
    if (!is_drawn || is_drawn[blockIdx.x]) {
        const Histogram histogram(batch, data, params, node, feature);
        const u32* is_mixed = data.is_mixed + feature * MASK_WORDS;
        const BinBounds bounds = bound_cuts(histogram, is_mixed, batch.nodes[node], params);
        lower_bound = block_max(bounds.lower_bound);
        upper_bound = block_max(bounds.upper_bound);
    }
    if (threadIdx.x != 0) return;
    upper_bounds[blockIdx.x] = upper_bound;
    // Doubles above zero are ordered as their bits are.
    if (lower_bound > 0.0)
        atomicMax(reinterpret_cast<i64*>(incumbents + node), __double_as_longlong(lower_bound));
}

// Fill `batch.is_open`, and count the items that refining takes: 0 if no bin is open.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    open_bins(Batch batch, Dataset data, SplitParams params, const double* upper_bounds,
              const double* incumbents, i32* n_items) {
    const i64 node = blockIdx.x / data.n_features, feature = blockIdx.x % data.n_features;
    i64 count = 0;
    if (upper_bounds[blockIdx.x] >= incumbents[node]) {
        const Histogram histogram(batch, data, params, node, feature);
        const u32* is_mixed = data.is_mixed + feature * MASK_WORDS;
        const BinBounds bounds = bound_cuts(histogram, is_mixed, batch.nodes[node], params);
        const bool is_open = bounds.n_rows > 0 && bounds.upper_bound >= incumbents[node];
        const u32 mask = __ballot_sync(ALL_LANES, is_open);
        if (threadIdx.x % WARP == 0) {
            batch.is_open[i64(blockIdx.x) * MASK_WORDS + threadIdx.x / WARP] = mask;
        }
        const bool is_gathered = is_open && has_bit(is_mixed, threadIdx.x);
        count = block_sum(is_gathered ? bounds.n_rows : i64(bounds.n_rows > 0));
        count += histogram.sum(histogram.missing_code, ROWS) > 0;
    }
    if (threadIdx.x == 0) n_items[blockIdx.x] = i32(count);
}
