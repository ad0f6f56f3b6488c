// Send the entries of a batch's nodes to their children, in order. A node whose winner has no
// feature is left alone. All kernels but `make_children` have a block for each tile.
#include "block.cuh"
#include "partition/sides.cuh"
#include "tiles.cuh"

// Return the side that all rows with some code take.
__device__ inline u8 side_of_bin(int code, const Candidate& split, const CategoryBranch* listed,
                                 const Dataset& data) {
    const double* edge = data.edges + data.offsets[split.feature] + code;
    if (!has_bit(data.is_mixed + split.feature * MASK_WORDS, code)) {
        return goes_right(edge[0], split, listed);
    }
    // The threshold of a categorical split is NaN, as is the edge after the last bin.
    if (code > 0 && edge[0] > split.threshold) return RIGHT;
    return edge[1] <= split.threshold ? LEFT : BY_VALUE;
}

// Note each entry's side, and count each tile's left ones.
extern "C" __global__ void __launch_bounds__(BLOCK)
    mark_sides(Tiling tiling, Batch batch, Dataset data, const Candidate* winners,
               const CategoryBranch* listed, u8* sides, i64* n_left) {
    __shared__ u8 by_code[BLOCK];
    const Tile tile = tile_of(tiling, blockIdx.x, batch.nodes);
    const Candidate& split = winners[tile.node];
    if (split.feature == NO_FEATURE) return;
    // Codes by row would cost as many sectors as the values do.
    const bool reads_codes = data.by_column;
    if (reads_codes && int(threadIdx.x) <= missing_code_of(data, split.feature)) {
        by_code[threadIdx.x] = side_of_bin(threadIdx.x, split, listed, data);
    }
    __syncthreads();
    const Column column = data.columns[split.feature];
    i64 count = 0;
    for (i64 entry = tile.start + threadIdx.x; entry < tile.stop; entry += blockDim.x) {
        const u32 row = data.rows[entry];
        u8 side = reads_codes ? by_code[code_at(data, row, split.feature)] : BY_VALUE;
        if (side == BY_VALUE) side = goes_right(value_at(column, row), split, listed);
        sides[entry] = side;
        count += side == LEFT;
    }
    count = block_sum(count);
    if (threadIdx.x == 0) n_left[blockIdx.x] = count;
}

// A warp for each node. Turn `n_left` into the left entries of the tiles before each, and write
// the two children, which start as zeros. A winner that gains too little is struck out, as is any
// that was chosen before the search had finished.
extern "C" __global__ void __launch_bounds__(WARP)
    make_children(Tiling tiling, Batch batch, double least_gain, const Progress* progress,
                  Candidate* winners, i64* n_left, Node* children) {
    const i64 node = blockIdx.x;
    const bool is_split = winners[node].feature != NO_FEATURE && winners[node].gain >= least_gain &&
                          is_finished(*progress);
    __syncthreads();
    if (!is_split) {
        if (threadIdx.x == 0) winners[node].feature = NO_FEATURE;
        return;
    }
    const i64 first = tiling.firsts[node];
    const i64 all_left = exclusive_sums(n_left + first, tiling.firsts[node + 1] - first);
    if (threadIdx.x >= 2) return;
    const Node& parent = batch.nodes[node];
    children[2 * node + threadIdx.x] = make_child(parent, threadIdx.x, parent.start + all_left);
}

// Copy the entries to their places in `rows` and `weights`.
extern "C" __global__ void __launch_bounds__(BLOCK)
    scatter_entries(Tiling tiling, Batch batch, Dataset data, const Node* children, const u8* sides,
                    const i64* left_before, u32* rows, double* weights) {
    const Tile tile = tile_of(tiling, blockIdx.x, batch.nodes);
    const Node& left = children[2 * tile.node];
    if (left.start == left.stop) return;
    i64 n_before = left_before[blockIdx.x];
    for (i64 start = tile.start; start < tile.stop; start += blockDim.x) {
        const i64 entry = start + threadIdx.x;
        const bool is_left = entry < tile.stop && sides[entry] == LEFT;
        const Scan scan = block_count(is_left);
        const i64 n_left = n_before + scan.inclusive - is_left;
        n_before += scan.total;
        if (entry >= tile.stop) continue;
        const i64 to = is_left ? left.start + n_left : left.stop + entry - left.start - n_left;
        rows[to] = data.rows[entry];
        if (data.weights) weights[to] = data.weights[entry];
    }
}

// Copy entries back. If `winners` is null, those of every node are.
extern "C" __global__ void __launch_bounds__(BLOCK)
    collect_entries(Tiling tiling, Batch batch, Dataset data, const Candidate* winners,
                    const u32* rows, const double* weights) {
    const Tile tile = tile_of(tiling, blockIdx.x, batch.nodes);
    if (winners && winners[tile.node].feature == NO_FEATURE) return;
    for (i64 entry = tile.start + threadIdx.x; entry < tile.stop; entry += blockDim.x) {
        data.rows[entry] = rows[entry];
        if (data.weights) data.weights[entry] = weights[entry];
    }
}
