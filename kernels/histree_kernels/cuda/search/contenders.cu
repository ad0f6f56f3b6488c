// List the features whose bounds reach their node's incumbent, so that only those are refined.
#include "block.cuh"

// A warp for each node makes a segment of each contender, and notes their range in `contenders`.
extern "C" __global__ void __launch_bounds__(WARP)
    list_contenders(SortItems items, Batch batch, const double* upper_bounds,
                    const double* incumbents, Range* contenders) {
    const i64 node = blockIdx.x;
    const auto contends = [&](i64 turn) {
        return turn < batch.n_searched &&
               upper_bounds[node * batch.n_searched + turn] >= incumbents[node];
    };
    u32 n_found = 0;
    for (i64 turn = threadIdx.x; turn < batch.n_searched; turn += WARP) n_found += contends(turn);
    n_found = block_sum(n_found);
    u32 next = 0;
    if (threadIdx.x == 0) {
        next = u32(atomicAdd(&items.progress->n_segments, u64(n_found)));
        contenders[node] = {next, n_found};
    }
    next = __shfl_sync(ALL_LANES, next, 0);
    for (i64 turn = threadIdx.x; turn - threadIdx.x < batch.n_searched; turn += WARP) {
        const u32 lanes = __ballot_sync(ALL_LANES, contends(turn));
        if (contends(turn)) {
            items.segments[next + __popc(lanes & lanes_before())] = {
                node, searched_feature(batch, node, turn), turn, incumbents[node]};
        }
        next += __popc(lanes);
    }
}
