"""Put some nodes on the device."""

from typing import NamedTuple

import numpy as np

from histree_kernels.cuda.memory import upload_together
from histree_kernels.cuda.records import Batch, Dataset, Tiling
from histree_kernels.records import Array, SplitParams, n_rows_of

_TILE_ROWS = 4096


class Context(NamedTuple):
    """What every stage of a tree is given."""

    data: Dataset
    params: SplitParams
    batch_bytes: int  # as in a Budget


class DeviceNodes(NamedTuple):
    """A Batch, and what the host knows of it."""

    batch: Batch
    sizes: Array  # the entries of each node
    tiling: Tiling  # of those
    n_tiles: int


def prefix_sums(sizes: Array) -> Array:
    """Return where each of some parts begins, and then the size of all."""
    firsts = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, out=firsts[1:])
    return firsts


def first_tiles(sizes: Array, tile_rows: int) -> Array:
    """Return the `firsts` of a Tiling."""
    return prefix_sums((sizes + (tile_rows - 1)) // tile_rows)


def put_on_device(nodes: Array, n_features: int) -> DeviceNodes:
    """Upload NODEs, as yet with all features to search and no histograms."""
    sizes = n_rows_of(nodes)
    firsts = first_tiles(sizes, _TILE_ROWS)
    on_device, firsts_there = upload_together(nodes, firsts)
    tiling = Tiling(firsts_there, len(nodes), _TILE_ROWS)
    return DeviceNodes(Batch(on_device, n_features), sizes, tiling, int(firsts[-1]))
