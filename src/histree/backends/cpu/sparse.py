"""The Backend for a sparse matrix. Each tree is one subtree, which one thread grows."""

import threading
from collections.abc import Callable
from functools import cached_property

import numpy as np

from histree.backends.cpu.statistics import compute_statistics
from histree.backends.cpu.subtrees import share_subtrees
from histree.data.sparse import SparseTable
from histree.growing.backend import NewNodes, Subtrees
from histree.growing.search_plan import Capabilities, plan_search
from histree.growing.task import Task
from histree.threads.workers import Workers
from histree_kernels.cpu.columns import Dataset, directions_of
from histree_kernels.cpu.grow.subtree import SubtreeOutput, with_room
from histree_kernels.cpu.search.sorted_rows import order_workspace
from histree_kernels.cpu.sparse.grow import SparseWorkspace, grow_sparse_subtrees, sparse_workspace
from histree_kernels.cpu.sparse.index import SparseIndex, list_by_row, sort_columns
from histree_kernels.records import NO_BINS, UNLIMITED, Array, SplitParams

_VALUE_COST = 20.0  # nanoseconds


def index_table(table: SparseTable, workers: Workers) -> SparseIndex:
    """Sort each column, for all the trees of a fit."""
    columns = table.stored_columns
    sizes = columns["size"]
    index = SparseIndex(
        by_column=np.empty(sizes.sum(), np.int64),
        column_starts=np.cumsum(sizes) - sizes,
        column_stops=np.empty(table.n_features, np.int64),
        negative_ranks=np.empty(table.n_features, np.int64),
        by_row=np.empty(sizes.sum(), np.int64),
        row_starts=np.zeros(table.n_rows + 1, np.int64),
    )
    workers.run(
        lambda part, workspace: sort_columns(columns[part], part.start, index, workspace),
        _VALUE_COST * (sizes + 1),
        lambda: order_workspace(int(sizes.max())),
    )
    list_by_row(index)
    return index


class Workspaces(threading.local):
    """Each thread's workspace. It is as wide as the table, so one tree leaves it for the next."""

    def __init__(self, index: SparseIndex, params: SplitParams) -> None:
        self._index = index
        self._params = params

    @cached_property
    def own(self) -> SparseWorkspace:
        """That of the calling thread."""
        return sparse_workspace(self._index, self._params)


class SparseBackend:
    """Serves CART with missing="learn". No node is large, so it needs no search of those."""

    capabilities = Capabilities(small_rows=UNLIMITED, batch_entries=0, finishes_any_subtree=True)

    def __init__(
        self, task: Task, index: SparseIndex, workspaces: Workspaces, workers: Workers
    ) -> None:
        self._task = task
        self._workspaces = workspaces
        self._index = index
        self._workers = workers
        rows, weights = task.sample.rows.copy(), task.sample.weights.copy()
        self._sample = task.sample._replace(rows=rows, weights=weights)
        self.plan = plan_search(task, self.capabilities)

    def compute_statistics(self, nodes: Array) -> NewNodes:
        """Return the nodes with their statistics."""
        return compute_statistics(nodes, self._sample, self._task.params, self._workers)

    def grow_subtrees(
        self, nodes: Array, params: SplitParams, on_progress: Callable[[float], object]
    ) -> list[Subtrees]:
        """Finish some roots."""
        index = self._index
        table = self._task.table
        data = Dataset(
            columns=table.columns,
            bins=NO_BINS,
            sample=self._sample,
            n_categories=np.empty(0, np.int64),
            is_discrete=np.empty(0, np.bool_),
            directions=directions_of(self._task.directions),
        )

        def grow(
            roots: Array, output: SubtreeOutput, workspace: SparseWorkspace
        ) -> tuple[SubtreeOutput, bool]:
            output = with_room(output, most_listed=0)
            return output, grow_sparse_subtrees(roots, data, index, params, output, workspace)

        return share_subtrees(
            nodes,
            grow,
            lambda: self._workspaces.own,
            _VALUE_COST * (1 + len(index.by_row) / table.n_rows),
            params,
            self._workers,
            on_progress,
        )

    def entry_rows(self) -> Array:
        """Return each entry's row."""
        return self._sample.rows.copy()

    def highest_values(self, features: Array, limits: Array) -> Array:
        """Only C4.5 calls this, which takes no sparse matrix."""
        raise NotImplementedError
