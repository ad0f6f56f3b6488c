"""Send the entries of split nodes to their children, out of place and in order."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.columns import Dataset
from histree_kernels.cpu.grow.draws import child_seed
from histree_kernels.cpu.jit import by_reference, helper, inline, kernel, subroutine
from histree_kernels.cpu.jit.intrinsics import choose
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.cpu.partition.sides import (
    SIDE_ROWS,
    SideWorkspace,
    mark_categories,
    sides_by_codes,
    sides_by_values,
)
from histree_kernels.records import (
    BY_THRESHOLD,
    LEFT,
    TILE,
    Array,
    Candidate,
    Candidates,
    CategoryBranches,
    Int64s,
    Node,
    Nodes,
    Record,
    Sample,
    Tile,
    Tiles,
)


@by_reference
class DivideWorkspace(NamedTuple):
    """One thread's scratch arrays, and the Sample that all copy entries to."""

    spare: Sample  # as large as the fit's own
    sides: SideWorkspace
    tile: Tiles  # one TILE, for a node that is divided whole


def divide_workspace(spare: Sample, sides: SideWorkspace) -> DivideWorkspace:
    """Allocate a DivideWorkspace."""
    return DivideWorkspace(spare, sides, padded_zeros(1, TILE))


@subroutine
def divide_tile(
    tile: Tile, node: Node, split: Candidate, data: Dataset, workspace: DivideWorkspace
) -> None:
    """Copy a TILE to the spare, left entries from the front and right ones from the back.

    A split of categories must have been marked.
    """
    sample = data.sample
    spare = workspace.spare
    sides = workspace.sides.sides
    front, back = tile.start, tile.stop - 1
    for start in range(tile.start, tile.stop, SIDE_ROWS):
        stop = min(start + SIDE_ROWS, tile.stop)
        rows, weights = sample.rows[start:stop], sample.weights[start:stop]
        if split.kind == BY_THRESHOLD:
            sides_by_codes(split, node, start, rows, data, workspace.sides)
        else:
            sides_by_values(split, rows, data, workspace.sides)
        for i in range(len(rows)):
            side = np.int64(sides[i])
            place = np.uintp(choose(side == LEFT, front, back))
            spare.rows[place] = rows[i]
            if len(weights):
                spare.weights[place] = weights[i]
            front, back = front + 1 - side, back - side
    tile.n_left = front - tile.start


@kernel
def divide_tiles(
    tiles: Tiles,
    nodes: Nodes,
    splits: Candidates,
    listed: CategoryBranches,
    data: Dataset,
    workspace: DivideWorkspace,
) -> None:
    """Divide each TILE by the split of its node, which may point into `listed`."""
    for tile in tiles:
        split = splits[tile.node]
        mark_categories(split, listed, data, True, workspace.sides)
        divide_tile(tile, nodes[tile.node], split, data, workspace)
        mark_categories(split, listed, data, False, workspace.sides)


@inline
def _collect(tile: Record, source: Array, target: Array) -> None:
    divided = source[tile.start :]
    left = target[tile.left_to :]
    right = target[tile.right_to :]
    last = tile.stop - tile.start - 1
    for i in range(tile.n_left):
        left[i] = divided[i]
    for i in range(last + 1 - tile.n_left):
        right[i] = divided[np.uintp(last - i)]


@helper
def _collect_tile(tile: Record, spare: Sample, sample: Sample) -> None:
    _collect(tile, spare.rows, sample.rows)
    if len(sample.weights):
        _collect(tile, spare.weights, sample.weights)


@kernel
def collect_tiles(tiles: Tiles, spare: Sample, sample: Sample) -> None:
    """Copy the two parts of each divided TILE to their places in the children."""
    for tile in tiles:
        _collect_tile(tile, spare, sample)


@helper
def divide_node(node: Record, split: Record, data: Dataset, workspace: DivideWorkspace) -> int:
    """Partition a node, and return how many go left."""
    tile = workspace.tile[0]
    tile.start, tile.stop = node.start, node.stop
    divide_tile(tile, node, split, data, workspace)
    tile.left_to, tile.right_to = node.start, node.start + tile.n_left
    _collect_tile(tile, workspace.spare, data.sample)
    return tile.n_left


@inline
def make_child(child: Record, branch: int, middle: int) -> None:
    """Turn a copy of a node into its child, given where the right child's entries begin."""
    child.parent = child.id
    child.depth += 1
    child.seed = child_seed(child.seed, branch)
    if branch == LEFT:
        child.stop = middle
    else:
        child.start = middle


@kernel
def make_children(children: Nodes, middles: Int64s) -> None:
    """Turn pairs of copies of nodes into their left and right children."""
    for i in range(len(children)):
        make_child(children[i], i % 2, middles[i // 2])


@kernel
def make_branches(children: Nodes, branches: Int64s) -> None:
    """Turn copies of nodes into their children, but for their ranges."""
    for i in range(len(children)):
        make_child(children[i], branches[i], 0)
