"""Describe new nodes."""

import numpy as np

from histree.backends.tiling import tiles_of
from histree.growing.backend import NewNodes
from histree_kernels.cuda.launcher import blocks_for, download, empty, launch, upload, zeros
from histree_kernels.cuda.records import BLOCK, N_PASSES, SUMMARY, Dataset
from histree_kernels.records import Array, Rules, n_moments

_TILE_ROWS = 8192


def _passes(data: Dataset) -> list[int]:
    """Return the passes of describe.cuh that have something to do."""
    has_weights, has_targets = data.weights is not None, data.targets is not None
    either, both = has_weights or has_targets, has_weights and has_targets
    is_needed = either, both, both, True, has_weights, has_targets
    return [turn for turn in range(N_PASSES) if is_needed[turn]]


def describe(nodes: Array, data: Dataset, rules: Rules) -> NewNodes:
    """Return the nodes with their weight, impurity and scale, and their values."""
    n_nodes, tiles = len(nodes), tiles_of(nodes, _TILE_ROWS)
    n_tiles, tiles, described = len(tiles), upload(tiles), upload(nodes)
    shared = data, rules, zeros(n_nodes, SUMMARY), zeros(2 * n_nodes * rules.n_classes, np.uint64)
    for turn in _passes(data):
        launch("describe_tiles", n_tiles, BLOCK, turn, tiles, described, *shared)
    values = empty(n_nodes * n_moments(rules), np.float64)
    launch("finish_nodes", blocks_for(n_nodes), BLOCK, described, n_nodes, *shared, values)
    return NewNodes(download(described), download(values).reshape(n_nodes, -1))
