"""Send the entries of split nodes to their children, out of place and in order."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cpu.binning.encode import find_bin
from histree_kernels.cpu.columns import Dataset, find_codes, gather_codes, value_at
from histree_kernels.cpu.grow.draws import child_seed
from histree_kernels.cpu.jit import by_reference, helper, inline, kernel, subroutine
from histree_kernels.cpu.jit.intrinsics import prefetch_address
from histree_kernels.cpu.padding import padded_zeros
from histree_kernels.records import (
    LEFT,
    TILE,
    Array,
    Bytes,
    Candidate,
    Candidates,
    Int64s,
    Node,
    Nodes,
    Record,
    Sample,
    Tile,
    Tiles,
    Uint32s,
)

_BLOCK_ROWS = 1024


@by_reference
class DivideWorkspace(NamedTuple):
    """One thread's scratch arrays, and the Sample that all copy entries to."""

    spare: Sample  # as large as the fit's own
    codes: Bytes  # of a block of entries
    sides: Bytes  # of those: LEFT or RIGHT
    undecided: Uint32s  # the places of those in the threshold's bin
    tile: Tiles  # one TILE, for a node that is divided whole


def divide_workspace(spare: Sample) -> DivideWorkspace:
    """Allocate a DivideWorkspace."""
    codes, sides = np.empty((2, _BLOCK_ROWS), np.uint8)
    return DivideWorkspace(
        spare, codes, sides, np.empty(_BLOCK_ROWS, np.uint32), padded_zeros(1, TILE)
    )


@inline
def goes_right(value: float, split: Record) -> bool:
    """Tell which way a raw value goes."""
    return (value > split.threshold) | (np.isnan(value) & (split.missing_branch != LEFT))


@inline
def _find_sides(
    split: Record, rows: Array, codes: Array, data: Dataset, workspace: DivideWorkspace
) -> None:
    """Go by the codes. Only in the bin of the threshold must the raw value be read."""
    bins = data.bins
    sides = workspace.sides
    undecided = workspace.undecided
    first, last = bins.offsets[split.feature], bins.offsets[split.feature + 1]
    cut_code = np.uint8(find_bin(bins.edges[first:last], split.threshold))
    left_code = np.uint8(last - first - 1 if split.missing_branch == LEFT else cut_code)
    for i in range(len(rows)):
        sides[i] = (codes[i] > cut_code) & (codes[i] != left_code)
    if bins.is_mixed[first + cut_code] or bins.edges[first + cut_code] > split.threshold:
        column = data.columns[split.feature]
        undecided = undecided[: find_codes(codes[: len(rows)], cut_code, cut_code, undecided)]
        for i in undecided:
            prefetch_address(column.address + np.int64(rows[i]) * column.stride)
        for i in undecided:
            sides[i] = goes_right(value_at(column, rows[i]), split)


@subroutine
def divide_tile(
    tile: Tile,
    node: Node,
    split: Candidate,
    kept: Bytes,
    data: Dataset,
    workspace: DivideWorkspace,
) -> None:
    """Copy a TILE to the spare, left entries from the front and right ones from the back."""
    sample = data.sample
    spare = workspace.spare
    sides = workspace.sides
    front, back = tile.start, tile.stop - 1
    for start in range(tile.start, tile.stop, _BLOCK_ROWS):
        stop = min(start + _BLOCK_ROWS, tile.stop)
        rows, weights = sample.rows[start:stop], sample.weights[start:stop]
        codes = kept[start - node.start :] if len(kept) else workspace.codes
        if len(kept) == 0:
            gather_codes(data, np.int64(split.feature), node, start, codes[: len(rows)])
        _find_sides(split, rows, codes, data, workspace)
        for i in range(len(rows)):
            # Writing both ends costs less than a branch that cannot be predicted.
            spare.rows[np.uintp(front)] = spare.rows[np.uintp(back)] = rows[i]
            if len(weights):
                spare.weights[np.uintp(front)] = spare.weights[np.uintp(back)] = weights[i]
            side = np.int64(sides[i])
            front, back = front + 1 - side, back - side
    tile.n_left = front - tile.start


@kernel
def divide_tiles(
    tiles: Tiles, nodes: Nodes, splits: Candidates, data: Dataset, workspace: DivideWorkspace
) -> None:
    """Divide each TILE by the split of its node."""
    for tile in tiles:
        divide_tile(tile, nodes[tile.node], splits[tile.node], workspace.codes[:0], data, workspace)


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
def divide_node(
    node: Record, split: Record, kept: Array, data: Dataset, workspace: DivideWorkspace
) -> int:
    """Partition a node, and return how many go left. `kept` has their codes, or is empty."""
    tile = workspace.tile[0]
    tile.start, tile.stop = node.start, node.stop
    divide_tile(tile, node, split, kept, data, workspace)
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
