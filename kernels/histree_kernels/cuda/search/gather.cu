// Fill segments with the values of their nodes' rows.
#include "search/segments.cuh"

// Every entry is an item, whose id is its position in the node.
extern "C" __global__ void __launch_bounds__(BLOCK)
    gather_entries(SortItems items, const Node* nodes, Dataset data) {
    const Place place = place_of_thread(items);
    if (!place.is_item()) return;
    const i64 entry = nodes[place.segment.node].start + place.item - place.segment.start;
    items.keys[place.item] =
        key_of(value_at(data.columns[place.segment.feature], data.rows[entry]));
    items.ids[place.item] = u32(place.item - place.segment.start);
}

// Only the entries in open bins are items, whose ids are the entries.
// A block for each tile of a node's entries. Node i has segments firsts[i]:firsts[i + 1].
extern "C" __global__ void __launch_bounds__(BLOCK)
    gather_rows(const Tile* tiles, const i64* firsts, SortItems items, Batch batch, Dataset data,
                u32* n_filled) {
    const Tile& tile = tiles[blockIdx.x];
    const i64 first = firsts[tile.node], stop = firsts[tile.node + 1];
    for (i64 entry = tile.start + threadIdx.x; entry < tile.stop; entry += blockDim.x) {
        const i64 row = data.rows[entry];
        for (i64 i = first; i < stop; ++i) {
            const Segment& segment = items.segments[i];
            const int code = data.codes[row * data.n_features + segment.feature];
            if (has_bit(open_bins_of(segment, batch, data), code) &&
                has_bit(data.is_mixed + segment.feature * MASK_WORDS, code)) {
                const i64 item = segment.start + atomicAdd(n_filled + i, 1u);
                items.keys[item] = key_of(value_at(data.columns[segment.feature], row));
                items.ids[item] = u32(entry);
            }
        }
    }
}
