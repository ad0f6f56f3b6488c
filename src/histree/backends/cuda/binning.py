"""Bin a table."""

from typing import NamedTuple

import numpy as np

from histree.backends.cuda.segments import groups_of, sort_segments
from histree.backends.edges import bin_spacing, lay_out_bins, pick_entries
from histree_kernels.cuda.launcher import blocks_for, download, empty, launch, upload, zeros
from histree_kernels.cuda.records import BINNING_FEATURES, BLOCK, MASK_WORDS, WARP, Dataset
from histree_kernels.records import Array

_TILE_ROWS = 4096  # enough to repay a block's loading of the edges


class Binned(NamedTuple):
    """A Dataset that has codes, and what the host needs to know of its bins."""

    data: Dataset  # on the GPU
    offsets: Array  # as in Bins
    edges: Array  # as in Bins

    @property
    def threads_for_bins(self) -> int:
        """The size of a block that has a thread for each bin of any feature."""
        return -(-int(np.diff(self.offsets).max()) // WARP) * WARP


def choose_edges(data: Dataset, max_bins: int) -> Array:
    """Return each feature's lower edges, padded with NaN, to suit the Dataset's entries."""
    picks = pick_entries(len(data.rows))
    features = np.arange(data.n_features)
    edges = empty(data.n_features * (max_bins + 1), np.float64)
    spacing = bin_spacing(len(picks))
    for group in groups_of(0 * features, features, np.full(len(features), len(picks))):
        launch("gather_sample", group.n_tiles, BLOCK, data, picks, group.items)
        items = sort_segments(group)
        launch("choose_edges", blocks_for(items.n_segments), BLOCK, items, spacing, max_bins, edges)
    return download(edges).reshape(data.n_features, -1)


def bin_by_edges(data: Dataset, n_rows: int, edges: Array) -> Binned:
    """Bin every row."""
    is_used, offsets = lay_out_bins(edges)
    data = data._replace(
        codes=empty(n_rows * data.n_features, np.uint8),
        offsets=upload(offsets),
        edges=upload(edges[is_used]),
        is_mixed=zeros(data.n_features * MASK_WORDS, np.uint32),
    )
    n_blocks = -(-n_rows // _TILE_ROWS) * -(-data.n_features // BINNING_FEATURES)
    launch("bin_tiles", n_blocks, BLOCK, data, n_rows, _TILE_ROWS, data.codes, data.is_mixed)
    return Binned(data, offsets, edges[is_used])
