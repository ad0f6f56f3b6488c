"""Search nodes without histograms, by sorting each numeric feature."""

import numpy as np

from histree.backends.cuda.segments import groups_of, sort_segments
from histree_kernels.cuda.launcher import download, empty, launch, upload
from histree_kernels.cuda.records import BLOCK, WARP, Dataset
from histree_kernels.records import CANDIDATE, Array, SplitParams, n_channels, n_rows_of

_SCORE_BYTES = 20  # for each item


def best_cuts(nodes: Array, is_drawn: Array, data: Dataset, params: SplitParams) -> Array:
    """Return each drawn feature's best CANDIDATE. Tiny nodes get a warp, and not a whole block."""
    n_rows = n_rows_of(nodes)
    on_device = upload(nodes)
    found = []
    width = 2 * n_channels(params)
    for size, is_taken in (WARP, n_rows <= WARP), (BLOCK, n_rows > WARP):
        owners, features = np.nonzero(is_drawn & is_taken[:, None])
        tile_bytes = 8 * width + _SCORE_BYTES * size
        for group in groups_of(owners, features, n_rows[owners], tile_bytes, size):
            n_tiles = group.n_tiles
            n_segments = len(group.segments)
            n_items = len(group.items.keys)
            launch("gather_entries", n_tiles, size, group.items, on_device, data)
            items = sort_segments(group)
            shared = items, on_device, data, params
            bases = empty(n_tiles * width, np.int64)
            totals = empty(n_segments * width, np.int64)
            launch("sum_entries", n_tiles, size, *shared, bases)
            launch("accumulate_tiles", n_segments * width, WARP, items, size, width, bases, totals)
            scored = [empty(n_items, kind) for kind in (np.float64, np.int32, np.int64)]
            launch("score_entries", n_tiles, size, *shared, bases, totals, *scored)
            best = empty(n_segments, CANDIDATE)
            launch("pick_cuts", n_segments, size, items, on_device, params, totals, *scored, best)
            found.append(download(best))
    return np.concatenate(found)
