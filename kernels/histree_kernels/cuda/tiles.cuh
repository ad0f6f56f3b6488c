// Find a block's share of the work from prefix sums, so that the host lists no tiles.
#pragma once

#include "records.cuh"

__device__ inline i64 divide_up(i64 amount, i64 size) { return (amount + size - 1) / size; }

// Return the last i in [low, high) whose `first_of(i)`, which never falls, is at most `index`.
template <class FirstOf>
__device__ i64 owner_of(i64 index, i64 low, i64 high, FirstOf first_of) {
    while (high - low > 1) {
        const i64 middle = (low + high) / 2;
        (first_of(middle) <= index ? low : high) = middle;
    }
    return low;
}

// Return a tile, whose `node` is the position of its range. `range_of` gives the node or the job
// at a position.
template <class RangeOf>
__device__ Tile find_tile(const Tiling& tiling, i64 index, RangeOf range_of) {
    const i64 owner = owner_of(index, 0, tiling.n_ranges, [&](i64 i) { return tiling.firsts[i]; });
    const auto* range = range_of(owner);
    const i64 start = range->start + (index - tiling.firsts[owner]) * tiling.tile_rows;
    return {owner, start, min(start + tiling.tile_rows, range->stop)};
}

template <class Record>
__device__ Tile tile_of(const Tiling& tiling, i64 index, const Record* ranges) {
    return find_tile(tiling, index, [&](i64 i) { return ranges + i; });
}
