"""Add up the products of features and targets that a ridge regression needs, in integers.

Those sums are exact, so they depend on neither the order of the rows nor the number of threads.

Nothing overflows. A quantised value less its mean is at most 2**15 in size, and so are a target and
a weight. So weight x value fits an int32 and, as a node weighs less than 2**32, a total fits an
int64.
"""

from typing import Annotated, NamedTuple, TypeAlias

import numpy as np

from histree_kernels.cpu.bits import bit_length, power_of_two
from histree_kernels.cpu.jit import by_reference, helper, inline, kernel
from histree_kernels.cpu.jit.intrinsics import prefetch
from histree_kernels.cpu.oblique.quantise import MISSING_VALUE, Int16Matrix, Scales, quantise_value
from histree_kernels.records import (
    Array,
    Float64Matrix,
    Int32s,
    Int64Cube,
    Int64Matrix,
    Nodes,
    Record,
    Sample,
    Tiles,
    record,
)

BLOCK_ROWS = 240  # whose values stay in the first cache. With 256, rows would share its few sets
NO_TARGET = -1
_TOP_TARGET = 2.0**15
_WEIGHT_BITS = 15
_TOTAL_WEIGHT_BITS = 31  # rounding adds less than another 2**30
_AHEAD = 16  # rows

# What one of a node's regressions predicts: whether a row has a class, or else y itself.
TARGET = record(
    label="i8",  # that class; 0 for y, and NO_TARGET where the node has fewer regressions
    mean="f8",  # in the node
)
TargetMatrix: TypeAlias = Annotated[Array, TARGET, 2]
Int32Matrix: TypeAlias = Annotated[Array, np.int32, 2]


@by_reference
class Regressions(NamedTuple):
    """The ridge regressions of some nodes. A feature is known by its position in `scales`."""

    nodes: Nodes  # whose rows they are fitted to
    targets: TargetMatrix  # (nodes, regressions)
    shortlists: Int64Matrix  # by node: the features that its regressions choose from, rising
    means: Float64Matrix  # (nodes, features): the quantised means, at which a missing value counts
    scales: Scales  # of all features that may be in a sum
    quantised: Int16Matrix  # (rows, features)
    sample: Sample  # which the nodes are ranges of


@by_reference
class ProductWorkspace(NamedTuple):
    """One thread's scratch arrays, for a block of entries."""

    weights: Int32s  # as integers
    variables: Int32Matrix  # (shortlist and then targets, entries), less their means
    weighted: Int32s  # one variable, times the weights
    centres: Int32s  # the means of the features in hand, rounded
    row: Int32s  # one entry's quantised values, less those


def product_workspace(batch: Regressions) -> ProductWorkspace:
    """Allocate a ProductWorkspace."""
    weights, weighted = np.empty((2, BLOCK_ROWS), np.int32)
    n_variables = batch.shortlists.shape[1] + batch.targets.shape[1]
    centres, row = np.empty((2, len(batch.scales)), np.int32)
    variables = np.empty((n_variables, BLOCK_ROWS), np.int32)
    return ProductWorkspace(weights, variables, weighted, centres, row)


@inline
def weight_factor(node: Record, sample: Sample) -> float:
    """Return the power of two by which a node's weights become integers."""
    if len(sample.weights) == 0:
        return 1.0
    for_each = _WEIGHT_BITS - bit_length(node.heaviest)
    return power_of_two(min(for_each, _TOTAL_WEIGHT_BITS - bit_length(node.weight)))


@inline
def _weight_of(entry: int, factor: float, sample: Sample) -> np.int32:
    return np.int32(np.rint(sample.weights[entry] * factor) if len(sample.weights) else 1.0)


@inline
def _centred(value: np.int16, centre: np.int32) -> np.int32:
    return np.int32(0 if value == MISSING_VALUE else value - centre)


@inline
def _target_of(row: int, target: Record, node: Record, sample: Sample) -> np.int32:
    """Return a row's target, less its mean, as an integer."""
    if len(sample.targets):
        factor = _TOP_TARGET / node.span
        return np.int32(quantise_value(sample.targets[row], target.mean, factor, _TOP_TARGET))
    has_class = 1.0 if sample.labels[row] == target.label else 0.0
    return np.int32(quantise_value(has_class, target.mean, _TOP_TARGET, _TOP_TARGET))


