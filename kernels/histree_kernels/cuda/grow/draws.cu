// Draw the features of large nodes.
#include "grow/draws.cuh"

// A block for each node fills its row of `drawn`. `decks` is (nodes, features) scratch.
extern "C" __global__ void __launch_bounds__(BLOCK)
    draw_features(const Node* nodes, Dataset data, i64 n_wanted, i32* decks, i32* drawn) {
    i32* deck = decks + blockIdx.x * data.n_features;
    draw_node_features(nodes[blockIdx.x], data, n_wanted, deck);
    for (i64 i = threadIdx.x; i < n_wanted; i += blockDim.x)
        drawn[blockIdx.x * n_wanted + i] = deck[i];
}
