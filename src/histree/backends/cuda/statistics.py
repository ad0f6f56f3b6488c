"""Find the statistics of new nodes."""

import numpy as np

from histree.backends.tiling import tiles_of
from histree.growing.backend import NewNodes
from histree_kernels.cuda.launcher import blocks_for, download, empty, launch, upload, zeros
from histree_kernels.cuda.records import BLOCK, N_PASSES, SUMMARY, Dataset
from histree_kernels.records import Array, SplitParams, n_moments

_TILE_ROWS = 8192


def _passes(data: Dataset) -> list[int]:
    """Return the passes of statistics/nodes.cuh that have something to do."""
    has_weights, has_targets = data.weights is not None, data.targets is not None
    either = has_weights or has_targets
    both = has_weights and has_targets
    is_needed = either, both, both, True, has_weights, has_targets
    return [turn for turn in range(N_PASSES) if is_needed[turn]]


def compute_statistics(nodes: Array, data: Dataset, params: SplitParams) -> NewNodes:
    """Return the nodes with their weight, impurity and scale, and their values."""
    n_nodes = len(nodes)
    tiles = tiles_of(nodes, _TILE_ROWS)
    n_tiles = len(tiles)
    tiles = upload(tiles)
    on_device = upload(nodes)
    shared = data, params, zeros(n_nodes, SUMMARY), zeros(2 * n_nodes * params.n_classes, np.uint64)
    for turn in _passes(data):
        launch("summarise_tiles", n_tiles, BLOCK, turn, tiles, on_device, *shared)
    values = empty(n_nodes * n_moments(params), np.float64)
    launch("finish_nodes", blocks_for(n_nodes), BLOCK, on_device, n_nodes, *shared, values)
    return NewNodes(download(on_device), download(values).reshape(n_nodes, -1))
