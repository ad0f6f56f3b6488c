// Bound each feature's best score, and its number of cuts: the twin of
// cpu/search/feature_bounds.py.
#include "search/bounds.cuh"

constexpr double WIDE_GAP = 4.0;  // times the least gap; it is allowed, however its sum rounds

__device__ inline void count_cuts(const Histogram& histogram, i64 feature, const Node& node,
                                  const Dataset& data, const SplitParams& params,
                                  FeatureBounds& found) {
    const Bin bin{histogram, false};
    const Span rows = bin.span(ROWS), weight = bin.span(WEIGHT);
    const i64 n_rows = rows.after - rows.before;
    const bool is_mixed = has_bit(data.is_mixed + feature * MASK_WORDS, threadIdx.x);
    const i64 fewer = min(rows.before, rows.total - rows.after);
    const double lighter =
        user_weight(min(weight.before, weight.total - weight.after), node, params);
    const double least = fmax(least_side_weight(weight.total, node, params),
                              2 * params.min_leaf_weight * params.weight_unit);
    const double* edge = data.edges + data.offsets[feature] + threadIdx.x;
    const bool spans_cut = n_rows > 0 && fewer >= params.min_leaf_rows && lighter > least &&
                           edge[1] - edge[0] > WIDE_GAP * params.min_gap * double(n_rows + 1);
    found.fewest_cuts = max(__syncthreads_count(spans_cut) / 2, 1);
    found.most_cuts = max(block_sum(is_mixed ? n_rows : i64(n_rows > 0)) - 1, 1ll);
}

// A block for each node and feature, with a thread for each bin.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    bound_features(Batch batch, Dataset data, SplitParams params, const bool* is_drawn,
                   FeatureBounds* all_bounds) {
    const i64 node = blockIdx.x / data.n_features, feature = blockIdx.x % data.n_features;
    FeatureBounds found{NO_SCORE, NO_SCORE};
    if (is_drawn[blockIdx.x]) {
        const Histogram histogram = histogram_of(batch, data, params, node, feature);
        const u32* is_mixed = data.is_mixed + feature * MASK_WORDS;
        const BinBounds bounds = bound_cuts(histogram, is_mixed, 0, batch.nodes[node], params);
        found.lower = block_max(bounds.lower_bound);
        found.upper = block_max(bounds.upper_bound);
        found.has_missing = histogram.sum(histogram.missing_code, ROWS) > 0;
        if (params.min_gap > 0)
            count_cuts(histogram, feature, batch.nodes[node], data, params, found);
    }
    if (threadIdx.x == 0) all_bounds[blockIdx.x] = found;
}
