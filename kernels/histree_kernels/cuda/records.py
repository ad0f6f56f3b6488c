"""The records and constants that only CUDA kernels use."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from histree_kernels.records import record

DeviceArray: TypeAlias = Any  # a CuPy array

WARP = 32
BLOCK = 256  # the most threads in a block: one for each code
MASK_WORDS = BLOCK // 32  # of a bit for each code
HISTOGRAM_WORDS = 10240  # of shared memory, in a block that counts
BINNING_FEATURES = 16  # whose edges a block holds in shared memory
# The passes that find a node's statistics; see cpu/statistics/summary.py.
EXTREMES, CENTRE, SPREAD, SUMS, WEIGHT_DIVISOR, TARGET_DIVISOR, N_PASSES = range(7)

# A *sort item* is one thing to be sorted: a row's value, or a whole bin. A segment has those of one
# feature in one node, which are sorted and swept in tiles, a block to each.
SEGMENT = record(
    node="i8",  # a position in the batch
    feature="i8",
    start="i8",  # its first item
    stop="i8",  # one past its last
    first_tile="i8",  # the block that has its first item
)

# What the blocks that make a node's passes add up. It starts as zeros, and only they read it. So
# that an atomic maximum can find them, extremes are ordered keys, and minima are inverted ones.
SUMMARY = record(
    **dict.fromkeys(["inverse_low", "high", "heaviest", "inverse_centre"], "u8"),
    **dict.fromkeys(["largest_moment", "largest_square"], "u8"),
    **dict.fromkeys(["weight_high", "weight_low", "sum_high", "sum_low"], "u8"),  # limbs
    **dict.fromkeys(["square_high", "square_low"], "u8"),  # limbs
    weight_squares="u8",  # a high limb
    **dict.fromkeys(["integer_weight", "weight_divisor", "target_divisor"], "u8"),
)


class Records(NamedTuple):
    """A structured array on the device, which CuPy holds as bytes."""

    bytes: DeviceArray  # as uint8
    dtype: np.dtype[np.void]  # of a record

    def part(self, start: int, stop: int) -> "Records":
        """Return a view of some of the records."""
        size = self.dtype.itemsize
        return Records(self.bytes[start * size : stop * size], self.dtype)


class Dataset(NamedTuple):
    """Everything that is known about the rows. What a fit does not have is None."""

    columns: Records | None  # COLUMN: where the raw values lie
    n_features: int  # the number of those
    codes: DeviceArray = None  # (rows, features)
    offsets: DeviceArray = None  # as in Bins
    edges: DeviceArray = None  # as in Bins
    is_mixed: DeviceArray = None  # (features, MASK_WORDS)
    rows: DeviceArray = None  # as in Sample
    weights: DeviceArray = None  # as in Sample
    labels: DeviceArray = None  # as in Sample
    targets: DeviceArray = None  # as in Sample
    logs: DeviceArray = None  # the table of logarithm.py
    branches: DeviceArray = None  # by entry


class Batch(NamedTuple):
    """Nodes whose histograms have been counted."""

    nodes: Records  # NODE
    slots: DeviceArray  # of each node, in the pool
    histograms: DeviceArray  # the pool: (slots, bins, channels)
    is_open: DeviceArray  # (nodes, features, MASK_WORDS)


class SortItems(NamedTuple):
    """Values as ordered keys, each with the entry or the whole bin that it stands for."""

    segments: Records  # SEGMENT
    n_segments: int  # the number of those
    keys: DeviceArray  # by item: its value, as an integer in the same order
    ids: DeviceArray  # by item: its entry, or the code of its bin