@inline
def _fetch_ahead(entry: int, stop: int, batch: Regressions) -> None:
    """Ask for both ends of a later entry's values. The processor foresees any in between."""
    quantised = batch.quantised[batch.sample.rows[min(entry + _AHEAD, stop - 1)]]
    prefetch(quantised, 0)
    prefetch(quantised, len(quantised) - 1)


@kernel
def sum_quantised(
    tiles: Tiles, batch: Regressions, totals: Int64Cube, workspace: ProductWorkspace
) -> None:
    """Add to `totals[tile]` the weight of each feature's known values, and their weighted sum."""
    for t in range(len(tiles)):
        tile = tiles[t]
        factor = weight_factor(batch.nodes[tile.node], batch.sample)
        known_weights = totals[t, 0]
        sums = totals[t, 1]
        for entry in range(tile.start, tile.stop):
            _fetch_ahead(entry, tile.stop, batch)
            weight = _weight_of(entry, factor, batch.sample)
            quantised = batch.quantised[batch.sample.rows[entry]]
            for j in range(len(quantised)):
                known_weight = np.int32(0 if quantised[j] == MISSING_VALUE else weight)
                known_weights[j] += known_weight
                sums[j] += known_weight * quantised[j]


@kernel
def sum_own_products(
    tiles: Tiles, batch: Regressions, totals: Int64Cube, workspace: ProductWorkspace
) -> None:
    """Add to `totals[tile]` every feature's products with itself, and then with each target."""
    centres = workspace.centres
    centred = workspace.row
    for t in range(len(tiles)):
        tile = tiles[t]
        node = batch.nodes[tile.node]
        factor = weight_factor(node, batch.sample)
        for j in range(len(centres)):
            centres[j] = np.rint(batch.means[tile.node, j])
        for entry in range(tile.start, tile.stop):
            _fetch_ahead(entry, tile.stop, batch)
            row = batch.sample.rows[entry]
            weight = _weight_of(entry, factor, batch.sample)
            quantised = batch.quantised[row]
            for j in range(len(quantised)):
                centred[j] = _centred(quantised[j], centres[j])
                totals[t, 0, j] += np.int32(weight * centred[j]) * centred[j]
            for k, target in enumerate(batch.targets[tile.node]):
                if target.label == NO_TARGET:
                    break
                weighted = np.int32(weight * _target_of(row, target, node, batch.sample))
                products = totals[t, 1 + k]
                for j in range(len(quantised)):
                    products[j] += weighted * centred[j]


@helper
def _load_block(
    tile: Record, start: int, size: int, batch: Regressions, workspace: ProductWorkspace
) -> None:
    """Fill the weights and the variables of some entries. The centres are the shortlist's."""
    node = batch.nodes[tile.node]
    shortlist = batch.shortlists[tile.node]
    rows = batch.sample.rows[start : start + size]
    factor = weight_factor(node, batch.sample)
    for i in range(size):
        _fetch_ahead(start + i, tile.stop, batch)
        workspace.weights[i] = _weight_of(start + i, factor, batch.sample)
        quantised = batch.quantised[rows[i]]
        for j in range(len(shortlist)):
            workspace.variables[j, i] = quantised[np.uintp(shortlist[j])]
    for j in range(len(shortlist)):
        variable = workspace.variables[j]
        centre = np.int32(np.rint(batch.means[tile.node, shortlist[j]]))
        for i in range(size):
            variable[i] = _centred(variable[i], centre)
    for k, target in enumerate(batch.targets[tile.node]):
        variable = workspace.variables[len(shortlist) + k]
        for i in range(size):
            variable[i] = _target_of(rows[i], target, node, batch.sample)


@helper
def _add_block(size: int, totals: Array, workspace: ProductWorkspace) -> None:
    weighted = workspace.weighted
    for j in range(len(totals)):
        variable = workspace.variables[j]
        for i in range(size):
            weighted[i] = workspace.weights[i] * variable[i]
        for k in range(j, len(totals)):
            other = workspace.variables[k]
            total = 0
            for i in range(size):
                total += weighted[i] * other[i]
            totals[j, k] += total


@kernel
def sum_all_products(
    tiles: Tiles, batch: Regressions, totals: Int64Cube, workspace: ProductWorkspace
) -> None:
    """Add to the upper triangle of `totals[tile]`, which has the shortlist and then the targets."""
    for t in range(len(tiles)):
        tile = tiles[t]
        for start in range(tile.start, tile.stop, BLOCK_ROWS):
            size = min(BLOCK_ROWS, tile.stop - start)
            _load_block(tile, start, size, batch, workspace)
            _add_block(size, totals[t], workspace)
