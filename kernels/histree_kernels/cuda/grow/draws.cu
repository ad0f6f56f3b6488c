// Draw the features of large nodes.
#include "grow/draws.cuh"

// A block for each node. `decks` is scratch, and `is_drawn` starts as zeros: (nodes, features).
extern "C" __global__ void __launch_bounds__(BLOCK)
    draw_features(const Node* nodes, Dataset data, i64 n_wanted, i32* decks, u8* is_drawn) {
    const i64 first = blockIdx.x * data.n_features;
    const i64 n_drawn = draw_node_features(nodes[blockIdx.x], data, n_wanted, decks + first);
    for (i64 i = threadIdx.x; i < n_drawn; i += blockDim.x) is_drawn[first + decks[first + i]] = 1;
}
