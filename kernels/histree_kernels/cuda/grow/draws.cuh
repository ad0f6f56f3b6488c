// Random draws: the twin of cpu/grow/draws.py.
#pragma once

#include "columns.cuh"

enum : u64 { DRAW_CHILD, DRAW_FEATURE, DRAW_THRESHOLD };

__device__ inline u64 hash_of(u64 seed, u64 purpose, u64 index) {
    u64 state = seed + (4 * index + purpose + 1) * 0x9E3779B97F4A7C15ull;
    state = (state ^ (state >> 30)) * 0xBF58476D1CE4E5B9ull;
    state = (state ^ (state >> 27)) * 0x94D049BB133111EBull;
    return state ^ (state >> 31);
}

// `inverse_low` and `high` are the largest of ~key and of key over the known values, or 0.
__device__ inline double draw_threshold(const Node& node, i64 feature, u64 inverse_low,
                                        u64 high_key) {
    if (~inverse_low >= high_key) return infinity();
    const double low = value_of(~inverse_low), high = value_of(high_key);
    const double fraction = double(hash_of(node.seed, DRAW_THRESHOLD, feature) >> 11) * 0x1p-53;
    const double threshold = low * (1.0 - fraction) + high * fraction;
    return low <= threshold && threshold < high ? threshold : low;
}

__device__ inline bool varies(const Node& node, const Dataset& data, i64 feature) {
    const Column column = data.columns[feature];
    const u64 first = key_of(value_at(column, data.rows[node.start]));
    for (i64 start = node.start; start < node.stop; start += blockDim.x) {
        const i64 entry = start + threadIdx.x;
        if (__syncthreads_or(entry < node.stop &&
                             key_of(value_at(column, data.rows[entry])) != first)) {
            return true;
        }
    }
    return false;
}

// For a whole block. Shuffle the drawn features to the front of `deck`, and return their number.
__device__ inline i64 draw_node_features(const Node& node, const Dataset& data, i64 n_wanted,
                                         i32* deck) {
    __syncthreads();  // the last node's deck may still be in use
    for (i64 i = threadIdx.x; i < data.n_features; i += blockDim.x) deck[i] = i32(i);
    const auto draw = [&](i64 first_turn, i64 stop_turn) {
        __syncthreads();
        for (i64 turn = first_turn; threadIdx.x == 0 && turn < stop_turn; ++turn) {
            const i64 pick =
                turn + hash_of(node.seed, DRAW_FEATURE, turn) % (data.n_features - turn);
            const i32 feature = deck[pick];
            deck[pick] = deck[turn];
            deck[turn] = feature;
        }
        __syncthreads();
    };
    draw(0, n_wanted);
    i64 turn = 0;
    while (!varies(node, data, deck[turn]) && turn + 1 < data.n_features) {
        if (++turn >= n_wanted) draw(turn, turn + 1);
    }
    return max(n_wanted, turn + 1);
}

// A block's tile and feature.
struct Job {
    const Tile& tile;
    i64 feature, pair;

    __device__ Job(const Tile* tiles, const Dataset& data)
        : tile(tiles[blockIdx.x / data.n_features]),
          feature(blockIdx.x % data.n_features),
          pair(tile.node * data.n_features + feature) {}
};
