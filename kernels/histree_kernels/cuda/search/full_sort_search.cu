// Find each numeric feature's best cut by sorting a node's rows: the twin of
// cpu/search/full_sort_search.py. A segment has an item for each entry. Its sums have the known
// rows' channels, then the missing's.
#include "search/best_threshold.cuh"
#include "search/segments.cuh"

__device__ inline double least_side_weight(i64 known_weight, const Node& node,
                                           const SplitParams& params) {
    const double share = params.side_share * user_weight(known_weight, node, params);
    if (share < params.min_branch_weight + C45_TOLERANCE) return params.min_branch_weight;
    return fmin(share, C45_SIDE_CAP);
}

__device__ inline RowStats row_at(const Place& place, const SortItems& items, const Node& node,
                                  const Dataset& data) {
    if (!place.is_item()) return {};
    return quantise_row(node, data, node.start + items.ids[place.item]);
}

extern "C" __global__ void __launch_bounds__(BLOCK)
    sum_entries(SortItems items, const Node* nodes, Dataset data, SplitParams params, i64* sums) {
    const Place place = place_of_thread(items);
    const RowStats stats = row_at(place, items, nodes[place.segment.node], data);
    const bool is_missing = place.is_item() && items.keys[place.item] == MISSING_KEY;
    const bool has_missing = __syncthreads_or(is_missing);
    const int width = n_channels(params);
    for (int channel = 0; channel < width; ++channel) {
        const i64 known = block_sum(is_missing ? 0 : stats.sum(channel));
        const i64 missing = has_missing ? block_sum(is_missing ? stats.sum(channel) : 0) : 0;
        if (threadIdx.x != 0) continue;
        sums[i64(blockIdx.x) * 2 * width + channel] = known;
        sums[i64(blockIdx.x) * 2 * width + width + channel] = missing;
    }
}

// Write the score of the cut after each item, its left weight, and a branch: that of the low
// values in a surrogate, and otherwise that of the missing rows.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    score_entries(SortItems items, const Node* nodes, Dataset data, SplitParams params,
                  const i64* bases, const i64* totals, double* scores, i32* branches,
                  i64* left_weights) {
    const Place place = place_of_thread(items);
    const Segment& segment = place.segment;
    const Node& node = nodes[segment.node];
    const RowStats stats = row_at(place, items, node, data);
    const bool is_known = place.is_item() && items.keys[place.item] != MISSING_KEY;
    const i64 width = n_channels(params);
    const i64 *base = bases + blockIdx.x * 2 * width, *total = totals + place.position * 2 * width;
    const auto sums_of = [&](int channel) -> Sums {
        const i64 missing = params.missing == LEARN ? total[width + channel] : 0;
        return {base[channel] + block_scan(is_known ? stats.sum(channel) : 0).inclusive, missing,
                total[channel] + missing};
    };

    const Sums weight = sums_of(WEIGHT);
    bool is_cut = is_known && place.item + 1 < segment.stop;
    if (is_cut) {
        const auto code_at = [&](i64 i) {
            const u32 row = data.rows[node.start + items.ids[i]];
            return data.codes[row * data.n_features + segment.feature];
        };
        const double low = value_of(items.keys[place.item]);
        const double high = value_of(items.keys[place.item + 1]);
        is_cut = high != high ? params.missing == LEARN : low + params.min_gap < high;
        is_cut =
            is_cut && (params.splitter != HIST || code_at(place.item) != code_at(place.item + 1));
    }
    const double least = least_side_weight(weight.total, node, params);
    const double lighter = double(min(weight.left, weight.total - weight.left));
    is_cut = is_cut && double(total[ROWS]) >= 2 * least - C45_TOLERANCE &&
             lighter * user_weight(1, node, params) >= least - C45_TOLERANCE;

    const Scores both = score_cut(is_cut, sums_of, node, params, data.logs);
    const double score = fmax(both.missing_right, both.missing_left);
    i32 branch = COUNTS_BRANCHES ? both.low_branch : NO_BRANCH;
    if (both.has_missing) branch = both.missing_left > both.missing_right ? LEFT : RIGHT;
    if (!place.is_item()) return;
    scores[place.item] = score;
    branches[place.item] = branch;
    left_weights[place.item] = weight.left;
}

// A block for each segment picks the first cut within the tolerance of the best.
extern "C" __global__ void __launch_bounds__(BLOCK)
    pick_cuts(SortItems items, const Node* nodes, SplitParams params, const i64* totals,
              const double* scores, const i32* branches, const i64* left_weights,
              Candidate* candidates) {
    const Segment segment = items.segments[blockIdx.x];
    const Node& node = nodes[segment.node];
    double best = NO_SCORE;
    i64 n_cuts = 0;
    for (i64 i = segment.start + threadIdx.x; i < segment.stop; i += blockDim.x) {
        best = fmax(best, scores[i]);
        n_cuts += scores[i] >= 0.0;
    }
    n_cuts = block_sum(n_cuts);
    const double tolerance =
        params.score_tolerance * node.weight * node.weight_factor / node.weight_divisor;
    const double incumbent = fmax(block_max(best) - tolerance, 0.0);
    i64 i = segment.start + threadIdx.x;
    while (i < segment.stop && scores[i] < incumbent) i += blockDim.x;
    i = -block_max(-i);
    if (threadIdx.x != 0) return;

    Candidate found{segment.node, NO_SCORE, 0.0, 0.0, NO_FEATURE};
    if (n_cuts > 0) {
        const i64 known = totals[i64(blockIdx.x) * 2 * n_channels(params) + WEIGHT];
        found.score = scores[i];
        found.gain = gain_of(found.score, node, params);
        found.threshold = midpoint(value_of(items.keys[i]), value_of(items.keys[i + 1]));
        found.feature = i32(segment.feature);
        found.missing_branch = COUNTS_BRANCHES ? NO_BRANCH : branches[i];
        found.low_branch = COUNTS_BRANCHES ? branches[i] : LEFT;
        found.n_cuts = n_cuts;
        found.known_weight = double(known);
        found.branch_terms =
            xlogx(double(left_weights[i])) + xlogx(double(known - left_weights[i]));
    }
    candidates[blockIdx.x] = found;
}
