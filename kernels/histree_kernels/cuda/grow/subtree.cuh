// Split small nodes, each in one block with a thread for each row, and with no histogram.
// A launch grows one depth; the nodes never leave the device.
#pragma once

#include "categories/splits.cuh"
#include "partition/sides.cuh"
#include "statistics/nodes.cuh"

// The rows of the node in hand, by thread.
struct Members {
    u32 rows[BLOCK];
    RowStats stats[BLOCK];
    u64 keys[BLOCK], sorted_keys[BLOCK];
    u8 order[BLOCK];
};

// Return the place of this thread's key among the block's first `n_keys`, which are in shared
// memory. All threads read each key at once, so for so few this beats a sort's many barriers.
__device__ inline int rank_in_block(const u64* keys, int n_keys) {
    const int own = threadIdx.x;
    const u64 key = keys[own];
    int rank = 0;
    for (int i = 0; i < n_keys; ++i) rank += keys[i] < key || (keys[i] == key && i < own);
    return rank;
}

__device__ inline void offer_best_cut(Best& best, i32 feature, const Node& node, Members& members,
                                      const Dataset& data, const SplitParams& params) {
    const int i = threadIdx.x, n_rows = int(node.stop - node.start);
    const u64 key = i < n_rows ? key_of(value_at(data.columns[feature], members.rows[i])) : 0;
    members.keys[i] = key;
    const int n_known = n_rows - __syncthreads_count(key == MISSING_KEY);
    if (i < n_rows) {
        const int rank = rank_in_block(members.keys, n_rows);
        members.sorted_keys[rank] = key;
        members.order[rank] = u8(i);
    }
    __syncthreads();
    const u64* sorted = members.sorted_keys;
    if (sorted[0] == sorted[n_rows - 1]) return;

    const auto code_of = [&](int rank) {
        return code_at(data, members.rows[members.order[rank]], feature);
    };
    const bool is_cut = i + 1 < n_rows && sorted[i] != sorted[i + 1] &&
                        (params.splitter == BEST || code_of(i) != code_of(i + 1));
    const auto sums_of = [&](int channel) -> Sums {
        if (channel == ROWS) return {i + 1, n_rows - n_known, n_rows};
        const i64 own =
            i < n_rows ? members.stats[members.order[i]].sum(channel, node, data, params) : 0;
        const Scan scan = block_scan(own);
        return {scan.inclusive, n_known < n_rows ? block_sum(i < n_known ? 0 : own) : 0,
                scan.total};
    };
    const Scores scores =
        score_cut(is_cut, direction_of(data, feature), sums_of, node, params, data.logs);
    if (is_cut) best.offer(scores, feature, midpoint(value_of(sorted[i]), value_of(sorted[i + 1])));
}

__device__ inline void offer_random_cut(Best& best, i32 feature, const Node& node,
                                        const Members& members, const Dataset& data,
                                        const SplitParams& params) {
    const bool is_row = threadIdx.x < node.stop - node.start;
    const double value =
        is_row ? value_at(data.columns[feature], members.rows[threadIdx.x]) : not_a_number();
    const u64 key = key_of(value), inverse_low = block_max(~key);
    const u64 high = block_max(key == MISSING_KEY ? 0 : key);
    const double threshold = draw_threshold(node, feature, inverse_low, high);
    const auto sums_of = [&](int channel) -> Sums {
        const i64 own = is_row ? members.stats[threadIdx.x].sum(channel, node, data, params) : 0;
        return {block_sum(value <= threshold ? own : 0), block_sum(value != value ? own : 0),
                block_sum(own)};
    };
    best.offer(
        score_cut(threadIdx.x == 0, direction_of(data, feature), sums_of, node, params, data.logs),
        feature, threshold);
}

// The features that a node searches.
struct Searched {
    const i32* drawn;  // null if all are
    i32 n_features;

    __device__ i32 operator[](i32 turn) const { return drawn ? drawn[turn] : turn; }
};

