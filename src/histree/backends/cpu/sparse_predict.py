"""Walk the rows of a sparse matrix down trees that give no row up."""

from collections.abc import Callable

import numpy as np

from histree.data.sparse import SparseTable
from histree.threads.workers import Workers
from histree.tree.packed import PackedTrees, steps_of
from histree.tree.structure import Tree
from histree_kernels.cpu.sparse.walk import add_sparse_leaves, find_sparse_leaves
from histree_kernels.records import Array, Walks

_BLOCK_ROWS = 256
_STEP_COST = 4.0  # nanoseconds


def apply_tree(tree: Tree, table: SparseTable, n_jobs: int | None) -> Array:
    """Return the node at which each row comes to rest."""
    rows = table.rows_for(tree.n_features)
    walks, nodes, _ = steps_of(tree)
    leaves = np.empty(table.n_rows, np.intp)
    _share_rows(
        lambda own, cells: find_sparse_leaves(walks, nodes, rows, own.start, leaves[own], cells),
        walks,
        table,
        n_jobs,
    )
    return leaves


def sum_values(packed: PackedTrees, table: SparseTable, first: float, n_jobs: int | None) -> Array:
    """Add to `first` the values that some trees give each row, in order."""
    shared = packed.walks, packed.values, table.rows_for(packed.n_features)
    sums = np.full((table.n_rows, packed.values.shape[1]), first)
    _share_rows(
        lambda own, cells: add_sparse_leaves(*shared, own.start, sums[own], cells),
        packed.walks,
        table,
        n_jobs,
    )
    return sums


def _share_rows(
    walk: Callable[[slice, Array], None], walks: Walks, table: SparseTable, n_jobs: int | None
) -> None:
    row_cost = _STEP_COST * (walks.depths.sum() + table.blocks[0].nnz / table.n_rows)
    with Workers(n_jobs) as workers:
        workers.run(
            lambda part, cells: walk(
                slice(part.start * _BLOCK_ROWS, part.stop * _BLOCK_ROWS), cells
            ),
            np.full(-(-table.n_rows // _BLOCK_ROWS), row_cost * min(table.n_rows, _BLOCK_ROWS)),
            lambda: np.zeros(table.n_features),
        )
