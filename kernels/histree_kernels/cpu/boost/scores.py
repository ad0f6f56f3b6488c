"""Add a finished tree to the scores."""

import numpy as np

from histree_kernels.cpu.boost.rows import BLOCK_ROWS, Rows, RowScratch, span_of
from histree_kernels.cpu.jit import inline, subroutine
from histree_kernels.cpu.jit.intrinsics import fill_masked
from histree_kernels.records import Array, Record


@inline
def is_leaf(node: Record, nodes: Array) -> bool:
    """Tell whether a node is a leaf of the tree, and not below one."""
    return not node.is_split and (node.parent < 0 or nodes[node.parent].is_split != 0)


@subroutine
def add_outputs(shard: int, n_nodes: int, rows: Rows, scratch: RowScratch) -> None:
    """Add each leaf's output to the scores of its rows in a shard.

    Each row first gets the number of its leaf, in one byte, so that the scores are read in order.
    Where there are too many leaves for that, they take turns.
    """
    first, stop = span_of(shard, rows)
    scores = rows.scores[rows.setup[0].output][first:stop]
    leaves, outputs = scratch.leaves, scratch.outputs
    outputs[0] = 0.0  # for the rows whose turn it is not
    position = 0
    while position < n_nodes:
        for i in range(len(scores)):
            leaves[i] = 0
        n_numbered = 1
        while position < n_nodes and n_numbered < len(outputs):
            if is_leaf(rows.nodes[position], rows.nodes):
                own = slice(rows.ranges[shard, position, 0], rows.ranges[shard, position, 1])
                blocks, masks = rows.blocks[own], rows.masks[own]
                for i in range(len(blocks)):
                    start = np.int64(blocks[i]) * BLOCK_ROWS - first
                    fill_masked(leaves, start, masks[i], np.uint8(n_numbered))
                outputs[n_numbered] = rows.nodes[position].output
                n_numbered += 1
            position += 1
        for i in range(len(scores)):
            scores[i] += outputs[leaves[i]]
