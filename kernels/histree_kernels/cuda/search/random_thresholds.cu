// The random splitter on large nodes. Arrays are by node and feature, and start as zeros.
// `is_drawn` is null if every feature is.
#include "grow/draws.cuh"
#include "search/best_threshold.cuh"

// `sums` gets the three parts of a Sums for each channel.
extern "C" __global__ void __launch_bounds__(BLOCK)
    sum_sides(const Tile* tiles, const Node* nodes, Dataset data, SplitParams params,
              const u8* is_drawn, const u64* ranges, u64* sums) {
    const Job job(tiles, data);
    if (is_drawn && !is_drawn[job.pair]) return;
    const Node& node = nodes[job.tile.node];
    const u64* range = ranges + 2 * job.pair;
    const double threshold = draw_threshold(node, job.feature, range[0], range[1]);
    const int width = MOMENTS + n_moments(params);
    for (int channel = 0; channel < width; ++channel) {
        Sums own{0, 0, 0};
        for (i64 entry = job.tile.start + threadIdx.x; entry < job.tile.stop; entry += blockDim.x) {
            const double value = value_at(data.columns[job.feature], data.rows[entry]);
            const i64 amount = quantise_row(node, data, entry).sum(channel);
            own.left += value <= threshold ? amount : 0;
            own.missing += value != value ? amount : 0;
            own.total += amount;
        }
        own = {block_sum(own.left), block_sum(own.missing), block_sum(own.total)};
        if (threadIdx.x != 0) continue;
        u64* parts = sums + 3 * (job.pair * width + channel);
        atomicAdd(parts, u64(own.left));
        atomicAdd(parts + 1, u64(own.missing));
        atomicAdd(parts + 2, u64(own.total));
    }
}

// A block for each node. A feature that was not drawn has no rows on either side, and no score.
extern "C" __global__ void __launch_bounds__(BLOCK)
    score_random_cuts(const Node* nodes, Dataset data, SplitParams params, const u64* ranges,
                      const u64* sums, Candidate* winners) {
    const Node& node = nodes[blockIdx.x];
    Best best;
    for (i64 feature = threadIdx.x; feature < data.n_features; feature += blockDim.x) {
        const i64 pair = blockIdx.x * data.n_features + feature;
        const auto sums_of = [&](int channel) -> Sums {
            const u64* parts = sums + 3 * (pair * (MOMENTS + n_moments(params)) + channel);
            return {i64(parts[0]), i64(parts[1]), i64(parts[2])};
        };
        best.offer(score_cut(true, sums_of, node, params, data.logs), i32(feature),
                   draw_threshold(node, feature, ranges[2 * pair], ranges[2 * pair + 1]));
    }
    best = block_best(best);
    if (threadIdx.x == 0) winners[blockIdx.x] = best.as_candidate(blockIdx.x, node, params);
}
