// Draw the features of large nodes, and find the ranges that their random cuts lie in.
#include "block.cuh"
#include "grow/draws.cuh"

// A block for each node. `decks` is scratch, and `is_drawn` starts as zeros: (nodes, features).
extern "C" __global__ void __launch_bounds__(BLOCK)
    draw_features(const Node* nodes, Dataset data, i64 n_wanted, i32* decks, u8* is_drawn) {
    const i64 first = blockIdx.x * data.n_features;
    const i64 n_drawn = draw_node_features(nodes[blockIdx.x], data, n_wanted, decks + first);
    for (i64 i = threadIdx.x; i < n_drawn; i += blockDim.x) is_drawn[first + decks[first + i]] = 1;
}

// `ranges` gets the two keys that draw_threshold takes.
extern "C" __global__ void __launch_bounds__(BLOCK)
    find_ranges(const Tile* tiles, Dataset data, const u8* is_drawn, u64* ranges) {
    const Job job(tiles, data);
    if (is_drawn && !is_drawn[job.pair]) return;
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
