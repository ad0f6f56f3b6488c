// Split small nodes, each in one block with a thread for each row, and with no histogram.
// A launch grows one depth; the nodes never leave the device.
#include "grow/draws.cuh"
#include "search/best_threshold.cuh"
#include "search/segments.cuh"
#include "statistics/nodes.cuh"

enum : int { N_GROWN, N_WARP_NODES, N_BLOCK_NODES };

// The rows of the node in hand, by thread.
struct Members {
    u32 rows[BLOCK];
    RowStats stats[BLOCK];
    u64 keys[BLOCK], sorted_keys[BLOCK];
    u8 order[BLOCK];
};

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

    const auto code_at = [&](int rank) {
        return data.codes[members.rows[members.order[rank]] * data.n_features + feature];
    };
    const bool is_cut = i + 1 < n_rows && sorted[i] != sorted[i + 1] &&
                        (params.splitter == BEST || code_at(i) != code_at(i + 1));
    const auto sums_of = [&](int channel) -> Sums {
        if (channel == ROWS) return {i + 1, n_rows - n_known, n_rows};
        const i64 own = i < n_rows ? members.stats[members.order[i]].sum(channel) : 0;
        const Scan scan = block_scan(own);
        return {scan.inclusive, n_known < n_rows ? block_sum(i < n_known ? 0 : own) : 0,
                scan.total};
    };
    const Scores scores = score_cut(is_cut, sums_of, node, params, data.logs);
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
        const i64 own = is_row ? members.stats[threadIdx.x].sum(channel) : 0;
        return {block_sum(value <= threshold ? own : 0), block_sum(value != value ? own : 0),
                block_sum(own)};
    };
    best.offer(score_cut(threadIdx.x == 0, sums_of, node, params, data.logs), feature, threshold);
}

__device__ inline Best search(const Node& node, const Dataset& data, const SplitParams& params,
                              i32* deck) {
    __shared__ Members members;
    __syncthreads();
    if (threadIdx.x < node.stop - node.start) {
        members.rows[threadIdx.x] = data.rows[node.start + threadIdx.x];
        members.stats[threadIdx.x] = quantise_row(node, data, node.start + threadIdx.x);
    }
    const i64 n_drawn =
        deck ? draw_node_features(node, data, params.max_features, deck) : data.n_features;
    Best best;
    for (i32 turn = 0; turn < n_drawn; ++turn) {
        const i32 feature = deck ? deck[turn] : turn;
        if (params.splitter == RANDOM) {
            offer_random_cut(best, feature, node, members, data, params);
        } else {
            offer_best_cut(best, feature, node, members, data, params);
        }
    }
    return block_best(best);
}

// Partition a node's entries in place, and return where the right child's begin.
__device__ inline i64 divide(const Node& node, const Best& split, const Dataset& data) {
    const i64 entry = node.start + threadIdx.x;
    const bool is_row = entry < node.stop;
    const u32 row = is_row ? data.rows[entry] : 0;
    const double weight = is_row && data.weights ? data.weights[entry] : 0.0;
    const bool is_left = is_row && !goes_right(value_at(data.columns[split.feature], row),
                                               split.threshold, split.missing_branch);
    const Scan scan = block_scan(is_left);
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
    for (int pass = 0; pass < N_PASSES; ++pass) {
        __syncthreads();
        make_pass(pass, child.start, child.stop, child, data, params, summary, deliver);
    }
    __syncthreads();
    if (threadIdx.x == 0) finish_node(child, summary, data, params, value);
}

// Split `nodes`, whose ids are positions in `grown`, and append their children there. Those that
// may split in turn join `next`: from its front if a warp can hold their rows, else from its back.
// `decks` is (blocks, features) scratch, or null if every feature is drawn.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    split_small_nodes(const Node* nodes, i64 n_nodes, Dataset data, SplitParams params, i32* decks,
                      Grown* grown, double* values, Node* next, i64 next_size, u32* counts) {
    __shared__ Node child;
    __shared__ u32 first_child;
    for (i64 i = blockIdx.x; i < n_nodes; i += gridDim.x) {
        const Node& node = nodes[i];
        i32* deck = decks ? decks + blockIdx.x * data.n_features : nullptr;
        const Best split = search(node, data, params, deck);
        const double gain = gain_of(split.score, node, params);
        if (split.feature == NO_FEATURE || gain < params.min_gain) continue;
        if (threadIdx.x == 0) {
            Grown& record = grown[node.id];
            record.gain = gain;
            record.threshold = split.threshold;
            record.feature = split.feature;
            record.missing_branch = split.missing_branch;
            first_child = atomicAdd(counts + N_GROWN, 2u);
        }
        const i64 middle = divide(node, split, data);
#pragma unroll 1
        for (int branch = 0; branch < 2; ++branch) {
            const i64 id = first_child + branch;
            if (threadIdx.x == 0) {
                child = node;
                child.id = id;
                child.parent = node.id;
                child.depth = node.depth + 1;
                child.seed = hash_of(node.seed, DRAW_CHILD, branch);
                (branch == 0 ? child.stop : child.start) = middle;
            }
            compute_statistics(child, data, params, values + id * n_moments(params));
            if (threadIdx.x != 0) continue;
            const i64 n_rows = child.stop - child.start;
            grown[id] = {node.id, n_rows, child.weight, child.impurity, 0.0, 0.0, NO_FEATURE, 0};
            if (child.depth < params.max_depth && n_rows >= params.min_split_rows &&
                !child.is_pure) {
                const i64 turn =
                    atomicAdd(counts + (n_rows <= WARP ? N_WARP_NODES : N_BLOCK_NODES), 1u);
                next[n_rows <= WARP ? turn : next_size - 1 - turn] = child;
            }
        }
    }
}
