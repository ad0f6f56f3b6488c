"""Random features and random cuts of large nodes."""

from dataclasses import replace

import numpy as np

from histree.backends.cuda.batch import Context, DeviceNodes
from histree_kernels.cuda.launcher import launch
from histree_kernels.cuda.memory import download, empty, zeros
from histree_kernels.cuda.records import BLOCK, WARP, Buffer
from histree_kernels.records import MOMENTS, Array, SplitParams, n_moments


def with_drawn_features(nodes: DeviceNodes, context: Context) -> DeviceNodes:
    """Return the nodes with the features that each is to search."""
    data, params, _ = context
    n_nodes = len(nodes.sizes)
    n_wanted = params.max_features
    if n_wanted >= data.n_features:
        return nodes
    decks = empty(n_nodes * data.n_features, np.int32)
    drawn = empty(n_nodes * n_wanted, np.int32)
    launch("draw_features", n_nodes, BLOCK, nodes.batch.nodes, data, n_wanted, decks, drawn)
    return nodes._replace(batch=replace(nodes.batch, n_searched=n_wanted, drawn=drawn))


def drawn_mask(nodes: DeviceNodes, n_features: int) -> Array:
    """Return, on the host, which features each node searches."""
    n_nodes = len(nodes.sizes)
    drawn = nodes.batch.drawn
    is_drawn = np.full((n_nodes, n_features), drawn is None)
    if drawn is not None:
        np.put_along_axis(is_drawn, download(drawn).reshape(n_nodes, -1), True, axis=1)
    return is_drawn


def random_cut_words(n_searched: int, params: SplitParams) -> int:
    """Return the number of counters that a node's random cuts take."""
    return 3 * n_searched * (MOMENTS + n_moments(params))


def score_random_cuts(nodes: DeviceNodes, context: Context, winners: Buffer) -> None:
    """Write each node's best CANDIDATE among one random cut a feature."""
    batch = nodes.batch
    n_nodes = len(nodes.sizes)
    shared = batch, context.data, context.params
    n_blocks = nodes.n_tiles * batch.n_searched
    ranges = zeros(2 * n_nodes * batch.n_searched, np.uint64)
    sums = zeros(n_nodes * random_cut_words(batch.n_searched, context.params), np.uint64)
    launch("find_ranges", n_blocks, BLOCK, nodes.tiling, *shared, ranges)
    launch("sum_sides", n_blocks, BLOCK, nodes.tiling, *shared, ranges, sums)
    launch("score_random_cuts", n_nodes, WARP, *shared, ranges, sums, winners)
