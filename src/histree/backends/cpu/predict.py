"""Walk rows down trees."""

from collections.abc import Callable

import numpy as np

from histree.backends.cpu import sparse_predict
from histree.data.sparse import SparseTable
from histree.data.table import Table
from histree.threads.workers import Workers
from histree.tree.packed import PackedTrees, steps_of
from histree.tree.structure import Tree
from histree_kernels.cpu.predict.steps import (
    COPIED_BYTES,
    WalkWorkspace,
    add_leaves,
    find_leaves,
    walk_workspace,
)
from histree_kernels.cpu.predict.sweep import (
    TILE_ROWS,
    SweepWorkspace,
    sweep_trees,
    sweep_workspace,
)
from histree_kernels.records import Array, Walks

_BLOCK_ROWS = 16384  # the more, the less often each tree has to come into the cache
_LEAST_BLOCK_ROWS = 128
_OBLIQUE_ROWS = 1024  # the fewest that a thread walks down an oblique tree
_COPY_BYTES = 1 << 19  # of a block, unless that leaves too few rows
_MOST_COPIED_FEATURES = 1024
_FEW_WALKS = 4096  # take less time than it does to count the cores
_GLANCE_ROWS = 64  # that are looked at for gaps
_STEP_COST = 2.0  # nanoseconds
_SWEPT_STEP_COST = 0.05
_SWEPT_ROWS = 256  # fewer would not repay laying the trees out for a sweep

# Fills the results of some rows, given the number of the first.
FillRows = Callable[[int, Array, WalkWorkspace], object]


def apply_tree(tree: Tree, table: Table, n_jobs: int | None) -> Array:
    """Return the node at which each row comes to rest."""
    if tree._is_oblique:
        return _apply_oblique(tree, table, n_jobs)
    walks, nodes, is_complete = steps_of(tree)
    if isinstance(table, SparseTable) and is_complete:
        return sparse_predict.apply_tree(tree, table, n_jobs)
    columns = table.columns_for(tree.n_features)

    def walk(start: int, leaves: Array, workspace: WalkWorkspace) -> None:
        if find_leaves(walks, nodes, columns, start, leaves, workspace):
            tree._walk(columns, start, leaves)

    return _fill(np.empty(table.n_rows, np.intp), walk, walks, table, n_jobs)


def _apply_oblique(tree: Tree, table: Table, n_jobs: int | None) -> Array:
    columns = table.columns_for(tree.n_features)
    leaves = np.full(table.n_rows, -1)
    if table.n_rows <= _OBLIQUE_ROWS:
        tree._walk(columns, 0, leaves)
        return leaves

    def walk(blocks: slice, _: None) -> None:
        start = blocks.start * _OBLIQUE_ROWS
        tree._walk(columns, start, leaves[start : blocks.stop * _OBLIQUE_ROWS])

    terms_of_a_row = tree.n_node_samples[tree._terms["node"]].sum() / max(tree.n_node_samples[0], 1)
    costs = np.full(-(-table.n_rows // _OBLIQUE_ROWS), _STEP_COST * _OBLIQUE_ROWS * terms_of_a_row)
    with Workers(n_jobs) as workers:
        workers.run(walk, costs, lambda: None)
    return leaves


def sum_values(
    packed: PackedTrees, table: Table, first: float, divisor: int, n_jobs: int | None
) -> Array:
    """Add to `first` the values that some trees give each row, in order, and divide the sum."""
    if isinstance(table, SparseTable) and packed.is_complete:
        return sparse_predict.sum_values(packed, table, first, n_jobs) / divisor
    columns = table.columns_for(packed.n_features)
    if table.n_rows >= _SWEPT_ROWS and packed.sweeps is not None:
        return _sweep(packed, table, first, n_jobs) / divisor
    tests = packed.tests

    def add(start: int, sums: Array, workspace: WalkWorkspace) -> None:
        sums[:] = first
        add_leaves(packed.walks, packed.values, tests, columns, start, sums, workspace)
        sums /= divisor

    return _fill(np.empty((table.n_rows, packed.values.shape[1])), add, packed.walks, table, n_jobs)


def _sweep(packed: PackedTrees, table: Table, first: float, n_jobs: int | None) -> Array:
    assert packed.sweeps is not None
    sums = np.full(table.n_rows, first)
    trees = packed.walks, packed.sweeps, packed.values[:, 0]

    def add(tiles: slice, workspace: SweepWorkspace) -> None:
        start = tiles.start * TILE_ROWS
        sweep_trees(*trees, table.columns, start, sums[start : tiles.stop * TILE_ROWS], workspace)

    costs = np.full(
        -(-table.n_rows // TILE_ROWS), _SWEPT_STEP_COST * TILE_ROWS * len(packed.values)
    )
    with Workers(n_jobs) as workers:
        workers.run(add, costs, lambda: sweep_workspace(len(packed.walks.features)))
    return sums[:, None]


def _is_worth_copying(walks: Walks, table: Table) -> bool:
    """Tell whether steps in place would often branch, and are many enough to repay a copy."""
    if len(walks.features) > walks.depths.sum() or table.n_features > _MOST_COPIED_FEATURES:
        return False
    if walks.widths.any() or len(set(table.columns["value_type"].tolist())) > 1:
        return True
    return any(np.isnan(block[:_GLANCE_ROWS]).mean() > 1 / _GLANCE_ROWS for block in table.blocks)


def _fill(
    results: Array, fill_rows: FillRows, walks: Walks, table: Table, n_jobs: int | None
) -> Array:
    n_rows = len(results)
    if n_rows <= _LEAST_BLOCK_ROWS:
        fill_rows(0, results, walk_workspace(n_rows, table.n_features, copies=False))
        return results
    copies = not table.is_sparse and _is_worth_copying(walks, table)
    most_rows = _COPY_BYTES // (table.n_features * COPIED_BYTES) if copies else _BLOCK_ROWS
    row_cost = _STEP_COST * (walks.depths.sum() + len(walks.depths))
    with Workers(n_jobs if n_rows * len(walks.roots) > _FEW_WALKS else 1) as workers:
        share = max(-(-n_rows // workers.n_threads), _LEAST_BLOCK_ROWS)
        size = min(share, max(most_rows, _LEAST_BLOCK_ROWS), _BLOCK_ROWS)

        def fill(blocks: slice, workspace: WalkWorkspace) -> None:
            start = blocks.start * size
            fill_rows(start, results[start : blocks.stop * size], workspace)

        costs = np.full(-(-n_rows // size), row_cost * size)
        workers.run(fill, costs, lambda: walk_workspace(size, table.n_features, copies))
    return results
