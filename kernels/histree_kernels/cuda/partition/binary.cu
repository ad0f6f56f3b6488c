// Send the entries of split nodes to their children, in order. There is a block for each tile.
#include "block.cuh"
#include "columns.cuh"

// Note each entry's side, and count each tile's left ones. `splits` has one split a node.
extern "C" __global__ void __launch_bounds__(BLOCK)
    mark_sides(const Tile* tiles, const Candidate* splits, Dataset data, u8* sides, i64* n_left) {
    const Tile& tile = tiles[blockIdx.x];
    const Candidate split = splits[tile.node];
    const Column column = data.columns[split.feature];
    i64 count = 0;
    for (i64 entry = tile.start + threadIdx.x; entry < tile.stop; entry += blockDim.x) {
        const double value = value_at(column, data.rows[entry]);
        const bool side = goes_right(value, split.threshold, split.missing_branch);
        sides[entry] = side;
        count += !side;
    }
    count = block_sum(count);
    if (threadIdx.x == 0) n_left[blockIdx.x] = count;
}

extern "C" __global__ void __launch_bounds__(BLOCK)
    scatter_entries(const Tile* tiles, const u8* sides, Dataset data, u32* rows, double* weights) {
    const Tile& tile = tiles[blockIdx.x];
    i64 left_before = 0;
    for (i64 start = tile.start; start < tile.stop; start += blockDim.x) {
        const i64 entry = start + threadIdx.x;
        const bool is_left = entry < tile.stop && !sides[entry];
        const Scan scan = block_scan(is_left);
        const i64 n_left = left_before + scan.inclusive - is_left;
        left_before += scan.total;
        if (entry >= tile.stop) continue;
        const i64 to =
            is_left ? tile.left_to + n_left : tile.right_to + entry - tile.start - n_left;
        rows[to] = data.rows[entry];
        if (data.weights) weights[to] = data.weights[entry];
    }
}

extern "C" __global__ void __launch_bounds__(BLOCK)
    collect_entries(const Tile* tiles, const u32* rows, const double* weights, Dataset data) {
    const Tile& tile = tiles[blockIdx.x];
    for (i64 entry = tile.start + threadIdx.x; entry < tile.stop; entry += blockDim.x) {
        data.rows[entry] = rows[entry];
        if (data.weights) data.weights[entry] = weights[entry];
    }
}
