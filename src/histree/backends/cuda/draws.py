"""Random features and random cuts of large nodes."""

import numpy as np

from histree.backends.tiling import tiles_of
from histree_kernels.cuda.launcher import download, empty, launch, upload, zeros
from histree_kernels.cuda.records import BLOCK, WARP, Dataset, DeviceArray, Records
from histree_kernels.records import CANDIDATE, MOMENTS, Array, SplitParams, n_moments

_TILE_ROWS = 4096


def draw_features(nodes: Array, data: Dataset, params: SplitParams) -> Array:
    """Return which features each node drew."""
    n_nodes = len(nodes)
    n_pairs = len(nodes) * data.n_features
    if params.max_features >= data.n_features:
        return np.ones((n_nodes, data.n_features), np.bool_)
    decks = empty(n_pairs, np.int32)
    is_drawn = zeros(n_pairs, np.uint8)
    launch("draw_features", n_nodes, BLOCK, nodes, data, params.max_features, decks, is_drawn)
    return download(is_drawn).view(np.bool_).reshape(n_nodes, -1)


def random_cut_words(n_features: int, params: SplitParams) -> int:
    """Return the number of counters that a node's random cuts take."""
    return 3 * n_features * (MOMENTS + n_moments(params))


def score_random_cuts(
    nodes: Array, on_device: Records, data: Dataset, params: SplitParams, is_drawn: DeviceArray
) -> Array:
    """Return each node's best CANDIDATE among one random cut a feature."""
    tiles = tiles_of(nodes, _TILE_ROWS)
    n_blocks = len(tiles) * data.n_features
    tiles = upload(tiles)
    ranges = zeros(2 * len(nodes) * data.n_features, np.uint64)
    winners = empty(len(nodes), CANDIDATE)
    sums = zeros(len(nodes) * random_cut_words(data.n_features, params), np.uint64)
    launch("find_ranges", n_blocks, BLOCK, tiles, data, is_drawn, ranges)
    launch("sum_sides", n_blocks, BLOCK, tiles, on_device, data, params, is_drawn, ranges, sums)
    launch("score_random_cuts", len(nodes), WARP, on_device, data, params, ranges, sums, winners)
    return download(winners)
