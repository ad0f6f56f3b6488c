// What the kernels of boosting share. ../../boosting.py draws a word.
#pragma once

#include "columns.cuh"
#include "grow/draws.cuh"

__device__ inline i64 gradient_offset(const TreeSetup& setup) {
    return 1ll << (setup.gradient_bits - 1);
}

__device__ inline i64 word_of(i64 gradient, i64 hessian, const TreeSetup& setup) {
    return (1ll << COUNT_SHIFT) + (hessian << (setup.gradient_bits + GUARD_BITS)) +
           gradient_offset(setup) + gradient;
}

// With its offset.
__device__ inline i64 gradient_field(i64 word, const TreeSetup& setup) {
    return word & ((1ll << (setup.gradient_bits + GUARD_BITS)) - 1);
}

__device__ inline i64 hessian_field(i64 word, const TreeSetup& setup) {
    return (word & ((1ll << COUNT_SHIFT) - 1)) >> (setup.gradient_bits + GUARD_BITS);
}

__device__ inline bool is_drawn(const BoostData& rows, const TreeSetup& setup, i64 row) {
    return rows.roles[row] == TRAINING &&
           i64(hash_of(setup.seed, DRAW_ROW, row) >> 2) < setup.draw_limit;
}

// `sides` are those of the node.
__device__ inline int side_of(const BoostNode& node, const u8* sides, const Dataset& data,
                              i64 row) {
    const int side = sides[code_at(data, row, node.feature)];
    return side == BY_VALUE ? value_at(data.columns[node.feature], row) > node.threshold : side;
}

__device__ inline i64 leaf_of(const BoostNode* nodes, const u8* sides, const Dataset& data,
                              i64 row) {
    i64 at = 0;
    while (nodes[at].is_split)
        at = nodes[at].left + side_of(nodes[at], sides + at * N_CODES, data, row);
    return at;
}
