// Gather the items of the features that have open bins and, once they are sorted, sweep them.
#include "search/refine.cuh"

// A block for each segment and a thread for each bin. `n_filled` starts as zeros.
extern "C" __global__ void __launch_bounds__(BLOCK)
    gather_bins(SortItems items, Batch batch, Dataset data, SplitParams params, u32* n_filled) {
    const Segment segment = items.segments[blockIdx.x];
    const Histogram histogram(batch, data, params, segment.node, segment.feature);
    const int code = threadIdx.x;
    if (code > histogram.missing_code || histogram.sum(code, ROWS) == 0) return;
    const bool is_open = has_bit(open_bins_of(segment, batch, data), code);
    if (is_open && has_bit(data.is_mixed + segment.feature * MASK_WORDS, code)) return;
    const i64 item = segment.start + atomicAdd(n_filled + blockIdx.x, 1u);
    items.keys[item] = key_of(data.edges[data.offsets[segment.feature] + code]);
    items.ids[item] = IS_BIN | (is_open || code == histogram.missing_code ? 0 : IS_CLOSED) | code;
}

// Fill `sums`, which is (tiles, channels).
extern "C" __global__ void __launch_bounds__(BLOCK)
    sum_tiles(SortItems items, Batch batch, Dataset data, SplitParams params, i64* sums) {
    const Member member(place_of_thread(items), items, batch, data, params);
    const i64 width = MOMENTS + n_moments(params);
    for (int channel = 0; channel < width; ++channel) {
        const i64 sum = block_sum(member.sum(channel));
        if (threadIdx.x == 0) sums[blockIdx.x * width + channel] = sum;
    }
}

// Write each tile's best cut.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    sweep_tiles(SortItems items, Batch batch, Dataset data, SplitParams params, const i64* bases,
                const i64* totals, Candidate* splits) {
    const Place place = place_of_thread(items);
    const Cut cut = score_cut_after(place, items, batch, data, params, bases, totals);
    Best best;
    best.offer(cut.scores, i32(place.segment.feature), cut.threshold);
    best = block_best(best);
    const i64 node = place.segment.node;
    if (threadIdx.x == 0) splits[blockIdx.x] = best.as_candidate(node, batch.nodes[node], params);
}

// Block i finds the best of splits firsts[i]:firsts[i + 1], which are of node i.
extern "C" __global__ void __launch_bounds__(BLOCK)
    pick_winners(const Candidate* splits, const i64* firsts, const Node* nodes, SplitParams params,
                 Candidate* winners) {
    Best best;
    for (i64 i = firsts[blockIdx.x] + threadIdx.x; i < firsts[blockIdx.x + 1]; i += blockDim.x) {
        best.offer(
            {splits[i].score, splits[i].threshold, splits[i].feature, splits[i].missing_branch});
    }
    best = block_best(best);
    if (threadIdx.x == 0)
        winners[blockIdx.x] = best.as_candidate(blockIdx.x, nodes[blockIdx.x], params);
}
