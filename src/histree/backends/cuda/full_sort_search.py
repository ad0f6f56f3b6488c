"""Search nodes without histograms, by sorting each numeric feature."""

import numpy as np

from histree.backends.cuda.batch import Context, DeviceNodes
from histree.backends.cuda.segments import sorted_entries
from histree.backends.cuda.sweep import pick_cuts, sweep_bytes
from histree_kernels.cuda.memory import download, empty_records
from histree_kernels.cuda.records import WARP
from histree_kernels.records import CANDIDATE, Array


def best_cuts(nodes: DeviceNodes, is_drawn: Array, context: Context) -> Array:
    """Return each drawn feature's best CANDIDATE. Tiny nodes get a warp, and not a whole block."""
    limits = context.batch_bytes, sweep_bytes(context.params)
    is_tiny = nodes.sizes <= WARP
    found = []
    for is_taken in is_tiny, ~is_tiny:
        owners, features = np.nonzero(is_drawn & is_taken[:, None])
        if len(owners) == 0:
            continue
        found.append(empty_records(len(owners), CANDIDATE))
        for sorter in sorted_entries(
            nodes.batch, context.data, owners, features, nodes.sizes, *limits
        ):
            pick_cuts(sorter, nodes.batch, context, found[-1])
    return np.concatenate(list(map(download, found)), dtype=CANDIDATE)
