"""Cut ranges into tiles."""

import numpy as np

from histree_kernels.records import Array


def tile_ranges(starts: Array, stops: Array, size: int) -> tuple[Array, Array, Array]:
    """Cut each non-empty range into near-equal tiles of at most `size`.

    Return each tile's range, as a position in `starts`, and its own start and stop.
    """
    lengths = stops - starts
    counts = -(-lengths // size)
    owners = np.repeat(np.arange(len(starts)), counts)
    turns = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
    starts, lengths, counts = starts[owners], lengths[owners], counts[owners]
    return owners, starts + lengths * turns // counts, starts + lengths * (turns + 1) // counts
