// Make the items of segments from histograms.
//
// An open bin of mixed values has an item for each row. Any other bin that holds rows is one item,
// at its edge. So a single sweep scores the cuts inside bins and between them. The histogram tells
// where each bin's items begin, so they need sorting only within their bin.
#include "search/bounds.cuh"
#include "search/segments.cuh"

// A thread for each bin. Fill `is_open`, which is (segments, MASK_WORDS), and size the segments.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    open_bins(SortItems items, Batch batch, Dataset data, SplitParams params, i64 gather_rows,
              u32* is_open) {
    Progress& progress = *items.progress;
    for (i64 i = blockIdx.x; i < i64(progress.n_segments); i += gridDim.x) {
        Segment& segment = items.segments[i];
        const Node& node = batch.nodes[segment.node];
        const Histogram histogram = histogram_of(batch, data, params, segment.node, segment.turn);
        const u32* is_mixed = data.is_mixed + segment.feature * MASK_WORDS;
        const BinBounds bounds =
            bound_cuts(histogram, is_mixed, direction_of(data, segment.feature), node, params);
        const i64 n_entries = histogram.n_entries(threadIdx.x);
        // A bin whose entries are not counted may still hold the value that follows a cut.
        const bool opens = bounds.n_rows == 0 || bounds.upper_bound >= segment.least;
        const u32 mask = __ballot_sync(ALL_LANES, opens);
        if (threadIdx.x % WARP == 0) is_open[i * MASK_WORDS + threadIdx.x / WARP] = mask;

        const i64 n_gathered = opens && has_bit(is_mixed, threadIdx.x) ? n_entries : 0;
        const i64 n_items = block_sum(max(n_gathered, i64(n_entries > 0)));
        const i64 longest = block_max(n_gathered);
        if (threadIdx.x != 0) continue;
        segment.n_items = n_items;
        segment.n_gathers = longest > 0 ? divide_up(node.stop - node.start, gather_rows) : 0;
        atomicAdd(&progress.all_tiles, u64(count_tiles(segment, items)));
        atomicMax(&progress.longest, u64(longest));
    }
}

// A thread for each bin. Put the whole bins among the items, and make room for the rows of the
// others. `places` is (segments of the round, most_bins).
extern "C" __global__ void __launch_bounds__(BLOCK, 4)
    gather_bins(SortItems items, Batch batch, Dataset data, SplitParams params, const u32* is_open,
                BinItems* places) {
    for_each_segment(items, [&](i64 i) {
        const Segment& segment = items.segments[i];
        const Histogram histogram = histogram_of(batch, data, params, segment.node, segment.turn);
        const int code = threadIdx.x;
        const bool opens = has_bit(is_open + i * MASK_WORDS, code);
        const bool is_gathered =
            opens && has_bit(data.is_mixed + segment.feature * MASK_WORDS, code);
        const i64 n_entries = histogram.n_entries(code);
        const i64 size = is_gathered ? n_entries : n_entries > 0;
        const i64 first = segment.first_tile * items.tile_size;
        const u32 start = u32(first + block_scan(size).inclusive - size);
        if (code <= histogram.missing_code) {
            const i64 row = i - items.progress->first_segment;
            places[row * data.most_bins + code] = {start, is_gathered ? u32(size) : 0, 0};
        }
        if (size > 0 && !is_gathered) {
            const u64 key = key_of(data.edges[data.offsets[segment.feature] + code]);
            put_item(items, start, {start, 1}, key, IS_BIN | (opens ? 0 : IS_CLOSED) | code);
        }
        const i64 stop = first + count_tiles(segment, items) * items.tile_size;
        for (i64 spare = first + segment.n_items + code; spare < stop; spare += blockDim.x) {
            items.ranges[spare] = {};
        }
    });
}
