"""The records and constants that only CUDA kernels use. records.cuh mirrors them."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

DeviceArray: TypeAlias = Any  # a CuPy array

WARP = 32
BLOCK = 256  # the most threads in a block: one for each code
MASK_WORDS = BLOCK // 32  # of a bit for each code
HISTOGRAM_WORDS = 10240  # of shared memory, in a block that counts
BINNING_FEATURES = 16  # whose edges a block holds in shared memory
N_PASSES = 6  # that describe a node

# Some cells of one feature in one node, which are sorted and swept in tiles, a block to each.
SEGMENT = np.dtype([(name, "i8") for name in ("node", "feature", "start", "stop", "first_tile")])

# What the blocks that describe a node add up. Only they read it.
SUMMARY = np.dtype([("words", "u8", 15)])


class Records(NamedTuple):
    """A structured array on the device, which CuPy holds as bytes."""

    bytes: DeviceArray
    dtype: np.dtype[np.void]

    def part(self, start: int, stop: int) -> "Records":
        """Return a view of some of the records."""
        size = self.dtype.itemsize
        return Records(self.bytes[start * size : stop * size], self.dtype)


class Dataset(NamedTuple):
    """Everything that is known about the rows. What a fit does not have is None."""

    columns: Records | None
    n_features: int
    codes: DeviceArray = None  # (rows, features)
    offsets: DeviceArray = None
    edges: DeviceArray = None
    is_mixed: DeviceArray = None  # (features, MASK_WORDS)
    rows: DeviceArray = None
    weights: DeviceArray = None
    labels: DeviceArray = None
    targets: DeviceArray = None
    logs: DeviceArray = None
    branches: DeviceArray = None  # by entry


class Batch(NamedTuple):
    """Nodes whose histograms have been counted."""

    nodes: Records
    slots: DeviceArray
    histograms: DeviceArray
    is_open: DeviceArray  # (nodes, features, MASK_WORDS)


class Cells(NamedTuple):
    """Values as ordered keys, each with the entry or the whole bin that it stands for."""

    segments: Records
    n_segments: int
    keys: DeviceArray
    ids: DeviceArray
