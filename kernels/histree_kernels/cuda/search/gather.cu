// Read the raw values of a node's rows: of all, or of those in open bins.
#include "block.cuh"
#include "search/segments.cuh"

// Every entry is an item of its segment.
extern "C" __global__ void __launch_bounds__(BLOCK)
    gather_entries(SortItems items, Batch batch, Dataset data) {
    for_each_tile(items, [&](const Place& place) {
        const Segment& segment = place.segment;
        if (!place.is_item()) {
            items.ranges[place.item()] = {};
            return;
        }
        const u32 row = data.rows[batch.nodes[segment.node].start + place.offset()];
        const Range range{u32(segment.first_tile * items.tile_size), u32(segment.n_items)};
        put_item(items, place.item(), range, key_of(value_at(data.columns[segment.feature], row)),
                 u32(place.offset()));
    });
}

// A block looks through `gather_rows` entries at a time, for those of one segment's open bins.
extern "C" __global__ void __launch_bounds__(BLOCK)
    gather_open_rows(SortItems items, Batch batch, Dataset data, i64 gather_rows,
                     BinItems* places) {
    const Progress& round = *items.progress;
    for (i64 turn = blockIdx.x; turn < round.n_gathers; turn += gridDim.x) {
        const i64 owner = owner_of(turn, round.first_segment, round.stop_segment,
                                   [&](i64 i) { return items.segments[i].first_gather; });
        const Segment& segment = items.segments[owner];
        const i64 feature = segment.feature, first_entry = batch.nodes[segment.node].start;
        const i64 start = first_entry + (turn - segment.first_gather) * gather_rows;
        const i64 stop = min(start + gather_rows, batch.nodes[segment.node].stop);
        BinItems* bins = places + (owner - round.first_segment) * data.most_bins;
        for (i64 entry = start + threadIdx.x; entry < stop; entry += blockDim.x) {
            const u32 row = data.rows[entry];
            BinItems& bin = bins[code_at(data, row, feature)];
            if (bin.size == 0) continue;
            put_item(items, bin.start + atomicAdd(&bin.n_filled, 1u), {bin.start, bin.size},
                     key_of(value_at(data.columns[feature], row)), u32(entry - first_entry));
        }
    }
}

// A thread for each row. CuPy's own cast to doubles would flush a float32 denormal to zero.
extern "C" __global__ void __launch_bounds__(BLOCK)
    gather_values(Dataset data, i64 feature, const u32* rows, i64 n_rows, double* values) {
    const i64 i = grid_thread();
    if (i < n_rows) values[i] = value_at(data.columns[feature], rows[i]);
}
