// Fill segments with the values of their nodes' rows.
#include "search/segments.cuh"

// Every entry is a cell, whose id is its position in the node.
extern "C" __global__ void __launch_bounds__(BLOCK)
    gather_entries(Cells cells, const Node* nodes, Dataset data) {
    const Place place = place_of_thread(cells);
    if (!place.is_cell()) return;
    const i64 entry = nodes[place.segment.node].start + place.cell - place.segment.start;
    cells.keys[place.cell] =
        key_of(value_at(data.columns[place.segment.feature], data.rows[entry]));
    cells.ids[place.cell] = u32(place.cell - place.segment.start);
}

// Only the entries in open bins are cells, whose ids are the entries.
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
