// Choose each node's split among the candidates of its features.
#include "search/best_threshold.cuh"

// A warp for each node. Return the position of its best candidate, or -1 if none beats `rival`.
__device__ inline i64 find_best(const Candidate* candidates, Range range, const Best& rival) {
    const i64 first = i64(range.start) + threadIdx.x, stop = i64(range.start) + range.size;
    Best best = rival;
    for (i64 i = first; i < stop; i += WARP) best.offer(rank_of(candidates[i]));
    best = block_best(best);
    i64 position = -1;
    for (i64 i = first; i < stop; i += WARP) {
        if (best.feature != NO_FEATURE && candidates[i].feature == best.feature) position = i;
    }
    return block_max(position);
}

// While some segments wait for their round, their candidates are unwritten, and no node gets a
// winner.
extern "C" __global__ void __launch_bounds__(WARP)
    pick_thresholds(const Candidate* candidates, const Range* contenders, const Progress* progress,
                    Batch batch, SplitParams params, Candidate* winners) {
    const i64 node = blockIdx.x;
    const i64 best = is_finished(*progress) ? find_best(candidates, contenders[node], {}) : -1;
    if (threadIdx.x != 0) return;
    winners[node] =
        best >= 0 ? candidates[best] : Best{}.as_candidate(node, batch.nodes[node], params);
}

// Let the splits of categories challenge the winners of some nodes, which have these `ranges` of
// them. A new winner's branches are copied from `listed` to its node's room in `kept`.
extern "C" __global__ void __launch_bounds__(WARP)
    pick_subsets(const Candidate* candidates, const Range* ranges, const CategoryBranch* listed,
                 SplitParams params, const i64* rooms, CategoryBranch* kept, Candidate* winners) {
    const i64 node = candidates[ranges[blockIdx.x].start].node;
    const i64 best = find_best(candidates, ranges[blockIdx.x], rank_of(winners[node]));
    if (best < 0) return;
    Candidate split = candidates[best];
    const i64 n_listed = split.stop_category - split.first_category;
    for (i64 i = threadIdx.x; i < n_listed; i += WARP) {
        kept[rooms[node] + i] = listed[split.first_category + i];
    }
    split.first_category = rooms[node];
    split.stop_category = rooms[node] + n_listed;
    __syncthreads();
    if (threadIdx.x == 0) winners[node] = split;
}
