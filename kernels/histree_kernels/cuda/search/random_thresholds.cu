// The random splitter on large nodes. Arrays are by node and searched feature, and start as zeros.
#include "grow/draws.cuh"
#include "search/best_threshold.cuh"
#include "tiles.cuh"

// A block's tile and feature.
struct Job {
    Tile tile;
    i64 feature, pair;

    __device__ Job(const Tiling& tiling, const Batch& batch)
        : tile(tile_of(tiling, blockIdx.x / batch.n_searched, batch.nodes)),
          feature(searched_feature(batch, tile.node, blockIdx.x % batch.n_searched)),
          pair(tile.node * batch.n_searched + blockIdx.x % batch.n_searched) {}
};

// `ranges` gets the two keys that draw_threshold takes.
extern "C" __global__ void __launch_bounds__(BLOCK)
    find_ranges(Tiling tiling, Batch batch, Dataset data, SplitParams params, u64* ranges) {
    const Job job(tiling, batch);
    if (is_categorical(data, job.feature)) return;
    u64 inverse_low = 0, high = 0;
    for (i64 entry = job.tile.start + threadIdx.x; entry < job.tile.stop; entry += blockDim.x) {
        const u64 key = key_of(value_at(data.columns[job.feature], data.rows[entry]));
        inverse_low = max(inverse_low, ~key);
        high = max(high, key == MISSING_KEY ? 0 : key);
    }
    inverse_low = block_max(inverse_low);
    high = block_max(high);
    if (threadIdx.x != 0) return;
    atomicMax(ranges + 2 * job.pair, inverse_low);
    atomicMax(ranges + 2 * job.pair + 1, high);
}

// `sums` gets the three parts of a Sums for each channel.
extern "C" __global__ void __launch_bounds__(BLOCK, 3)
    sum_sides(Tiling tiling, Batch batch, Dataset data, SplitParams params, const u64* ranges,
              u64* sums) {
    const Job job(tiling, batch);
    if (is_categorical(data, job.feature)) return;
    const Node& node = batch.nodes[job.tile.node];
    const u64* range = ranges + 2 * job.pair;
    const double threshold = draw_threshold(node, job.feature, range[0], range[1]);
    const int width = MOMENTS + n_moments(params);
    for (int channel = 0; channel < width; ++channel) {
        Sums own{0, 0, 0};
        for (i64 entry = job.tile.start + threadIdx.x; entry < job.tile.stop; entry += blockDim.x) {
            const double value = value_at(data.columns[job.feature], data.rows[entry]);
            const i64 amount =
                quantise_row(node, data, params, entry).sum(channel, node, data, params);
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

// A block for each node. A categorical feature has no rows on either side, and no score.
extern "C" __global__ void __launch_bounds__(BLOCK)
    score_random_cuts(Batch batch, Dataset data, SplitParams params, const u64* ranges,
                      const u64* sums, Candidate* winners) {
    const Node& node = batch.nodes[blockIdx.x];
    Best best;
    for (i64 turn = threadIdx.x; turn < batch.n_searched; turn += blockDim.x) {
        const i64 feature = searched_feature(batch, blockIdx.x, turn);
        const i64 pair = blockIdx.x * batch.n_searched + turn;
        const auto sums_of = [&](int channel) -> Sums {
            const u64* parts = sums + 3 * (pair * (MOMENTS + n_moments(params)) + channel);
            return {i64(parts[0]), i64(parts[1]), i64(parts[2])};
        };
        best.offer(score_cut(true, direction_of(data, feature), sums_of, node, params, data.logs),
                   i32(feature),
                   draw_threshold(node, feature, ranges[2 * pair], ranges[2 * pair + 1]));
    }
    best = block_best(best);
    if (threadIdx.x == 0) winners[blockIdx.x] = best.as_candidate(blockIdx.x, node, params);
}
