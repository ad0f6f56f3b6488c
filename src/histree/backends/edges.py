"""What all devices must agree on to choose the same bin edges."""

import numpy as np

from histree.growing.task import Task
from histree_kernels.records import BEST, Array, bin_bytes

_GOLDEN_RATIO = 0.6180339887498949
_MAX_NODE_BYTES = 64 << 20  # of histograms; past this, the exact search makes do with fewer bins


def affordable_bins(task: Task) -> int:
    """Return the most bins that a feature may have."""
    if task.params.splitter != BEST:
        return task.max_bins
    affordable = _MAX_NODE_BYTES // (task.table.n_features * bin_bytes(task.params))
    return min(task.max_bins, max(affordable, 2))


def edge_rows(task: Task) -> Array:
    """Return the rows that a task's bins are to suit."""
    return task.sample.rows if task.bin_rows is None else task.bin_rows


def pick_entries(n_entries: int) -> Array:
    """Take an entry from each of many equal stretches, at offsets that follow no period."""
    size = min(max(n_entries // 16, 1024), 8192)
    if n_entries <= size:
        return np.arange(n_entries)
    turns = np.arange(size)
    offsets = turns * _GOLDEN_RATIO
    offsets -= np.floor(offsets)
    return ((turns + offsets) * (n_entries / size)).astype(np.int64)


def bin_spacing(n_picks: int) -> Array:
    """Map places in a sorted sample to [0, 1], so that bins are narrow where bounds are loose."""
    position = np.linspace(0.0, 1.0, n_picks + 1)
    return (np.sqrt(position) - np.sqrt(1.0 - position) + 1.0) / 2


def lay_out_bins(edges: Array) -> tuple[Array, Array]:
    """Mark each feature's bins in rows of lower edges padded with NaN, and return the offsets."""
    n_bins = np.count_nonzero(~np.isnan(edges), axis=1) + 1  # the first NaN is the missing bin's
    return np.arange(edges.shape[1]) < n_bins[:, None], np.concatenate([[0], np.cumsum(n_bins)])