__device__ inline Best best_threshold(const Node& node, const Searched& features,
                                      const Dataset& data, const SplitParams& params) {
    __shared__ Members members;
    __syncthreads();
    if (threadIdx.x < node.stop - node.start) {
        members.rows[threadIdx.x] = data.rows[node.start + threadIdx.x];
        members.stats[threadIdx.x] = quantise_row(node, data, params, node.start + threadIdx.x);
    }
    Best best;
    for (i32 turn = 0; turn < features.n_features; ++turn) {
        if (is_categorical(data, features[turn])) continue;
        if (params.splitter == RANDOM) {
            offer_random_cut(best, features[turn], node, members, data, params);
        } else {
            offer_best_cut(best, features[turn], node, members, data, params);
        }
    }
    return block_best(best);
}

// Replace `split` by a split of categories, if one is better. Its branches go to `kept`.
__device__ inline void offer_subsets(Candidate& split, CategoryBranch* kept, const Node& node,
                                     const Searched& features, const Dataset& data,
                                     const SplitParams& params, const CategoryTables& tables) {
    for (i32 turn = 0; turn < features.n_features; ++turn) {
        const i32 feature = features[turn];
        if (!is_categorical(data, feature)) continue;
        const i64 own_rows = blockDim.x + SPARE_SUMS;
        Groups groups(tables, blockIdx.x * own_rows, (blockIdx.x + 1) * own_rows, params);
        group_entries(groups, feature, node, data, params);
        Best best = rank_of(split);
        const Candidate found =
            split_groups(groups, feature, score_to_beat(best), node, data, params);
        best.offer(rank_of(found));
        if (best.feature != feature) continue;
        split = found;
        if (threadIdx.x < split.stop_category) kept[threadIdx.x] = groups.listed[threadIdx.x];
    }
    __syncthreads();
}

__device__ inline void add_test(const Node& node, const Candidate& split,
                                const CategoryBranch* kept, const SubtreeOutput& output) {
    __shared__ u32 first;
    if (threadIdx.x == 0) {
        first = atomicAdd(output.counts + N_LISTED, u32(split.stop_category));
        output.tests[atomicAdd(output.counts + N_TESTS, 1u)] = {node.id,
                                                                0.0,
                                                                0.0,
                                                                first,
                                                                first + split.stop_category,
                                                                split.feature,
                                                                split.kind,
                                                                LEFT,
                                                                split.other_branch};
    }
    __syncthreads();
    if (threadIdx.x < split.stop_category) output.listed[first + threadIdx.x] = kept[threadIdx.x];
}

// Partition a node's entries in place, and return where the right child's begin.
__device__ inline i64 divide(const Node& node, const Candidate& split, const CategoryBranch* kept,
                             const Dataset& data) {
    const i64 entry = node.start + threadIdx.x;
    const bool is_row = entry < node.stop;
    const u32 row = is_row ? data.rows[entry] : 0;
    const double weight = is_row && data.weights ? data.weights[entry] : 0.0;
    const bool is_left =
        is_row && !goes_right(value_at(data.columns[split.feature], row), split, kept);
    const Scan scan = block_count(is_left);
    __syncthreads();
    if (is_row) {
        const i64 to =
            is_left ? node.start + scan.inclusive - 1 : entry + scan.total - scan.inclusive;
        data.rows[to] = row;
        if (data.weights) data.weights[to] = weight;
    }
    return node.start + scan.total;
}

// `child` is in shared memory, and is complete for the first thread only.
__device__ inline void compute_statistics(Node& child, const Dataset& data,
                                          const SplitParams& params, double* value) {
    __shared__ Summary summary;
    if (threadIdx.x == 0) summary = {};
    const auto deliver = [&](int k, u64 high, u64 low) {
        value[k] = class_weight(high, low, summary, data);
    };
#pragma unroll 1
    for (int pass = 0, output = 0; pass < N_PASSES; ++pass) {
        __syncthreads();
        make_pass(pass, child.start, child.stop, child, data, params, summary, deliver);
        if (!IS_REGRESSION || pass != SUMS || ++output == params.n_outputs) continue;
        __syncthreads();
        if (threadIdx.x == 0) next_output(child, summary, data, params, value);
        pass = -1;
    }
    __syncthreads();
    if (threadIdx.x == 0) finish_node(child, summary, data, params, value);
}

