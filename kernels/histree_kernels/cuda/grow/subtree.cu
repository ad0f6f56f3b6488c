// Grow one depth of the subtrees of a numeric table.
#include "grow/subtree.cuh"

extern "C" __global__ void __launch_bounds__(BLOCK, 2)
    split_small_nodes(Node* queues, i64 queue_size, i64 step, Dataset data, SplitParams params,
                      i32* decks, SubtreeOutput output) {
    split_queue<false>(queues, queue_size, step, data, params, decks, {}, output);
}
