// The segments of a round, and their tiles. Only the device knows how many there are, so kernels
// are given a grid that fills the GPU, and its blocks take turns.
#pragma once

#include "search/sorting.cuh"
#include "tiles.cuh"

// An id is a position in the node, or these flags and a code.
constexpr u32 IS_BIN = 1u << 31, IS_CLOSED = 1u << 30, CODE_BITS = 0xff;

// A thread's item, in a kernel whose blocks have the size of a tile.
struct Place {
    const Segment& segment;
    i64 position;  // of the segment, within the round
    i64 tile;      // within the round

    __device__ i64 item() const { return tile * blockDim.x + threadIdx.x; }
    __device__ i64 offset() const { return item() - segment.first_tile * blockDim.x; }
    __device__ bool is_item() const { return offset() < segment.n_items; }
};

__device__ inline SortBuffers buffers_of(const SortItems& items) {
    return {items.keys, items.ids, items.capacity * items.tile_size};
}

__device__ inline i64 count_tiles(const Segment& segment, const SortItems& items) {
    return divide_up(segment.n_items, items.tile_size);
}

// Call `visit(position)` for this block's segments. Positions count through all rounds.
template <class Visit>
__device__ void for_each_segment(const SortItems& items, Visit visit) {
    const Progress& round = *items.progress;
    for (i64 i = round.first_segment + blockIdx.x; i < round.stop_segment; i += gridDim.x) visit(i);
}

// Call `visit(place)` for this block's tiles.
template <class Visit>
__device__ void for_each_tile(const SortItems& items, Visit visit) {
    const Progress& round = *items.progress;
    for (i64 tile = blockIdx.x; tile < round.n_tiles; tile += gridDim.x) {
        const i64 owner = owner_of(tile, round.first_segment, round.stop_segment,
                                   [&](i64 i) { return items.segments[i].first_tile; });
        visit(Place{items.segments[owner], owner - round.first_segment, tile});
    }
}

__device__ inline void put_item(const SortItems& items, i64 item, Range range, u64 key, u32 id) {
    items.ranges[item] = range;
    put_unsorted(buffers_of(items), item, range, key, id);
}