// The nodes of one depth, whose ids are positions in `grown`. Those that a warp can hold fill a
// queue from its front, and the others from its back.
struct Queue {
    Node* nodes;
    i64 size;
    u32* counts;  // of the two kinds

    __device__ Node& at(i64 turn, bool is_wide) const {
        return nodes[is_wide ? size - 1 - turn : turn];
    }
};

// Split the nodes of one `step` that suit the size of the blocks. `queues` is (2, queue_size), and
// the steps use its halves in turn. `decks` is (blocks, features) scratch, or null if every feature
// is drawn.
template <bool HAS_CATEGORIES>
__device__ void split_queue(Node* queues, i64 queue_size, i64 step, const Dataset& data,
                            const SplitParams& params, i32* decks, const CategoryTables& tables,
                            const SubtreeOutput& output) {
    __shared__ Node child;
    __shared__ Node* queued;  // the first thread's latest child, if that is in a queue
    __shared__ u32 first_child;
    __shared__ CategoryBranch kept[HAS_CATEGORIES ? BLOCK : 1];
    const auto queue_at = [&](i64 i) {
        return Queue{queues + i % 2 * queue_size, queue_size, output.counts + QUEUED + 2 * i};
    };
    const bool is_wide = blockDim.x > WARP;
    for (i64 i = blockIdx.x; i < queue_at(step).counts[is_wide]; i += gridDim.x) {
        const Node& node = queue_at(step).at(i, is_wide);
        i32* deck = decks ? decks + blockIdx.x * data.n_features : nullptr;
        if (deck) draw_node_features(node, data, params.max_features, deck);
        const Searched features{deck, i32(deck ? params.max_features : data.n_features)};
        Candidate split =
            best_threshold(node, features, data, params).as_candidate(0, node, params);
        if constexpr (HAS_CATEGORIES)
            offer_subsets(split, kept, node, features, data, params, tables);
        if (split.feature == NO_FEATURE || split.gain < params.min_gain) continue;
        if (threadIdx.x == 0) {
            Grown& record = output.grown[node.id];
            record.gain = split.gain;
            record.threshold = split.threshold;
            record.feature = split.feature;
            record.missing_branch = split.missing_branch;
            first_child = atomicAdd(output.counts + N_GROWN, 2u);
        }
        if (split.kind != BY_THRESHOLD) add_test(node, split, kept, output);
        const i64 middle = divide(node, split, kept, data);
#pragma unroll 1
        for (int branch = 0; branch < 2; ++branch) {
            const i64 id = first_child + branch;
            if (threadIdx.x == 0) {
                child = make_child(node, branch, middle);
                child.id = id;
            }
            compute_statistics(child, data, params, output.values + id * n_moments(params));
            if (threadIdx.x != 0) continue;
            if (branch == RIGHT) {
                const double* last = output.values + (id + 1) * n_moments(params) - 1;
                bound_siblings(queued, child, last[-n_moments(params)], last[0],
                               direction_of(data, split.feature));
            }
            queued = nullptr;
            const i64 n_rows = child.stop - child.start;
            output.grown[id] = {node.id, n_rows, child.weight, child.impurity,
                                0.0,     0.0,    NO_FEATURE,   0};
            if (child.depth < params.max_depth && n_rows >= params.min_split_rows &&
                !child.is_pure) {
                const Queue next = queue_at(step + 1);
                queued = &next.at(atomicAdd(next.counts + (n_rows > WARP), 1u), n_rows > WARP);
                *queued = child;
            }
        }
    }
}
