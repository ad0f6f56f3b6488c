// Find each sorted segment's best cut: the twin of cpu/search/full_sort_search.py and refine.py.
#include "search/sweep.cuh"

// Fill `sums`, which is (tiles, 2, channels).
extern "C" __global__ void __launch_bounds__(BLOCK)
    sum_tiles(SortItems items, Batch batch, Dataset data, SplitParams params, i64* sums) {
    const int width = n_channels(params);
    for_each_tile(items, [&](const Place& place) {
        const Member member = member_at(place, items, batch, data, params);
        const bool has_missing = __syncthreads_or(member.is_missing);
        for (int channel = 0; channel < width; ++channel) {
            const i64 own =
                          member.sum(channel, batch.nodes[place.segment.node], batch, data, params),
                      all = block_sum(own);
            const i64 missing = has_missing ? block_sum(member.is_missing ? own : 0) : 0;
            if (threadIdx.x != 0) continue;
            sums[place.tile * 2 * width + channel] = all - missing;
            sums[place.tile * 2 * width + width + channel] = missing;
        }
    });
}

// Replace each tile's sums by those of the tiles before it. A warp takes a segment's channel.
extern "C" __global__ void __launch_bounds__(WARP)
    accumulate_tiles(SortItems items, SplitParams params, i64* sums, i64* totals) {
    const Progress& round = *items.progress;
    const i64 width = 2 * n_channels(params);
    const i64 n_totals = (round.stop_segment - round.first_segment) * width;
    for (i64 i = blockIdx.x; i < n_totals; i += gridDim.x) {
        const Segment& segment = items.segments[round.first_segment + i / width];
        i64* channel = sums + segment.first_tile * width + i % width;
        const i64 total = exclusive_sums(channel, count_tiles(segment, items), width);
        if (threadIdx.x == 0) totals[i] = total;
    }
}

// Write each tile's best score and its number of allowed cuts, unless it is a whole segment.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    score_tiles(SortItems items, Batch batch, Dataset data, SplitParams params, const i64* bases,
                const i64* totals, double* scores, i32* n_cuts) {
    for_each_tile(items, [&](const Place& place) {
        if (count_tiles(place.segment, items) == 1) return;
        const double own =
            score_cut_after(place, items, batch, data, params, bases, totals).score();
        const double best = block_max(own);
        const int n_allowed = __syncthreads_count(own >= 0.0);
        if (threadIdx.x != 0) return;
        scores[place.tile] = best;
        n_cuts[place.tile] = n_allowed;
    });
}

// Write each segment's first cut within the tolerance of its best, by scoring that tile again.
extern "C" __global__ void __launch_bounds__(BLOCK, 1)
    pick_cuts(SortItems items, Batch batch, Dataset data, SplitParams params, const i64* bases,
              const i64* totals, const double* scores, const i32* n_cuts, Candidate* candidates) {
    for_each_segment(items, [&](i64 position) {
        const Segment& segment = items.segments[position];
        const Node& node = batch.nodes[segment.node];
        const double tolerance =
            params.score_tolerance * node.weight * node.weight_factor / node.weight_divisor;
        const i64 first = segment.first_tile, stop = first + count_tiles(segment, items);
        double least = 0.0;
        i64 tile = first, n_allowed = 0;
        if (stop - first > 1) {
            double best = NO_SCORE;
            for (i64 i = first + threadIdx.x; i < stop; i += blockDim.x) {
                best = fmax(best, scores[i]);
                n_allowed += n_cuts[i];
            }
            n_allowed = block_sum(n_allowed);
            least = fmax(block_max(best) - tolerance, 0.0);
            tile += threadIdx.x;
            while (tile < stop && scores[tile] < least) tile += blockDim.x;
            tile = min(block_min(tile), stop - 1);
        }
        const Place place{segment, position - items.progress->first_segment, tile};
        const Cut cut = score_cut_after(place, items, batch, data, params, bases, totals);
        if (stop - first == 1) {
            n_allowed = __syncthreads_count(cut.score() >= 0.0);
            least = fmax(block_max(cut.score()) - tolerance, 0.0);
        }
        const u32 winner = block_min(cut.score() >= least ? threadIdx.x : blockDim.x - 1);
        if (threadIdx.x != winner) return;

        Best best;
        if (n_allowed > 0) {
            best.offer(cut.scores, i32(segment.feature), threshold_after(place, items));
        }
        Candidate found = best.as_candidate(segment.node, node, params);
        found.low_branch = cut.scores.low_branch;
        found.n_cuts = n_allowed;
        found.known_weight = double(cut.known_weight);
        found.branch_terms =
            xlogx(double(cut.left_weight)) + xlogx(double(cut.known_weight - cut.left_weight));
        candidates[position] = found;
    });
}
