// Score the cuts between the sorted items of a segment, with a thread for each. It serves the full
// sort, where every item is a row, and the open bins of a histogram.
//
// A tile's sums are `2 * n_channels` long: those of its known items, and then of its missing ones.
#pragma once

#include "histograms/layout.cuh"
#include "search/best_threshold.cuh"
#include "search/segments.cuh"

// A thread's item: a row, a whole bin, or nothing.
struct Member {
    RowStats stats{};
    i64 first_counter = 0;  // of a bin's feature
    int bin = -1;
    bool is_missing = false;

    // Return what it adds to one channel of a sums vector.
    __device__ i64 sum(int channel, const Node& node, const Batch& batch, const Dataset& data,
                       const SplitParams& params) const {
        if (bin < 0) return stats.sum(channel, node, data, params);
        return Histogram{batch.histograms, params, first_counter, 0}.sum(bin, channel);
    }
};

__device__ inline Member member_at(const Place& place, const SortItems& items, const Batch& batch,
                                   const Dataset& data, const SplitParams& params) {
    Member member;
    if (!place.is_item()) return member;
    const Segment& segment = place.segment;
    const u32 id = items.ids[place.item()];
    member.is_missing = items.keys[place.item()] == MISSING_KEY;
    if (id & IS_BIN) {
        member.first_counter = histogram_of(batch, data, params, segment.node, segment.turn).first;
        member.bin = id & CODE_BITS;
    } else {
        const Node& node = batch.nodes[segment.node];
        member.stats = quantise_row(node, data, params, node.start + id);
    }
    return member;
}

// Tell whether a threshold may lie between this thread's item and the next.
__device__ inline bool is_gap(const Place& place, const SortItems& items, const Batch& batch,
                              const Dataset& data, const SplitParams& params) {
    const Segment& segment = place.segment;
    const i64 item = place.item();
    if (place.offset() + 1 >= segment.n_items || items.keys[item] == MISSING_KEY) return false;
    const auto is_closed = [](u32 id) { return (id & IS_BIN) && (id & IS_CLOSED); };
    const auto code_of = [&](u32 id) -> int {
        if (id & IS_BIN) return id & CODE_BITS;
        return code_at(data, data.rows[batch.nodes[segment.node].start + id], segment.feature);
    };
    const u32 id = items.ids[item], next_id = items.ids[item + 1];
    if (is_closed(id) || is_closed(next_id)) return false;
    if (items.keys[item + 1] == MISSING_KEY) return params.missing == LEARN;
    if (params.splitter == HIST && code_of(id) == code_of(next_id)) return false;
    return value_of(items.keys[item]) + params.min_gap < value_of(items.keys[item + 1]);
}

struct Cut {
    Scores scores;
    i64 left_weight, known_weight;

    __device__ double score() const { return fmax(scores.missing_right, scores.missing_left); }
};

// Score the cut after this thread's item. `bases` has the sums before each tile in its segment,
// and `totals` those of each segment.
__device__ inline Cut score_cut_after(const Place& place, const SortItems& items,
                                      const Batch& batch, const Dataset& data,
                                      const SplitParams& params, const i64* bases,
                                      const i64* totals) {
    const Node& node = batch.nodes[place.segment.node];
    const Member member = member_at(place, items, batch, data, params);
    const i64 width = n_channels(params);
    const i64 *base = bases + place.tile * 2 * width, *total = totals + place.position * 2 * width;
    const auto sums_of = [&](int channel) -> Sums {
        const i64 missing = params.missing == LEARN ? total[width + channel] : 0;
        const i64 own = member.is_missing ? 0 : member.sum(channel, node, batch, data, params);
        return {base[channel] + block_scan(own).inclusive, missing, total[channel] + missing};
    };

    bool is_cut = is_gap(place, items, batch, data, params);
    const Sums weight = sums_of(WEIGHT);
    const double least = least_side_weight(weight.total, node, params);
    const double lighter = double(min(weight.left, weight.total - weight.left));
    is_cut = is_cut && double(total[ROWS]) >= 2 * least - C45_TOLERANCE &&
             lighter * user_weight(1, node, params) >= least - C45_TOLERANCE;
    // `score_cut` asks for the weights again, and without any they are the rows.
    const auto reusing = [&](int channel) {
        const bool is_weight = channel == WEIGHT || (channel == ROWS && !params.is_weighted);
        return is_weight ? weight : sums_of(channel);
    };
    return {score_cut(is_cut, direction_of(data, place.segment.feature), reusing, node, params,
                      data.logs),
            weight.left, total[WEIGHT]};
}

__device__ inline double threshold_after(const Place& place, const SortItems& items) {
    return midpoint(value_of(items.keys[place.item()]), value_of(items.keys[place.item() + 1]));
}
