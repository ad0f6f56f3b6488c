"""Find a batch's best splits from its histograms: scan, bound and refine."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from histree.backends.cuda.binning import Binned
from histree.backends.cuda.segments import Group, groups_of, sort_segments
from histree.backends.tiling import tiles_of
from histree_kernels.cuda.launcher import download, empty, launch, upload, zeros
from histree_kernels.cuda.records import BLOCK, MASK_WORDS, WARP, Batch, DeviceArray, Records
from histree_kernels.records import CANDIDATE, MOMENTS, Array, SplitParams, n_moments

_TILE_ROWS = 2048


def batch_of(nodes: Records, slots: Array, histograms: DeviceArray, n_features: int) -> Batch:
    """Allocate a Batch."""
    return Batch(
        nodes, upload(slots), histograms, zeros(len(slots) * n_features * MASK_WORDS, "u4")
    )


def search(
    nodes: Array, batch: Batch, bins: Binned, params: SplitParams, is_drawn: DeviceArray
) -> Array:
    """Return each node's best CANDIDATE, or one from each group that its open bins fall in."""
    n_pairs = len(nodes) * bins.data.n_features
    shared = (batch, bins.data, params)
    upper_bounds = empty(n_pairs, np.float64)
    incumbents = zeros(len(nodes), np.float64)
    launch(
        "scan_histograms",
        n_pairs,
        bins.threads_for_bins,
        *shared,
        is_drawn,
        upper_bounds,
        incumbents,
    )

    found = [np.zeros(0, CANDIDATE)]
    for group, arguments in sweeps(nodes, batch, bins, params, upper_bounds, incumbents):
        splits = empty(group.n_tiles, CANDIDATE)
        winners = empty(len(nodes), CANDIDATE)
        launch("sweep_tiles", group.n_tiles, BLOCK, *arguments, splits)
        first_tiles = np.append(group.segments["first_tile"], group.n_tiles)
        firsts = first_tiles[_first_segments(group, len(nodes))]
        launch("pick_winners", len(nodes), WARP, splits, firsts, batch.nodes, params, winners)
        found.append(download(winners))
    return np.concatenate(found, dtype=CANDIDATE)


def sweeps(
    nodes: Array,
    batch: Batch,
    bins: Binned,
    params: SplitParams,
    upper_bounds: DeviceArray,
    incumbents: DeviceArray,
) -> Iterator[tuple[Group, tuple[Any, ...]]]:
    """Open the bins that reach their node's incumbent, and yield their sweeps' first arguments."""
    data = bins.data
    shared = (batch, bins.data, params)
    width = MOMENTS + n_moments(params)
    counts = empty(len(upper_bounds), np.int32)
    launch(
        "open_bins",
        len(upper_bounds),
        bins.threads_for_bins,
        *shared,
        upper_bounds,
        incumbents,
        counts,
    )
    n_items = download(counts).astype(np.int64)
    pairs = np.flatnonzero(n_items)
    for group in groups_of(*np.divmod(pairs, data.n_features), n_items[pairs], 16 * width):
        n_segments = len(group.segments)
        firsts = _first_segments(group, len(nodes))
        n_filled = zeros(n_segments, np.uint32)
        tiles = tiles_of(nodes, _TILE_ROWS)
        tiles = tiles[np.diff(firsts)[tiles["node"]] > 0]
        launch("gather_bins", n_segments, bins.threads_for_bins, group.items, *shared, n_filled)
        launch("gather_rows", len(tiles), BLOCK, tiles, firsts, group.items, batch, data, n_filled)
        items = sort_segments(group)
        bases = empty(group.n_tiles * width, np.int64)
        totals = empty(n_segments * width, np.int64)
        launch("sum_tiles", group.n_tiles, BLOCK, items, *shared, bases)
        launch("accumulate_tiles", n_segments * width, WARP, items, BLOCK, width, bases, totals)
        yield group, (items, *shared, bases, totals)


def _first_segments(group: Group, n_nodes: int) -> Array:
    return np.searchsorted(group.segments["node"], np.arange(n_nodes + 1))
