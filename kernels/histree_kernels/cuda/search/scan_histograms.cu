// Scan histograms for the score to beat in each node, and bound each feature.
#include "search/bounds.cuh"

// For each SM. The registers that three would leave are too few from sm_100 on, and for Poisson.
constexpr int SCAN_BLOCKS = __CUDA_ARCH__ < 1000 && !IS_RATE ? 3 : 2;

// A block for each feature that each node searches, with a thread for each bin. `incumbents` gets
// the score that each node's winner must reach, and starts as zeros.
template <bool is_constrained>
__device__ void scan(const Batch& batch, const Dataset& data, const SplitParams& params,
                     double* upper_bounds, double* incumbents) {
    const i64 node = blockIdx.x / u32(batch.n_searched), turn = blockIdx.x % u32(batch.n_searched);
    const i64 feature = searched_feature(batch, node, turn);
    double lower_bound = NO_SCORE, upper_bound = NO_SCORE;
    if (!is_categorical(data, feature)) {
        const Histogram histogram = histogram_of(batch, data, params, node, turn);
        const u32* is_mixed = data.is_mixed + feature * MASK_WORDS;
        const int direction = is_constrained ? direction_of(data, feature) : 0;
        const BinBounds bounds =
            bound_cuts(histogram, is_mixed, direction, batch.nodes[node], params);
        lower_bound = block_max(bounds.lower_bound);
        upper_bound = block_max(bounds.upper_bound);
    }
    if (threadIdx.x != 0) return;
    upper_bounds[blockIdx.x] = upper_bound;
    // Doubles above zero are ordered as their bits are.
    if (lower_bound > 0.0) {
        atomicMax(reinterpret_cast<i64*>(incumbents + node), __double_as_longlong(lower_bound));
    }
}

extern "C" __global__ void __launch_bounds__(BLOCK, SCAN_BLOCKS)
    scan_histograms(Batch batch, Dataset data, SplitParams params, double* upper_bounds,
                    double* incumbents) {
    scan<false>(batch, data, params, upper_bounds, incumbents);
}

// Monotonic constraints need more registers, which would slow the other kernel.
extern "C" __global__ void __launch_bounds__(BLOCK, 1)
    scan_constrained_histograms(Batch batch, Dataset data, SplitParams params, double* upper_bounds,
                                double* incumbents) {
    scan<true>(batch, data, params, upper_bounds, incumbents);
}
