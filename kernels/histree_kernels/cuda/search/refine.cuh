// The cuts between the sorted items of a segment.
//
// An open bin of mixed values has an item for each row. Any other bin that holds rows is one item,
// at its edge. So a single sweep scores the cuts inside bins and between them.
#pragma once

#include "histograms/layout.cuh"
#include "search/best_threshold.cuh"
#include "search/segments.cuh"

// An id is an entry, or these flags and a code.
constexpr u32 IS_BIN = 1u << 31, IS_CLOSED = 1u << 30, CODE_BITS = 0xff;

// A thread's item.
struct Member {
    Histogram histogram;
    RowStats stats{};
    int bin = -1;

    __device__ Member(const Place& place, const SortItems& items, const Batch& batch,
                      const Dataset& data, const SplitParams& params)
        : histogram(batch, data, params, place.segment.node, place.segment.feature) {
        if (!place.is_item()) return;
        const u32 id = items.ids[place.item];
        if (id & IS_BIN) {
            bin = id & CODE_BITS;
        } else {
            stats = quantise_row(batch.nodes[place.segment.node], data, id);
        }
    }

    __device__ i64 sum(int channel) const {
        return bin >= 0 ? histogram.sum(bin, channel) : stats.sum(channel);
    }
};

struct Cut {
    Scores scores;
    double threshold;
};

// Score the cut after this thread's item. `bases` has the sums before each tile in its segment,
// and `totals` those of each segment.
__device__ inline Cut score_cut_after(const Place& place, const SortItems& items,
                                      const Batch& batch, const Dataset& data,
                                      const SplitParams& params, const i64* bases,
                                      const i64* totals) {
    const Segment& segment = place.segment;
    const auto is_closed = [](u32 id) { return (id & IS_BIN) && (id & IS_CLOSED); };
    const auto code_of = [&](u32 id) -> u32 {
        if (id & IS_BIN) return id & CODE_BITS;
        return data.codes[data.rows[id] * data.n_features + segment.feature];
    };
    bool is_cut = false;
    double threshold = 0.0;
    if (place.item + 1 < segment.stop) {
        const u64 key = items.keys[place.item], next_key = items.keys[place.item + 1];
        const u32 id = items.ids[place.item], next_id = items.ids[place.item + 1];
        is_cut = key != next_key && !is_closed(id) && !is_closed(next_id) &&
                 (params.splitter == BEST || code_of(id) != code_of(next_id));
        threshold = midpoint(value_of(key), value_of(next_key));
    }

    const Member member(place, items, batch, data, params);
    const i64 width = MOMENTS + n_moments(params);
    const auto sums_of = [&](int channel) -> Sums {
        return {bases[blockIdx.x * width + channel] + block_scan(member.sum(channel)).inclusive,
                member.histogram.sum(member.histogram.missing_code, channel),
                totals[place.position * width + channel]};
    };
    return {score_cut(is_cut, sums_of, batch.nodes[segment.node], params, data.logs), threshold};
}
