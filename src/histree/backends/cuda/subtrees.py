"""Finish small nodes. The device keeps their queue, so the host waits once in several depths."""

import numpy as np

from histree.backends.cuda.batch import Context
from histree.backends.cuda.categories import new_tables, table_row_bytes
from histree.backends.tiling import in_groups
from histree.growing.backend import OnProgress, Subtrees, most_descendants
from histree_kernels.cuda.launcher import launch
from histree_kernels.cuda.memory import (
    download,
    empty,
    empty_records,
    upload,
    write,
)
from histree_kernels.cuda.records import (
    BLOCK,
    N_GROWN,
    N_LISTED,
    N_TESTS,
    QUEUED,
    SPARE_SUMS,
    WARP,
    SubtreeOutput,
)
from histree_kernels.cuda.runtime import filling_blocks
from histree_kernels.records import (
    CATEGORY_BRANCH,
    GROWN,
    NO_FEATURE,
    NODE,
    TEST,
    Array,
    n_moments,
    n_rows_of,
)

# Both are even, so that after a wait the nodes are in the first of the two queues again.
_DEPTHS_A_WAIT = 8
_CATEGORY_DEPTHS_A_WAIT = 2  # each needs room to list a category for every entry


def grow_subtrees(nodes: Array, context: Context, on_progress: OnProgress) -> list[Subtrees]:
    """Grow the subtrees of nodes of up to BLOCK rows, in groups of bounded size."""
    node_bytes = GROWN.itemsize + 8 * n_moments(context.params) + NODE.itemsize // 2
    groups = []
    for part in in_groups(
        most_descendants(nodes, context.params) * node_bytes, context.batch_bytes
    ):
        groups.append(_Group(nodes[part], context).grow())
        on_progress(int(n_rows_of(nodes[part]).sum()))
    return groups


class _Group:
    """Subtrees that grow together. Their roots come first, so every id is a position."""

    def __init__(self, roots: Array, context: Context) -> None:
        self._context = context
        self._root_ids = roots["id"].copy()
        self._n_entries = int(n_rows_of(roots).sum())
        self._depths_left = context.params.max_depth - int(roots["depth"].min())
        self._n_grown = n_roots = len(roots)
        n_nodes = n_roots + int(most_descendants(roots, context.params).sum())
        self._grown = empty_records(n_nodes, GROWN)
        self._values = empty(n_nodes * n_moments(context.params), np.float64)
        self._tests = [np.empty(0, TEST)]
        self._listed = [np.empty(0, CATEGORY_BRANCH)]
        leaves = np.zeros(n_roots, GROWN)
        leaves["feature"] = NO_FEATURE
        write(self._grown, 0, leaves)

        # Each node in a queue has two or more of the leaves.
        self._queue_size = (n_nodes - n_roots) // 4 + n_roots
        self._queues = empty_records(2 * self._queue_size, NODE)
        roots = roots.copy()
        roots["id"] = np.arange(n_roots)
        is_wide = n_rows_of(roots) > WARP
        self._n_wide = int(np.count_nonzero(is_wide))
        self._n_narrow = n_roots - self._n_wide
        write(self._queues, 0, roots.compress(~is_wide))
        write(self._queues, self._queue_size - self._n_wide, roots.compress(is_wide))

    def grow(self) -> Subtrees:
        while self._n_narrow + self._n_wide:
            self._grow_some_depths()
        n_roots = len(self._root_ids)
        width = n_moments(self._context.params)
        grown = download(self._grown._replace(size=self._n_grown))
        values = download(self._values[n_roots * width : self._n_grown * width]).reshape(-1, width)
        names = np.append(~self._root_ids, np.arange(self._n_grown - n_roots))
        below = grown[n_roots:]
        below["parent"] = names[below["parent"]]
        subtrees = Subtrees(self._root_ids, grown[:n_roots], below, values)
        if self._context.data.n_categories is None:
            return subtrees
        tests = np.concatenate(self._tests, dtype=TEST)
        tests["node"] = names[tests["node"]]
        return subtrees._replace(tests=tests, categories=np.concatenate(self._listed))

    def _grow_some_depths(self) -> None:
        has_categories = self._context.data.n_categories is not None
        most_depths = _CATEGORY_DEPTHS_A_WAIT if has_categories else _DEPTHS_A_WAIT
        n_depths = min(most_depths, self._depths_left)
        self._depths_left -= n_depths
        counts = np.zeros(QUEUED + 2 * (n_depths + 1), np.uint32)
        counts[[N_GROWN, QUEUED, QUEUED + 1]] = self._n_grown, self._n_narrow, self._n_wide
        tests = listed = None
        if has_categories:
            tests = empty_records((self._n_narrow + self._n_wide) << n_depths, TEST)
            listed = empty_records(n_depths * self._n_entries, CATEGORY_BRANCH)
        output = SubtreeOutput(self._grown, self._values, tests, listed, upload(counts))
        for step in range(n_depths):
            n_narrow = (self._n_narrow + self._n_wide if step else self._n_narrow) << step
            self._split(step, n_narrow, WARP, output)
            self._split(step, self._n_wide << step, BLOCK, output)

        counts = download(output.counts)
        self._n_grown = int(counts[N_GROWN])
        self._n_narrow, self._n_wide = counts[-2:].tolist()
        if counts[N_TESTS]:
            self._fetch_tests(output, int(counts[N_TESTS]), int(counts[N_LISTED]))

    def _fetch_tests(self, output: SubtreeOutput, n_tests: int, n_listed: int) -> None:
        tests = download(output.tests._replace(size=n_tests))
        n_earlier = sum(map(len, self._listed))
        tests["first_category"] += n_earlier
        tests["stop_category"] += n_earlier
        self._tests.append(tests)
        self._listed.append(download(output.listed._replace(size=n_listed)))

    def _split(self, step: int, most_nodes: int, n_threads: int, output: SubtreeOutput) -> None:
        if most_nodes == 0:
            return
        data, params, batch_bytes = self._context
        deck_size = data.n_features if params.max_features < data.n_features else 0
        table_rows = 0 if data.n_categories is None else n_threads + SPARE_SUMS
        block_bytes = 4 * deck_size + table_rows * table_row_bytes(params)
        affordable = max(batch_bytes // max(block_bytes, 1), 1)
        n_blocks = min(most_nodes, self._queue_size, filling_blocks(n_threads), affordable)
        decks = empty(n_blocks * deck_size, np.int32) if deck_size else None
        shared = self._queues, self._queue_size, step, data, params, decks, output
        if table_rows:
            tables = new_tables(empty_records(n_blocks * table_rows, CATEGORY_BRANCH), params)
            launch("split_small_nodes_with_categories", n_blocks, n_threads, *shared, tables)
        else:
            launch("split_small_nodes", n_blocks, n_threads, *shared)
