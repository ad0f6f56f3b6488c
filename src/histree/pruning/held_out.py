"""Set rows aside, and measure a tree's losses on them node by node."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from histree.data.table import Table
from histree.tree.structure import Tree
from histree_kernels.cpu.prune.passes import AS_LEAF, AT_REST, add_losses
from histree_kernels.records import Array, Paths, Sample

_CALL_ROWS = 1 << 16  # Ctrl-C is only noticed between calls


class HeldOut(NamedTuple):
    """Some rows of a table on the host."""

    table: Table  # which may have other rows too
    sample: Sample  # these rows, their weights and their y
    weight_unit: float  # the user's weight that 1 stands for in the Sample


class Losses(NamedTuple):
    """Sums of weight x (1, loss, loss**2), with a row for each node."""

    as_leaf: Array  # over all the rows that reach the node
    at_rest: Array  # over those that go no further

    def savings(self, tree: Tree) -> Array:
        """Return what each split takes off these sums, if its children are leaves."""
        parents = tree.parent[1:]
        size = tree.node_count
        below = [np.bincount(parents, sums, size) for sums in self.as_leaf[1:].T]
        return self.as_leaf - self.at_rest - np.column_stack(below)


def loss_unit(tests: Iterable[tuple[Tree, HeldOut]]) -> float:
    """Return a power of four near the largest loss. In that unit, squares of losses are safe."""
    largest_error = 0.0
    for tree, held_out in tests:
        if len(held_out.sample.targets):
            targets = held_out.sample.targets[held_out.sample.rows]
            values = tree.value
            largest_error = max(
                largest_error, targets.max() - values.min(), values.max() - targets.min()
            )
    return math.ldexp(1.0, 2 * max(math.frexp(largest_error)[1], -500))


def measure_losses(tree: Tree, held_out: HeldOut, counts_errors: bool, unit: float) -> Losses:
    """Sum the mistakes, or else the squared errors of the probabilities or the means.

    Where a tree spreads a row over its branches, each part is judged in its own leaf.
    """
    return _pour(tree, tree._paths, held_out, counts_errors, math.sqrt(unit))


def count_rows(tree: Tree, held_out: HeldOut) -> Array:
    """Return the number of rows that reach each node, whole or in part."""
    paths = tree._paths._replace(shares=np.ceil(tree._paths.shares))
    rows = held_out._replace(sample=held_out.sample._replace(weights=np.empty(0)))
    return _pour(tree, paths, rows, True, 1.0).as_leaf[:, 0]


def _pour(tree: Tree, paths: Paths, held_out: HeldOut, counts_errors: bool, scale: float) -> Losses:
    values = tree.value.reshape(tree.node_count, -1) / scale
    sample = held_out.sample._replace(targets=held_out.sample.targets / scale)
    extras = (
        tree._majority.astype(np.float64)
        if counts_errors
        else np.einsum("ij,ij->i", values, values)
    )
    losses = np.zeros((tree.node_count, 2, 3))
    size = tree.node_count + 1
    shared = tree._routing, paths, values, extras, tree.spreads_missing, counts_errors
    stack = np.empty(size, np.int64), np.empty(size)
    columns = held_out.table.columns_for(tree.n_features)
    for start in range(0, len(sample.rows), _CALL_ROWS):
        rows, weights = (array[start : start + _CALL_ROWS] for array in sample[:2])
        part = sample._replace(rows=rows, weights=weights)
        add_losses(*shared, columns, part, losses, *stack)
    return Losses(losses[:, AS_LEAF], losses[:, AT_REST])


def set_aside(y: Array, rows: Array, share: float, seed: int) -> tuple[Array, Array]:
    """Part rows into those to train on and a share, spread evenly over y, to hold out."""
    rows = np.random.default_rng(seed).permutation(rows)
    rows = rows[np.argsort(y[rows], kind="stable")]
    is_held = np.diff(np.floor(np.arange(len(rows) + 1) * share + 0.5)) > 0
    if y.dtype == np.uint16:  # every class keeps a row
        starts = np.flatnonzero(np.diff(y[rows], prepend=-1))
        is_held[starts[np.logical_and.reduceat(is_held, starts)]] = False
    if is_held.all() or not is_held.any():
        raise ValueError(
            f"n_samples={len(rows)} is too few to hold out a share of {share} and train on the "
            "rest; pass X_val and y_val."
        )
    return np.sort(rows[~is_held]), np.sort(rows[is_held])
