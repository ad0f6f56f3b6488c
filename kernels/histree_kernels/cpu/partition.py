"""Send the entries of split nodes to their children, out of place and in order."""

import numpy as np

from histree_kernels.cpu.binning import find_bin
from histree_kernels.cpu.columns import gather_codes, value_at
from histree_kernels.cpu.compilation import inline, kernel
from histree_kernels.cpu.draws import child_key
from histree_kernels.records import MISSING_LEFT, Array, Bins, Record, Sample

_LEFT, _RIGHT, _UNDECIDED = range(3)
BLOCK_ROWS = 1024


@inline
def goes_right(value: float, split: Record) -> bool:
    """Tell which way a raw value goes."""
    return (value > split.threshold) | (np.isnan(value) & (split.missing != MISSING_LEFT))


@kernel
def divide_tiles(
    tiles: Array,
    splits: Array,
    columns: Array,
    bins: Bins,
    sample: Sample,
    split_codes: Array,
    spare: Sample,
    space: Array,
    undecided: Array,
) -> None:
    """Copy each TILE to `spare`, left entries from the front and right ones from the back.

    `splits` has one split a node. `split_codes`, unless empty, has each entry's code for it,
    and is used up. The scratch is 256 + BLOCK_ROWS bytes, and BLOCK_ROWS uint16.
    """
    sides = space[:256]
    for tile in tiles:
        split = splits[tile.node]
        first, last = bins.offsets[split.feature], bins.offsets[split.feature + 1]
        cut_code = find_bin(bins.edges[first:last], split.threshold)
        for code in range(last - first):
            sides[code] = goes_right(bins.edges[first + code], split)
        if bins.is_mixed[first + cut_code]:  # only here must the raw value be read
            sides[cut_code] = _UNDECIDED

        column, codes = columns[split.feature], bins.by_column[split.feature]
        rows, weights = sample.rows[tile.start : tile.stop], sample.weights[tile.start : tile.stop]
        front, back = tile.start, tile.stop - 1
        for start in range(0, len(rows), BLOCK_ROWS):
            block, block_weights = rows[start : start + BLOCK_ROWS], weights[start:]
            staged = split_codes[tile.start + start :] if len(split_codes) else space[256:]
            if len(split_codes) == 0:
                gather_codes(codes, block, staged)
            n_undecided = 0
            for i in range(len(block)):
                staged[i] = sides[staged[i]]
                undecided[np.uintp(n_undecided)] = i
                n_undecided += staged[i] == _UNDECIDED
            for i in undecided[:n_undecided]:
                staged[i] = goes_right(value_at(column, block[i]), split)
            for i in range(len(block)):
                # Writing both ends costs less than a branch that cannot be predicted.
                spare.rows[np.uintp(front)] = spare.rows[np.uintp(back)] = block[i]
                if len(weights):
                    spare.weights[np.uintp(front)] = spare.weights[np.uintp(back)] = block_weights[
                        i
                    ]
                side = np.int64(staged[i])
                front, back = front + 1 - side, back - side
        tile.n_left = front - tile.start


@inline
def _collect(tile: Record, source: Array, target: Array) -> None:
    divided, left, right = source[tile.start :], target[tile.left_to :], target[tile.right_to :]
    last = tile.stop - tile.start - 1
    for i in range(tile.n_left):
        left[i] = divided[i]
    for i in range(last + 1 - tile.n_left):
        right[i] = divided[np.uintp(last - i)]


@kernel
def collect_tiles(tiles: Array, spare: Sample, sample: Sample) -> None:
    """Copy the two parts of each divided TILE to their places in the children."""
    for tile in tiles:
        _collect(tile, spare.rows, sample.rows)
        if len(sample.weights):
            _collect(tile, spare.weights, sample.weights)


@inline
def make_child(child: Record, branch: int, middle: int) -> None:
    """Turn a copy of a node into its child, given where the right child's entries begin."""
    child.parent, child.depth = child.id, child.depth + 1
    child.key = child_key(child.key, branch)
    if branch == _LEFT:
        child.stop = middle
    else:
        child.start = middle


@kernel
def make_children(children: Array, middles: Array) -> None:
    """Turn pairs of copies of nodes into their left and right children."""
    for i in range(len(children)):
        make_child(children[i], i % 2, middles[i // 2])


@kernel
def make_branches(children: Array, branches: Array) -> None:
    """Turn copies of nodes into their children, but for their ranges."""
    for i in range(len(children)):
        make_child(children[i], branches[i], 0)
