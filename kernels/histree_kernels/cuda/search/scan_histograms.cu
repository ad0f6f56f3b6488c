// Scan histograms for the score to beat, then open the bins that might reach it.
// There is a block for each feature of each node, with at least as many threads as it has bins.
#include "search/bounds.cuh"

// `bars` gets the score that each node's winner must reach, and starts as zeros. `is_drawn` is
// null if every feature is.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    scan_histograms(Batch batch, Dataset data, Rules rules, const u8* is_drawn, double* ceilings,
                    double* bars) {
    const i64 node = blockIdx.x / data.n_features, feature = blockIdx.x % data.n_features;
    double floor = NO_SCORE, ceiling = NO_SCORE;
    if (!is_drawn || is_drawn[blockIdx.x]) {
        const Histogram histogram(batch, data, rules, node, feature);
        const u32* is_mixed = data.is_mixed + feature * MASK_WORDS;
        const Bracket bracket = bound_bin(histogram, is_mixed, batch.nodes[node], rules);
        floor = block_max(bracket.floor);
        ceiling = block_max(bracket.ceiling);
    }
    if (threadIdx.x != 0) return;
    ceilings[blockIdx.x] = ceiling;
    // Doubles above zero are ordered as their bits are.
    if (floor > 0.0) atomicMax(reinterpret_cast<i64*>(bars + node), __double_as_longlong(floor));
}

// Fill `batch.is_open`, and count the cells that refining takes: 0 if no bin is open.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    open_bins(Batch batch, Dataset data, Rules rules, const double* ceilings, const double* bars,
              i32* n_cells) {
    const i64 node = blockIdx.x / data.n_features, feature = blockIdx.x % data.n_features;
    i64 count = 0;
    if (ceilings[blockIdx.x] >= bars[node]) {
        const Histogram histogram(batch, data, rules, node, feature);
        const u32* is_mixed = data.is_mixed + feature * MASK_WORDS;
        const Bracket bracket = bound_bin(histogram, is_mixed, batch.nodes[node], rules);
        const bool is_open = bracket.n_rows > 0 && bracket.ceiling >= bars[node];
        const u32 mask = __ballot_sync(ALL_LANES, is_open);
        if (threadIdx.x % WARP == 0) {
            batch.is_open[i64(blockIdx.x) * MASK_WORDS + threadIdx.x / WARP] = mask;
        }
        const bool is_gathered = is_open && has_bit(is_mixed, threadIdx.x);
        count = block_sum(is_gathered ? bracket.n_rows : i64(bracket.n_rows > 0));
        count += histogram.sum(histogram.missing_code, ROWS) > 0;
    }
    if (threadIdx.x == 0) n_cells[blockIdx.x] = i32(count);
}
