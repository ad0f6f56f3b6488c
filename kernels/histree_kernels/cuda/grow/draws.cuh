// Random draws: the twin of cpu/grow/draws.py.
#pragma once

#include "columns.cuh"

enum : u64 { DRAW_CHILD, DRAW_FEATURE, DRAW_THRESHOLD, DRAW_ROW };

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

// For a whole block. Tell whether any of some features varies in a node. All are tried on its first
// rows, so a constant one is read to the end only if the others are constant too.
__device__ inline bool any_varies(const Node& node, const Dataset& data, const i32* features,
                                  i64 n_features) {
    for (i64 entry = node.start + threadIdx.x; entry - threadIdx.x < node.stop;
         entry += blockDim.x) {
        for (i64 i = 0; i < n_features; ++i) {
            const Column column = data.columns[features[i]];
            const auto key_at = [&](i64 own) { return key_of(value_at(column, data.rows[own])); };
            if (__syncthreads_or(entry < node.stop && key_at(entry) != key_at(node.start)))
                return true;
        }
    }
    return false;
}

// For a whole block. Shuffle `n_wanted` features to the front of `deck`. If all are constant, the
// draw goes on, and the first that varies takes the place of one: a constant has no split to offer.
__device__ inline void draw_node_features(const Node& node, const Dataset& data, i64 n_wanted,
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
    if (any_varies(node, data, deck, n_wanted)) return;
    for (i64 turn = n_wanted; turn < data.n_features; ++turn) {
        draw(turn, turn + 1);
        if (!any_varies(node, data, deck + turn, 1)) continue;
        if (threadIdx.x == 0) deck[0] = deck[turn];
        __syncthreads();
        return;
    }
}
