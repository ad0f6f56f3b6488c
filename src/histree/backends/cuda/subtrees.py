"""Finish small nodes, a depth at a time, with one read-back of three counters for each."""

from collections.abc import Callable

import numpy as np

from histree.growing.backend import Subtrees, most_descendants
from histree_kernels.cuda.launcher import download, empty, launch, upload
from histree_kernels.cuda.records import BLOCK, WARP, Dataset
from histree_kernels.records import (
    GROWN,
    NO_FEATURE,
    NODE,
    Array,
    SplitParams,
    n_moments,
    n_rows_of,
)

_GROUP_BYTES = 512 << 20
_DECK_BYTES = 64 << 20


def grow_subtrees(
    nodes: Array, data: Dataset, params: SplitParams, on_progress: Callable[[float], object]
) -> list[Subtrees]:
    """Grow the subtrees of nodes of up to BLOCK rows, in groups of bounded size."""
    node_bytes = GROWN.itemsize + 8 * n_moments(params) + NODE.itemsize // 2
    costs = most_descendants(nodes, params) * node_bytes
    groups = []
    cuts = np.flatnonzero(np.diff((np.cumsum(costs) - costs) // _GROUP_BYTES)) + 1
    for roots in np.split(nodes, cuts):
        groups.append(_grow_group(roots, data, params))
        on_progress(int(n_rows_of(roots).sum()))
    return groups


def _grow_group(roots: Array, data: Dataset, params: SplitParams) -> Subtrees:
    roots = roots[np.argsort(n_rows_of(roots) > WARP, kind="stable")]
    n_roots = len(roots)
    width = n_moments(params)
    root_ids = roots["id"].copy()
    # The roots stand first among the grown nodes, so that every id is a position there.
    roots["id"], descendants = np.arange(n_roots), int(most_descendants(roots, params).sum())
    grown = empty(n_roots + descendants, GROWN)
    values = empty((n_roots + descendants) * width, "f8")
    grown.part(0, n_roots).bytes[:] = upload(_leaves(n_roots)).bytes
    queue_size = descendants // 4 + n_roots  # each open node has two or more of the leaves
    queues = [empty(queue_size, NODE), empty(queue_size, NODE)]

    n_grown = n_roots
    n_narrow = int(np.count_nonzero(n_rows_of(roots) <= WARP))
    frontier = upload(roots)
    frontier_size = n_roots
    n_wide = n_roots - n_narrow
    while n_narrow + n_wide:
        counts = upload(np.array([n_grown, 0, 0], np.uint32))
        outputs = grown, values, queues[0], queue_size, counts
        for start, n_nodes, n_threads in (
            (0, n_narrow, WARP),
            (frontier_size - n_wide, n_wide, BLOCK),
        ):
            n_blocks = n_nodes
            decks = None
            if params.max_features < data.n_features:
                n_blocks = min(n_nodes, max(_DECK_BYTES // (4 * data.n_features), 1))
                decks = empty(n_blocks * data.n_features, np.int32)
            inputs = frontier.part(start, start + n_nodes), n_nodes, data, params, decks
            launch("split_small_nodes", n_blocks, n_threads, *inputs, *outputs)
        n_grown, n_narrow, n_wide = download(counts).tolist()
        frontier = queues[0]
        frontier_size = queue_size
        queues = queues[::-1]

    found = download(grown.part(0, n_grown))
    below = found[n_roots:]
    parents = found["parent"][n_roots:]
    below["parent"] = np.where(parents < n_roots, ~root_ids[parents % n_roots], parents - n_roots)
    found_values = download(values[n_roots * width : n_grown * width]).reshape(-1, width)
    return Subtrees(root_ids, found[:n_roots], below, found_values)


def _leaves(n_nodes: int) -> Array:
    leaves = np.zeros(n_nodes, GROWN)
    leaves["feature"] = NO_FEATURE
    return leaves
