// Grow one depth of the subtrees of a table with categories. Their search takes more registers, and
// twice the time to compile, so a numeric table has a kernel without it.
#include "grow/subtree.cuh"

extern "C" __global__ void __launch_bounds__(BLOCK, 1)
    split_small_nodes_with_categories(Node* queues, i64 queue_size, i64 step, Dataset data,
                                      SplitParams params, i32* decks, SubtreeOutput output,
                                      CategoryTables tables) {
    split_queue<true>(queues, queue_size, step, data, params, decks, tables, output);
}
