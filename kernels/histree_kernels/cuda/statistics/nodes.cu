// Find the statistics of large nodes, with a block for each tile. `summaries` and `limbs` start as
// zeros.
#include "statistics/nodes.cuh"
#include "tiles.cuh"

// The tiles are those of a batch, and each of its nodes is divided among `n_parts` of `nodes`. So
// children can be measured before the host knows their ranges. `limbs` is (nodes, classes, 2).
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    summarise_tiles(i64 pass, Tiling tiling, Batch batch, const Node* nodes, i64 n_parts,
                    Dataset data, SplitParams params, Summary* summaries, u64* limbs) {
    const Tile tile = tile_of(tiling, blockIdx.x, batch.nodes);
#pragma unroll 1
    for (i64 i = tile.node * n_parts; i < (tile.node + 1) * n_parts; ++i) {
        const i64 start = max(tile.start, nodes[i].start), stop = min(tile.stop, nodes[i].stop);
        if (start >= stop) continue;
        u64* own_limbs = limbs + 2 * i * params.n_classes;
        const auto deliver = [&](int k, u64 high, u64 low) {
            if (high != 0) atomicAdd(own_limbs + 2 * k, high);
            if (low != 0) atomicAdd(own_limbs + 2 * k + 1, low);
        };
        make_pass(int(pass), start, stop, nodes[i], data, params, summaries[i], deliver);
    }
}

// A thread for each node of a regression, after the SUMS of any output but the last.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    finish_output(Node* nodes, i64 n_nodes, Dataset data, SplitParams params, Summary* summaries,
                  double* values) {
    const i64 i = grid_thread();
    if (i >= n_nodes || nodes[i].start == nodes[i].stop) return;
    next_output(nodes[i], summaries[i], data, params, values + i * n_moments(params));
}

// A thread for each node. One with no entries is left alone.
extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    finish_nodes(Node* nodes, i64 n_nodes, Dataset data, SplitParams params,
                 const Summary* summaries, const u64* limbs, double* values) {
    const i64 i = grid_thread();
    if (i >= n_nodes || nodes[i].start == nodes[i].stop) return;
    double* value = values + i * n_moments(params);
    for (i64 k = 0; k < params.n_classes; ++k) {
        const u64* pair = limbs + 2 * (i * params.n_classes + k);
        value[k] = class_weight(pair[0], pair[1], summaries[i], data);
    }
    finish_node(nodes[i], summaries[i], data, params, value);
}
