// Gather the cells of the features that have open bins and, once they are sorted, sweep them.
#include "search/refine.cuh"

__device__ inline const u32* open_bins_of(const Segment& segment, const Batch& batch,
                                          const Dataset& data) {
    return batch.is_open + (segment.node * data.n_features + segment.feature) * MASK_WORDS;
}

// A block for each segment and a thread for each bin. `n_filled` starts as zeros.
extern "C" __global__ void __launch_bounds__(BLOCK)
    gather_bins(Cells cells, Batch batch, Dataset data, SplitParams params, u32* n_filled) {
    const Segment segment = cells.segments[blockIdx.x];
    const Histogram histogram(batch, data, params, segment.node, segment.feature);
    const int code = threadIdx.x;
    if (code > histogram.missing_code || histogram.sum(code, ROWS) == 0) return;
    const bool is_open = has_bit(open_bins_of(segment, batch, data), code);
    if (is_open && has_bit(data.is_mixed + segment.feature * MASK_WORDS, code)) return;
    const i64 cell = segment.start + atomicAdd(n_filled + blockIdx.x, 1u);
    cells.keys[cell] = key_of(data.edges[data.offsets[segment.feature] + code]);
    cells.ids[cell] = IS_BIN | (is_open || code == histogram.missing_code ? 0 : IS_CLOSED) | code;
}

// A block for each tile of a node's entries. Node i has segments firsts[i]:firsts[i + 1].
extern "C" __global__ void __launch_bounds__(BLOCK)
    gather_rows(const Tile* tiles, const i64* firsts, Cells cells, Batch batch, Dataset data,
                u32* n_filled) {
    const Tile& tile = tiles[blockIdx.x];
    const i64 first = firsts[tile.node], stop = firsts[tile.node + 1];
    for (i64 entry = tile.start + threadIdx.x; entry < tile.stop; entry += blockDim.x) {
        const i64 row = data.rows[entry];
        for (i64 i = first; i < stop; ++i) {
            const Segment& segment = cells.segments[i];
            const int code = data.codes[row * data.n_features + segment.feature];
            if (has_bit(open_bins_of(segment, batch, data), code) &&
                has_bit(data.is_mixed + segment.feature * MASK_WORDS, code)) {
                const i64 cell = segment.start + atomicAdd(n_filled + i, 1u);
                cells.keys[cell] = key_of(value_at(data.columns[segment.feature], row));
                cells.ids[cell] = u32(entry);
            }
        }
    }
}

// Fill `sums`, which is (tiles, channels).
extern "C" __global__ void __launch_bounds__(BLOCK)
    sum_tiles(Cells cells, Batch batch, Dataset data, SplitParams params, i64* sums) {
    const Member member(place_of_thread(cells), cells, batch, data, params);
    const i64 width = MOMENTS + n_moments(params);
    for (int channel = 0; channel < width; ++channel) {
        const i64 sum = block_sum(member.sum(channel));
        if (threadIdx.x == 0) sums[blockIdx.x * width + channel] = sum;
    }
}

// Replace each tile's sums by those of the tiles before it. A block for each segment and channel.
extern "C" __global__ void __launch_bounds__(BLOCK)
    accumulate_tiles(Cells cells, i64 tile_size, i64 width, i64* sums, i64* totals) {
    const Segment segment = cells.segments[blockIdx.x / width];
    const i64 n_tiles = (segment.stop - segment.start + tile_size - 1) / tile_size;
    i64* channel = sums + segment.first_tile * width + blockIdx.x % width;
    i64 carried = 0;
    for (i64 tile = threadIdx.x; tile - threadIdx.x < n_tiles; tile += blockDim.x) {
        const i64 own = tile < n_tiles ? channel[tile * width] : 0;
        const Scan scan = block_scan(own);
        if (tile < n_tiles) channel[tile * width] = carried + scan.inclusive - own;
        carried += scan.total;
    }
    if (threadIdx.x == 0) totals[blockIdx.x] = carried;
}

// Write each tile's best cut.
extern "C" __global__ void __launch_bounds__(BLOCK)
    sweep_tiles(Cells cells, Batch batch, Dataset data, SplitParams params, const i64* bases,
                const i64* totals, Split* splits) {
    const Place place = place_of_thread(cells);
    const Cut cut = score_cut_after(place, cells, batch, data, params, bases, totals);
    Best best;
    best.offer(cut.scores, i32(place.segment.feature), cut.threshold);
    best = block_best(best);
    const i64 node = place.segment.node;
    if (threadIdx.x == 0) splits[blockIdx.x] = best.as_split(node, batch.nodes[node], params);
}

// Block i finds the best of splits firsts[i]:firsts[i + 1], which are of node i.
extern "C" __global__ void __launch_bounds__(BLOCK)
    pick_winners(const Split* splits, const i64* firsts, const Node* nodes, SplitParams params,
                 Split* winners) {
    Best best;
    for (i64 i = firsts[blockIdx.x] + threadIdx.x; i < firsts[blockIdx.x + 1]; i += blockDim.x) {
        best.offer({splits[i].score, splits[i].threshold, splits[i].feature, splits[i].missing});
    }
    best = block_best(best);
    if (threadIdx.x == 0)
        winners[blockIdx.x] = best.as_split(blockIdx.x, nodes[blockIdx.x], params);
}
